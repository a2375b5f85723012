/** Questions about sessions that cost the same however many there are, or at least open none of them. */

import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { SessionId } from "highwater/state"
import * as Line from "../journal/Line.js"
import type { JournalRecord } from "../model/Record.js"
import type { LedgerError } from "./Error.js"
import { LedgerStore } from "./LedgerStore.js"

export const sessionExists = (store: LedgerStore, session: SessionId): Effect.Effect<boolean, LedgerError> =>
  Effect.flatMap(store.hasState(session), (has) =>
    has
      ? Effect.succeed(true)
      : Effect.map(store.tail(session), ({ last, torn }) => last !== undefined || torn.length > 0)
  )

/** The latest first. `used` is absent where the store cannot tell. */
export const byLastUse = (
  store: LedgerStore
): Effect.Effect<Array<{ readonly session: SessionId; readonly used?: number | undefined }>, LedgerError> =>
  Effect.zipWith(store.sessions, store.lastUses ?? Effect.succeed(undefined), (sessions, uses) =>
    sessions
      .map((session) => ({ session, used: uses && (uses.get(session) ?? 0) }))
      .sort((a, b) => (b.used ?? 0) - (a.used ?? 0))
  )

/** The record with which a conversation began. */
export const openingOf = (
  store: LedgerStore,
  session: SessionId
): Effect.Effect<JournalRecord | undefined, LedgerError> =>
  Effect.map(store.lineAt(session, 0), (bytes) => {
    const record = bytes && Either.getOrUndefined(Line.decodeAgain(bytes))?.record
    return record?.type === "opened" ? record : undefined
  })
