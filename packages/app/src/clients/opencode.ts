import * as Path from "node:path"
import * as Schema from "@effect/schema/Schema"
import { fromFileUrl } from "../classify/path.js"
import { field, listField, textField } from "../model/json.js"
import type { Machine } from "../model/Machine.js"
import { HOOK_SECONDS, type HookClient, type HookSetup } from "./Client.js"
import { eventReader, maybeText } from "./events.js"
import { inProject, userFolder } from "./folders.js"
import { byPrefix, resourceIn } from "./mcpNames.js"
import { doing, fetching, listing, LOCAL, onFile, patch, SEARCH, shell, taking, type ToolTable } from "./tools.js"

const folder = (machine: Machine): string => Path.join(userFolder(machine, ".config", "XDG_CONFIG_HOME"), "opencode")

const PLUGIN = "plugins/highwater.js"

const TOOLS: ToolTable = [
  ["bash", shell("command", "workdir")],
  ["read lsp", onFile("filePath", "read")],
  ["write", onFile("filePath", "write")],
  ["edit", onFile("filePath", "read", "write")],
  ["apply_patch", patch("patchText")],
  ["glob list", listing("path")],
  [
    "grep",
    taking(Schema.Struct({ path: maybeText }), ({ path = "." }, { at }) => [{ kind: "search", path: at(path) }])
  ],
  ["webfetch", fetching],
  ["websearch codesearch", doing(SEARCH)],
  ["task skill todowrite todoread question plan_enter plan_exit invalid", LOCAL],
  ["list_mcp_resources list_mcp_resource_templates", LOCAL]
]

/** OpenCode skips a plugin that fails to start, and blocks a call when a hook throws. So all that can fail is in the hooks. */
const plugin = (command: string): string => `// Written by highwater init. It passes OpenCode's events to the hook.
import { execFile } from "node:child_process"

const HOOK = ${JSON.stringify(command)}

const hook = (event) =>
  new Promise((resolve, reject) => {
    const child = execFile("/bin/sh", ["-c", HOOK], { cwd: event.cwd, timeout: ${HOOK_SECONDS * 1000} }, (error, stdout, stderr) =>
      error ? reject(new Error(stderr.trim() || "highwater did not answer, so this is blocked")) : resolve(stdout)
    )
    child.stdin.on("error", () => {}).end(JSON.stringify(event))
  }).then(JSON.parse)

// The first line of a confined command. The rest is the agent's own text, which the person's rules still decide.
const LAUNCHER = "eval 'exec *confine.sh* confine --home * --call *'"
const IS_LAUNCHER = new RegExp(LAUNCHER.replace(".", "[.]").replaceAll("*", ".*"), "s")

// The last rule that matches counts. One more would bring back a shell that the person has taken away.
const allowLauncher = (level) => {
  const rules = typeof level?.permission === "string" ? { "*": level.permission } : (level?.permission ?? {})
  const [, ofShell] = Object.entries(rules).findLast(([tool]) => tool === "bash" || tool === "*") ?? []
  const last = Object.entries(typeof ofShell === "string" ? { "*": ofShell } : (ofShell ?? {})).at(-1)
  if (last && !/^\\*,(allow|deny)$/.test(last.join())) level.permission = { ...rules, "bash*": { [LAUNCHER]: "allow" } }
}

export const Highwater = async ({ directory: cwd }) => {
  const [notes, running] = [new Map(), new Set()]
  // In order, since OpenCode does not wait for the event that starts a conversation.
  let queue = Promise.resolve()
  const send = (hook_event_name, session_id, more) => {
    if (!notes.has(session_id)) notes.set(session_id, undefined)
    return (queue = queue.catch(() => {}).then(() => hook({ hook_event_name, session_id, cwd, ...more })))
  }
  return {
    config: async (config) => [config, ...Object.values(config.agent ?? {})].forEach(allowLauncher),
    event: async ({ event: { type, properties: { info, part } = {} } }) => {
      if (type === "session.created")
        await send("start", info.id, { info }).then(({ note }) => notes.set(info.id, note), () => {})
      if (type === "message.part.updated" && part.state?.status === "error" && running.delete(part.callID))
        await send("after", part.sessionID, { tool_name: part.tool, tool_input: part.state.input, error: part.state.error }).catch(() => {})
    },
    "chat.message": async ({ sessionID }, { parts }) => {
      const prompt = parts.flatMap(({ text, synthetic }) => (synthetic ? [] : (text ?? []))).join(" ")
      await send("prompt", sessionID, { prompt, files: parts.flatMap(({ url, source }) => (url?.startsWith("file:") ? url : (source?.path ?? []))) })
    },
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      if (notes.get(sessionID)) system.push(notes.get(sessionID))
    },
    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      if (tool === "bash" && IS_LAUNCHER.test(args.command))
        throw new Error("highwater adds the line that starts its sandbox by itself. Give the command without it.")
      const { verdict, reason, command } = await send("before", sessionID, { tool_name: tool, tool_input: args })
      if (verdict !== "allow") throw new Error(reason)
      running.add(callID)
      // A later plugin cannot change what was judged.
      for (const [key, value] of Object.entries({ ...args, ...(command && { command }) }))
        Object.defineProperty(args, key, { get: () => value, set: () => {}, enumerable: true, configurable: false })
    },
    "tool.execute.after": async ({ tool, sessionID, callID, args }, output) => {
      running.delete(callID)
      const { note } = await send("after", sessionID, { tool_name: tool, tool_input: args, tool_response: output ?? null })
      if (note && typeof output?.output === "string") output.output += "\\n" + note
    },
    dispose: () => Promise.allSettled([...notes.keys()].map((id) => send("end", id)))
  }
}
`

const setup: HookSetup = {
  file: (machine) => Path.join(folder(machine), PLUGIN),
  signs: (machine) => [folder(machine)],
  plugin,
  events: ["before"],
  handler: () => ({}),
  probe: (filePath) => ({ hook_event_name: "before", tool_name: "read", tool_input: { filePath } }),
  obstacles: () => [],
  limits: [
    "OpenCode cannot ask, so a call that needs your approval is refused with an id for `highwater approve`.",
    "No hook fires for a command that you type after !, or for one inside a custom command, and `opencode --pure` skips the plugin."
  ]
}

export const opencode: HookClient = {
  name: "opencode",
  choosesShell: true,
  allowsByName: true,
  // Its servers are not wrapped. The hooks decide their calls.
  files: () => [],
  settings: (machine) => ({
    folder: folder(machine),
    files: [PLUGIN],
    projectFiles: [".opencode/opencode.json"],
    sharesFolders: true,
    managed: [],
    switches: []
  }),
  setup,
  tools: TOOLS,
  read: eventReader({
    kinds: { start: "start", prompt: "prompt", before: "before", after: "after", end: "end" },
    translate: (json) => ({
      // Only its title tells that a conversation is a fork.
      source: / \(fork #\d+\)$/.test(textField(json, "info", "title") ?? "") ? "fork" : "new",
      parent_agent_id: field(json, "info", "parentID"),
      attachments: listField(json, "files").map((file) => ({ file_path: fromFileUrl(String(file)) ?? file }))
    }),
    // It has put the files into the message already.
    mentions: () => [],
    own: Schema.Unknown,
    particulars: (tool, input) => ({
      mcp: tool === "read_mcp_resource" ? resourceIn(input) : undefined,
      resumes: (tool === "task" && textField(input, "task_id")) || undefined
    })
  }),
  unnamedServers: {
    files: ({ machine }) =>
      ["opencode.json", "opencode.jsonc"].flatMap((name) => [
        Path.join(folder(machine), name),
        ...[name, `.opencode/${name}`].flatMap((each) => inProject(machine, each))
      ]),
    among: byPrefix((server) => `${server}_`)
  },
  answer: (_, { verdict, reason, command }) => ({ verdict, reason, command }),
  noOpinion: () => ({}),
  tell: (_, note) => ({ note }),
  namesParents: true,
  canAsk: () => false,
  isPartial: ({ result }) => field(result, "metadata", "truncated") === true
}
