import { readFileSync, readlinkSync } from "node:fs"
import * as Path from "node:path"
import * as Either from "effect/Either"
import { clientFolder } from "../../classify/hookSettings.js"
import { field, listField, textField } from "../../model/json.js"
import { readText } from "./clientFiles.js"
import type { HookClient } from "./HookClient.js"
import { inFolder, LOCAL, onFile, summarisedFetch, type Tool, type ToolTable, WEB_SEARCH } from "./tools.js"

const manyFiles: Tool = {
  does: (input, at) =>
    [...listField(input, "include"), ...listField(input, "paths")].map(String).flatMap((pattern) => {
      const folder = at(pattern.replace(/[^/]*[*?[{(].*/s, "") || ".")
      const name = Path.basename(pattern)
      return [
        {
          kind: "read",
          path: folder,
          below: { hidden: true, names: /[*?[{(]/.test(pattern) && /\.\w+$/.test(name) ? [name] : undefined }
        }
      ]
    })
}

/** The model behind this tool may take any word that looks like an address for one. */
const urlsIn = (input: unknown): Array<string> =>
  [textField(input, "url"), ...(textField(input, "prompt") ?? "").split(/\s+/)].flatMap((word = "") => {
    const urls = word.split(/(?=https?:\/\/)/i).filter((each) => each.includes("://"))
    return urls.length > 0
      ? urls
      : /^\W?[\w-]+(\.[\w-]+)*\.(?!js\b)[a-z]{2,}[/?]/i.test(word)
        ? [`https://${word.replace(/^\W/, "")}`]
        : []
  })

const TOOLS: ToolTable = [
  ["run_shell_command", { shell: "command", directory: "dir_path" }],
  ["read_file", onFile("file_path", "read")],
  ["read_many_files", manyFiles],
  ["write_file", onFile("file_path", "write")],
  ["replace", onFile("file_path", "read", "write")],
  ["glob list_directory", inFolder("dir_path")],
  ["grep_search search_file_content", inFolder("dir_path", (input) => field(input, "names_only") !== true)],
  ["web_fetch", summarisedFetch(urlsIn)],
  ["google_web_search", WEB_SEARCH],
  ["save_memory", { does: () => [{ kind: "write", path: Path.join(clientFolder("gemini"), "GEMINI.md") }] }],
  [/^tracker_|^(enter|exit)_plan_mode$/, LOCAL],
  ["write_todos invoke_agent complete_task activate_skill ask_user get_internal_docs update_topic", LOCAL],
  ["read_background_output list_background_processes list_mcp_resources", LOCAL]
]

/** With no person there, a question hangs Gemini CLI. Only /proc tells, so elsewhere the call is refused instead. */
const hasPerson = (): boolean => {
  if (process.env.CI === "true" || process.env.GITHUB_ACTIONS === "true") return false
  for (let pid = process.ppid, steps = 0; pid > 1 && steps < 6; steps++) {
    const words = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0")
    if (words.slice(0, 4).some((word) => /(^|\/)gemini(\.js|-cli\/.*\.js)?$/.test(word) && !words.includes("hook")))
      return (
        !words.some((word) => /^(-p|--prompt)(=|$)/.test(word)) &&
        [0, 1].every((fd) => /^\/dev\/(pts|tty)/.test(readlinkSync(`/proc/${pid}/fd/${fd}`)))
      )
    pid = Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1])
  }
  return false
}

export const gemini: HookClient = {
  name: "gemini",
  kinds: { SessionStart: "start", BeforeAgent: "prompt", BeforeTool: "before", AfterTool: "after", SessionEnd: "end" },
  tools: TOOLS,
  mcpOf: (_, json) => {
    const server = textField(json, "mcp_context", "server_name")
    return server === undefined ? undefined : { server, tool: textField(json, "mcp_context", "tool_name") }
  },
  // The person sees only systemMessage, and the model only reason.
  answer: (_, { verdict, reason, question, command }) => {
    const decision =
      verdict === "allow"
        ? undefined
        : { decision: verdict, reason, systemMessage: verdict === "ask" ? question : reason }
    const hookSpecificOutput =
      command === undefined ? undefined : { hookEventName: "BeforeTool", tool_input: { command } }
    return (decision ?? hookSpecificOutput) && { ...decision, hookSpecificOutput }
  },
  canAsk: () => Either.getOrElse(Either.try(hasPerson), () => false),
  ownSandbox: ({ cwd }) =>
    [clientFolder("gemini"), Path.join(cwd, ".gemini")].some((folder) =>
      /"toolSandboxing"\s*:\s*true/.test(readText(Path.join(folder, "settings.json")))
    )
      ? { by: "nobody", why: "Gemini CLI's own sandbox is on, and keeps ours from its journal" }
      : undefined
}
