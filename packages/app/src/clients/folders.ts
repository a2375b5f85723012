/** Where clients look for their settings. */

import * as Path from "node:path"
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
