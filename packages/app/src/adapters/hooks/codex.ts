import * as Path from "node:path"
import { clientFolder } from "../../classify/hookSettings.js"
import { textsIn } from "../../gate/protectedPaths.js"
import type { Action } from "../../model/Action.js"
import { field, parseJson, textField } from "../../model/json.js"
import { listFolder, readPart, readText } from "./clientFiles.js"
import { type HookClient, mcpInName, resourceIn } from "./HookClient.js"
import { fetchOf, LOCAL, onFile, type Tool, type ToolTable } from "./tools.js"

const patch: Tool = {
  does: (input, at) => {
    let last = ""
    const actions = [
      ...(textField(input, "command") ?? "").matchAll(
        /^\s*\*\*\* (Add File|Update File|Delete File|Move to): *(.*?)\s*$/gm
      )
    ].flatMap(([, verb, name = ""]): Array<Action> => {
      const [from, path] = [last, (last = at(name))]
      return verb === "Move to"
        ? [
            { kind: "copy", from, path },
            { kind: "remove", path: from }
          ]
        : [{ kind: verb === "Delete File" ? "remove" : "write", path }]
    })
    return actions.length === 0 ? [{ kind: "opaque", why: "the patch names no file" }] : actions
  }
}

/** Its vendor opens whichever pages it names. */
const web: Tool = {
  does: (input) => [
    { kind: "fetch", to: { service: "a web search" } },
    ...textsIn(input)
      .filter((text) => /^https?:\/\//i.test(text))
      .map(fetchOf)
  ]
}

const TOOLS: ToolTable = [
  ["Bash", { shell: "command" }],
  ["exec_command", { shell: "cmd", directory: "workdir" }],
  ["apply_patch", patch],
  // Waiting for a program, or interrupting it, gives it nothing.
  [
    "write_stdin",
    {
      does: (input) =>
        ["", "\n", "\u0003", "\u0004"].includes(textField(input, "chars") ?? "")
          ? []
          : [{ kind: "send", to: { service: "anyone" } }]
    }
  ],
  ["view_image", onFile("path", "read")],
  ["web_search web__run webrun", web],
  [
    /^(collaboration|multi_agent\w*)?((spawn|wait|close|resume|interrupt|list)_agents?|send_(input|message)|followup_task)$|^(goals)?(get|create|update)_goal$/,
    LOCAL
  ],
  // The tools that a script of `exec` calls have events of their own.
  [
    "update_plan request_user_input message_userrequest_user_input list_agent_models tool_search exec wait load_workspace_dependencies list_mcp_resources list_mcp_resource_templates",
    LOCAL
  ]
]

const TRANSCRIPT_BYTES = 256 * 1024 * 1024

/** The settings of the turn in progress, which Codex writes to its transcript. */
const turnOf = (transcript: string | undefined): unknown => {
  for (const bytes of [256 * 1024, TRANSCRIPT_BYTES]) {
    const text = readPart(transcript, -bytes)
    const at = text.lastIndexOf('"type":"turn_context"')
    const turn =
      at < 0 ? undefined : parseJson(text.toString("utf8", text.lastIndexOf("\n", at) + 1, text.indexOf("\n", at)))
    if (turn !== undefined || text.length < bytes) return field(turn, "payload")
  }
  return undefined
}

/** Codex runs a command outside its sandbox, with no question, if the person's rules allow it. */
const mayLeaveByRule = (cwd: string, command: string): boolean => {
  const folders = [clientFolder("codex"), Path.join(cwd, ".codex")].map((folder) => Path.join(folder, "rules"))
  const rules = folders.flatMap((folder) =>
    listFolder(folder).flatMap((name) => readText(Path.join(folder, name)).split("prefix_rule").slice(1))
  )
  const words = new Set(command.replace(/["'\\]/g, "").split(/[\s;&|()/]+/))
  return rules.some((rule) => {
    const [, first = ""] = /pattern\s*=\s*\[\s*(\[[^\]]*\]|"[^"]*"|'[^']*')/.exec(rule) ?? []
    return (
      !/decision\s*=\s*["'](forbidden|prompt)/.test(rule) &&
      (first.match(/[^"'[\],\s/]+/g)?.some((name) => words.has(name)) ?? true)
    )
  })
}

export const codex: HookClient = {
  name: "codex",
  kinds: {
    SessionStart: "start",
    UserPromptSubmit: "other",
    PreToolUse: "before",
    PostToolUse: "after",
    PermissionRequest: "escalation",
    SessionEnd: "end"
  },
  tools: TOOLS,
  mcpOf: (tool, json) => (tool === "read_mcp_resource" ? resourceIn(json) : mcpInName(tool)),
  answer: ({ kind }, { verdict, reason, command }) => {
    if (verdict === "allow")
      return (
        command && {
          hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "allow", updatedInput: { command } }
        }
      )
    return {
      hookSpecificOutput:
        kind === "escalation"
          ? { hookEventName: "PermissionRequest", decision: { behavior: "deny", message: reason } }
          : { hookEventName: "PreToolUse", permissionDecision: "deny", permissionDecisionReason: reason }
    }
  },
  canAsk: () => false,
  ownSandbox: ({ transcript, cwd }, command) => {
    const policy = field(turnOf(transcript), "sandbox_policy")
    if (!/^(read-only|workspace-write)$/.test(textField(policy, "type") ?? "")) return undefined
    if (field(policy, "network_access") === true)
      return { by: "nobody", why: "Codex's own sandbox lets it use the network, and ours cannot start inside that" }
    return mayLeaveByRule(cwd, command)
      ? { by: "nobody", why: "one of your Codex rules may run it outside Codex's sandbox" }
      : { by: "client" }
  },
  parentOf: ({ transcript }) =>
    textField(
      parseJson(
        readPart(transcript, 4 * 1024 * 1024)
          .toString()
          .split("\n", 1)[0] ?? ""
      ),
      "payload",
      "forked_from_id"
    ),
  unseen: ({ transcript }) =>
    readPart(transcript, -TRANSCRIPT_BYTES).includes('"type":"web_search_call"')
      ? "a web search on Codex's own servers"
      : undefined
}
