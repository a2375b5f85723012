import { clipped } from "../model/printable.js"
import type { JournalRecord } from "../model/Record.js"
import { recordedCall } from "../model/recordedCall.js"

const labelOf = ({ class: dataClass, untrusted }: JournalRecord): string =>
  dataClass === undefined ? "" : `${dataClass}${untrusted ? ", untrusted" : ""}`

/** The arguments of a call whose payload stands in its record. A secret one never does. */
const argumentsOf = (record: JournalRecord): string =>
  record.payload !== undefined && "text" in record.payload
    ? clipped(JSON.stringify(recordedCall(record, record.payload.text).arguments ?? {}), 100)
    : ""

const outcomeOf = ({ verdict, forwarded, approval, reason }: JournalRecord): string => {
  if (verdict === "allow") return reason === undefined ? "allowed" : `allowed: ${reason}`
  if (forwarded) return `only observed (${verdict}): ${reason}`
  return `REFUSED (${verdict}${approval === undefined ? "" : ` ${approval}`}): ${reason}`
}

const partsOf = (record: JournalRecord): ReadonlyArray<string | undefined> => {
  const { call, callSession, event, reason, destination } = record
  switch (record.type) {
    case "call":
      return [argumentsOf(record), outcomeOf(record)]
    case "result":
      return [`answers ${call}${callSession === undefined ? "" : ` of session ${callSession}`}`, labelOf(record)]
    case "approval":
      return [`approves ${call} (${record.approval})`, destination && `trusts ${destination}`]
    case "unanswered":
      return [`call ${call}`, reason]
    case "seal":
      return [`by ${record.publicKey}`]
    case "erasure":
      return [`blob ${record.digest}`, reason]
    default:
      return [event, reason, record.raised ? undefined : labelOf(record)]
  }
}

/** What a record says, besides its type and its call's name, for a person. */
export const describeRecord = (record: JournalRecord): string =>
  clipped(partsOf(record).filter(Boolean).join("; "), 600)
