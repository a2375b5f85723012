/** How large the home is, and whether it can still be written. */

import type * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { lastLookAt } from "../adapters/upkeep.js"
import type { Finding } from "../clients/Client.js"
import { folderSize } from "../host/listings.js"
import { whyUnwritable } from "../ledger/file/reserve.js"
import { shellWord } from "../model/printable.js"
import type { Settings } from "../policy/Policy.js"
import { isThere } from "./configFiles.js"

export interface HomeHealth {
  readonly path: string
  readonly bytes: number
  readonly keep: Settings["keep"]
}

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
    const health = { path: home, bytes: yield* folderSize(home), keep }
    return { health, findings: findings.flatMap((each) => each || []) }
  })
