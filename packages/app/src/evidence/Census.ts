/** Which journals refer to which blobs. It reads without locks, and can then catch up quickly under one. */

import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { Digest } from "highwater/blobs"
import { SessionId } from "highwater/state"
import type { Finding, Trust } from "../journal/Chain.js"
import * as Line from "../journal/Line.js"
import type { LedgerError } from "../ledger/Error.js"
import { LedgerStore } from "../ledger/LedgerStore.js"
import { lastReset } from "../ledger/resets.js"
import { makeReader, type Reader } from "./Reader.js"

export class JournalUnreadable extends Data.TaggedError("JournalUnreadable")<{
  readonly session: string
  readonly detail: string
}> {
  override get message(): string {
    return `the journal of session ${this.session} cannot be read whole, so its blobs are not known: ${this.detail}; see docs/runbook.md#journal-damaged`
  }
}

export interface Visitor {
  readonly onLine: (session: SessionId, line: Line.Line) => void
  /** For a digest in bytes that need not verify: a torn append, or a journal that recovery set aside. */
  readonly onMention: (session: string, digest: Digest) => void
}

const mentionsIn = (bytes: Buffer): Array<Digest> =>
  [...bytes.toString("latin1").matchAll(/"([0-9a-f]{64})"/g)].map(([, digest = ""]) => Digest(digest))

/** Each run visits what has been added since the run before. */
export const makeCensus = (
  store: LedgerStore,
  trust: Trust,
  { onLine, onMention }: Visitor
): Effect.Effect<void, LedgerError | JournalUnreadable> => {
  const readers = new Map<SessionId, Reader>()
  const seenAside = new Set<string>()
  let problem: JournalUnreadable | undefined

  const readLive = (session: SessionId) =>
    Effect.gen(function* () {
      const report = ({ kind, message }: Finding): void => {
        if (kind !== "signature") problem ??= new JournalUnreadable({ session, detail: message })
      }
      const reader = readers.get(session) ?? makeReader(store, session, trust, report)
      readers.set(session, reader)
      const { last, torn } = yield* store.tail(session)
      for (const digest of mentionsIn(torn)) onMention(session, digest)
      yield* Stream.runForEach(reader.fresh, (lines) =>
        Effect.sync(() => lines.forEach((line) => onLine(session, line)))
      )
      if (
        last === undefined &&
        torn.length === 0 &&
        (yield* store.hasState(session)) &&
        (yield* lastReset(store, session)).kind !== "removed"
      ) {
        report({ kind: "missing", message: "it is missing" })
      }
    })

  return Effect.gen(function* () {
    yield* Effect.forEach(yield* store.sessions, readLive)
    // After the live ones, so that a journal which is set aside meanwhile is found in one place or the other.
    for (const { name, session, lines } of yield* store.asideJournals) {
      if (seenAside.has(name)) continue
      yield* Stream.runForEach(lines, (batch) =>
        Effect.sync(() => batch.flatMap(mentionsIn).forEach((digest) => onMention(session, digest)))
      )
      seenAside.add(name)
    }
    if (problem !== undefined) return yield* problem
  })
}
