import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { claudeCode } from "../../src/clients/claudeCode.js"
import { gemini } from "../../src/clients/gemini.js"
import { HOOK_CLIENTS } from "../../src/clients/index.js"
import { builtinCall } from "../../src/clients/tools.js"
import { consult } from "../../src/host/consult.js"

const machine = { platform: "linux", userHome: "/user", cwd: "/app", environment: {} }
const around = { machine, disk: await Effect.runPromise(consult(undefined, (disk) => disk)) }
const eventOf = (client, more) => ({ session_id: "c", cwd: "/app", ...client.setup.probe("a"), ...more })

it.each(HOOK_CLIENTS.map((client) => [client.name, client]))(
  "%s: an event in another form is refused with its key",
  (_, client) => {
    const detail = (more) => Either.getOrThrow(Either.flip(client.read(eventOf(client, more), around))).detail
    expect([{ session_id: 1 }, { cwd: "app" }, { tool_input: [] }, { hook_event_name: "Other" }].map(detail)).toEqual([
      "its session_id is not in the known form",
      "its cwd is not in the known form",
      "its tool_input is not in the known form",
      "Other is not an event of this client"
    ])
    const event = Either.getOrThrow(client.read(eventOf(client, { transcript_path: null, later: true }), around))
    expect(builtinCall(client.tools, event, { machine }).actions).toEqual([{ kind: "read", path: "/app/a" }])
    expect(builtinCall(client.tools, { ...event, input: {} }, { machine }).actions).toMatchObject([
      { kind: "forbidden" }
    ])
  }
)

it("Claude Code names an MCP server that has two underscores in its name", () => {
  const event = eventOf(claudeCode, { tool_name: "mcp__my__mail__send", mcp_server: { name: "my__mail" } })
  expect(Either.getOrThrow(claudeCode.read(event, around)).mcp).toMatchObject({ server: "my__mail", tool: "send" })
})

it("a rewritten command in Gemini CLI keeps its other arguments", () => {
  const input = { command: "make", dir_path: "lib", is_background: true }
  const { hookSpecificOutput } = gemini.answer({ input }, { verdict: "allow", command: "confined" })
  expect(hookSpecificOutput.tool_input).toEqual({ ...input, command: "confined" })
})

it("a prompt's mentions count however many there are, and so do the files that Gemini CLI attached", () => {
  const typed = Array.from({ length: 300 }, (_, index) => `@f${index}`).join(" ")
  const prompt = `${typed} @.env.\n--- Content from referenced files ---\nContent from @my keys.pem:\ntext @not`
  const { mentions } = Either.getOrThrow(
    gemini.read({ hook_event_name: "BeforeAgent", session_id: "c", cwd: "/app", prompt }, around)
  )
  expect(mentions.slice(300)).toEqual([".env.", ".env", "my keys.pem"])
})

it("leaves out of a command's result the diff that Claude Code shows the person alone, and out of no other tool's", () => {
  const tool_response = { stdout: "done", bashEditDiff: { files: ["KEY=real"] } }
  const resultOf = (tool_name) =>
    Either.getOrThrow(
      claudeCode.read(eventOf(claudeCode, { hook_event_name: "PostToolUse", tool_name, tool_response }), around)
    ).result
  expect(resultOf("Bash")).toEqual({ stdout: "done" })
  expect(resultOf("mcp__notes__get")).toEqual(tool_response)
})
