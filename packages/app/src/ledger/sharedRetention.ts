/** `keep.days` on a store that several hosts share. Each host notes there what it still needs, and none removes that. */

import type { KeyObject } from "node:crypto"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { SessionId } from "highwater/state"
import type { LedgerError } from "./Error.js"
import type { LedgerStore } from "./LedgerStore.js"
import { retire } from "./retire.js"
import { byLastUse } from "./sessions.js"

const DAY_MILLIS = 24 * 60 * 60 * 1000
/** Well below a day, which is the shortest that a policy can keep. */
const RENEWED_MILLIS = DAY_MILLIS / 4

const KEEPS = "keeps"
const FOR_GOOD = "for-good"

const inUse = (session: SessionId): string => `in-use/${SessionId.toFileName(session)}`

const notedAt = ({ documents }: LedgerStore, name: string): Effect.Effect<number, LedgerError> =>
  Effect.map(documents.read(name), (text) => Number(text ?? 0))

/** Tells the other hosts how long this one keeps records, and which sessions its wrappers follow. */
export const noteNeeds = (
  store: LedgerStore,
  days: number | undefined,
  sessions: ReadonlyArray<SessionId>
): Effect.Effect<void, LedgerError> =>
  Effect.gen(function* () {
    const [{ documents }, now] = [store, yield* Clock.currentTimeMillis]
    for (const name of [`${KEEPS}/${days ?? FOR_GOOD}`, ...sessions.map(inUse)])
      if ((yield* notedAt(store, name)) < now - RENEWED_MILLIS)
        yield* documents.locked(documents.write(name, String(now)))
  })

/** A host's policy counts until that host has been away for as long as the policy keeps, or for 30 days if that is for good. */
const longestKept = (store: LedgerStore, own: number, now: number): Effect.Effect<number, LedgerError> =>
  Effect.gen(function* () {
    let longest = own
    for (const name of yield* store.documents.list(KEEPS)) {
      const [days, counts] = name === FOR_GOOD ? [Infinity, Math.max(own, 30)] : [Number(name), Number(name)]
      if (days > longest && (yield* notedAt(store, `${KEEPS}/${name}`)) >= now - counts * DAY_MILLIS) longest = days
    }
    return longest
  })

/** It goes on past a damaged session, and then fails with it. */
export const removeUnneeded = (store: LedgerStore, days: number, key: KeyObject): Effect.Effect<void, LedgerError> =>
  Effect.gen(function* () {
    const now = yield* Clock.currentTimeMillis
    const before = now - (yield* longestKept(store, days, now)) * DAY_MILLIS
    let damage: LedgerError | undefined
    // A session with no records has no time of use.
    for (const { session } of (yield* byLastUse(store)).filter(({ used = 1 }) => used > 0 && used < before)) {
      if ((yield* notedAt(store, inUse(session))) >= before) continue
      yield* Effect.catchTag(retire(store, session, key, before), "Damaged", (error) =>
        Effect.succeed((damage ??= error))
      )
      yield* store.documents.remove?.(inUse(session)) ?? Effect.void
    }
    if (damage !== undefined) return yield* damage
  })
