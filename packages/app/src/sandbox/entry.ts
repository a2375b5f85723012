/** The last step into a sandbox: a bash that reads the command and its variables, which so stay out of every list of processes. */

import { shellLine, shellWord } from "../model/printable.js"
import type { Command } from "./Sandbox.js"

/** In a sandbox, this variable names its bridge. */
export const BRIDGE_VARIABLE = "HIGHWATER_BRIDGE"

/** In a sandbox that lacks the transparent route, this variable says why. */
export const PROXY_ONLY_VARIABLE = "HIGHWATER_PROXY_ONLY"

/** bash can export these itself. */
const isOrdinary = (name: string): boolean =>
  /^[a-z_]\w*$/i.test(name) && !/^(_|BASH\w*|SHELLOPTS|SHLVL|E?UID|PPID|RANDOM|SECONDS|LINENO|GROUPS)$/.test(name)

export const entryScript = ({ argv, cwd, variables }: Omit<Command, "token">): string => {
  const pairs = (isKept: boolean): Array<string> =>
    Object.entries(variables).flatMap(([name, value]) => (isOrdinary(name) === isKept ? `${name}=${value}` : []))
  const [exported, others] = [pairs(true), pairs(false)]
  return [
    `exec 3<&- 4<&-; cd -- ${shellWord(cwd)} || exit 126; unset OLDPWD`,
    ...(exported.length === 0 ? [] : [`export ${shellLine(exported)}`]),
    `exec ${shellLine([...(others.length === 0 ? [] : ["/usr/bin/env", "--", ...others]), ...argv])}`
  ].join("\n")
}

/**
 * Without --norc, a bash whose input is a socket runs ~/.bashrc, which in the private home is a script's. macOS's bash cannot
 * read a number of bytes at once, and reads one at a time.
 */
export const entryWords = (bash: string, script: string, platform: NodeJS.Platform): Array<string> => [
  bash,
  "--norc",
  "-p",
  "-c",
  `IFS= read -r ${platform === "darwin" ? "-d ''" : `-N ${Buffer.byteLength(script)}`} highwater <&3; eval "$highwater"`
]
