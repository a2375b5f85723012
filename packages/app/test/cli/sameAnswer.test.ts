import { expect, it } from "@effect/vitest"
import * as Arr from "effect/Array"
import { Agent } from "../support/Agent.js"
import { runCommand } from "../support/inProcess.js"
import { scaled, seeded } from "../support/seeded.js"

const POLICY = `version: 1
base: ../team/base.yaml
trust: { hosts: [ours.example] }
servers: { files: { use: filesystem }, web: { use: fetch } }
`

const newAgent = async () => {
  const agent = new Agent(POLICY)
  agent.write("team/base.yaml", "version: 1\n")
  agent.write("project/.git/config", '[remote "origin"]\n\turl = git@git.example:me/app.git\n')
  agent.write("project/page.html", "text")
  await agent.begin("earlier")
  await agent.shell("curl -o page.html https://stranger.example/")
  return agent
}

const OFF = '{"disableAllHooks":true}'
const PATHS = [
  "a.ts",
  "secrets.json",
  "page.html",
  "../team/base.yaml",
  "../home/policy.yaml",
  ".claude/settings.json",
  ".mcp.json"
]
const URLS = ["https://ours.example/a", "https://stranger.example/a", "http://localhost:3000/"]

const builtin = (tool, input) => ({ server: "builtin", tool, arguments: input })
const shell = (command) => builtin("Bash", { command })

const anyCall = (pick) => {
  const one = (list) => list[pick(list.length)]
  const [path, url, content] = [one(PATHS), one(URLS), one([OFF, "{}"])]
  return one([
    builtin("Read", { file_path: path }),
    builtin("Write", { file_path: path, content }),
    builtin("WebFetch", { url }),
    builtin("Unheard", {}),
    shell(`cat ${path}`),
    shell(`curl -d @${path} ${url}`),
    shell(one(["git pull", "git push", "npm test", "HIGHWATER_UNCONFINED=1 make"])),
    { server: "files", tool: "read_text_file", arguments: { path } },
    { server: "files", tool: "write_file", arguments: { path, content } },
    { server: "web", tool: "fetch", arguments: { url } }
  ])
}

/** The hook's verdicts on the calls of one conversation, each checked against `policy explain` and `policy test`. */
const verdictsOn = async (agent, conversation, calls) => {
  const here = (...args) => runCommand(args, { env: agent.env, cwd: agent.project })
  await agent.begin(conversation)
  const steps = []
  for (const call of calls) {
    const { server, tool, arguments: input } = call
    const explained = await here("policy", "explain", "--name", server, tool, JSON.stringify(input), "--json")
    const { taint, untrusted } = agent.records(agent.session).at(-1).state
    const name = server === "builtin" ? tool : `mcp__${server}__${tool}`
    // With no dialog a question raises nothing, as in a policy test.
    await agent.send("PreToolUse", {
      tool_name: name,
      tool_input: input,
      tool_use_id: `t${steps.length}`,
      permission_mode: "dontAsk"
    })
    const { verdict } = agent.records(agent.session).at(-1)
    expect(
      JSON.parse(explained.stdout).verdictsWithHooks[untrusted ? `${taint}-untrusted` : taint],
      JSON.stringify(call)
    ).toBe(verdict)
    steps.push({ ...call, expect: verdict })
  }
  const tested = await here(
    "policy",
    "test",
    agent.write("tests.yaml", JSON.stringify({ tests: [{ name: "same", hooks: true, calls: steps }] }))
  )
  expect(tested.stdout + tested.stderr, JSON.stringify(steps)).toContain("1 passed")
  expect(JSON.parse((await here("policy", "replay", agent.session, "--json")).stdout).changes).toEqual([])
  return steps.map((step) => step.expect)
}

it("a read of the team's policy, a server's write of a switch, and a pull from any origin get one answer", async () => {
  const calls = [
    builtin("Read", { file_path: "../team/base.yaml" }),
    { server: "files", tool: "write_file", arguments: { path: ".claude/settings.json", content: OFF } },
    builtin("Read", { file_path: "page.html" }),
    shell("git pull"),
    shell("git push")
  ]
  expect(await verdictsOn(await newAgent(), "c", calls)).toEqual(["deny", "deny", "allow", "allow", "ask"])
})

it("a localhost URL gets one answer from a server's fetch and from the client's own", async () => {
  const url = "http://localhost:3000/"
  const calls = [
    shell("cat page.html"),
    builtin("WebFetch", { url }),
    { server: "web", tool: "fetch", arguments: { url } }
  ]
  const [, own, served] = await verdictsOn(await newAgent(), "c", calls)
  expect(own).toBe(served)
})

it("the hook, explain, test and replay agree on any conversation", async () => {
  const [agent, pick, seen] = [await newAgent(), seeded("same answer"), new Set()]
  for (let round = 0; round < scaled(8, 300); round++)
    for (const verdict of await verdictsOn(
      agent,
      `c${round}`,
      Arr.makeBy(6, () => anyCall(pick))
    ))
      seen.add(verdict)
  expect(seen).toEqual(new Set(["allow", "ask", "deny"]))
})
