import { readdirSync } from "node:fs"
import { expect, it } from "@effect/vitest"
import * as Sandbox from "../../src/sandbox/Sandbox.js"
import { Agent } from "../support/Agent.js"
import { runCommand } from "../support/inProcess.js"

const POST = "curl -d x https://docs.example/"
const here = (agent, ...args) => runCommand(args, { env: agent.env, cwd: agent.project })
const verdictOn = async (agent, command) => (await agent.before("Bash", { command })).verdict

const begun = (policy) => {
  const agent = new Agent(policy)
  agent.sandbox = Sandbox.layerTest()
  agent.write("other/.git/HEAD", "ref: refs/heads/main\n")
  return agent.begin()
}

it.each([
  [["docs.example"], POST],
  [["--program", "docker"], "docker ps"],
  [["github.com/me/other"], "gh issue comment 1 --body hello --repo me/other"]
])("trust %j --project holds in this project alone, until it is removed", async (what, command) => {
  const agent = await begun()
  expect(await verdictOn(agent, command), "before").toBe("ask")
  expect(await here(agent, "trust", ...what, "--project", "--yes")).toMatchObject({ status: 0 })
  expect(await verdictOn(agent, command), "in the running conversation").toBe("allow")
  expect(await verdictOn(await agent.begin("later"), command), "in a later one").toBe("allow")
  expect((await agent.json("policy", "replay", agent.session)).changes, "a replay").toEqual([])
  expect((await here(agent, "trust", "--list")).stdout).toMatch(new RegExp(`${what.at(-1)} +this project`))

  const { project } = agent
  agent.project = agent.file("other")
  expect(await verdictOn(await agent.begin("elsewhere"), command), "in another project").toBe("ask")
  agent.project = project
  expect(await verdictOn(agent, command), "in another project's conversation that came here").toBe("ask")

  expect(await here(agent, "trust", ...what, "--remove")).toMatchObject({ status: 0 })
  expect(await verdictOn(await agent.begin("later"), command), "once removed").toBe("ask")
})

it("a place that the project trusts still asks once a secret has been read", async () => {
  const agent = await begun()
  await here(agent, "trust", "docs.example", "--project", "--yes")
  await agent.shell("HIGHWATER_SECRETS=1 cat .env")
  expect(await verdictOn(agent, POST)).toBe("ask")
})

it("a team's lock voids the project's trust, and refuses more", async () => {
  const agent = await begun()
  await here(agent, "trust", "docs.example", "--project", "--yes")
  agent.write("base.yaml", "version: 1\nlocked: [trust]\n")
  agent.write("home/policy.yaml", `version: 1\nbase: ${agent.file("base.yaml")}\n`)
  expect(await verdictOn(agent, POST)).toBe("ask")
  expect((await here(agent, "trust", "--list")).stdout).not.toContain("docs.example")
  expect((await here(agent, "trust", "b.example", "--project", "--yes")).stderr).toContain("locks trust")
})

it("it needs a project, and the person's word", async () => {
  const agent = await begun()
  const outside = await runCommand(["trust", "a.example", "--project", "--yes"], { env: agent.env, cwd: "/" })
  expect(outside.stderr).toContain("in no project")
  expect(await here(agent, "trust", "docs.example", "--project"), "with no terminal").toMatchObject({ status: 2 })
  expect(await verdictOn(agent, "highwater trust docs.example --project --yes"), "from the agent").toBe("deny")
})

it.each(["api.acme.example", "ACME_API_KEY"])("--list shows a lent key, and --remove takes it by %s", async (name) => {
  const agent = await begun()
  await agent.shell("git push")
  const file = `home/projects/${readdirSync(agent.file("home/projects"))[0]}`
  const stored = JSON.parse(agent.read(file))
  const { session, ts, secret } = stored.yeses[0]
  const lent = [{ name: "ACME_API_KEY", to: "api.acme.example", digest: "0", session, ts, secret }]
  agent.write(file, JSON.stringify({ ...stored, lent }))
  expect((await here(agent, "trust", "--list")).stdout).toContain(
    "api.acme.example, which is lent the key ACME_API_KEY"
  )

  expect(await here(agent, "trust", name, "--remove")).toMatchObject({ status: 0 })
  expect(JSON.parse((await here(agent, "trust", "--list", "--json")).stdout)).toMatchObject({
    lent: [],
    remembered: [{ repository: "github.com/me/app" }]
  })
})
