/** Gates on one store, for a process that serves many callers, each with settings of its own. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import { BlobStore, FileBackend } from "highwater/blobs"
import { CurrentMachine } from "../host/CurrentMachine.js"
import type { Symlinks } from "../host/Symlinks.js"
import * as Ledger from "../ledger/Ledger.js"
import { LedgerStore } from "../ledger/LedgerStore.js"
import type { Gate, Options } from "./Gate.js"
import { type HomeOptions, MOST_SESSIONS, policyPath } from "./layers.js"
import { make } from "./make.js"
import { NO_RULES, PolicySource, type Reading, watchPolicy } from "./policyFiles.js"

export interface GateSettings extends Options, Pick<HomeOptions, "home" | "policyFile" | "bases" | "use"> {
  /** The folder of the payloads. */
  readonly blobs: string
}

export interface Gates {
  /** The gate has the policy as it is now, and the caller's machine. Open another for the next event. */
  readonly open: (settings: GateSettings) => Effect.Effect<Gate>
}

export const Gates: Context.Tag<Gates, Gates> = Context.GenericTag("highwater/Gates")

const MOST_POLICIES = 32

/** What it keeps only saves work: a new one gives the same answers. */
export const layer: Layer.Layer<Gates, never, LedgerStore | Symlinks | FileSystem.FileSystem> = Layer.scoped(
  Gates,
  Effect.gen(function* () {
    const context = yield* Effect.context<LedgerStore | Symlinks | FileSystem.FileSystem | Scope.Scope>()
    const [fs, store] = [Context.get(context, FileSystem.FileSystem), Context.get(context, LedgerStore)]
    const ledgerFor = yield* Effect.cachedFunction((blobs: string) =>
      Ledger.make({ protect: [blobs], mostSessions: MOST_SESSIONS }).pipe(
        Effect.provideServiceEffect(BlobStore.BlobStore, Effect.map(FileBackend.make(blobs), BlobStore.make)),
        Effect.provideService(LedgerStore, store),
        Effect.provideService(FileSystem.FileSystem, fs),
        Scope.extend(Context.get(context, Scope.Scope))
      )
    )
    const noRules = watchPolicy({ text: NO_RULES, source: "text" }, {}, undefined)
    const sources = new Map<string, PolicySource>()

    const read = Effect.fnUntraced(function* (settings: GateSettings): Effect.fn.Return<Reading> {
      const { policyFile, bases, use } = settings
      const key = JSON.stringify([policyPath(settings), policyFile, bases, use, (yield* CurrentMachine).userHome])
      const known = yield* sources.get(key)?.current ?? Effect.succeed(undefined)
      if (known !== undefined && known.broken === undefined) return known
      if (sources.size >= MOST_POLICIES) sources.clear()
      return yield* watchPolicy(policyPath(settings), { use, bases, optional: policyFile === undefined }, fs).pipe(
        Effect.flatMap((source) => Effect.tap(source.current, () => sources.set(key, source))),
        Effect.catchAll((broken) =>
          Effect.map(
            Effect.flatMap(Effect.orDie(noRules), ({ current }) => current),
            ({ policy }) => ({ policy, broken })
          )
        )
      )
    })

    const services = Context.omit(Scope.Scope, CurrentMachine)(context)
    return {
      open: Effect.fnUntraced(function* (settings) {
        const [ledger, reading] = [yield* ledgerFor(settings.blobs), yield* read(settings)]
        const own = Context.make(Ledger.Ledger, ledger).pipe(
          Context.add(PolicySource, { current: Effect.succeed(reading) })
        )
        return yield* Effect.provide(make(settings), Context.merge(services, own))
      })
    }
  })
)
