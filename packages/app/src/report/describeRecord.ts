import { WITHHELD } from "../evidence/withheld.js"
import { BUILTIN, subjectOf } from "../model/Call.js"
import { describeCover } from "../model/Cover.js"
import { clipped, counted } from "../model/printable.js"
import { type CallRecord, coverageOf, isKnown, isSecret, type JournalRecord } from "../model/Record.js"
import { recordedCall } from "../model/recordedCall.js"
import { commandPartOf } from "./commandPart.js"

/** Makes a text safe to show, and cuts it to a length. */
type Clip = (text: string, length: number) => string

const labelOf = ({ class: dataClass, untrusted }: JournalRecord): string =>
  dataClass === undefined ? "" : `${dataClass}${untrusted ? ", untrusted" : ""}`

/** Of a secret call, only the command, URL or file. */
const argumentsOf = (record: JournalRecord, payload: string | undefined, clip: Clip): string | undefined => {
  if (payload === undefined) return undefined
  const call = recordedCall(record, payload)
  const subject = subjectOf(call)
  if (isSecret(record) || (record.server === BUILTIN && subject !== undefined)) return subject && clip(subject, 200)
  const all = JSON.stringify(call.arguments ?? {})
  const shown = clip(all, 100)
  return subject === undefined || all.length <= 100 ? shown : `${clip(subject, 200)} ${shown}`
}

const outcomeOf = ({ verdict, forwarded, dialog, approval, reason, rule, confined, only }: CallRecord): string => {
  const manner = confined === undefined ? "" : only === undefined ? " to run confined" : " with its searches confined"
  const why = reason === undefined ? "" : `: ${reason}`
  if (verdict === "allow") return `allowed${manner}${why}`
  const grounds = `${why} (${/^(table|default)$/.test(rule) ? "the verdict table" : `rule ${rule}`})`
  if (forwarded) return `only observed (${verdict})${grounds}`
  if (dialog) return `ASKED in the client${grounds}`
  return `REFUSED (${verdict}${approval === undefined ? "" : ` ${approval}`})${grounds}`
}

const partsOf = (record: JournalRecord, payload: string | undefined, clip: Clip): ReadonlyArray<string | undefined> => {
  const general = [record.event, record.reason, record.raised ? undefined : labelOf(record)]
  const during = record.call === undefined ? undefined : `during ${record.call}`
  if (!isKnown(record)) return general
  const part = commandPartOf(record, payload)
  const subject = part?.subject && clip(part.subject, 200)
  switch (record.type) {
    case "call":
      return [subject ?? argumentsOf(record, payload, clip), during, outcomeOf(record)]
    case "message":
      return part === undefined ? general : [subject, during, record.reason]
    case "result":
      return [
        `answers ${record.call}${record.callSession === undefined ? "" : ` of session ${record.callSession}`}`,
        labelOf(record),
        record.unkept && `not kept: ${record.unkept}`
      ]
    case "approval":
      return [
        `approves ${record.call} (${record.approval})`,
        record.by && `by ${record.by}`,
        record.destination && `trusts ${record.destination}`
      ]
    case "trust":
      return [
        `trusts ${coverageOf(record).map(describeCover).join(" and ") || WITHHELD}`,
        record.by && `by ${record.by}`
      ]
    case "declined":
      return [`declines ${record.call} (${record.approval})`, record.by && `by ${record.by}`]
    case "unanswered":
      return [`call ${record.call}`, record.reason]
    case "opened":
      return [record.reason, record.directory && `in ${record.directory}`]
    case "prompt":
      return ["what the person wrote"]
    case "seal":
      return [`by ${record.publicKey}`]
    case "erasure":
      return [`blob ${record.digest}`, record.reason]
    case "omission":
      return [`an export left out ${counted(record.digests.length, "secret payload")}`]
    default:
      return general
  }
}

/** What a record says, besides its type and its call's name, for a person. */
export const describeRecord = (record: JournalRecord, payload?: string, clip: Clip = clipped): string =>
  clip(partsOf(record, payload, clip).filter(Boolean).join("; "), 900)
