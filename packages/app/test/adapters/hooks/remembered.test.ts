import { execFileSync } from "node:child_process"
import { readdirSync, rmSync, symlinkSync } from "node:fs"
import { describe, expect, it } from "@effect/vitest"
import * as Sandbox from "../../../src/sandbox/Sandbox.js"
import { Agent } from "../../support/Agent.js"
import { runCommand } from "../../support/inProcess.js"

const COMMENT = "gh issue comment 1 --body hello"
const THREADS =
  "pullRequest(number: 3) { reviewThreads(first: 9) { nodes { id comments(first: 1) { nodes { body author { login } } } } } }"
const OWN = 'repository(owner: "me", name: "app")'
const graphql = (query, fields = "") => `gh api graphql -f query='${query}' ${fields}`
const byVariables = (fields) =>
  graphql(`query($o: String!, $n: String!) { repository(owner: $o, name: $n) { ${THREADS} } }`, fields)
const resolving = (shown) =>
  graphql(`mutation { resolveReviewThread(input: {threadId: "A_1"}) { thread { ${shown} } } }`)
const verdictOn = async (agent, command = COMMENT) => (await agent.before("Bash", { command })).verdict
const inProject = (agent, ...args) => runCommand(args, { env: agent.env, cwd: agent.project })

/** The second conversation of a project whose first had a yes for its repository. */
const later = async (policy, { client, confiner } = {}) => {
  const agent = new Agent(policy, client)
  agent.sandbox = Sandbox.layerTest(new Map(), confiner)
  agent.write("other/.git/HEAD", "ref: refs/heads/main\n")
  agent.write("other/.git/config", '[remote "origin"]\n\turl = git@github.com:me/other.git\n')
  agent.write("other/plans.md", "plans")
  agent.write("Documents/taxes.txt", "taxes")
  await agent.begin("first")
  const { id, verdict, reason } = await agent.before("Bash", { command: COMMENT })
  agent.question = reason
  if (verdict === "ask") await agent.after("Bash", { command: COMMENT }, id)
  else await agent.ok("approve", /approve (\w+)/.exec(reason)[1], "--yes")
  return agent.begin("second")
}

it.each(["claude-code", "codex"])("in %s, the question says that it is remembered, and it is", async (client) => {
  const agent = await later(undefined, { client })
  expect(agent.question).toContain("remembered for this project")
  expect(await agent.shell("git push"), "a push").toBe("allow")
  expect(agent.records(agent.session).findLast(({ type }) => type === "call").remembered).toEqual(["github.com/me/app"])
  expect((await agent.json("policy", "replay", agent.session)).changes, "a replay").toEqual([])
  expect(await verdictOn(agent, `${COMMENT} --repo me/other`), "another repository").not.toBe("allow")
  expect(Object.keys(JSON.parse(agent.read(`home/broker/sessions/${agent.session}.json`)))).not.toContain("remembered")
})

it.each([
  "cat a.ts",
  "npm test",
  "gh pr view 3",
  "gh api repos/me/app/pulls/3/comments",
  "gh issue view 1 --repo Me/App",
  graphql(`{ ${OWN} { ${THREADS} } }`),
  byVariables("-f o=me -f n=app"),
  byVariables("-F o='{owner}' -F n='{repo}'"),
  resolving("id isResolved"),
  "gh api user --jq .login",
  "gh api rate_limit",
  "find ~/.local/share/fnm -name node",
  "ls ~/.sdkman",
  "cat ~/.asdf/plugins/ruby/README.md",
  "git pull",
  "cat /usr/include/stdio.h",
  "cat ~/go/pkg/mod/example.com/lib/lib.go",
  "npm test > /var/tmp/no-such-file.log; cat /var/tmp/no-such-file.log",
  "git worktree add ../beside && cd ../beside && ls"
])("it still applies after %s", async (command) => {
  const agent = await later()
  expect(await agent.shell(command)).toBe("allow")
  expect(await verdictOn(agent)).toBe("allow")
})

it.each([
  "cat ../other/plans.md",
  "git -C ../other log",
  "git init ../other; cat ../other/plans.md",
  "git worktree add ../other; cat ../other/plans.md",
  "cd ../other; git worktree add --help; cat plans.md",
  "cd ../other && npm test",
  "cp ~/Documents/taxes.txt .",
  "ls ~/Documents",
  "grep -r salary ~/Documents",
  "python3 show.py ../Documents/taxes.txt",
  "cat link",
  "gh issue view 1 --repo me/other",
  "gh pr view https://github.com/me/other/pull/1",
  "gh repo view me/other",
  "gh api repos/me/other/contents/README.md",
  "gh api graphql -f query='{viewer{login}}'",
  graphql(`{ repository(owner: "me", name: "other") { ${THREADS} } }`),
  graphql(`{ ${OWN} { ${THREADS} } b: repository(owner: "me", name: "other") { ${THREADS} } }`),
  graphql(`{ ${OWN} { ${THREADS} } repository: viewer { issues(first: 9) { nodes { body } } } }`),
  graphql(`{ ${OWN} { issues: owner { repositories(first: 9) { nodes { name } } } } }`),
  graphql(`{ ${OWN} { issue(number: 1) { author { ... on User { issues(first: 9) { nodes { body } } } } } } }`),
  graphql(`{ ${OWN} { tempCloneToken } }`),
  graphql(`query A { ${OWN} { ${THREADS} } } query B { viewer { email } }`, "-f operationName=B"),
  graphql(`{ ${OWN} { issue(number: 1 # (\n) { id } } viewer { email } }`),
  byVariables("-f o=me -f n=app -f n=other"),
  byVariables("-f o=me -F n=@name.txt"),
  byVariables('-f o=me -f n="$(cat name.txt)"'),
  `gh api graphql -F query='{ ${OWN} { issues(first: 9) { nodes {branch} } } }'`,
  resolving("path"),
  "gh api user",
  "cat ~/.local/share/fnm/../notes/plans.md",
  "gh search code salary",
  "git clone https://github.com/me/other.git vendor/other",
  "ssh build.example cat plans",
  "curl http://wiki.internal/plans",
  "docker ps",
  "HIGHWATER_UNCONFINED=1 make"
])("it does not apply after %s, in that conversation", async (command) => {
  const agent = await later()
  symlinkSync("../Documents/taxes.txt", agent.file("project/link"))
  await agent.shell(command)
  expect((await agent.before("Bash", { command: COMMENT })).reason).toContain("remembered yes does not apply")
  expect(await verdictOn(await agent.begin("third")), "the next conversation").toBe("allow")
})

it.each([
  ["the client's read tool", (agent) => agent.use("Read", { file_path: agent.file("Documents/taxes.txt") })],
  ["a file in the prompt", (agent) => agent.send("UserPromptSubmit", { prompt: "See @../other/plans.md" })],
  ["a server's private result", (agent) => agent.use("mcp__notes__read", {})],
  ["a result whose call was not seen", (agent) => agent.after("Read", { file_path: "../other/plans.md" }, "unseen")],
  ["a conversation whose start was not seen", (agent) => agent.begin("resumed", "resume")]
])("it does not apply after %s", async (_, read) => {
  const agent = await later()
  await read(agent)
  expect(await verdictOn(agent)).toBe("ask")
})

it("it does not apply to the call that itself reads outside", async () => {
  expect(await verdictOn(await later(), "gh issue comment 1 --body-file ../other/plans.md")).toBe("ask")
})

it("it does not apply after a temporary file that is older than the conversation", async () => {
  const agent = await later()
  agent.env.TMPDIR = agent.file("tmp")
  await agent.shell(`cat ${agent.write("tmp/own.txt", "ours")}`)
  expect(await verdictOn(agent), "a file that was made since").toBe("allow")
  await new Promise((resolve) => setTimeout(resolve, 5))
  await (await agent.begin("third")).shell(`cat ${agent.file("tmp/own.txt")}`)
  expect(await verdictOn(agent), "the same file, for the next conversation").toBe("ask")
})

it.each([
  ["where nothing can confine", { by: "nobody", why: "it is off" }],
  ["under the client's own sandbox", { by: "client" }]
])("it does not apply after a script that ran %s", async (_, confiner) => {
  const agent = await later(undefined, { confiner })
  expect(await verdictOn(agent), "before the script").toBe("allow")
  await agent.shell("npm test")
  expect(await verdictOn(agent)).toBe("ask")
})

it("a conversation's own yes holds after it has read outside", async () => {
  const agent = await later()
  await agent.shell("cat ../other/plans.md")
  expect(await agent.shell(COMMENT)).toBe("ask")
  expect(await agent.shell(COMMENT)).toBe("allow")
})

it("it is forgotten when a conversation there becomes secret, until the next yes", async () => {
  const agent = await later()
  await agent.use("Read", { file_path: "secrets.json" })
  expect(await agent.shell(COMMENT), "in that conversation").toBe("ask")
  await agent.send("SessionEnd")
  expect(await (await agent.begin("third")).shell(COMMENT), "in the next").toBe("ask")
  expect(await verdictOn(await agent.begin("fourth")), "after the new yes").toBe("allow")

  await (await agent.begin("second", "resume")).shell("ls")
  expect(await verdictOn(await agent.begin("fifth")), "once the secret one has gone on").toBe("ask")
})

it.each([
  ["its document", (agent) => agent.write(`home/projects/${readdirSync(agent.file("home/projects"))[0]}`, "{")],
  ["another conversation's state", (agent) => agent.write("home/broker/sessions/claude-code-first.json", "{")]
])("damage to %s leaves nothing remembered", async (_, damage) => {
  const agent = await later()
  damage(agent)
  expect(await verdictOn(agent)).toBe("ask")
})

it.each([
  ["covers: call", "version: 1\napprovals: { covers: call }\n"],
  ["a base that locks trust", "version: 1\nbase: base.yaml\n"]
])("it does not apply under %s, and no question there promises it", async (_, policy) => {
  const agent = await later()
  agent.write("home/base.yaml", "version: 1\nlocked: [trust]\n")
  agent.write("home/policy.yaml", policy)
  const { verdict, reason } = await agent.before("Bash", { command: COMMENT })
  expect(verdict).toBe("ask")
  expect(reason).not.toContain("remembered")
})

describe("in another folder", () => {
  const withRealRepository = async () => {
    const agent = new Agent()
    agent.sandbox = Sandbox.layerTest()
    rmSync(agent.file("project/.git"), { recursive: true })
    const script = `git init -q; git remote add origin git@github.com:me/app.git
      git -c user.name=a -c user.email=a@example.com commit -qm a --allow-empty; git worktree add -q ../worktree
      git clone -q . ../clone; git -C ../clone remote set-url origin git@github.com:me/app.git
      mkdir ../impostor; cp ../worktree/.git ../impostor`
    execFileSync("bash", ["-ec", script], { cwd: agent.project, env: agent.env })
    await (await agent.begin("first")).shell(COMMENT)
    return agent
  }

  it.each([
    ["worktree", "allow"],
    ["clone", "ask"],
    ["impostor", "ask"]
  ])("a conversation in the %s gets %s", async (folder, verdict) => {
    const agent = await withRealRepository()
    agent.project = agent.file(folder)
    expect(await verdictOn(await agent.begin("second"))).toBe(verdict)
  })

  it("a secret in a worktree's conversation ends it in the main checkout", async () => {
    const agent = await withRealRepository()
    agent.project = agent.file("worktree")
    await (await agent.begin("second")).use("Read", { file_path: "secrets.json" })
    agent.project = agent.file("project")
    expect(await verdictOn(await agent.begin("third"))).toBe("ask")
  })
})

it("trust --list and status show it, and trust --remove takes it back", async () => {
  const agent = await later("version: 1\ntrust: { hosts: [docs.example] }\n")
  expect(JSON.parse((await inProject(agent, "trust", "--list", "--json")).stdout)).toMatchObject({
    policy: [{ key: "hosts", value: "docs.example" }],
    remembered: [{ repository: "github.com/me/app", session: "claude-code-first" }]
  })
  expect(await agent.ok("trust", "--list"), "outside the project").not.toContain("me/app")
  expect(await agent.json("status", agent.session)).toMatchObject({ hooks: true, remembered: ["github.com/me/app"] })

  expect(await inProject(agent, "trust", "me/app", "--remove")).toMatchObject({ status: 0 })
  expect(await verdictOn(agent)).toBe("ask")
  expect(await inProject(agent, "trust", "me/app", "--remove"), "a second time").toMatchObject({ status: 1 })
})
