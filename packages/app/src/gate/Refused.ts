import * as Data from "effect/Data"
import { type SessionId, SessionState } from "highwater/state"
import { methodOf, TOOL_CALL } from "../model/Call.js"
import { clipped } from "../model/printable.js"
import type { Entry, JournalRecord } from "../model/Record.js"

/** Such as `mail.send` or `files resources/read`. */
export const callName = (call: Pick<Entry, "server" | "method" | "tool">): string =>
  methodOf(call) === TOOL_CALL && call.tool !== undefined
    ? `${clipped(call.server ?? "")}.${clipped(call.tool)}`
    : [call.server, call.method, call.tool].flatMap((part) => (part === undefined ? [] : [clipped(part)])).join(" ")

export const describeRaise = (record: JournalRecord): string => {
  const cause = record.method === undefined ? clipped(record.reason ?? record.type) : callName(record)
  const seq = record.callSession === undefined ? (record.call ?? record.seq) : record.seq
  return `${cause} (record ${seq}) made it ${SessionState.describe(record.state)}`
}

/** A call that was recorded and not run. */
export class Refused extends Data.TaggedError("Refused")<{
  /** The call's name. */
  readonly call: string
  readonly session: SessionId
  readonly verdict: "ask" | "deny"
  readonly reason: string
  /** What the person can do about it. */
  readonly remedy: string
  /** With "ask": the id that a person can approve. */
  readonly approval?: string | undefined
  /** With "ask": the one place that the call sends to, if a person may trust it for the session. */
  readonly destination?: string | undefined
  /** The records that raised the session, oldest first. */
  readonly raisedBy: ReadonlyArray<JournalRecord>
}> {
  /** Which earlier calls raised the session, as a sentence, or nothing. */
  get history(): string {
    return this.raisedBy.length === 0
      ? ""
      : `Earlier in this session, ${this.raisedBy.map(describeRaise).join(", and ")}.`
  }

  override get message(): string {
    return [`highwater refused ${this.call}: ${this.reason}.`, this.history, this.remedy].filter(Boolean).join(" ")
  }
}
