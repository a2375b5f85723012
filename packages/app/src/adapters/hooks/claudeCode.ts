import * as Path from "node:path"
import { clientFolder } from "../../classify/hookSettings.js"
import { field, isObject, parseJson, textField } from "../../model/json.js"
import { readPart, readText } from "./clientFiles.js"
import { type HookClient, mcpInName, resourceIn } from "./HookClient.js"
import { inFolder, LOCAL, onFile, SENDS, summarisedFetch, type ToolTable, WEB_SEARCH } from "./tools.js"

const TOOLS: ToolTable = [
  ["Bash Monitor", { shell: "command" }],
  ["PowerShell", { does: () => [{ kind: "opaque", why: "it is in another shell's syntax" }] }],
  ["Read", onFile("file_path", "read")],
  ["LSP", onFile("filePath", "read")],
  ["Write", onFile("file_path", "write")],
  // An edit's result shows the lines around it.
  ["Edit MultiEdit", onFile("file_path", "read", "write")],
  ["NotebookEdit", onFile("notebook_path", "read", "write")],
  ["Glob LS", inFolder("path")],
  ["Grep", inFolder("path", (input) => field(input, "output_mode") === "content")],
  ["WebFetch", summarisedFetch((input) => [textField(input, "url") ?? ""])],
  ["WebSearch", WEB_SEARCH],
  [
    "Agent Task",
    { does: (input) => (field(input, "isolation") === "remote" ? [{ kind: "send", to: { service: "anyone" } }] : []) }
  ],
  [
    /^Task(Create|Update|List|Get|Output|Stop)$|^Todo(Write|Read)$|^(Enter|Exit)(PlanMode|Worktree)$|^Team(Create|Delete)$/,
    LOCAL
  ],
  [
    "AskUserQuestion ToolSearch Skill SlashCommand BashOutput KillShell SendMessage ListAgents Workflow StructuredOutput",
    LOCAL
  ],
  ["ListMcpResourcesTool ScheduleWakeup CronList CronDelete", LOCAL],
  // It may start a conversation later.
  ["CronCreate", SENDS]
]

/** A result is replaced only by one of its own shape. */
const blanked = (value: unknown, text: string): unknown =>
  JSON.parse(JSON.stringify(value), (key, inner: unknown) =>
    typeof inner === "string" && inner !== "" && !/^(type|mode|status)$/.test(key) ? text : inner
  )

export const claudeCode: HookClient = {
  name: "claude-code",
  kinds: {
    SessionStart: "start",
    UserPromptSubmit: "prompt",
    PreToolUse: "before",
    PostToolUse: "after",
    PostToolUseFailure: "after",
    SessionEnd: "end",
    PermissionRequest: "other"
  },
  tools: TOOLS,
  mcpOf: (tool, json) => {
    if (tool === "ReadMcpResourceTool") return resourceIn(json)
    const server = textField(json, "mcp_server", "name")
    const prefix = `mcp__${server?.replace(/[^\w-]/g, "_")}__`
    const named = mcpInName(tool)
    return (
      named && {
        server: server ?? named.server,
        tool: tool.startsWith(prefix) ? tool.slice(prefix.length) : named.tool
      }
    )
  },
  answer: ({ json }, { verdict, reason, question, command }) => {
    const decision =
      verdict === "allow"
        ? undefined
        : { permissionDecision: verdict, permissionDecisionReason: verdict === "ask" ? question : reason }
    const updatedInput =
      command === undefined || !isObject(json.tool_input) ? undefined : { ...json.tool_input, command }
    return (
      (decision ?? updatedInput) && { hookSpecificOutput: { hookEventName: "PreToolUse", ...decision, updatedInput } }
    )
  },
  withhold: ({ json }, message) =>
    json.tool_response === undefined
      ? undefined
      : {
          systemMessage: message,
          hookSpecificOutput: {
            hookEventName: "PostToolUse",
            ...(String(json.tool_name).startsWith("mcp__")
              ? { updatedMCPToolOutput: [{ type: "text", text: message }] }
              : { updatedToolOutput: blanked(json.tool_response, message) })
          }
        },
  canAsk: ({ json }) => process.env.CLAUDE_CODE_ENTRYPOINT !== "sdk-cli" && json.permission_mode !== "dontAsk",
  ownSandbox: ({ cwd }) => {
    const project = Path.join(process.env.CLAUDE_PROJECT_DIR ?? cwd, ".claude")
    const files = [
      Path.join(clientFolder("claude-code"), "settings.json"),
      Path.join(project, "settings.json"),
      Path.join(project, "settings.local.json")
    ]
    const isOn = files
      .map((file) => field(parseJson(readText(file)), "sandbox", "enabled"))
      .findLast((value) => value !== undefined)
    return isOn === true
      ? { by: "nobody", why: "Claude Code's own sandbox is on, and ours cannot start inside it" }
      : undefined
  },
  parentOf: ({ transcript }) =>
    readPart(transcript, 1024 * 1024)
      .toString()
      .split("\n")
      .map((line) => textField(parseJson(line), "forkedFrom", "sessionId"))
      .find(Boolean)
}
