import { homedir } from "node:os"
import * as Path from "node:path"
import { clientFolder } from "../../classify/hookSettings.js"
import { field } from "../../model/json.js"
import { type Client, type Finding, HOOK_SECONDS, inProject } from "./Client.js"

export const claudeCode: Client = {
  name: "claude-code",
  pattern: /\/\.(mcp|claude)\.json$/,
  readsSharedFile: true,
  files: () => [
    Path.resolve(process.env.CLAUDE_CONFIG_DIR || homedir(), ".claude.json"),
    ...inProject(".mcp.json"),
    Path.join(homedir(), ".mcp.json")
  ],
  plugins: () => [Path.join(clientFolder("claude-code"), "plugins")],
  hooks: () => {
    const file = Path.join(clientFolder("claude-code"), "settings.json")
    const all = [
      file,
      ...inProject(".claude/settings.json"),
      ...inProject(".claude/settings.local.json"),
      "/etc/claude-code/managed-settings.json"
    ]
    return {
      name: "claude-code",
      file,
      events: ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "SessionEnd"],
      handler: (event) => ({ timeout: HOOK_SECONDS, ...(event === "PreToolUse" && { onFailure: "block" }) }),
      probe: (file_path) => ({ hook_event_name: "PreToolUse", tool_name: "Read", tool_input: { file_path } }),
      obstacles: (settings) =>
        [...new Set(all)].flatMap((each): Array<Finding> => [
          ...["disableAllHooks", "allowManagedHooksOnly"]
            .filter((key) => field(settings(each), key) === true)
            .map((key) => ({
              problem: `${key} in ${each} switches the hooks off`,
              mend: `take ${key} out of ${each}`
            })),
          ...(field(settings(each), "sandbox", "enabled") === true
            ? [
                {
                  problem: `Claude Code's own sandbox is on in ${each}, so highwater cannot confine a command and asks instead`,
                  mend: `take sandbox.enabled out of ${each}`
                }
              ]
            : [])
        ]),
      limits: [
        "No hook fires for a command that you type after !, or for one inside a skill, and `claude --bare` skips the hooks."
      ]
    }
  }
}
