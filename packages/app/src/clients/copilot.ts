import * as Path from "node:path"
import * as Schema from "@effect/schema/Schema"
import type { Surroundings } from "../model/Disk.js"
import { field, textField, textsIn, Texts } from "../model/json.js"
import type { Machine } from "../model/Machine.js"
import { findAncestor, flagValues } from "./ancestors.js"
import { deciding } from "./answers.js"
import { HOOK_SECONDS, type HookClient, type HookSetup } from "./Client.js"
import { eventReader, maybe, maybeText } from "./events.js"
import { inProject, jsonFilesIn, settingsIn, userFolder } from "./folders.js"
import { byPrefix } from "./mcpNames.js"
import { rivalIn } from "./rivals.js"
import { doing, fetching, LOCAL, onFile, patch, SEARCH, shell, taking, type ToolTable } from "./tools.js"

const { Struct } = Schema

const folder = (machine: Machine): string => userFolder(machine, ".copilot", "COPILOT_HOME")
const serversFile = (machine: Machine): string => Path.join(folder(machine), "mcp-config.json")

const PROJECT_FILES = [".github/copilot/settings.json", ".github/copilot/settings.local.json"]

/** It reads Claude Code's too, in a project. */
const settingsFiles = (machine: Machine): Array<string> => [
  ...["config.json", "settings.json"].map((name) => Path.join(folder(machine), name)),
  ...[...PROJECT_FILES, ".claude/settings.json", ".claude/settings.local.json"]
    .flatMap((name) => inProject(machine, name))
    .filter((file) => !file.startsWith(Path.join(machine.userHome, ".claude")))
]

/** The files of hooks that VS Code reads too. */
export const hookFiles = ({ machine, disk }: Surroundings): Array<string> =>
  jsonFilesIn([Path.join(folder(machine), "hooks"), ...inProject(machine, ".github/hooks")], disk)

const Paths = maybe(Schema.Union(Schema.String, Texts))
const pathsIn = (paths: string | ReadonlyArray<string> = []): Array<string> =>
  paths.length === 0 ? ["."] : [paths].flat()

const [edit, editByPatch] = [onFile("path", "read", "write"), patch("command")]

const TOOLS: ToolTable = [
  ["Bash", shell("command")],
  ["Read", onFile("path", "read")],
  ["Write", onFile("path", "write")],
  ["Edit", (input, place) => ("path" in input ? edit : editByPatch)(input, place)],
  [
    "Glob",
    taking(Struct({ paths: Paths }), ({ paths }, { at }) =>
      pathsIn(paths).map((path) => ({ kind: "list", path: at(path) }))
    )
  ],
  [
    "Grep",
    taking(Struct({ paths: Paths, output_mode: maybeText }), ({ paths, output_mode }, { at }) =>
      pathsIn(paths).map((path) => ({ kind: output_mode === "content" ? "search" : "list", path: at(path) }))
    )
  ],
  ["WebFetch", fetching],
  // The store is on its vendor's servers, and holds what earlier conversations were told.
  ["WebSearch session_store_sql", doing(SEARCH)],
  ["Agent read_agent write_agent list_agents read_bash stop_bash list_bash", LOCAL],
  ["skill sql fetch_copilot_cli_documentation ask_user AskUserQuestion TodoWrite", LOCAL],
  ["report_intent exit_plan_mode task_complete", LOCAL]
]

const historyOf = (conversation: string, { machine, disk }: Surroundings): string =>
  disk.part(Path.join(folder(machine), "session-state", conversation, "events.jsonl"), -64 * 1024 * 1024).toString()

/** A history has a line for each fork that it came from, and for each that was made of it. */
const forkedFrom = (history: string): string | undefined =>
  [...history.matchAll(/"infoType":"fork"[^\n]*?Forked from[^\n]*?([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})/g)].at(
    -1
  )?.[1]

const read = eventReader({
  kinds: {
    SessionStart: "start",
    // It gives the model only the path of a file that a prompt mentions.
    UserPromptSubmit: "other",
    PreToolUse: "before",
    PostToolUse: "after",
    PostToolUseFailure: "after",
    SessionEnd: "end"
  },
  translate: ({ tool_input, tool_result }) => ({
    tool_input: typeof tool_input === "string" ? { command: tool_input } : tool_input,
    tool_response: tool_result
  }),
  // A fork says that it resumes.
  originOf: ({ kind, source, conversation }, around) => {
    if (kind !== "start") return "unseen"
    if (source !== "resume") return source === "new" || source === "startup" ? "new" : "unseen"
    const history = historyOf(conversation, around)
    return history === "" || history.includes('"infoType":"fork"') ? "fork" : "unseen"
  },
  own: Schema.Unknown
})

const commandLine = (around: Surroundings): ReadonlyArray<string> =>
  findAncestor(around, ([program = ""]) => /(^|\/)copilot$/.test(program))?.words ?? []

export const setup: HookSetup = {
  file: (machine) => Path.join(folder(machine), "hooks", "highwater.json"),
  signs: (machine) => [folder(machine)],
  isFlat: true,
  events: ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "SessionEnd"],
  handler: () => ({ type: "command", timeout: HOOK_SECONDS }),
  probe: (path) => ({ hook_event_name: "PreToolUse", tool_name: "Read", tool_input: { path } }),
  obstacles: (settings, { machine }) =>
    settingsFiles(machine).map(
      (file) =>
        field(settings(file), "disableAllHooks") === true && {
          problem: `disableAllHooks in ${file} switches Copilot's hooks off`,
          mend: `take disableAllHooks out of ${file}`
        }
    ),
  limits: [
    "No hook fires for a command that you type after !.",
    "A confined command begins with `eval`, so Copilot asks about it even where a rule such as shell(npm:*) allows the rest. To end that, start it with --allow-tool 'shell(eval)'. The agent's own `eval` still asks."
  ]
}

export const copilot: HookClient = {
  name: "copilot",
  pattern: /\/\.copilot\/mcp-config\.json$/,
  readsSharedFile: true,
  files: ({ machine }) => [serversFile(machine)],
  plugins: ({ machine }) => [Path.join(folder(machine), "installed-plugins")],
  settings: (machine) => ({
    folder: folder(machine),
    files: ["hooks/highwater.json", "settings.json", "config.json"],
    projectFiles: [...PROJECT_FILES, ".github/hooks/hooks.json"],
    sharesFolders: true,
    managed: [],
    switches: ["disabledHooks"]
  }),
  setup,
  tools: TOOLS,
  read,
  borrows: { from: ["claude-code"], isSender: (json) => "timestamp" in json && !("transcript_path" in json) },
  unnamedServers: {
    files: ({ machine }) => [
      serversFile(machine),
      ...[".mcp.json", ".github/mcp.json"].flatMap((name) => inProject(machine, name))
    ],
    among: byPrefix((server) => `${server}-`)
  },
  answer: deciding,
  tell: (_, additionalContext) => ({ additionalContext }),
  withhold: ({ hasFailed }, reason) => (hasFailed ? undefined : { decision: "block", reason }),
  canAsk: (_, around) => !commandLine(around).some((word) => /^(-p|--prompt)(=|$)/.test(word)),
  dropsRewriteToAsk: true,
  allowsByName: true,
  ownSandbox: (_, __, around) =>
    commandLine(around).includes("--sandbox") ||
    settingsFiles(around.machine)
      .filter((file) => !file.includes("/.claude/"))
      .map((file) => field(settingsIn(file, around.disk), "sandbox", "enabled"))
      .includes(true)
      ? { by: "nobody", why: "Copilot's own sandbox is on, and ours cannot start inside it" }
      : undefined,
  rivalHook: (around) =>
    rivalIn(
      [...hookFiles(around), ...settingsFiles(around.machine)],
      { events: ["PreToolUse", "preToolUse"], tool: "Bash" },
      around
    ),
  folders: (around) => flagValues(around, "--add-dir"),
  isPartial: ({ tool, result }) => {
    const text = textField(result, "text_result_for_llm") ?? textsIn(result).join("")
    return text.startsWith("Output too large") || (tool === "Bash" && !/completed with exit code \d+>\s*$/.test(text))
  },
  namesParents: true,
  parentOf: ({ conversation }, around) => forkedFrom(historyOf(conversation, around))
}
