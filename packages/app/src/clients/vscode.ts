import type { Client } from "./Client.js"
import { inProject, inSettingsFolders } from "./folders.js"

export const vscode: Client = {
  name: "vscode",
  pattern: /\/(\.vscode|User)\/mcp\.json$/,
  readsSharedFile: true,
  files: ({ machine }) => [
    ...["Code", "Code - Insiders"].flatMap((folder) => inSettingsFolders(machine, folder, "User", "mcp.json")),
    ...inProject(machine, ".vscode/mcp.json")
  ]
}
