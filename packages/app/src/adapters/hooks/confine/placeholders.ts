/** Empty folders to mount over. git does not show an empty folder, and the last sandbox to end takes them away. */

import { hash } from "node:crypto"
import { mkdirSync, rmdirSync, rmSync, writeFileSync } from "node:fs"
import * as Path from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Scope from "effect/Scope"
import { isAlive, runFolder } from "../../../gate/handoff.js"
import type { LedgerError } from "../../../ledger/Error.js"
import type { Documents } from "../../../ledger/LedgerStore.js"
import { asFailed, Failed } from "../../../model/causes.js"
import { listFolder, readText } from "../clientFiles.js"
import { SETTINGS_FOLDERS } from "./mounts.js"

/** Removing one while another sandbox runs would take that sandbox's mount away with it, so both ends hold a lock. */
export const holdPlaceholders = (
  documents: Documents,
  home: string,
  projects: ReadonlyArray<string>
): Effect.Effect<void, LedgerError | Failed, Scope.Scope> => {
  const [running, made] = [runFolder(home, "sandboxes"), runFolder(home, "placeholders")]
  const take = (): void => {
    for (const folder of [running, made]) mkdirSync(folder, { recursive: true, mode: 0o700 })
    writeFileSync(Path.join(running, String(process.pid)), "", { mode: 0o600 })
    for (const path of projects.flatMap((project) => SETTINGS_FOLDERS.map((name) => Path.join(project, name))))
      if (Either.isRight(Either.try(() => mkdirSync(path))))
        writeFileSync(Path.join(made, hash("sha256", path)), path, { mode: 0o600 })
  }
  const release = (): void => {
    for (const pid of listFolder(running))
      if (Number(pid) === process.pid || !isAlive(Number(pid))) rmSync(Path.join(running, pid))
    for (const note of listFolder(running).length === 0 ? listFolder(made) : []) {
      // It fails, as it should, for a folder that someone has put to use meanwhile.
      Either.try(() => rmdirSync(readText(Path.join(made, note))))
      rmSync(Path.join(made, note))
    }
  }
  const locked = (step: () => void) => documents.locked(Effect.try({ try: step, catch: asFailed }))
  return Effect.acquireRelease(locked(take), () => Effect.ignore(locked(release)))
}
