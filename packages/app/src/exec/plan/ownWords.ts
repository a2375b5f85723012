/** Only the shell knows its keywords, builtins, functions and aliases, and none of them can be started apart from it. */

import * as Path from "node:path"
import { lookAround } from "../../host/consult.js"
import { grantable, isPlain } from "../../sandbox/grants.js"
import type { Part } from "../../shell/Findings.js"
import { isKnownProgram } from "../../shell/programs.js"
import type { ShellReading } from "../../shell/readShell.js"
import { searchPath } from "../../workspace/places.js"
import type { Staging } from "../Context.js"

/** Whether its name is a bare word that no table knows, so that it would get no grant by starting apart. */
const isUnknownWord = (part: Part): boolean =>
  !isPlain(part) &&
  part.needs.size + grantable(part).length === 0 &&
  [...part.programs].every((name) => !name.includes("/") && !isKnownProgram(name))

/**
 * Leaves such a word to the shell if the PATH has no program of that name, or if unknown code runs in the shell, which may
 * have defined it. The word is opaque, so its shell gets nothing to read either.
 */
export const withOwnWords = (reading: ShellReading): Staging<ShellReading> =>
  lookAround(({ machine, disk }) => {
    const { shell, parts } = reading
    const folders = searchPath(machine.environment.PATH, machine.cwd)
    const isOnPath = (name: string): boolean => folders.some((folder) => disk.exists(Path.join(folder, name)))
    const unknown = parts.filter(isUnknownWord)
    if (isPlain(shell) && unknown.every(({ programs }) => [...programs].every(isOnPath))) return reading
    const all = [shell, ...unknown]
    return {
      ...reading,
      parts: parts.filter((part) => !unknown.includes(part)),
      shell: {
        ...shell,
        actions: all.flatMap(({ actions }) => actions),
        installs: all.flatMap(({ installs }) => installs),
        programs: new Set(all.flatMap(({ programs }) => [...programs])),
        calls: all.flatMap(({ calls }) => calls)
      }
    }
  })
