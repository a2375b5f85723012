import { expect, it } from "@effect/vitest"
import { Speaker } from "./Speaker.js"

const [FIRST, FORK] = ["11111111", "22222222"].map((head) => `${head}-0000-4000-8000-000000000000`)
const form = ({ conversation, project }) => ({ session_id: conversation, timestamp: "now", cwd: project })

const begun = async (entry) => {
  const copilot = new Speaker("copilot", form, entry)
  copilot.conversation = FIRST
  await copilot.say("SessionStart", { source: "new" })
  copilot.verdict = async (tool_name, tool_input, more) =>
    (await copilot.say("PreToolUse", { tool_name, tool_input, ...more })).hookSpecificOutput?.permissionDecision ??
    "allow"
  return copilot
}

it.each(["copilot", "claude-code"])(
  "pairs calls that have no id with their results, through the hook of %s",
  async (entry) => {
    const copilot = await begun(entry)
    const [grep, glob] = [
      { tool_name: "Grep", tool_input: { pattern: "K", output_mode: "content" } },
      { tool_name: "Glob", tool_input: { pattern: "*" } }
    ]
    await copilot.say("PreToolUse", grep)
    await copilot.say("PreToolUse", glob)
    await copilot.say("PostToolUse", { ...glob, tool_result: { text_result_for_llm: "./.env" } })
    expect(await copilot.mark()).toBe("private")
    await copilot.say("PostToolUse", { ...grep, tool_result: { text_result_for_llm: "./.env:KEY=1" } })
    expect([
      copilot
        .records(copilot.session)
        .map(({ call }) => call)
        .slice(3),
      await copilot.mark()
    ]).toEqual([[2, 1], "secret"])
  }
)

it("reads a patch that comes as a string, and takes a mentioned file for no more than its name", async () => {
  const copilot = await begun()
  await copilot.say("UserPromptSubmit", { prompt: "see @.env" })
  const add = (name) => copilot.verdict("Edit", `*** Begin Patch\n*** Add File: ${name}\n+x\n*** End Patch\n`)
  expect(await add("c.txt")).toBe("allow")
  expect(await add(".git/hooks/pre-commit")).toBe("ask")
  expect(await copilot.mark()).toBe("private")
})

it("gives a subagent of a subagent the first conversation's session", async () => {
  const copilot = await begun()
  await copilot.say("UserPromptSubmit", { session_id: "child", parent_agent_id: FIRST })
  await copilot.verdict("Read", { path: "secrets.json" }, { session_id: "grandchild", parent_agent_id: "child" })
  expect(await copilot.mark()).toBe("secret")
})

it("starts a fork at the state of the parent that its history names, and an old conversation as unknown", async () => {
  const copilot = await begun()
  await copilot.verdict("WebFetch", { url: "https://stranger.example/" })
  await copilot.say("SessionStart", { session_id: "other", source: "new" })
  await copilot.verdict("Read", { path: "secrets.json" }, { session_id: "other" })
  const resume = async (id, data) => {
    copilot.write(`.copilot/session-state/${id}/events.jsonl`, `${JSON.stringify({ type: "session.info", data })}\n`)
    await copilot.say("SessionStart", { session_id: id, source: "resume" })
    return copilot.records(`copilot-${id}`)[0]
  }
  const untrusted = { taint: "private", untrusted: true }
  expect(await resume(FORK, { infoType: "fork", message: `Forked from ${FIRST} as ${FORK}.` })).toMatchObject({
    reason: `a fork of copilot-${FIRST}`,
    state: untrusted
  })
  expect(await resume("old", {})).toMatchObject({ reason: expect.stringContaining("not seen"), state: untrusted })
})

it("judges a tool whose name fits two servers as the call of both", async () => {
  const copilot = await begun()
  await copilot.verdict("notes-get", {})
  expect([
    await copilot.mark(),
    await copilot.verdict("notes-get", {}),
    await copilot.verdict("notes-web-get", {})
  ]).toEqual(["secret", "allow", "ask"])
})
