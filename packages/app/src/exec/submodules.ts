/** git goes into submodules by itself, and runs what their configs name. A script can make one, so each is looked at first. */

import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { apartFromWorkTree, maySteer } from "../classify/gitConfig.js"
import { isWithin } from "../classify/path.js"
import type { Gate } from "../gate/Gate.js"
import { type Checkout, checkoutAt, indexOf } from "../git/checkouts.js"
import { namesIn } from "../host/notes.js"
import { Sandbox } from "../sandbox/Sandbox.js"
import type { GitUse } from "../shell/Run.js"
import type { Survey } from "../workspace/scan.js"
import { type Asking, GIT } from "./gitChanges.js"

/** The mode of a submodule's entry, as an index holds it. */
const GITLINK = Buffer.from([0, 0, 0xe0, 0])
const MOST_LEVELS = 5

const submodulesOf = (checkout: Checkout): Asking<Array<string>> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const isSplit = (yield* namesIn(fs, checkout.own)).some((name) => name.startsWith("sharedindex."))
    if (!isSplit && !(yield* indexOf(fs, checkout)).includes(GITLINK)) return []
    const entries = yield* (yield* Sandbox).inquire(`${GIT}git ls-files -sz`, [], checkout.root)
    return [...entries.matchAll(/(?:^|\0)160000 [^\t]*\t([^\0]*)/g)].map(([, name = ""]) =>
      Path.join(checkout.root, name)
    )
  })

const runsBelow = (gate: Gate, checkout: Checkout, survey: Survey, level: number): Asking<boolean> =>
  Effect.gen(function* () {
    const [fs, folders] = [yield* FileSystem.FileSystem, yield* submodulesOf(checkout)]
    if (folders.length === 0) return false
    if (level >= MOST_LEVELS) return true
    // One that is not checked out yet may have its config waiting.
    const waiting = (level === 0 ? survey.guarded : [])
      .filter(({ path }) => [Path.join(checkout.own, "modules"), ...folders].some((folder) => isWithin(path, folder)))
      .flatMap(({ path }) => (/\/(config|\.git)$/.test(path) ? Path.dirname(path) : []))
    for (const folder of new Set([...folders, ...waiting])) {
      const inner = yield* checkoutAt(fs, folder)
      if (inner === undefined || inner.own === checkout.own) continue
      if (
        maySteer(apartFromWorkTree(inner.settings)) ||
        (yield* gate.confinement.strayLinkIn([inner.own, inner.common]))
      )
        return true
      if (folders.includes(folder) && (yield* runsBelow(gate, inner, survey, level + 1))) return true
    }
    return false
  })

export const submodulesRun = (gate: Gate, uses: ReadonlyArray<GitUse>, survey: Survey): Asking<boolean> =>
  Effect.exists(uses, ({ directory }) =>
    Effect.gen(function* () {
      const checkout = yield* checkoutAt(yield* FileSystem.FileSystem, directory)
      return checkout !== undefined && (yield* runsBelow(gate, checkout, survey, 0))
    })
  )
