/** VS Code's own agent. Its Copilot session target runs Copilot CLI, and is guarded as that. */

import * as Path from "node:path"
import * as Schema from "@effect/schema/Schema"
import { fromFileUrl } from "../classify/path.js"
import type { Action } from "../model/Action.js"
import type { Surroundings } from "../model/Disk.js"
import { field, Texts } from "../model/json.js"
import type { Machine } from "../model/Machine.js"
import { deciding } from "./answers.js"
import type { HookClient, HookSetup } from "./Client.js"
import { hookFiles, setup as copilotsSetup } from "./copilot.js"
import { eventReader, maybe, maybeText, originByTranscript } from "./events.js"
import { inProject, inSettingsFolders, settingsIn } from "./folders.js"
import { byPrefix, type McpAmong } from "./mcpNames.js"
import { rivalIn } from "./rivals.js"
import {
  doing,
  EXCHANGE,
  fetchOf,
  FROM_VENDOR,
  indexSearch,
  isEmptyInput,
  listing,
  LOCAL,
  onFile,
  patch,
  receiving,
  SEARCH,
  SEND,
  shell,
  taking,
  type Tool,
  type ToolTable
} from "./tools.js"

const { Struct } = Schema

const userFolders = (machine: Machine): Array<string> =>
  ["Code", "Code - Insiders"].flatMap((name) => inSettingsFolders(machine, name, "User"))

const filesNamed = (name: string, machine: Machine): Array<string> => [
  ...userFolders(machine).map((folder) => Path.join(folder, name)),
  ...inProject(machine, `.vscode/${name}`)
]

const isSet = (key: string, value: unknown, { machine, disk }: Surroundings): boolean =>
  filesNamed("settings.json", machine)
    .map((file) => field(settingsIn(file, disk), key))
    .includes(value)

const terminal = shell("command")

/** What it types may reach a shell, or any program that is waiting there. */
const typing: Tool = (input, place) =>
  typeof input.command === "string" && isEmptyInput(input.command)
    ? { actions: [] }
    : { ...terminal(input, place), actions: [SEND] }

const grep = taking(
  Struct({ query: Schema.String, includePattern: maybeText }),
  ({ query, includePattern = "" }, { at }) => {
    const start = /^(\/|~|file:)/.test(includePattern) ? includePattern.replace(/[^/]*[*?[{].*/s, "") : "."
    return [{ kind: "search", path: at(start), pattern: query }]
  }
)

/** The browser runs a page's scripts outside any sandbox, also those of a file, and of a page that it loads again. */
const browse = taking(Struct({ type: maybeText, url: maybeText }), ({ type = "url", url = "" }, { at }) => {
  const [, file] = /^\s*(?:view-source:)?(file:.*)/is.exec(url) ?? []
  if (file !== undefined) return [{ kind: "read", path: at(file) }, EXCHANGE]
  return type === "url" ? [fetchOf(url)] : [EXCHANGE]
})

/** It can give files to the page's chooser. */
const dialog = taking(
  Struct({ files: maybe(Texts), selectFiles: maybe(Texts) }),
  ({ files = [], selectFiles = [] }, { at }) => [
    ...[...files, ...selectFiles].map((path): Action => ({ kind: "read", path: at(path) })),
    EXCHANGE
  ]
)

const rename = taking(Struct({ uri: maybeText, filePath: maybeText }), ({ uri, filePath }, { at }) =>
  [uri, filePath].flatMap((path): Array<Action> => (path ? [{ kind: "write", path: at(path) }] : []))
)

const ROWS: ToolTable = [
  ["run_in_terminal", terminal],
  ["send_to_terminal", typing],
  ["read_file view_image read_notebook_cell_output copilot_getNotebookSummary", onFile("filePath", "read")],
  ["list_dir", listing("path")],
  ["grep_search", grep],
  ["semantic_search get_changed_files get_search_view_results", indexSearch],
  ["create_file", onFile("filePath", "write")],
  ["replace_string_in_file insert_edit_into_file edit_notebook_file", onFile("filePath", "read", "write")],
  [
    "multi_replace_string_in_file",
    taking(Struct({ replacements: Schema.Array(Struct({ filePath: Schema.String })) }), ({ replacements }, { at }) =>
      replacements.flatMap(({ filePath }) => (["read", "write"] as const).map((kind) => ({ kind, path: at(filePath) })))
    )
  ],
  [
    "create_directory",
    taking(Struct({ dirPath: Schema.String }), ({ dirPath }, { at }) => [
      { kind: "write", path: at(dirPath), makes: "folder" }
    ])
  ],
  ["apply_patch", patch("input")],
  [
    "fetch_webpage",
    taking(Struct({ urls: Texts }), ({ urls }, { at }) =>
      urls.map((url) => (/^(file:|\/)/i.test(url) ? { kind: "read", path: at(url) } : fetchOf(url)))
    )
  ],
  ["github_repo github_text_search", doing(SEARCH)],
  ["session_store_sql get_vscode_api vscode_searchExtensions_internal", doing(FROM_VENDOR)],
  ["open_browser_page navigate_page", browse],
  ["read_page screenshot_page list_browser_pages", receiving("a page in the browser")],
  ["click_element hover_element drag_element type_in_page run_playwright_code", doing(EXCHANGE)],
  ["handle_dialog", dialog],
  // The person's own commands run there, outside any sandbox.
  ["terminal_selection terminal_last_command", receiving("the terminal")],
  // An extension or a command of the editor's can do anything.
  ["install_extension run_vscode_command", doing(EXCHANGE)],
  ["vscode_renameSymbol", rename],
  [
    "run_task create_and_run_task runTests run_notebook_cell",
    doing({ kind: "opaque", cause: "unbounded", why: "it runs the project's code" })
  ],
  // What is kept beyond this conversation instructs later ones.
  [
    "memory",
    taking(Struct({ command: maybeText, path: maybeText }), ({ command, path = "" }) =>
      command === "view" || Path.posix.normalize(path).startsWith("/memories/session/") ? [] : [SEND]
    )
  ],
  ["get_terminal_output await_terminal kill_terminal get_task_output get_errors test_failure testFailure", LOCAL],
  ["file_search test_search read_project_structure search_workspace_symbols", LOCAL],
  ["list_code_usages vscode_listCodeUsages resolve_memory_file_uri", LOCAL],
  ["runSubagent search_subagent explore_subagent execution_subagent switch_agent", LOCAL],
  ["manage_todo_list tool_search skill task_complete edit_files", LOCAL],
  // They give the model an outline, which it carries out with other tools.
  ["create_new_workspace get_project_setup_info create_new_jupyter_notebook", LOCAL],
  // These reach the person alone.
  [/^vscode_(askQuestions|reviewPlan|get_(terminal_)?confirmation(_with_options)?)$/, LOCAL]
]

/** Each of its tools takes a file's URL for the path. */
const TOOLS: ToolTable = ROWS.map(([names, tool]) => [
  names,
  (input, place) =>
    tool(input, { ...place, at: (path) => place.at((/^file:/i.test(path) && fromFileUrl(path)) || path) })
])

const byKey = byPrefix((server) => `mcp_${server.toLowerCase().slice(0, 13)}_`)

/** It names a tool by what the server calls itself, which need not be its key. So the pins tell first. */
const among: McpAmong = (event, servers) => {
  const pinned = (event.tool.startsWith("mcp_") ? servers : []).flatMap(({ name: server, tools }) =>
    tools.filter((tool) => event.tool.endsWith(`_${tool}`)).map((tool) => ({ server, tool, arguments: event.input }))
  )
  const keyed = byKey(event, servers)
  const both = pinned.filter(({ server, tool }) => keyed.some((call) => call.server === server && call.tool === tool))
  return both.length > 0 ? both : [...pinned, ...keyed]
}

const setup: HookSetup = {
  ...copilotsSetup,
  signs: userFolders,
  sharedWith: "copilot",
  probe: (filePath) => ({
    hook_event_name: "PreToolUse",
    timestamp: "",
    tool_use_id: "probe",
    tool_name: "read_file",
    tool_input: { filePath }
  }),
  obstacles: (settings, { machine }) =>
    filesNamed("settings.json", machine).flatMap((file) =>
      [["chat.useHooks"], ["chat.hookFilesLocations", "~/.copilot/hooks"]].map(
        (path) =>
          field(settings(file), ...path) === false && {
            problem: `${path[0]} in ${file} switches the hooks off`,
            mend: `take ${path[0]} out of ${file}`
          }
      )
    ),
  limits: [
    "highwater has not been run in VS Code. It follows the documented events, and confines a command only once it has seen that work here.",
    "No event names the files that you attach to a prompt, or the one that is open, so they do not count as read."
  ]
}

export const vscode: HookClient = {
  name: "vscode",
  pattern: /\/(\.vscode|User)\/mcp\.json$/,
  readsSharedFile: true,
  files: ({ machine }) => filesNamed("mcp.json", machine),
  settings: (machine) => ({
    folder: Path.join(
      machine.userHome,
      machine.platform === "darwin" ? "Library/Application Support" : ".config",
      "Code/User"
    ),
    files: ["settings.json"],
    projectFiles: [".vscode/settings.json", ".github/hooks/hooks.json"],
    sharesFolders: true,
    managed: [],
    switches: [
      String.raw`chat\.(useHooks|hookFilesLocations)`,
      String.raw`\.copilot/hooks`,
      String.raw`tools\.global\.autoApprove`
    ]
  }),
  setup,
  tools: TOOLS,
  read: eventReader({
    kinds: { SessionStart: "start", UserPromptSubmit: "prompt", PreToolUse: "before", PostToolUse: "after" },
    translate: ({ cwd }, { machine }) => ({ cwd: cwd || machine.cwd }),
    originOf: originByTranscript,
    own: Schema.Unknown,
    mentions: (prompt) => prompt.match(/(?<=#file:)\S+/g) ?? []
  }),
  borrows: {
    from: ["claude-code", "copilot"],
    isSender: (json) => "timestamp" in json && ("tool_use_id" in json || "transcript_path" in json)
  },
  unnamedServers: {
    files: ({ machine }) => [...filesNamed("mcp.json", machine), ...inProject(machine, ".mcp.json")],
    among
  },
  answer: deciding,
  // Nobody has seen whether a question still shows then.
  canAsk: (_, around) => !isSet("chat.tools.global.autoApprove", true, around),
  dropsRewriteToAsk: true,
  ownSandbox: (event, _, around) => {
    if ("tool" in event && event.tool === "send_to_terminal")
      return { by: "nobody", why: "it is typed into a running terminal" }
    return [true, "on"].some((value) => isSet("chat.agent.sandbox.enabled", value, around))
      ? { by: "nobody", why: "VS Code's own sandbox is on, and ours cannot start inside it" }
      : undefined
  },
  rivalHook: (around) => rivalIn(hookFiles(around), { events: ["PreToolUse", "preToolUse"] }, around),
  keepsShell: true,
  isUntried: true,
  // The form of its searches' results is not known.
  isPartial: ({ tool, input }) => tool !== "run_in_terminal" || input.isBackground === true || input.mode === "async"
}
