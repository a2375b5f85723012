import { hash } from "node:crypto"
import * as Path from "node:path"
import * as Schema from "@effect/schema/Schema"
import type { Surroundings } from "../model/Disk.js"
import { isOurCommand } from "../model/HookSettings.js"
import { canonicalJson, type JsonObject, listField, parseJson, textField } from "../model/json.js"
import type { Machine } from "../model/Machine.js"
import { HOOK_SECONDS, type HookClient, type HookSetup } from "./Client.js"
import { eventReader, maybe, maybeText, originByTranscript } from "./events.js"
import { inProject, settingsIn } from "./folders.js"
import { listedIfAny, mayHave, type McpAmong } from "./mcpNames.js"
import { rivalIn } from "./rivals.js"
import { doing, fetching, indexSearch, LOCAL, onFile, SEARCH, shell, taking, type ToolTable } from "./tools.js"

const { Struct } = Schema

const folder = ({ userHome }: Machine): string => Path.join(userHome, ".cursor")
const hooksFile = (machine: Machine): string => Path.join(folder(machine), "hooks.json")
const serverFiles = ({ machine }: Surroundings): Array<string> => [
  ...inProject(machine, ".cursor/mcp.json"),
  Path.join(folder(machine), "mcp.json")
]

const [inCwd, inWorkingDirectory] = [shell("command", "cwd"), shell("command", "working_directory")]

const TOOLS: ToolTable = [
  ["Shell", (input, place) => (input.cwd ? inCwd : inWorkingDirectory)(input, place)],
  ["Read", onFile("file_path", "read")],
  ["Write", onFile("file_path", "write")],
  [
    "Delete",
    taking(Struct({ file_path: Schema.String }), ({ file_path }, { at }) => [{ kind: "remove", path: at(file_path) }])
  ],
  // With no pattern, it lists.
  [
    "Grep",
    taking(
      Struct({ pattern: maybeText, file_path: maybeText, output_mode: maybeText }),
      ({ pattern, file_path, output_mode }, { at }) => {
        const path = at(file_path || ".")
        const showsLines = pattern !== undefined && !/^(files_with_matches|count)$/.test(output_mode ?? "")
        return [showsLines ? { kind: "search", path, pattern } : { kind: "list", path }]
      }
    )
  ],
  ["SemanticSearch", indexSearch],
  ["WebFetch", fetching],
  ["WebSearch", doing(SEARCH)],
  ["Task TodoWrite ReadLints AskQuestion CreatePlan SwitchMode Await AwaitShell", LOCAL]
]

const MCP = "MCP:"
const BEFORE_MCP = "beforeMCPExecution"

const isHookedForMcp = ({ machine, disk }: Surroundings): boolean =>
  listField(settingsIn(hooksFile(machine), disk), "hooks", BEFORE_MCP).some((handler) =>
    isOurCommand(textField(handler, "command"))
  )

const parsed = (value: unknown): unknown => (typeof value === "string" ? (parseJson(value) ?? value) : value)

/** An MCP call has two events before it. Only the second names the server, and it has no id. */
const ofMcpCall = (json: JsonObject, around: Surroundings): JsonObject => {
  const [event, name = ""] = [json.hook_event_name, textField(json, "tool_name")]
  if (event !== BEFORE_MCP && !name.startsWith(MCP)) return {}
  const [tool_name, tool_input] = [event === BEFORE_MCP ? MCP + name : name, parsed(json.tool_input) || {}]
  const comesAgain = event === "preToolUse" && isHookedForMcp(around)
  return {
    tool_name,
    tool_input,
    comesAgain,
    tool_use_id: hash("sha256", canonicalJson([tool_name, tool_input])).slice(0, 32)
  }
}

const read = eventReader({
  kinds: {
    sessionStart: "start",
    beforeSubmitPrompt: "prompt",
    preToolUse: "before",
    [BEFORE_MCP]: "before",
    postToolUse: "after",
    postToolUseFailure: "after",
    sessionEnd: "end",
    refused: "other"
  },
  translate: (json, around) => ({
    session_id: json.conversation_id ?? json.session_id,
    cwd: listField(json, "workspace_roots")[0] ?? (json.cwd || around.machine.userHome),
    tool_response: parsed(json.tool_output),
    error: json.error_message,
    ...ofMcpCall(json, around),
    ...(json.failure_type === "permission_denied" && { hook_event_name: "refused" })
  }),
  originOf: originByTranscript,
  own: Struct({ mcp_server_name: maybeText, comesAgain: maybe(Schema.Boolean) }),
  particulars: (name, input, { mcp_server_name: server, comesAgain = false }) => ({
    comesAgain,
    mcp: server && name.startsWith(MCP) ? { server, tool: name.slice(MCP.length), arguments: input } : undefined
  })
})

const among: McpAmong = ({ tool: name, input }, servers) => {
  const tool = name.slice(MCP.length)
  return (name.startsWith(MCP) ? listedIfAny(servers) : [])
    .filter((server) => mayHave(server, tool))
    .map((server) => ({ server: server.name, tool, arguments: input }))
}

const DECIDED = ["preToolUse", BEFORE_MCP]
const PASSES = { permission: "allow" }

const setup: HookSetup = {
  file: hooksFile,
  isFlat: true,
  events: ["sessionStart", "beforeSubmitPrompt", ...DECIDED, "postToolUse", "postToolUseFailure", "sessionEnd"],
  handler: (event) => ({ timeout: HOOK_SECONDS, ...(DECIDED.includes(event) && { failClosed: true }) }),
  probe: (file_path) => ({ hook_event_name: "preToolUse", tool_name: "Read", tool_input: { file_path } }),
  obstacles: () => [],
  limits: [
    "highwater has not been run in Cursor. It follows the documented events, and confines a command only once it has seen that work here.",
    "Cursor cannot ask, so a call that needs your approval is refused with an id for `highwater approve`.",
    "Its inline completion and its cloud agents pass without these hooks."
  ]
}

export const cursor: HookClient = {
  name: "cursor",
  pattern: /\/\.cursor\/mcp\.json$/,
  files: serverFiles,
  settings: (machine) => ({
    folder: folder(machine),
    files: ["hooks.json"],
    projectFiles: [".cursor/hooks.json"],
    sharesFolders: true,
    managed: ["/etc/cursor", "/Library/Application Support/Cursor"],
    switches: ['"version"']
  }),
  setup,
  tools: TOOLS,
  read,
  borrows: { from: ["claude-code"], isSender: (json) => "cursor_version" in json },
  unnamedServers: { files: serverFiles, among },
  // The model of its command line gets only what is meant for the person.
  answer: ({ input }, { verdict, reason, command }) =>
    verdict === "allow"
      ? { ...PASSES, updated_input: command && { ...input, command } }
      : { permission: "deny", user_message: reason, agent_message: reason },
  noOpinion: ({ kind }) => (kind === "before" ? PASSES : kind === "prompt" ? { continue: true } : {}),
  tell: (_, additional_context) => ({ additional_context }),
  withhold: ({ tool, hasFailed }, text) =>
    tool.startsWith(MCP) && !hasFailed ? { updated_mcp_tool_output: { content: [{ type: "text", text }] } } : undefined,
  canAsk: () => false,
  rivalHook: (around) =>
    rivalIn(
      [".cursor/hooks.json", ".claude/settings.json", ".claude/settings.local.json"].flatMap((name) => [
        Path.join(around.machine.userHome, name),
        ...inProject(around.machine, name)
      ]),
      { events: ["preToolUse", "PreToolUse"], tool: "Shell Bash" },
      around
    ),
  keepsShell: true,
  isUntried: true,
  // The result of a search leaves its matches out, and a command may go on in the background.
  isPartial: ({ tool, result }) => tool !== "Shell" || !/"exit_?code":\d/i.test(JSON.stringify(result))
}
