/** Where clients look for their settings. */

import * as Path from "node:path"
import { parse } from "jsonc-parser"
import type { Disk } from "../model/Disk.js"
import { field } from "../model/json.js"
import type { Machine } from "../model/Machine.js"

/** Where macOS, Linux and Windows keep applications' settings. */
export const inSettingsFolders = ({ userHome, environment }: Machine, ...names: ReadonlyArray<string>): Array<string> =>
  [
    Path.join(userHome, "Library", "Application Support"),
    Path.join(userHome, ".config"),
    environment.XDG_CONFIG_HOME,
    environment.APPDATA
  ].flatMap((folder) => (folder ? [Path.join(folder, ...names)] : []))

/** In the working directory, and in each one above it, where a client that was started there would look. */
export const inProject = ({ cwd, userHome }: Pick<Machine, "cwd" | "userHome">, name: string): Array<string> => {
  const parent = Path.dirname(cwd)
  const isTop = parent === cwd || cwd === userHome || parent === userHome
  return [Path.join(cwd, name), ...(isTop ? [] : inProject({ cwd: parent, userHome }, name))]
}

/** A folder in the user's home, unless the variable moves it. */
export const userFolder = ({ cwd, userHome, environment }: Machine, name: string, variable: string): string =>
  Path.resolve(cwd, environment[variable] || Path.join(userHome, name))

/** The settings files in these folders. */
export const jsonFilesIn = (folders: ReadonlyArray<string>, disk: Disk): Array<string> =>
  folders.flatMap((folder) =>
    disk
      .names(folder)
      .flatMap((name) => (name.endsWith(".json") ? [Path.join(folder, name)] : []))
      .sort()
  )

/** A settings file's content, as people save it: perhaps with comments, or a byte order mark. */
export const settingsIn = (file: string, disk: Disk): unknown => parse(disk.text(file).replace(/^\uFEFF/, ""))

/** The keys of the MCP servers in these files. */
export const serverKeysIn = (files: ReadonlyArray<string>, disk: Disk): Array<string> =>
  files
    .map((file) => settingsIn(file, disk))
    .flatMap((settings) => ["mcpServers", "servers", "mcp"].flatMap((key) => Object.keys(field(settings, key) ?? {})))
