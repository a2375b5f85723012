import * as Path from "node:path"
import type { Surroundings } from "../model/Disk.js"
import type { Client } from "./Client.js"
import { inSettingsFolders } from "./folders.js"

/** Installed from an MSIX package, it keeps its files below that package's own folder. */
const folders = ({ machine, disk }: Surroundings): Array<string> => {
  const { LOCALAPPDATA } = machine.environment
  const packages = LOCALAPPDATA && Path.join(LOCALAPPDATA, "Packages")
  const packaged = packages
    ? disk
        .names(packages)
        .filter((name) => /^(Anthropic\w*\.)?Claude_/.test(name))
        .map((name) => Path.join(packages, name, "LocalCache", "Roaming", "Claude"))
    : []
  return [...inSettingsFolders(machine, "Claude"), ...packaged]
}

export const claudeDesktop: Client = {
  name: "claude-desktop",
  pattern: /\/claude_desktop_config\.json$/,
  files: (around) => folders(around).map((folder) => Path.join(folder, "claude_desktop_config.json")),
  plugins: (around) => folders(around).map((folder) => Path.join(folder, "Claude Extensions"))
}
