import * as Path from "node:path"
import { clientFolder } from "../../classify/hookSettings.js"
import { isWithin } from "../../classify/path.js"
import { field, isObject, listField } from "../../model/json.js"
import { type Client, type Finding, HOOK_SECONDS, inProject } from "./Client.js"

const isTrusted = (rules: unknown): boolean => {
  const matching = Object.entries(isObject(rules) ? rules : {}).filter(([path, rule]) =>
    isWithin(process.cwd(), rule === "TRUST_PARENT" ? Path.dirname(path) : path)
  )
  return (matching.sort(([a], [b]) => b.length - a.length)[0]?.[1] ?? "DO_NOT_TRUST") !== "DO_NOT_TRUST"
}

export const gemini: Client = {
  name: "gemini",
  pattern: /\/\.gemini\/settings\.json$/,
  files: () => [...inProject(".gemini/settings.json"), Path.join(clientFolder("gemini"), "settings.json")],
  plugins: () => [Path.join(clientFolder("gemini"), "extensions")],
  hooks: () => {
    const file = Path.join(clientFolder("gemini"), "settings.json")
    return {
      name: "gemini",
      file,
      events: ["SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "SessionEnd"],
      handler: () => ({ name: "highwater", timeout: HOOK_SECONDS * 1000 }),
      probe: (file_path) => ({ hook_event_name: "BeforeTool", tool_name: "read_file", tool_input: { file_path } }),
      obstacles: (settings) => {
        const isOff = (each: string): boolean =>
          field(settings(each), "hooksConfig", "enabled") === false ||
          listField(settings(each), "hooksConfig", "disabled").some((name) => String(name).includes("highwater"))
        const findings: Array<Finding | false> = [
          field(settings(file), "security", "folderTrust", "enabled") !== false &&
            !isTrusted(settings(Path.join(clientFolder("gemini"), "trustedFolders.json"))) && {
              problem: `Gemini CLI has not been told to trust ${process.cwd()}, and runs its tools there with no hooks`,
              mend: "start `gemini` in each project, and trust the folder (/permissions)"
            },
          ...[...new Set(gemini.files())].map(
            (each) =>
              isOff(each) && {
                problem: `hooksConfig in ${each} switches the hooks off`,
                mend: `take hooksConfig out of ${each}`
              }
          )
        ]
        return findings.filter((each) => each !== false)
      },
      limits: ["`/chat resume` loads an old conversation with no event, so what that one had read is not known."]
    }
  }
}
