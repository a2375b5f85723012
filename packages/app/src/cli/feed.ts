/** Hands on the records of one session or of all, each at least once. It only reads, so it never holds up a call. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import * as Stream from "effect/Stream"
import { SessionId } from "highwater/state"
import { makeReader, type Position, type Reader } from "../evidence/Reader.js"
import type * as Line from "../journal/Line.js"
import { homePublicKey } from "../journal/signingKey.js"
import { LedgerStore } from "../ledger/LedgerStore.js"
import { byLastUse } from "../ledger/sessions.js"
import type { Failure } from "../model/causes.js"
import { readCursor, writeCursor } from "./cursor.js"
import { Locations } from "./Locations.js"
import * as Terminal from "./Terminal.js"

export interface FeedOptions {
  /** Every session unless given. */
  readonly session?: SessionId | undefined
  /** Sessions that were last used before this are not opened. */
  readonly from?: number | undefined
  readonly follow?: boolean | undefined
  readonly cursor?: string | undefined
}

/** A session's time may come from another host's clock, and is taken before its record is committed. */
const CLOCK_SLACK_MILLIS = 10 * 60_000

/** Gives status 1 if a journal did not verify. */
export const feed = <R>(
  { session: only, from = -Infinity, follow, cursor }: FeedOptions,
  deliver: (lines: ReadonlyArray<Line.Line>) => Effect.Effect<void, Failure, R>
): Effect.Effect<number, Failure, R | LedgerStore | Locations | FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const store = yield* LedgerStore
    const trust = { required: [], local: yield* homePublicKey((yield* Locations).home) }
    const positions = cursor === undefined ? new Map<string, Position>() : yield* readCursor(cursor)
    const readers = new Map<SessionId, Reader>()
    const findings: Array<string> = []
    let [status, lookedAt, moved] = [0, from, false]

    const readOn = (session: SessionId) => {
      const report = ({ message }: { readonly message: string }): void => {
        status = 1
        findings.push(only === undefined ? `session ${session}: ${message}` : message)
      }
      const reader = readers.get(session) ?? makeReader(store, session, trust, report, positions.get(session))
      readers.set(session, reader)
      const lines =
        only === undefined
          ? Stream.catchAll(reader.fresh, (error) => Stream.sync(() => (report(error), [])))
          : reader.fresh
      return Stream.runForEach(lines, (batch: ReadonlyArray<Line.Line>) =>
        Effect.gen(function* () {
          yield* deliver(batch)
          const last = batch.at(-1)
          if (last !== undefined) positions.set(session, { seq: last.record.seq, hash: last.hash })
          moved ||= last !== undefined
          yield* Effect.forEach(findings.splice(0), Terminal.note)
        })
      )
    }
    const save = Effect.suspend(() => {
      const isDue = moved
      moved = false
      return cursor !== undefined && isDue ? writeCursor(cursor, positions) : Effect.void
    })
    const round = Effect.gen(function* () {
      const now = yield* Clock.currentTimeMillis
      const changed =
        only === undefined
          ? (yield* byLastUse(store)).filter(({ used = now }) => used >= lookedAt - CLOCK_SLACK_MILLIS).reverse()
          : [{ session: only }]
      for (const { session } of changed) yield* readOn(session)
      lookedAt = now
    }).pipe(
      Effect.onError(() => Effect.ignore(save)),
      Effect.zipRight(Effect.uninterruptible(save))
    )
    yield* follow ? Effect.repeat(round, Schedule.spaced(only === undefined ? "1 second" : "200 millis")) : round
    return status
  })
