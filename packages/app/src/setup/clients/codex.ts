import * as Path from "node:path"
import { clientFolder } from "../../classify/hookSettings.js"
import { field, listField, textField } from "../../model/json.js"
import { type Client, type Finding, HOOK_SECONDS, inProject } from "./Client.js"

const configFile = (): string => Path.join(clientFolder("codex"), "config.toml")

const MARK = "# highwater: no hook sees what is typed into a running terminal"
const LINE = `unified_exec_tty = false ${MARK}`

/** With a terminal, one guarded `bash` would take any number of commands unseen. The person's own setting stays. */
export const withoutTerminals = (text: string, data: unknown): string => {
  if (field(data, "features", "unified_exec_tty") !== undefined) return text
  const end = text.includes("\r\n") ? "\r\n" : "\n"
  const header = /^[ \t]*\[features\].*(\r?\n)/m
  if (header.test(text)) return text.replace(header, `$&${LINE}$1`)
  return field(data, "features") === undefined
    ? `${text}${text === "" || text.endsWith("\n") ? "" : end}[features] ${MARK}${end}${LINE}${end}`
    : text
}

export const withTerminals = (text: string): string => {
  const without = text.replace(new RegExp(`^${LINE}\\r?\\n`, "m"), "")
  // The table stays if Codex has put settings of its own into it.
  return without
    .replace(new RegExp(`^\\[features\\] ${MARK}\\r?\\n(?=\\s*(\\[|$(?![^])))`, "m"), "")
    .replace(` ${MARK}`, "")
}

export const codex: Client = {
  name: "codex",
  pattern: /\.toml$/i,
  files: () => [...inProject(".codex/config.toml"), configFile()],
  plugins: () => [Path.join(clientFolder("codex"), "plugins")],
  hooks: () => {
    const file = Path.join(clientFolder("codex"), "hooks.json")
    return {
      name: "codex",
      file,
      events: ["SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse", "SessionEnd"],
      handler: (event) => ({
        timeout: event === "SessionEnd" ? 3 : HOOK_SECONDS,
        ...(event === "PreToolUse" && { onFailure: "block" })
      }),
      probe: (path) => ({ hook_event_name: "PreToolUse", tool_name: "view_image", tool_input: { path } }),
      obstacles: (settings) => {
        const own = listField(settings(file), "hooks", "PreToolUse").findIndex((group) =>
          JSON.stringify(group).includes("highwater")
        )
        const state = field(settings(configFile()), "hooks", "state", `${file}:pre_tool_use:${own}:0`)
        const findings: Array<Finding | false> = [
          (textField(state, "trusted_hash") === undefined || field(state, "enabled") === false) && {
            problem: "Codex has not been told to trust the hooks, and skips them in silence until it is",
            mend: "start `codex`, and trust highwater's hooks on its review screen (/hooks)"
          },
          field(settings(configFile()), "features", "unified_exec_tty") !== false && {
            problem: "Codex may type into a running terminal, which no hook sees",
            mend: `set unified_exec_tty = false under [features] in ${configFile()}`
          },
          ...[...new Set(codex.files())].map(
            (each) =>
              field(settings(each), "features", "hooks") === false && {
                problem: `features.hooks in ${each} switches the hooks off`,
                mend: `take hooks = false out of ${each}`
              }
          )
        ]
        return findings.filter((each) => each !== false)
      },
      limits: [
        "Codex cannot ask, so a call that needs your approval is refused with an id for `highwater approve`.",
        'Its web search runs on its own servers, so the query is not guarded. web_search = "disabled" in its config removes the search.'
      ]
    }
  }
}
