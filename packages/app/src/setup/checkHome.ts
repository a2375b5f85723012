/** How large the home is, and whether it can still be written. */

import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { lastLookAt } from "../adapters/upkeep.js"
import type { Finding } from "../clients/Client.js"
import { namesIn } from "../host/notes.js"
import { whyUnwritable } from "../ledger/file/reserve.js"
import { shellWord } from "../model/printable.js"
import type { Settings } from "../policy/Policy.js"
import { isThere } from "./configFiles.js"

export interface HomeHealth {
  readonly path: string
  readonly bytes: number
  readonly keep: Settings["keep"]
}

/** No link is followed, since a sandbox can put one into its caches. */
const sizeOf = (fs: FileSystem.FileSystem, path: string): Effect.Effect<number> =>
  Effect.gen(function* () {
    const { type, size } = yield* fs.stat(path)
    if (type !== "Directory") return Number(size)
    const inside = yield* Effect.filter(
      (yield* namesIn(fs, path)).map((name) => Path.join(path, name)),
      (each) => Effect.isFailure(fs.readLink(each))
    )
    return (yield* Effect.forEach(inside, (each) => sizeOf(fs, each))).reduce((sum, each) => sum + each, 0)
  }).pipe(Effect.orElseSucceed(() => 0))

export const checkHome = (
  home: string,
  keep: Settings["keep"],
  flags: string
): Effect.Effect<{ readonly health: HomeHealth; readonly findings: Array<Finding> }, never, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const fault = (yield* isThere(home)) ? yield* whyUnwritable(home) : undefined
    const left = keep?.days === undefined ? undefined : (yield* lastLookAt(home))?.problem
    const findings = [
      fault && {
        problem: `the home ${home} cannot be written, so every call is refused: ${fault.isFull ? "its disk is full" : fault.cause}`,
        mend: fault.isFull
          ? `free some space there, or run \`highwater session remove --older-than 7d${flags}\` and then \`highwater gc${flags}\``
          : `chmod u+rwx ${shellWord(home)}`
      },
      left && {
        problem: `the last removal of old sessions and their blobs left some behind: ${left}`,
        mend: "mend what that names; the removal is tried again within an hour of use"
      }
    ]
    const health = { path: home, bytes: yield* sizeOf(yield* FileSystem.FileSystem, home), keep }
    return { health, findings: findings.flatMap((each) => each || []) }
  })
