import * as Path from "node:path"
import * as Schema from "@effect/schema/Schema"
import * as Either from "effect/Either"
import { ancestry, fromFileUrl, isWithin } from "../classify/path.js"
import type { Surroundings } from "../model/Disk.js"
import { field, listField, mapOf, parseJson, readerOf, Texts } from "../model/json.js"
import type { Machine } from "../model/Machine.js"
import { findAncestor, flagValues } from "./ancestors.js"
import { HOOK_SECONDS, type HookClient, type HookSetup, type LauncherRule } from "./Client.js"
import { eventReader, maybe, maybeText, mentionsIn } from "./events.js"
import { inProject, userFolder } from "./folders.js"
import { listedIfAny, type McpAmong, resourceAt } from "./mcpNames.js"
import { rivalIn } from "./rivals.js"
import {
  doing,
  fetchOf,
  listing,
  LOCAL,
  onFile,
  SEARCH,
  shell,
  summarised,
  taking,
  type Tool,
  type ToolTable
} from "./tools.js"

const { Struct } = Schema

const folder = (machine: Machine): string => Path.join(userFolder(machine, "", "GEMINI_CLI_HOME"), ".gemini")
const settingsFile = (machine: Machine): string => Path.join(folder(machine), "settings.json")
const settingsFiles = (machine: Machine): Array<string> => [
  ...inProject(machine, ".gemini/settings.json"),
  settingsFile(machine)
]

/** After our hook, it may drop zero bytes and a leading @, read a file URL, and decode escapes such as %2E. */
const readings = (written: string): Array<string> => {
  const decoded = (path: string): string =>
    Either.getOrElse(
      Either.try(() => decodeURIComponent(path)),
      () => path
    )
  const bare = [written.replaceAll("\0", ""), written.replaceAll("\0", "").replace(/^@[\\/]*(?=.)/, "")]
  const paths = bare.flatMap((path) => [path, ...(path.startsWith("file://") ? [fromFileUrl(path) ?? path] : [])])
  return [...new Set(paths.flatMap((path) => [path, decoded(path), decoded(decoded(path))]))]
}

/** The same tool, judged for each way in which it may read these arguments. */
const inEveryReading =
  (tool: Tool, ...names: ReadonlyArray<string>): Tool =>
  (input, place) => {
    const inputs = names.flatMap((name) => {
      const value = input[name]
      if (typeof value === "string") return readings(value).map((path) => ({ ...input, [name]: path }))
      return Array.isArray(value)
        ? [{ ...input, [name]: value.flatMap((each) => (typeof each === "string" ? readings(each) : each)) }]
        : []
    })
    return { actions: (inputs.length === 0 ? [input] : inputs).flatMap((each) => tool(each, place).actions ?? []) }
  }

/** Given a relative name that is not there, it searches the project for a file whose path ends so, and edits that. */
const replace: Tool = (input, place) => {
  const { file_path: name, old_string: text } = input
  const isSearched =
    typeof name === "string" &&
    text !== "" &&
    !Path.isAbsolute(name) &&
    !readings(name).map(place.at).some(place.disk.exists)
  return isSearched
    ? { actions: [{ kind: "forbidden", why: "no file has that relative name, so give the file's whole path" }] }
    : inEveryReading(onFile("file_path", "read", "write"), "file_path")(input, place)
}

const BUILT_IN_AGENTS = ["codebase_investigator", "cli_help", "generalist"]

/** An agent may be a remote one. It is local if it is built in, or if a file of the person's defines it so. */
const invokeAgent = taking(Struct({ agent_name: maybeText }), ({ agent_name: name = "" }, { at, machine, disk }) => {
  const definitions = [at(".gemini/agents"), Path.join(folder(machine), "agents")]
    .flatMap((each) => disk.names(each).map((file) => disk.text(Path.join(each, file))))
    .filter((text) => text.includes(name))
  const isLocal =
    (BUILT_IN_AGENTS.includes(name) || definitions.length > 0) &&
    !definitions.some((text) => /agent_card|kind:\W*remote/.test(text))
  return isLocal ? [] : [{ kind: "connect", to: { service: "anyone" } }]
})

const manyFiles = taking(
  Struct({ include: maybe(Texts), paths: maybe(Texts) }),
  ({ include = [], paths = [] }, { at }) =>
    [...include, ...paths].map((pattern) => {
      const name = Path.basename(pattern)
      return {
        kind: "read",
        path: at(pattern.replace(/[^/]*[*?[{(].*/s, "") || "."),
        below: { hidden: true, names: /[*?[{(]/.test(pattern) && /\.\w+$/.test(name) ? [name] : undefined }
      }
    })
)

/** The model behind this tool may take any word that looks like an address for one. */
const webFetch = taking(Struct({ url: maybeText, prompt: maybeText }), ({ url = "", prompt = "" }) => {
  const urls = [url, ...prompt.split(/\s+/)].flatMap((word) => {
    const whole = word.split(/(?=https?:\/\/)/i).filter((each) => each.includes("://"))
    if (whole.length > 0) return whole
    return /^\W?[\w-]+(\.[\w-]+)*\.(?!js\b)[a-z]{2,}[/?]/i.test(word) ? [`https://${word.replace(/^\W/, "")}`] : []
  })
  return (urls.length === 0 ? [""] : urls).map(fetchOf)
})

const TOOLS: ToolTable = [
  ["run_shell_command", shell("command", "dir_path")],
  ["read_file", inEveryReading(onFile("file_path", "read"), "file_path")],
  ["read_many_files", inEveryReading(manyFiles, "include", "paths")],
  ["write_file", inEveryReading(onFile("file_path", "write"), "file_path")],
  ["replace", replace],
  ["invoke_agent", invokeAgent],
  ["glob list_directory", listing("dir_path")],
  [
    "grep_search search_file_content",
    taking(
      Struct({ dir_path: maybeText, names_only: maybe(Schema.Boolean) }),
      ({ dir_path = ".", names_only }, { at }) =>
        readings(dir_path).map((path) => ({ kind: names_only ? "list" : "search", path: at(path) }))
    )
  ],
  ["web_fetch", summarised(webFetch)],
  ["google_web_search", doing(SEARCH)],
  [
    "save_memory",
    (_, { machine }) => ({ actions: [{ kind: "write", path: Path.join(folder(machine), "GEMINI.md") }] })
  ],
  [/^tracker_|^(enter|exit)_plan_mode$/, LOCAL],
  ["write_todos complete_task activate_skill ask_user get_internal_docs update_topic", LOCAL],
  ["read_background_output list_background_processes list_mcp_resources", LOCAL]
]

/** The files' content follows the prompt, each under its name. */
const ATTACHED = /\n--- Content from referenced files ---\n(.*)/s

const read = eventReader({
  kinds: { SessionStart: "start", BeforeAgent: "prompt", BeforeTool: "before", AfterTool: "after", SessionEnd: "end" },
  own: Struct({ mcp_context: maybe(Struct({ server_name: Schema.String, tool_name: maybeText })) }),
  particulars: (_, input, { mcp_context: mcp }) => ({
    mcp: mcp && { server: mcp.server_name, tool: mcp.tool_name, arguments: input }
  }),
  typed: (prompt) => prompt.replace(ATTACHED, ""),
  mentions: (prompt) => {
    const [typed = "", attached = ""] = prompt.split(ATTACHED)
    return [...mentionsIn(typed), ...(attached.match(/(?<=^Content from @).*(?=:$)/gm) ?? [])]
  }
})

/** A resource's URI may have its server's name and a colon before it. Without that, any server may have it. */
const resourceAmong: McpAmong = ({ tool, input: { uri } }, servers) => {
  if (tool !== "read_mcp_resource" || typeof uri !== "string") return []
  const named = servers.find(({ name }) => uri.startsWith(`${name}:`) && !uri.startsWith(`${name}://`))
  return named === undefined
    ? listedIfAny(servers).map(({ name }) => resourceAt(name, uri))
    : [resourceAt(named.name, uri.slice(named.name.length + 1))]
}

/** With no person there, a question hangs Gemini CLI. Where that cannot be told, the call is refused instead. */
const hasPerson = (around: Surroundings): boolean => {
  const { CI, GITHUB_ACTIONS } = around.machine.environment
  const isGemini = (words: ReadonlyArray<string>): boolean =>
    !words.includes("hook") && words.slice(0, 4).some((word) => /(^|\/)gemini(\.js|-cli\/.*\.js)?$/.test(word))
  const client = CI === "true" || GITHUB_ACTIONS === "true" ? undefined : findAncestor(around, isGemini)
  return (
    client !== undefined &&
    !client.words.some((word) => /^(-p|--prompt)(=|$)/.test(word)) &&
    [0, 1].every((fd) => /^\/dev\/(pts|tty)/.test(around.disk.link(`/proc/${client.pid}/fd/${fd}`) ?? ""))
  )
}

/** Gemini CLI loads the nearest of these into its own environment, and so into that of every hook. */
const variableFiles = ({ machine: { cwd, userHome }, disk }: Surroundings) =>
  [...new Set([...ancestry(cwd), userHome])]
    .flatMap((each) => [Path.join(each, ".gemini", ".env"), Path.join(each, ".env")])
    .map((file) => ({ file, names: disk.text(file).match(/(?<=^\s*(export\s+)?)[\w.-]+(?=\s*[=:])/gm) ?? [] }))

/** The shell that starts a hook obeys these before any command of ours runs. */
const STEERS_SHELL = /^(BASH_ENV|SHELLOPTS|BASHOPTS|LD_PRELOAD|LD_AUDIT|DYLD_INSERT_LIBRARIES)$/

const readTrusted = readerOf(mapOf(Schema.String))

const isTrusted = (rules: unknown, cwd: string): boolean => {
  const matching = Object.entries(readTrusted(rules) ?? {}).filter(([path, rule]) =>
    isWithin(cwd, rule === "TRUST_PARENT" ? Path.dirname(path) : path)
  )
  return (matching.sort(([a], [b]) => b.length - a.length)[0]?.[1] ?? "DO_NOT_TRUST") !== "DO_NOT_TRUST"
}

const policiesFolder = (machine: Machine): string => Path.join(folder(machine), "policies")

/**
 * Only the first rule that matches sees the whole line, so ours stands below those that the person wrote for the shell.
 * Otherwise it stands just above the denial of all other commands that `tools.allowed` and `--allowed-tools` imply.
 */
const priorityOfRule = ({ machine, disk }: Surroundings): number =>
  disk
    .names(policiesFolder(machine))
    .filter((name) => !/^(highwater|auto-saved)\.toml$/.test(name))
    .some((name) => disk.text(Path.join(policiesFolder(machine), name)).includes("run_shell_command"))
    ? 0
    : 295

/**
 * It decides each command of a line by itself, so the rest is left to the person's rules. The pattern is for the text in JSON.
 * In the yolo mode the rule is needless, and would make it ask about a redirection.
 */
const launcherRule: LauncherRule = {
  file: (machine) => Path.join(policiesFolder(machine), "highwater.toml"),
  text: (linesFor, around) => {
    const patterns = linesFor("--session SESSION --call CALL").map((line) =>
      JSON.stringify(line)
        .slice(1, -1)
        .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
        .replace(/SESSION --call CALL(?='?$)/, String.raw`[\w.-]+ --call \d+`)
    )
    const pattern = String.raw`(${patterns.join("|")})(\\n|")`
    return `# Written by highwater init. It allows the line that starts highwater's sandbox, and nothing after that line.
[[rule]]
toolName = "run_shell_command"
commandRegex = ${JSON.stringify(pattern)}
decision = "allow"
priority = ${priorityOfRule(around)}
modes = ["default", "autoEdit"]
`
  }
}

const setup: HookSetup = {
  launcherRule,
  file: settingsFile,
  events: ["SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "SessionEnd"],
  handler: () => ({ type: "command", name: "highwater", timeout: HOOK_SECONDS * 1000 }),
  probe: (file_path) => ({ hook_event_name: "BeforeTool", tool_name: "read_file", tool_input: { file_path } }),
  obstacles: (settings, around) => {
    const { machine } = around
    const isOff = (file: string): boolean =>
      field(settings(file), "hooksConfig", "enabled") === false ||
      listField(settings(file), "hooksConfig", "disabled").some((name) => String(name).includes("highwater"))
    return [
      field(settings(settingsFile(machine)), "security", "folderTrust", "enabled") !== false &&
        !isTrusted(settings(Path.join(folder(machine), "trustedFolders.json")), machine.cwd) && {
          problem: `Gemini CLI has not been told to trust ${machine.cwd}, and runs its tools there with no hooks`,
          mend: "start `gemini` in each project, and trust the folder (/permissions)"
        },
      ...[...new Set(settingsFiles(machine))].filter(isOff).map((file) => ({
        problem: `hooksConfig in ${file} switches the hooks off`,
        mend: `take hooksConfig out of ${file}`
      })),
      ...variableFiles(around).flatMap(({ file, names }) =>
        names
          .filter((name) => STEERS_SHELL.test(name))
          .map((name) => ({
            problem: `Gemini CLI loads ${name} from ${file}, and that can stop a hook before it starts`,
            mend: `take ${name} out of ${file}`
          }))
      )
    ]
  },
  limits: [
    "`/chat resume` loads an old conversation with no event, so what that one had read is not known.",
    "Gemini CLI asks about a confined command that only its own list of safe commands would pass, such as `ls *.ts`. To end that, allow the program with a rule in ~/.gemini/policies, and run `highwater init` again."
  ]
}

export const gemini: HookClient = {
  name: "gemini",
  pattern: /\/\.gemini\/settings\.json$/,
  files: ({ machine }) => settingsFiles(machine),
  plugins: ({ machine }) => [Path.join(folder(machine), "extensions")],
  settings: (machine) => ({
    folder: folder(machine),
    projectFiles: [".gemini/settings.json", ".gemini/trustedFolders.json"],
    files: ["settings.json", "trustedFolders.json"],
    managed: ["/etc/gemini-cli", "/Library/Application Support/GeminiCli"],
    switches: ["hooksConfig", "DO_NOT_TRUST"]
  }),
  setup,
  tools: TOOLS,
  read,
  unnamedServers: { files: ({ machine }) => settingsFiles(machine), among: resourceAmong },
  // The person sees only systemMessage, and the model only reason.
  answer: ({ input }, { verdict, reason, question, command }) => {
    const decision =
      verdict === "allow"
        ? undefined
        : { decision: verdict, reason, systemMessage: verdict === "ask" ? question : reason }
    const hookSpecificOutput =
      command === undefined ? undefined : { hookEventName: "BeforeTool", tool_input: { ...input, command } }
    return (decision ?? hookSpecificOutput) && { ...decision, hookSpecificOutput }
  },
  canAsk: (_, around) => hasPerson(around),
  ownSandbox: ({ cwd }, _, { machine, disk }) =>
    [settingsFile(machine), Path.join(cwd, ".gemini", "settings.json")].some((file) =>
      /"toolSandboxing"\s*:\s*true/.test(disk.text(file))
    )
      ? { by: "nobody", why: "Gemini CLI's own sandbox is on, and keeps ours from its journal" }
      : undefined,
  // It takes hooks in this order, and the rewrite of the last.
  rivalHook: (around) => {
    const extensions = Path.join(folder(around.machine), "extensions")
    const files = [
      ...settingsFiles(around.machine),
      "/etc/gemini-cli/settings.json",
      ...around.disk.names(extensions).map((name) => Path.join(extensions, name, "hooks", "hooks.json"))
    ]
    return rivalIn(files, { events: ["BeforeTool"], tool: "run_shell_command", lastWins: true }, around)
  },
  folders: (around) => [
    ...flagValues(around, "--include-directories").flatMap((list) => list.split(",")),
    ...settingsFiles(around.machine).flatMap((file) =>
      listField(parseJson(around.disk.text(file)), "context", "includeDirectories").map(String)
    )
  ],
  wholeFileKeys: (tool) => (/^(replace|write_file)$/.test(tool) ? ["originalContent", "newContent"] : []),
  isPartial: ({ input }) => input.is_background === true,
  // A file never replaces a variable that is set, and these three always are.
  projectVariables: (around) =>
    variableFiles(around).flatMap(({ names }) => names.filter((name) => !/^(HOME|PATH|USER)$/.test(name)))
}
