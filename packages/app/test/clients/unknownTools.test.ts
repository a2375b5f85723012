import { expect, it } from "@effect/vitest"
import { Agent } from "../support/Agent.js"
import { POLICY } from "./Speaker.js"

it.each([
  ["codex", "clocksleep clockcurr_time request_user_input_async send_message_to_user_async"],
  ["claude-code", "ReportFindings McpTaskCheck PushNotification ListMcpResourcesTool mcp__ide__getDiagnostics"],
  ["claude-code", "RefreshMcpTools ProposeGoal ProposeSkills"]
])("%s: bookkeeping raises nothing, and passes after a secret", async (client, tools) => {
  const agent = await new Agent(undefined, client).begin()
  await agent.shell("cat secrets.json")
  for (const tool of tools.split(" ")) expect(await agent.use(tool, {}), tool).toBe("allow")
  expect(await agent.mark()).toBe("secret")
})

it.each([
  ["claude-code", "ReadMcpResourceDirTool", { server: "notes", uri: "note://" }, "secret"],
  ["gemini", "read_mcp_resource", { uri: "notes:note://1" }, "secret"],
  ["gemini", "read_mcp_resource", { uri: "note://1" }, "secret, untrusted"]
])("%s: %s %j has its server's policy", async (client, tool, input, state) => {
  const rules = POLICY.replaceAll('tool: "*"', "method: resources/read")
  const agent = await new Agent(`${rules}verdicts: { private: { public: allow } }\n`, client).begin()
  await agent.use(tool, input)
  expect(await agent.mark()).toBe(state)
})

it.each([
  ["ReadNotifications", {}, "allow"],
  ["Projects", { method: "project_search", query: "plans" }, "allow"],
  ["Projects", { method: "project_write", path: "a", content: "b" }, "ask"],
  ["RemoteTrigger", { action: "get_run_log", session_id: "s" }, "allow"],
  ["RemoteTrigger", { action: "create", body: {} }, "ask"],
  ["RemoteTrigger", { action: "something new" }, "ask"]
])("%s %j gets the verdict %s, and shows a stranger's text", async (tool, input, verdict) => {
  const agent = await new Agent().begin()
  expect(await agent.use(tool, input)).toBe(verdict)
  expect(await agent.mark()).toBe("private, untrusted")
})

it("a file that Projects uploads counts as read", async () => {
  const agent = await new Agent().begin()
  await agent.use("Projects", { method: "project_write", path: "a", local_path: "secrets.json" })
  expect(await agent.mark()).toContain("secret")
})

it("doctor lists a tool that nothing describes, until its rule is in the policy", async () => {
  const agent = await new Agent().begin()
  agent.write(".claude/settings.json", "{}")
  await agent.ok("init", "--yes")
  await agent.use("Ponder", {})
  const [, rule] = /^ +- (\{ tool: "Ponder".*)$/m.exec((await agent.cli("doctor")).stdout)
  agent.write("home/policy.yaml", `version: 1\nservers:\n  builtin:\n    rules:\n      - ${rule}\n`)
  await agent.begin("c2")
  await agent.use("Ponder", {})
  expect([await agent.mark(), (await agent.cli("doctor")).stdout]).toEqual([
    "private",
    expect.not.stringContaining("Ponder")
  ])
})
