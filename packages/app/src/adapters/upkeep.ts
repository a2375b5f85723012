/** What every way in does for its home, with no command from anyone: it removes old sessions, and holds space in reserve. */

import type { KeyObject } from "node:crypto"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Schema from "@effect/schema/Schema"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { SessionId } from "highwater/state"
import { findGarbage, ownsBlobs } from "../evidence/garbage.js"
import { runningIn } from "../exec/watch.js"
import { runningWrappers } from "../gate/handoff.js"
import type { Stores } from "../gate/layers.js"
import type { Reading } from "../gate/policyFiles.js"
import { leaveNote, readNote, runFolder } from "../host/notes.js"
import { homeKey } from "../journal/signingKey.js"
import { keepReserve } from "../ledger/file/reserve.js"
import { LedgerStore } from "../ledger/LedgerStore.js"
import * as Pointers from "../ledger/pointers.js"
import { oldSessions, retire } from "../ledger/retire.js"
import { noteNeeds, removeUnneeded } from "../ledger/sharedRetention.js"
import type { Failure } from "../model/causes.js"
import { jsonReaderOf } from "../model/json.js"
import { type Desk, notesOf } from "../sandbox/sessionNotes.js"

export interface Home {
  readonly home: string
  readonly blobs: string
  readonly policy: Effect.Effect<Reading>
  /** The home's own unless given. */
  readonly key?: Effect.Effect<KeyObject, Failure, FileSystem.FileSystem>
}

type Step<A, E = never> = Effect.Effect<A, E, Stores | FileSystem.FileSystem>

const HOUR_MILLIS = 60 * 60 * 1000

/** The last look that came to its end. With `problem`, it left something behind. */
const Look = Schema.Struct({ at: Schema.Number, days: Schema.Number, problem: Schema.optional(Schema.String) })
const readLook = jsonReaderOf(Look)

export const lastLookAt = (home: string): Effect.Effect<typeof Look.Type | undefined, never, FileSystem.FileSystem> =>
  Effect.flatMap(FileSystem.FileSystem, (fs) => Effect.map(readNote(fs, runFolder(home, "upkeep")), readLook))

const heard = notesOf("heard", Schema.Number)

/** A conversation that is resumed, or that only talks, adds no record and is live all the same. */
export const noteLive = (desk: Desk): Effect.Effect<void, never, FileSystem.FileSystem> =>
  Effect.flatMap(Clock.currentTimeMillis, (now) => Effect.ignore(heard.write(desk, "at", now)))

const followedByWrappers = (home: string): Step<Array<string | undefined>, Failure> =>
  Effect.gen(function* () {
    const [store, wrappers] = [yield* LedgerStore, yield* runningWrappers(yield* FileSystem.FileSystem, home)]
    const current = yield* Effect.forEach(
      new Set(wrappers.flatMap(({ client, session }) => (session === undefined ? client : []))),
      (client) => Pointers.peek(store, SessionId(client))
    )
    return [...current, ...wrappers.map(({ session }) => session)]
  })

/** The note outlives a crash between the sessions' removal and their blobs'. */
const BLOBS_OWED = "blobs-owed"

const removeOld = ({ home, blobs, key = homeKey(home) }: Home, before: number): Step<void, Failure> =>
  Effect.gen(function* () {
    const store = yield* LedgerStore
    const { documents } = store
    const [{ old, damage }, followed] = [yield* oldSessions(store, before), yield* followedByWrappers(home)]
    for (const session of old) {
      const isLive =
        followed.includes(session) ||
        ((yield* heard.read({ home, session }, "at")) ?? 0) >= before ||
        (yield* runningIn({ home, session })).length > 0
      if (isLive) continue
      if ((yield* documents.read(BLOBS_OWED)) === undefined) yield* documents.locked(documents.write(BLOBS_OWED, "\n"))
      yield* retire(store, session, yield* key, before)
      // A call that waits goes first.
      yield* Effect.sleep(1)
    }
    if ((yield* documents.read(BLOBS_OWED)) !== undefined && (yield* ownsBlobs(home, blobs))) {
      yield* (yield* findGarbage).collect
      yield* documents.remove?.(BLOBS_OWED) ?? Effect.void
    }
    if (damage[0] !== undefined) return yield* Effect.fail(damage[0])
  })

/** Old sessions are looked for once an hour at most. A failure is left for `doctor`, and is tried again then. */
export const keepUp = (place: Home): Step<void> =>
  Effect.gen(function* () {
    const [{ home }, { policy, broken }, at] = [place, yield* place.policy, yield* Clock.currentTimeMillis]
    yield* keepReserve(home)
    const days = policy.settings.keep?.days
    if (days === undefined || broken !== undefined) return
    const last = yield* lastLookAt(home)
    if (last?.days === days && Math.abs(at - last.at) < HOUR_MILLIS) return
    const problem = yield* Effect.match(removeOld(place, at - days * 24 * HOUR_MILLIS), {
      onSuccess: () => undefined,
      onFailure: ({ message }) => message
    })
    yield* Effect.ignore(leaveNote(yield* FileSystem.FileSystem, runFolder(home, "upkeep"), { at, days, problem }))
  })

/** The same for a store that several hosts share. Its blobs stay, since other stores may share those. */
export const keepSharedUp = ({ home, policy: reading, key = homeKey(home) }: Home): Step<void, Failure> =>
  Effect.gen(function* () {
    const [fs, store, { policy, broken }] = [yield* FileSystem.FileSystem, yield* LedgerStore, yield* reading]
    const [days, at, note] = [
      policy.settings.keep?.days,
      yield* Clock.currentTimeMillis,
      runFolder(home, "shared-upkeep")
    ]
    yield* noteNeeds(
      store,
      days,
      (yield* followedByWrappers(home)).flatMap((session = "") => (SessionId.is(session) ? session : []))
    )
    if (days === undefined || broken !== undefined) return
    const last = readLook(yield* readNote(fs, note))
    if (last?.days === days && Math.abs(at - last.at) < HOUR_MILLIS) return
    yield* leaveNote(fs, note, { at, days })
    yield* removeUnneeded(store, days, yield* key)
  })

/** For a process that stays. Fork it. */
export const keepUpHourly = (place: Home): Step<never> =>
  Effect.forever(Effect.zipRight(keepUp(place), Effect.sleep(HOUR_MILLIS)))
