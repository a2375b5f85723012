import * as Path from "node:path"
import { listFolder } from "../../adapters/hooks/clientFiles.js"
import { type Client, inSettingsFolders } from "./Client.js"

/** Installed from an MSIX package, it keeps its files below that package's own folder. */
const folders = (): Array<string> => {
  const packages = process.env.LOCALAPPDATA && Path.join(process.env.LOCALAPPDATA, "Packages")
  const packaged = packages
    ? listFolder(packages)
        .filter((name) => /^(Anthropic\w*\.)?Claude_/.test(name))
        .map((name) => Path.join(packages, name, "LocalCache", "Roaming", "Claude"))
    : []
  return [...inSettingsFolders("Claude"), ...packaged]
}

export const claudeDesktop: Client = {
  name: "claude-desktop",
  pattern: /\/claude_desktop_config\.json$/,
  files: () => folders().map((folder) => Path.join(folder, "claude_desktop_config.json")),
  plugins: () => folders().map((folder) => Path.join(folder, "Claude Extensions"))
}
