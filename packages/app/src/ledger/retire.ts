import type { KeyObject } from "node:crypto"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { Label, SessionId } from "highwater/state"
import * as Line from "../journal/Line.js"
import { sign } from "../journal/Signature.js"
import type { LedgerError } from "./Error.js"
import { LedgerStore } from "./LedgerStore.js"
import { lastReset, noteReset } from "./resets.js"
import { load } from "./View.js"

const isOlder = (head: Line.Line | undefined, before: number): boolean =>
  head !== undefined && Date.parse(head.record.ts) < before

/** The sessions whose last record is from before that time, and the errors of those that cannot be read. */
export const oldSessions = (
  store: LedgerStore,
  before: number
): Effect.Effect<{ readonly old: Array<SessionId>; readonly damage: Array<LedgerError> }, LedgerError> =>
  Effect.gen(function* () {
    const [damage, found] = yield* Effect.partition(yield* store.sessions, (session) =>
      Effect.map(load(store, session), ({ head }) => (isOlder(head, before) ? [session] : []))
    )
    return { old: found.flat(), damage }
  })

/**
 * Removes a session's records and leaves its state, so that its id can never come back clean. With `before`, it
 * stays unless its last record is older than that.
 */
export const retire = (
  store: LedgerStore,
  session: SessionId,
  key: KeyObject,
  before?: number
): Effect.Effect<void, LedgerError> =>
  store.locked(session)(
    Effect.gen(function* () {
      // This fails on a lowered state, whose only witness is the journal that is about to go.
      const { state, head } = yield* load(store, session)
      if (before !== undefined && !isOlder(head, before)) return
      yield* store.raise(session, state, Label.lowest)
      const earlier = yield* lastReset(store, session)
      // Signing again would lose the head that the first removal named.
      if (head !== undefined || earlier.kind !== "removed" || earlier.proof === undefined) {
        const prev = head?.hash ?? Line.GENESIS
        const ts = new Date(yield* Clock.currentTimeMillis).toISOString()
        const seq = (head?.record.seq ?? -1) + 1
        const removal = sign({ v: 1, seq, prev, session, ts, type: "removal", state, head: prev }, key)
        yield* noteReset(store, session, "removed", Line.encode(removal))
      }
      yield* store.removeJournals(session)
    })
  )
