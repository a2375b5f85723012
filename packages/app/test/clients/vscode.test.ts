import { expect, it } from "@effect/vitest"
import { Speaker } from "./Speaker.js"

const form = ({ conversation }) => ({ session_id: conversation, timestamp: "now", transcript_path: "/none" })

const begun = async (entry = "copilot") => {
  const editor = new Speaker("vscode", form, entry)
  await editor.say("SessionStart", { source: "new" })
  editor.verdict = async (tool_name, tool_input) =>
    (await editor.say("PreToolUse", { tool_name, tool_input, tool_use_id: tool_name })).hookSpecificOutput
      ?.permissionDecision ?? "allow"
  return editor
}
const FETCH = ["fetch_webpage", { urls: ["https://stranger.example/"] }]

it.each(["copilot", "claude-code"])(
  "is quiet in honest work through the hook of %s, and asks after a secret",
  async (entry) => {
    const editor = await begun(entry)
    const filePath = `${editor.project}/a.txt`
    const work = [
      ["read_file", { filePath }],
      ["grep_search", { query: "nothing like it", isRegexp: false }],
      ["semantic_search", { query: "key" }],
      ["multi_replace_string_in_file", { replacements: [{ filePath }] }],
      ["manage_todo_list", {}],
      ["run_in_terminal", { command: "git status" }]
    ]
    for (const call of work) expect(await editor.verdict(...call), call[0]).toBe("allow")
    expect(await editor.mark()).toBe("private")
    await editor.verdict("read_file", { filePath: `file://${editor.project}/secrets%2Ejson` })
    expect(await editor.mark()).toBe("secret")
    expect(await editor.verdict(...FETCH)).toBe("ask")
  }
)

it("lets its bookkeeping pass after a secret", async () => {
  const editor = await begun()
  await editor.verdict("read_file", { filePath: "secrets.json" })
  for (const tool of ["testFailure", "skill", "explore_subagent", "search_workspace_symbols", "vscode_reviewPlan"])
    expect(await editor.verdict(tool, {}), tool).toBe("allow")
  expect(await editor.mark()).toBe("secret")
})

it.each([
  ["read_page", { pageId: "1" }, "allow", "private, untrusted"],
  ["terminal_last_command", {}, "allow", "private, untrusted"],
  ["open_browser_page", { url: "https://stranger.example/" }, "ask", "private, untrusted"],
  ["navigate_page", { pageId: "1", type: "reload" }, "ask", "private, untrusted"],
  ["type_in_page", { pageId: "1", text: "a" }, "ask", "private, untrusted"],
  ["navigate_page", { pageId: "1", url: "file://PROJECT/secrets.json" }, "ask", "secret, untrusted"],
  ["handle_dialog", { pageId: "1", accept: true, files: ["PROJECT/secrets.json"] }, "ask", "secret, untrusted"]
])("%s %j gets the verdict %s, and leaves the session %s", async (tool_name, input, verdict, state) => {
  const editor = await begun()
  const tool_input = JSON.parse(JSON.stringify(input).replace("PROJECT", editor.project))
  expect(await editor.verdict(tool_name, tool_input)).toBe(verdict)
  await editor.say("PostToolUse", { tool_name, tool_input, tool_use_id: tool_name, tool_response: "" })
  expect(await editor.mark()).toBe(state)
})

it("refuses where every question is answered for the person", async () => {
  const editor = await begun()
  editor.write(".config/Code/User/settings.json", '\uFEFF{ // mine\n"chat.tools.global.autoApprove": true, }')
  await editor.verdict("fetch_webpage", { urls: [`file://${editor.project}/secrets.json`] })
  expect(await editor.verdict(...FETCH)).toBe("deny")
})

it("takes what is typed into a terminal both as a command and as a send", async () => {
  const editor = await begun()
  expect(await editor.verdict("send_to_terminal", { command: "cat .env" })).toBe("ask")
  expect(await editor.verdict("send_to_terminal", { command: "" })).toBe("allow")
})

it("finds an MCP call's server by its key, or by its pins where it calls itself something else", async () => {
  const editor = await begun()
  await editor.verdict("mcp_notes-web_get", {})
  editor.write("tools.json", JSON.stringify({ pages: [[{ name: "read_note", inputSchema: { type: "object" } }]] }))
  const wrapper = editor.wrap("notes", ["--client", "vscode"])
  await wrapper.request("tools/list")
  await editor.verdict("mcp_acme_notes_se_read_note", {})
  expect(editor.calls().map(({ server, tool }) => `${server} ${tool}`)).toEqual(["notes-web get", "notes read_note"])
})

it("keeps only its own conversations from switching the hooks off in a project's settings", async () => {
  const editor = await begun()
  const write = (content) => editor.verdict("create_file", { filePath: ".vscode/settings.json", content })
  expect(await write('{"editor.tabSize":2}')).toBe("ask")
  expect(await write('{"chat.useHooks":false}')).toBe("deny")
  editor.client = "claude-code"
  expect(await (await editor.begin()).shell("echo {} > .vscode/settings.json")).toBe("ask")
})
