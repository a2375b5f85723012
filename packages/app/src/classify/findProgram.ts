/** The programs that make the sandbox. They are never looked for in a place that a sandbox can write. */

import * as Path from "node:path"
import type { Surroundings } from "../model/Disk.js"
import { CACHES } from "./guarded.js"
import { ancestry, isWithin } from "./path.js"

export const isSystems = (folder: string): boolean =>
  /^(\/usr(\/local)?)?\/bin$|^\/run\/current-system\/|^\/nix\/store\//.test(folder)

const mayBeWritten = (folder: string, { machine: { cwd, userHome, environment }, disk }: Surroundings): boolean =>
  [
    "/tmp",
    "/var/tmp",
    environment.TMPDIR,
    environment.CLAUDE_PROJECT_DIR,
    cwd,
    ...CACHES.map((name) => Path.join(userHome, name))
  ].some((place) => place && isWithin(folder, place) && !isWithin(userHome, place)) ||
  /^\/(var\/)?tmp\/|\/(node_modules|\.venv)\//.test(folder) ||
  ancestry(folder).filter((above) => !isWithin(userHome, above) && disk.exists(Path.join(above, ".git"))).length > 0

export const findProgram = (name: string, around: Surroundings): string | undefined => {
  const folders = (around.machine.environment.PATH ?? "").split(Path.delimiter).filter((each) => Path.isAbsolute(each))
  const holding = (some: ReadonlyArray<string>) => some.filter((folder) => around.disk.exists(Path.join(folder, name)))
  const [folder] = [
    ...holding(folders.filter(isSystems)),
    ...holding(folders).filter((each) => !isSystems(each) && !mayBeWritten(each, around))
  ]
  return folder && Path.join(folder, name)
}
