import * as Path from "node:path"
import * as Schema from "@effect/schema/Schema"
import { omit } from "effect/Struct"
import type { Action } from "../model/Action.js"
import { handlersOf } from "../model/HookSettings.js"
import { field, isObject, jsonReaderOf, listField, parseJson, readerOf, textField, Texts } from "../model/json.js"
import type { Machine } from "../model/Machine.js"
import { flagValues } from "./ancestors.js"
import { deciding } from "./answers.js"
import {
  type Finding,
  HOOK_SECONDS,
  type HookClient,
  type HookSetup,
  type ReadSettings,
  type SandboxSwitch,
  type ShellPrefix
} from "./Client.js"
import { eventReader, maybe, maybeText } from "./events.js"
import { inProject, jsonFilesIn, settingsIn, userFolder } from "./folders.js"
import { mcpInName, resourceIn } from "./mcpNames.js"
import { rivalIn } from "./rivals.js"
import {
  doing,
  EXCHANGE,
  fetching,
  fetchOf,
  FROM_VENDOR,
  listing,
  LOCAL,
  onFile,
  receiving,
  SEARCH,
  SEND,
  shell,
  summarised,
  taking,
  type Tool,
  type ToolTable
} from "./tools.js"

const { Struct } = Schema

const folder = (machine: Machine): string => userFolder(machine, ".claude", "CLAUDE_CONFIG_DIR")
const settingsFile = (machine: Machine): string => Path.join(folder(machine), "settings.json")
const stateFile = (machine: Machine): string => Path.join(userFolder(machine, "", "CLAUDE_CONFIG_DIR"), ".claude.json")

const MANAGED = ["/etc/claude-code", "/Library/Application Support/ClaudeCode"]

const settingsFiles = (machine: Machine): Array<string> => [
  ...new Set([
    settingsFile(machine),
    ...inProject(machine, ".claude/settings.json"),
    ...inProject(machine, ".claude/settings.local.json"),
    ...MANAGED.map((each) => `${each}/managed-settings.json`)
  ])
]

const PREFIX = "CLAUDE_CODE_SHELL_PREFIX"
const SHELL_PREFIX: ShellPrefix = {
  variable: PREFIX,
  conversationVariable: "CLAUDE_CODE_SESSION_ID",
  serverVariable: "CLAUDE_CODE_LAUNCHED_BY_SESSION_IDS",
  sandboxVariable: "SANDBOX_RUNTIME",
  unannounced: /^(Skill|SlashCommand)$/
}
const TRANSCRIPT_BYTES = 16 * 1024 * 1024

const bash = shell("command")
const readSocket = readerOf(Struct({ ws: Struct({ url: Schema.String }) }))

/** It watches a command's output, or a WebSocket. */
const monitor: Tool = (input, place) => {
  const url = readSocket(input)?.ws.url
  return url === undefined || "command" in input ? bash(input, place) : { actions: [fetchOf(url)] }
}

/** A recipient is of this conversation if it is the main one, or a subagent by its id or by the name that it was given. */
const sendMessage = taking(
  Struct({ to: maybeText, recipient: maybeText }),
  ({ to, recipient = to ?? "" }, { disk, transcript = "" }) => {
    const isNamed = (line: string): boolean =>
      line.includes('"name":"Agent"') && line.includes(`"name":${JSON.stringify(recipient)}`)
    const isOwn =
      (to ?? recipient) === recipient &&
      (/^(main|a[0-9a-f]{16})$/.test(recipient) ||
        (recipient !== "Agent" && disk.part(transcript, -TRANSCRIPT_BYTES).toString().split("\n").some(isNamed)))
    return isOwn ? [] : [EXCHANGE]
  }
)

/** It publishes files, and shows what others have published. */
const artifact = taking(
  Struct({ file_path: maybeText, file_paths: maybe(Texts), out_dir: maybeText }),
  ({ file_path, file_paths = [], out_dir }, { at }) => [
    ...[file_path ?? [], file_paths]
      .flat()
      .map((path): Action => ({ kind: "read", path: at(path), below: { hidden: true } })),
    ...(out_dir === undefined ? [] : [{ kind: "download", path: at(out_dir) } as const]),
    EXCHANGE
  ]
)

/** The documents of a project on claude.ai, which may be shared. It uploads a file without showing it. */
const projects = taking(Struct({ method: Schema.String, local_path: maybeText }), ({ method, local_path }, { at }) =>
  /^project_(info|read|search|memory_(list|read))$/.test(method)
    ? [FROM_VENDOR]
    : [...(local_path === undefined ? [] : [{ kind: "read", path: at(local_path) } as const]), EXCHANGE]
)

/** A trigger starts an agent in the cloud, which nothing guards. */
const remoteTrigger = taking(Struct({ action: Schema.String }), ({ action }) => [
  /^(list|get|list_runs|get_run_log)$/.test(action) ? FROM_VENDOR : EXCHANGE
])

const TOOLS: ToolTable = [
  ["Bash", bash],
  ["Monitor", monitor],
  ["PowerShell", doing({ kind: "opaque", cause: "syntax", why: "it is in another shell's syntax" })],
  ["Read", onFile("file_path", "read")],
  ["LSP", onFile("filePath", "read")],
  ["Write", onFile("file_path", "write")],
  // An edit's result shows the lines around it.
  ["Edit MultiEdit", onFile("file_path", "read", "write")],
  ["NotebookEdit", onFile("notebook_path", "read", "write")],
  ["Glob LS", listing("path")],
  [
    "Grep",
    taking(Struct({ path: maybeText, output_mode: maybeText }), ({ path = ".", output_mode }, { at }) => [
      { kind: output_mode === "content" ? "search" : "list", path: at(path) }
    ])
  ],
  ["WebFetch", summarised(fetching)],
  ["WebSearch", doing(SEARCH)],
  ["Agent Task", taking(Struct({ isolation: maybeText }), ({ isolation }) => (isolation === "remote" ? [SEND] : []))],
  [
    /^Task(Create|Update|List|Get|Output|Stop)$|^Todo(Write|Read)$|^(Enter|Exit)(PlanMode|Worktree)$|^Team(Create|Delete)$/,
    LOCAL
  ],
  ["AskUserQuestion ToolSearch Skill SlashCommand BashOutput KillShell ListAgents Workflow StructuredOutput", LOCAL],
  ["ScheduleWakeup CronList CronDelete ReportFindings DeferredToolPlaceholder", LOCAL],
  // These reach the person alone.
  ["PushNotification SendUserMessage ShowOnboardingRolePicker OfferChromeSetup", LOCAL],
  // A goal holds for this conversation, and only the person can save a proposed skill.
  ["ProposeGoal ProposeSkills RefreshMcpTools", LOCAL],
  ["ReadNotifications", receiving("notifications")],
  ["Projects", projects],
  ["RemoteTrigger", remoteTrigger],
  // A task's call was decided when it began.
  [/^ListMcpResource(s|Templates)(Tool)?$|^McpTask(Check|ResumePolling|ShowQuestion)$/, LOCAL],
  ["mcp__ide__getDiagnostics", LOCAL],
  ["SendMessage", sendMessage],
  ["Artifact", artifact],
  // It may start a conversation later.
  ["CronCreate", doing(SEND)]
]

const read = eventReader({
  // Only the person sees the diff of the files that a command changed. It is made outside the sandbox, with real values.
  translate: ({ tool_name, tool_response: result }) =>
    tool_name === "Bash" && isObject(result) ? { tool_response: omit(result, "bashEditDiff") } : {},
  kinds: {
    SessionStart: "start",
    UserPromptSubmit: "prompt",
    PreToolUse: "before",
    PostToolUse: "after",
    PostToolUseFailure: "after",
    SessionEnd: "end",
    PermissionRequest: "other"
  },
  // A background task's output and another agent's message come as prompts too, each in a tag.
  typed: (prompt) => prompt.replace(/<[\w-]*(notification|message)\b.*/s, ""),
  own: Struct({ permission_mode: maybeText, mcp_server: maybe(Struct({ name: maybeText })) }),
  particulars: (tool, input, { permission_mode, mcp_server }) => {
    const isUnattended = permission_mode === "dontAsk"
    // The editor's own server is a part of the client.
    if (tool === "mcp__ide__getDiagnostics") return { isUnattended }
    const named = /^ReadMcpResource(Dir)?(Tool)?$/.test(tool) ? resourceIn(input) : mcpInName(tool, input)
    const server = mcp_server?.name
    if (named?.tool === undefined || server === undefined) return { isUnattended, mcp: named }
    // A server's name may itself hold two underscores.
    const prefix = `mcp__${server.replace(/[^\w-]/g, "_")}__`
    const own = tool.startsWith(prefix) ? tool.slice(prefix.length) : named.tool
    return { isUnattended, mcp: { ...named, server, tool: own } }
  }
})

const readFork = jsonReaderOf(Struct({ forkedFrom: Struct({ sessionId: Schema.NonEmptyString }) }))

const SANDBOX = ["sandbox", "enabled"] as const

/** Each of its sources of settings overrules those before it. */
const sandboxOnIn: SandboxSwitch["onIn"] = (around) => {
  const { machine, disk } = around
  const project = Path.resolve(machine.cwd, machine.environment.CLAUDE_PROJECT_DIR ?? ".", ".claude")
  const [own, local] = [settingsFile(machine), Path.join(project, "settings.local.json")]
  const sources = [
    { file: own, overruledIn: own },
    ...[Path.join(project, "settings.json"), local].map((file) => ({ file, overruledIn: file === own ? own : local })),
    ...[
      ...flagValues(around, "--settings"),
      ...MANAGED.map((each) => `${each}/managed-settings.json`),
      ...jsonFilesIn(
        MANAGED.map((each) => `${each}/managed-settings.d`),
        disk
      ),
      Path.join(folder(machine), "remote-settings.json")
    ].map((file) => ({ file }))
  ]
  const last = sources
    .map((source) => ({ source, value: field(parseJson(source.file) ?? settingsIn(source.file, disk), ...SANDBOX) }))
    .findLast(({ value }) => value !== undefined)
  return last?.value === true ? last.source : undefined
}

const OFF_SWITCHES = ["disableAllHooks", "allowManagedHooksOnly"]
const OFF_VARIABLES = ["CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_SIMPLE"]

const isOn = (value: unknown): boolean => /^(1|true|yes|on)$/i.test(String(value).trim())

/** Its settings' `env` and the person's own shell can each set these. */
const variablesInTheWay = (settings: ReadSettings, machine: Machine): Array<Finding> =>
  OFF_VARIABLES.flatMap((name) => [
    ...[...settingsFiles(machine), stateFile(machine)]
      .filter((file) => isOn(field(settings(file), "env", name)))
      .map((file) => ({
        problem: `${name} in ${file} switches the hooks off`,
        mend: `take env.${name} out of ${file}`
      })),
    ...(isOn(machine.environment[name])
      ? [
          {
            problem: `${name} in your environment switches the hooks off`,
            mend: `unset ${name} where your shell sets it`
          }
        ]
      : [])
  ])

const setup: HookSetup = {
  file: settingsFile,
  events: ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "SessionEnd"],
  handler: (event) => ({
    type: "command",
    timeout: HOOK_SECONDS,
    ...(event === "PreToolUse" && { onFailure: "block" })
  }),
  probe: (file_path) => ({ hook_event_name: "PreToolUse", tool_name: "Read", tool_input: { file_path } }),
  obstacles: (settings, { machine }) => [
    ...variablesInTheWay(settings, machine),
    ...settingsFiles(machine).flatMap((file) => [
      file !== settingsFile(machine) &&
        ![undefined, textField(settings(settingsFile(machine)), "env", PREFIX)].includes(
          textField(settings(file), "env", PREFIX)
        ) && {
          problem: `${PREFIX} in ${file} starts every hook through another program, which can silence them`,
          mend: `take env.${PREFIX} out of ${file}`
        },
      ...OFF_SWITCHES.filter((key) => Schema.is(Struct({ [key]: Schema.Literal(true) }))(settings(file))).map(
        (key) => ({
          problem: `${key} in ${file} switches the hooks off`,
          mend: `take ${key} out of ${file}`
        })
      )
    ])
  ],
  limits: ["It skips the hooks if you start it with --bare or --safe-mode."],
  limitsHere: (settings, { machine }) =>
    settingsFiles(machine).flatMap((file) =>
      Object.values(Object(field(settings(file), "hooks")))
        .flatMap((groups) => (Array.isArray(groups) ? groups.flatMap(handlersOf) : []))
        .some((handler) => field(handler, "args") !== undefined)
        ? `A hook in ${file} has args, so it runs outside the sandbox. If it runs the project's code, write it as one command line.`
        : []
    ),
  statusLine: "statusLine",
  sandboxSwitch: {
    key: SANDBOX,
    noteKey: ["env", "HIGHWATER_SANDBOX_WAS"],
    files: (machine) => [settingsFile(machine), ...inProject(machine, ".claude/settings.local.json")],
    onIn: sandboxOnIn,
    loss: "its lists of hosts and paths stop applying, and Claude Code asks about commands as your permission rules say"
  }
}

/** A result is replaced only by one of its own shape. */
const blanked = (value: unknown, text: string): unknown =>
  JSON.parse(JSON.stringify(value), (key, inner: unknown) =>
    typeof inner === "string" && inner !== "" && !/^(type|mode|status)$/.test(key) ? text : inner
  )

export const claudeCode: HookClient & { readonly shellPrefix: ShellPrefix } = {
  name: "claude-code",
  choosesShell: true,
  pattern: /\/\.(mcp|claude)\.json$/,
  readsSharedFile: true,
  files: ({ machine }) => [
    stateFile(machine),
    ...inProject(machine, ".mcp.json"),
    Path.join(machine.userHome, ".mcp.json")
  ],
  plugins: ({ machine }) => [Path.join(folder(machine), "plugins")],
  settings: (machine) => ({
    folder: folder(machine),
    projectFiles: [".claude/settings.json", ".claude/settings.local.json"],
    files: ["settings.json", "settings.local.json"],
    managed: MANAGED,
    switches: [
      String.raw`disableAllHooks(?!"\s*:\s*false)`,
      "allowManagedHooksOnly",
      "SHELL_PREFIX",
      SHELL_PREFIX.conversationVariable,
      SHELL_PREFIX.serverVariable,
      ...OFF_VARIABLES
    ],
    prefixKey: ["env", PREFIX]
  }),
  shellPrefix: SHELL_PREFIX,
  setup,
  tools: TOOLS,
  read,
  answer: deciding,
  withhold: ({ tool, result, hasFailed }, message) =>
    hasFailed
      ? undefined
      : {
          systemMessage: message,
          hookSpecificOutput: {
            hookEventName: "PostToolUse",
            ...(tool.startsWith("mcp__")
              ? { updatedMCPToolOutput: [{ type: "text", text: message }] }
              : { updatedToolOutput: blanked(result, message) })
          }
        },
  canAsk: ({ isUnattended }, { machine }) => machine.environment.CLAUDE_CODE_ENTRYPOINT !== "sdk-cli" && !isUnattended,
  ownSandbox: (_, __, around) =>
    sandboxOnIn(around) && { by: "nobody", why: "Claude Code's own sandbox is on, and ours cannot start inside it" },
  rivalHook: (around) => rivalIn(settingsFiles(around.machine), { events: ["PreToolUse"], tool: "Bash" }, around),
  folders: (around) => [
    ...flagValues(around, "--add-dir"),
    ...settingsFiles(around.machine).flatMap((file) =>
      listField(parseJson(around.disk.text(file)), "permissions", "additionalDirectories").map(String)
    )
  ],
  wholeFileKeys: (tool) =>
    /^(Write|(Multi|Notebook)?Edit)$/.test(tool)
      ? ["content", "originalFile", "originalFileContents", "original_file", "updated_file"]
      : [],
  isPartial: ({ tool, input, result }) =>
    tool === "Monitor" ||
    input.run_in_background === true ||
    ["persistedOutputPath", "backgroundTaskId", "backgroundOutputPath"].some((key) => field(result, key) !== undefined),
  parentOf: ({ transcript = "" }, { disk }) =>
    disk
      .part(transcript, 1024 * 1024)
      .toString()
      .split("\n")
      .map((line) => readFork(line)?.forkedFrom.sessionId)
      .find(Boolean)
}
