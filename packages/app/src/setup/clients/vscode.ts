import { type Client, inProject, inSettingsFolders } from "./Client.js"

export const vscode: Client = {
  name: "vscode",
  pattern: /\/(\.vscode|User)\/mcp\.json$/,
  readsSharedFile: true,
  files: () => [
    ...["Code", "Code - Insiders"].flatMap((folder) => inSettingsFolders(folder, "User", "mcp.json")),
    ...inProject(".vscode/mcp.json")
  ]
}
