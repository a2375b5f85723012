import { callName, subjectOf } from "../model/Call.js"
import { clipped } from "../model/printable.js"
import type { JournalRecord } from "../model/Record.js"
import { recordedCall } from "../model/recordedCall.js"

/** The command, URL or file of a call, if the record itself holds it. What is secret never stands there. */
export const subjectIn = (record: JournalRecord): string | undefined => {
  const { payload } = record
  return payload !== undefined && "text" in payload ? subjectOf(recordedCall(record, payload.text)) : undefined
}

/** Such as `Bash: git push`. */
export const callWithSubject = (record: JournalRecord): string => {
  const subject = subjectIn(record)
  return subject === undefined ? callName(record) : `${callName(record)}: ${clipped(subject, 80)}`
}
