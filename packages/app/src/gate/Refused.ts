import * as Data from "effect/Data"
import { type SessionId, SessionState } from "highwater/state"
import { FOUND_HIGHER } from "../ledger/Batch.js"
import { callName } from "../model/Call.js"
import { clipped } from "../model/printable.js"
import type { JournalRecord } from "../model/Record.js"
import { describeProvenance, type Provenance } from "./provenance.js"

/** Such as `Read of /work/.env (record 3) made it secret`. */
export const describeRaise = (record: JournalRecord): string => {
  const what = record.method === undefined ? clipped(record.reason ?? record.type, 300) : callName(record)
  const seq = record.callSession === undefined ? (record.call ?? record.seq) : record.seq
  const cause =
    record.cause === undefined ? "" : `, with ${clipped(record.cause, 200)}, at ${record.ts.slice(11, 16)} UTC,`
  return `${what} (record ${seq})${cause} made it ${SessionState.describe(record.state)}`
}

/** Words that can follow "because of". */
export const causeOfRaise = (record: JournalRecord): string => {
  if (record.type === "recovery") return "a recovery from damage"
  if (record.type === "raise" && record.reason === FOUND_HIGHER) return "records that were lost or removed"
  return record.cause ?? (record.method === undefined ? (record.reason ?? record.type) : callName(record))
}

/** A raise in a few words, for a dialog with little room. */
export const nameOfRaise = (record: JournalRecord): string =>
  `${clipped(causeOfRaise(record), 70)} at ${record.ts.slice(11, 16)} UTC`

/** A call that was recorded and not run. */
export class Refused extends Data.TaggedError("Refused")<{
  /** The call's name. */
  readonly call: string
  /** The command, URL or file that it is about. */
  readonly subject?: string | undefined
  readonly session: SessionId
  readonly verdict: "ask" | "deny"
  readonly reason: string
  /** The rule behind the verdict. */
  readonly rule?: string | undefined
  /** What the person can do about it. */
  readonly remedy: string
  /** With "ask": the id that a person can approve. */
  readonly approval?: string | undefined
  /** With "ask": the one place that the call sends to, if a person may trust it for the session. */
  readonly destination?: string | undefined
  /** The places that it would have sent to, each with where that came from. */
  readonly destinations?: ReadonlyArray<Provenance> | undefined
  /** With "ask": what a yes covers besides this call, until the state rises. */
  readonly covers?: ReadonlyArray<string> | undefined
  /** The records that raised the session, oldest first. */
  readonly raisedBy: ReadonlyArray<JournalRecord>
  /** A program's own words, which stand in for the whole message. */
  readonly wording?: string | undefined
}> {
  /** Which earlier calls raised the session, as a sentence, or nothing. */
  get history(): string {
    return this.raisedBy.length === 0
      ? ""
      : `Earlier in this session, ${this.raisedBy.map(describeRaise).join(", and ")}.`
  }

  override get message(): string {
    const about = this.subject === undefined ? "" : `The call was for: ${clipped(this.subject, 200)}.`
    const rule =
      this.rule === undefined || /^(table|default)$/.test(this.rule)
        ? "the verdict table"
        : `the rule ${clipped(this.rule)}`
    return (
      this.wording ??
      [
        `highwater refused ${this.call}: ${this.reason}.`,
        describeProvenance(this.destinations),
        this.history,
        about,
        `That follows from ${rule}.`,
        this.remedy
      ]
        .filter(Boolean)
        .join(" ")
    )
  }
}
