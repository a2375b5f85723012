import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Stream from "effect/Stream"
import { type SessionId, SessionState } from "highwater/state"
import * as Line from "../journal/Line.js"
import { type JournalRecord, type Thread, threadsAfter } from "../model/Record.js"
import { Damaged, type LedgerError } from "./Error.js"
import type { LedgerStore } from "./LedgerStore.js"

/** A session at one moment, checked for damage. */
export interface View {
  readonly session: SessionId
  readonly state: SessionState
  readonly head: Line.Line | undefined
  /** A thread's records, newest first, for as long as `keep` holds. */
  readonly walk: (
    thread: Thread,
    keep?: (record: JournalRecord, index: number) => boolean
  ) => Effect.Effect<Array<JournalRecord>, LedgerError>
  /** The records whose JSON holds this text, newest first, from as far back as it takes to have `enough`, or from a seq. */
  readonly search: (
    text: string,
    enough: (found: ReadonlyArray<JournalRecord>) => boolean,
    from?: number
  ) => Effect.Effect<Array<JournalRecord>, LedgerError>
}

export interface Loaded {
  readonly state: SessionState
  readonly head: Line.Line | undefined
  /** Bytes after the last LF. `kept` if they are a whole record, which is then the head. */
  readonly torn: { readonly bytes: Buffer; readonly kept: boolean } | undefined
}

export const journalDamaged = (session: SessionId, detail: string): Damaged =>
  new Damaged({ what: "journal", detail: `the journal of session ${session} is damaged: ${detail}` })

export const stateBelow = (session: SessionId, state: SessionState, recorded: SessionState): Damaged =>
  new Damaged({
    what: "broker-state",
    detail: `the state of session ${session} (${SessionState.describe(state)}) is lower than its journal's (${SessionState.describe(recorded)}): it was deleted or edited`
  })

const verified = (session: SessionId, name: string, bytes: Buffer): Either.Either<Line.Line, Damaged> =>
  Line.decodeAgain(bytes).pipe(
    Either.filterOrLeft(
      ({ record }) => record.session === session,
      () => "belongs to another session"
    ),
    Either.mapLeft((problem) => journalDamaged(session, `${name} ${problem}`))
  )

export const lineAt = (store: LedgerStore, session: SessionId, seq: number): Effect.Effect<Line.Line, LedgerError> =>
  Effect.flatMap(store.lineAt(session, seq), (bytes) =>
    bytes === undefined
      ? journalDamaged(session, `record ${seq} is missing`)
      : verified(session, `record ${seq}`, bytes)
  )

export const load: (store: LedgerStore, session: SessionId, known?: Line.Line) => Effect.Effect<Loaded, LedgerError> =
  Effect.fnUntraced(function* (store, session, known) {
    const [{ last, torn }, state] = yield* store.latest(session)
    const whole = last && (known?.bytes.equals(last) ? known : yield* verified(session, "its last record", last))
    const unfinished = torn.length === 0 ? undefined : Either.getOrUndefined(Line.decode(torn))
    const kept = unfinished !== undefined && Line.follows(unfinished, whole, session)
    const head = kept ? unfinished : whole
    if (head !== undefined && !SessionState.covers(state, head.record.state)) {
      return yield* stateBelow(session, state, head.record.state)
    }
    return { state, head, torn: torn.length === 0 ? undefined : { bytes: torn, kept } }
  })

/** Keeps the record that says what is in force, which every call looks at. */
export interface Known {
  inForce?: Line.Line | undefined
}

const walk = Effect.fnUntraced(function* (
  store: LedgerStore,
  session: SessionId,
  recent: ReadonlyArray<Line.Line>,
  known: Known,
  thread: Thread,
  keep: Parameters<View["walk"]>[1]
): Effect.fn.Return<Array<JournalRecord>, LedgerError> {
  const found: Array<JournalRecord> = []
  let seq = threadsAfter(recent.at(-1)?.record)?.[thread]
  while (seq !== undefined) {
    const line: Line.Line =
      recent[seq - (recent[0]?.record.seq ?? 0)] ??
      (known.inForce?.record.seq === seq ? known.inForce : yield* lineAt(store, session, seq))
    const { record } = line
    if (keep?.(record, found.length) === false) break
    found.push(record)
    // Only the latest says what is in force.
    if (thread === "inForce") {
      known.inForce = line
      break
    }
    seq = record.last?.[thread]
    if (seq !== undefined && seq >= record.seq)
      return yield* journalDamaged(session, `record ${record.seq} points ahead`)
  }
  return found
})

/** `recent` holds the newest lines, oldest first, whether or not the store has them yet. */
export const readers = (
  store: LedgerStore,
  session: SessionId,
  recent: ReadonlyArray<Line.Line>,
  known: Known = {}
): Pick<View, "walk" | "search"> => ({
  walk: (thread, keep) => walk(store, session, recent, known, thread, keep),
  search: (text, enough, from = 0) =>
    Effect.gen(function* () {
      const found = recent
        .filter(({ bytes, record }) => record.seq >= from && bytes.includes(text))
        .map(({ record }) => record)
        .reverse()
      for (let end = recent[0]?.record.seq ?? 0, span = 32; end > from && !enough(found); span *= 8) {
        const start = Math.max(from, end - span)
        const isBefore = (line: Buffer): boolean => (Line.claimedSeq(line) ?? 0) < end
        const lines = yield* store.lines(session, start).pipe(
          Stream.takeUntil((batch) => !batch.every(isBefore)),
          Stream.mapConcat((batch) => batch.filter((line) => line.includes(text) && isBefore(line))),
          Stream.runCollect
        )
        for (const bytes of [...lines].reverse()) found.push((yield* verified(session, "a record", bytes)).record)
        end = start
      }
      return found
    })
})
