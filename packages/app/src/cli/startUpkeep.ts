import type * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Queue from "effect/Queue"
import type * as Scope from "effect/Scope"
import { BlobStore } from "highwater/blobs"
import { type Home, keepSharedUp, keepUp, keepUpHourly } from "../adapters/upkeep.js"
import { openGate, type Settings } from "../exec/Settings.js"
import { Gate } from "../gate/Gate.js"
import type { Gates } from "../gate/Gates.js"
import type { Stores } from "../gate/layers.js"
import { CurrentMachine } from "../host/CurrentMachine.js"
import type { LedgerStore } from "../ledger/LedgerStore.js"
import type { Machine } from "../model/Machine.js"
import type { ReadInvocation } from "../resident/resident.js"
import { sweepSessionNotes } from "../sandbox/sessionNotes.js"
import type { Locations } from "./Locations.js"
import * as Terminal from "./Terminal.js"

/** The wrapper goes first, since it may follow a session that is due. */
const SETTLING = "1 second"

export const startUpkeep = (
  { home, blobs, store }: Locations,
  key?: Home["key"]
): Effect.Effect<void, never, Gate | Stores | FileSystem.FileSystem | Scope.Scope> =>
  Effect.gen(function* () {
    const { policy } = yield* Gate
    const place = { home, blobs, policy, ...(key && { key }) }
    const once = Effect.catchAll(keepSharedUp(place), ({ message }) =>
      Terminal.note(`keep.days was not applied to the shared store: ${message}`)
    )
    const shared = Effect.delay(Effect.forever(Effect.zipRight(once, Effect.sleep("1 hour"))), SETTLING)
    yield* Effect.forkScoped(store === undefined ? keepUpHourly(place) : shared)
  })

const REST = "5 minutes"

/** The resident has no settings of its own, so it keeps its home up under those of the requests that it reads. */
export const withUpkeep = (
  read: ReadInvocation
): Effect.Effect<ReadInvocation, never, Gates | LedgerStore | FileSystem.FileSystem | Scope.Scope> =>
  Effect.gen(function* () {
    const latest = yield* Queue.sliding<readonly [Settings, Machine]>(1)
    const once = Effect.gen(function* () {
      const [settings, machine] = yield* Queue.take(latest)
      // The request goes first, since it may resume a session that is due.
      yield* Effect.sleep("1 second")
      const { policy } = yield* Effect.provideService(openGate(settings), CurrentMachine, machine)
      // The resident waits for this before it ends, or a large home would never be looked through.
      yield* Effect.uninterruptible(
        Effect.provide(keepUp({ ...settings, policy }), BlobStore.layerFileSystem(settings.blobs))
      )
      yield* sweepSessionNotes(settings.home)
    })
    yield* Effect.forkScoped(Effect.forever(Effect.zipRight(once, Effect.sleep(REST))))
    return (argv) =>
      Effect.tap(read(argv), (settings) =>
        Effect.flatMap(CurrentMachine, (machine) => Queue.offer(latest, [settings, machine]))
      )
  })
