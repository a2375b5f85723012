import * as Effect from "effect/Effect"
import { Label, SessionId } from "highwater/state"
import type { LedgerError } from "../ledger/Error.js"
import type { View } from "../ledger/View.js"
import { BUILTIN } from "../model/Call.js"
import { type Entry, type JournalRecord, labelIn } from "../model/Record.js"
import type { Pass } from "./history.js"

/** A call that was recorded and may run. All that settling needs is in its record, so any process can make one. */
export interface Ticket {
  readonly session: SessionId
  readonly seq: number
  readonly name: Pick<Entry, "server" | "method" | "tool">
  readonly label: Label
  /** Whether all that the result may echo is public already. */
  readonly sentToPublic: boolean
  /** Set if an approval let it pass. */
  readonly pass: Pass | undefined
  readonly record?: JournalRecord | undefined
  /** Set if the call named its session, so that no switch of the client's session concerns it. */
  readonly named?: boolean | undefined
}

export const ticketOf = (session: SessionId, record: JournalRecord, pass?: Pass): Ticket => ({
  session,
  seq: record.seq,
  name: { server: record.server, method: record.method, tool: record.tool },
  label: labelIn(record),
  sentToPublic: record.sends === "public" && (record.server !== BUILTIN || record.shows === "page"),
  pass,
  record
})

const isAnswer = ({ type, callSession }: JournalRecord): boolean =>
  (type === "result" || type === "unanswered") && callSession === undefined

/**
 * The calls that this process admitted and has not tried to settle. No other can find a call that has no id, so the
 * journal need not be searched for its result. With many calls in flight, that search would cost the square of them.
 */
const untouched = new WeakSet<JournalRecord>()

export const noteAdmitted = (record: JournalRecord): void => {
  if (record.id === undefined) untouched.add(record)
}

export const isSettled = (
  view: View,
  { seq, record }: Pick<Ticket, "seq" | "record">
): Effect.Effect<boolean, LedgerError> =>
  record !== undefined && untouched.delete(record)
    ? Effect.succeed(false)
    : Effect.map(
        view.search(`"call":${seq},`, (found) => found.some((each) => each.call === seq && isAnswer(each)), seq + 1),
        (found) => found.some((each) => each.call === seq && isAnswer(each))
      )

/** The latest call under a client's id that may have run. Where a client repeats an id, one with no result comes first. */
export const findCall = (view: View, id: string): Effect.Effect<JournalRecord | undefined, LedgerError> => {
  const callsIn = (records: ReadonlyArray<JournalRecord>): Array<JournalRecord> =>
    records.filter((record) => record.id === id && record.type === "call" && (record.forwarded || record.dialog))
  return Effect.map(
    view.search(`"id":${JSON.stringify(id)}`, (found) => callsIn(found).length > 0),
    (found) => {
      const [latest, ...earlier] = callsIn(found)
      const isOpen = ({ seq }: JournalRecord): boolean =>
        !found.some((record) => record.call === seq && isAnswer(record))
      // An earlier question that has no result was answered with a no.
      return latest === undefined || isOpen(latest)
        ? latest
        : (earlier.find((call) => call.forwarded && isOpen(call)) ?? latest)
    }
  )
}
