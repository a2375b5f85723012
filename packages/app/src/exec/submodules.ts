/** git goes into submodules by itself, and runs what their configs name. A script can make one, so each is looked at first. */

import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { apartFromWorkTree, maySteer } from "../classify/gitConfig.js"
import { isWithin } from "../classify/path.js"
import type { Gate } from "../gate/Gate.js"
import { type Checkout, checkoutAt } from "../git/checkouts.js"
import type { GitUse } from "../shell/Run.js"
import type { Survey } from "../workspace/scan.js"
import { type Asking, MOST_LEVELS, submodulesOf } from "./gitChanges.js"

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
