import * as Path from "node:path"
import * as Schema from "@effect/schema/Schema"
import type { Disk, Surroundings } from "../model/Disk.js"
import { jsonReaderOf, textsIn } from "../model/json.js"
import { flagValues } from "./ancestors.js"
import { HOOK_SECONDS, type HookClient, type HookSetup } from "./Client.js"
import { companion, configFiles, folder, hooksFile, keptSearches, obstacles } from "./codexConfig.js"
import { eventReader, maybe, maybeText } from "./events.js"
import { inProject } from "./folders.js"
import { mcpInName, resourceIn } from "./mcpNames.js"
import { rivalIn } from "./rivals.js"
import { fetchOf, isEmptyInput, LOCAL, onFile, patch, SEARCH, SEND, shell, taking, type ToolTable } from "./tools.js"

const { Struct } = Schema

const TOOLS: ToolTable = [
  ["Bash", shell("command")],
  ["exec_command", shell("cmd", "workdir")],
  ["apply_patch", patch("command")],
  ["write_stdin", taking(Struct({ chars: maybeText }), ({ chars = "" }) => (isEmptyInput(chars) ? [] : [SEND]))],
  ["view_image", onFile("path", "read")],
  // Its vendor opens whichever pages it names.
  [
    "web_search web__run webrun",
    (input) => ({
      actions: [
        SEARCH,
        ...textsIn(input)
          .filter((text) => /^https?:\/\//i.test(text))
          .map(fetchOf)
      ]
    })
  ],
  [
    /^(collaboration|multi_agent\w*)?((spawn|wait|close|resume|interrupt|list)_agents?|send_(input|message)|followup_task)$|^(goals)?(get|create|update)_goal$/,
    LOCAL
  ],
  [/^clock_*(sleep|curr_time)$|^(message_user)?(request_user_input|send_message_to_user)(_async)?$/, LOCAL],
  // The tools that a script of `exec` calls have events of their own.
  [
    "update_plan list_agent_models tool_search exec wait load_workspace_dependencies list_mcp_resources list_mcp_resource_templates",
    LOCAL
  ]
]

const TRANSCRIPT_BYTES = 256 * 1024 * 1024

const Turn = Struct({
  payload: Struct({
    sandbox_policy: maybe(Struct({ type: maybeText, network_access: Schema.optional(Schema.Unknown) }))
  })
})
const readTurn = jsonReaderOf(Turn)
const readFork = jsonReaderOf(Struct({ payload: Struct({ forked_from_id: Schema.String }) }))

/** The settings of the turn in progress, which Codex writes to its transcript. */
const turnOf = (transcript: string, disk: Disk): typeof Turn.Type | undefined => {
  for (const bytes of [256 * 1024, TRANSCRIPT_BYTES]) {
    const text = disk.part(transcript, -bytes)
    const at = text.lastIndexOf('"type":"turn_context"')
    const turn =
      at < 0 ? undefined : readTurn(text.toString("utf8", text.lastIndexOf("\n", at) + 1, text.indexOf("\n", at)))
    if (turn !== undefined || text.length < bytes) return turn
  }
  return undefined
}

/** Codex runs a command outside its sandbox, with no question, if the person's rules allow it. */
const mayLeaveByRule = (cwd: string, command: string, { machine, disk }: Surroundings): boolean => {
  const rules = [folder(machine), Path.join(cwd, ".codex")]
    .map((each) => Path.join(each, "rules"))
    .flatMap((each) =>
      disk.names(each).flatMap((name) => disk.text(Path.join(each, name)).split("prefix_rule").slice(1))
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

const setup: HookSetup = {
  file: hooksFile,
  events: ["SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse", "SessionEnd"],
  handler: (event) => ({
    type: "command",
    timeout: event === "SessionEnd" ? 3 : HOOK_SECONDS,
    ...(event === "PreToolUse" && { onFailure: "block" })
  }),
  probe: (path) => ({ hook_event_name: "PreToolUse", tool_name: "view_image", tool_input: { path } }),
  obstacles,
  limits: [
    "Codex cannot ask, so a call that needs your approval is refused with an id for `highwater approve`.",
    "In Codex's own sandbox there are no stand-ins, so a program reads the real .env files."
  ],
  limitsHere: keptSearches,
  companion
}

export const codex: HookClient = {
  name: "codex",
  choosesShell: true,
  pattern: /\.toml$/i,
  files: ({ machine }) => configFiles(machine),
  plugins: ({ machine }) => [Path.join(folder(machine), "plugins")],
  settings: (machine) => ({
    folder: folder(machine),
    projectFiles: [".codex/hooks.json", ".codex/config.toml"],
    files: ["hooks.json", "config.toml"],
    managed: ["/etc/codex"],
    switches: [
      String.raw`(^|[\s.{,])"?(codex_)?hooks"?\s*=`,
      String.raw`hooks\.state`,
      "unified_exec_tty",
      "web_search",
      "trust_level"
    ]
  }),
  setup,
  tools: TOOLS,
  read: eventReader({
    kinds: {
      SessionStart: "start",
      UserPromptSubmit: "other",
      PreToolUse: "before",
      PostToolUse: "after",
      PermissionRequest: "escalation",
      SessionEnd: "end"
    },
    own: Schema.Unknown,
    particulars: (tool, input) => ({ mcp: tool === "read_mcp_resource" ? resourceIn(input) : mcpInName(tool, input) })
  }),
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
  ownSandbox: ({ transcript = "", cwd }, command, around) => {
    const policy = turnOf(transcript, around.disk)?.payload.sandbox_policy
    if (policy?.type !== "read-only" && policy?.type !== "workspace-write") return undefined
    if (policy.network_access === true)
      return { by: "nobody", why: "Codex's own sandbox lets it use the network, and ours cannot start inside that" }
    return mayLeaveByRule(cwd, command, around)
      ? { by: "nobody", why: "one of your Codex rules may run it outside Codex's sandbox" }
      : { by: "client" }
  },
  rivalHook: (around) =>
    rivalIn(
      [hooksFile(around.machine), ...inProject(around.machine, ".codex/hooks.json"), "/etc/codex/hooks.json"],
      { events: ["PreToolUse"], tool: "Bash" },
      around
    ) ??
    [...configFiles(around.machine), "/etc/codex/requirements.toml"].filter((file) =>
      /^[^#\n]*\bPreToolUse\b/m.test(around.disk.text(file))
    )[0],
  folders: (around) => flagValues(around, "--add-dir"),
  parentOf: ({ transcript = "" }, { disk }) =>
    readFork(disk.text(transcript).split("\n", 1)[0])?.payload.forked_from_id,
  unseen: ({ transcript = "" }, { disk }) =>
    disk.part(transcript, -TRANSCRIPT_BYTES).includes('"type":"web_search_call"')
      ? "a web search on Codex's own servers"
      : undefined
}
