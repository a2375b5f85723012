/** What a confined command did while it ran, as its record tells it. */

import { isCommandPart, isConnection } from "../model/commandParts.js"
import { textField } from "../model/json.js"
import type { JournalRecord } from "../model/Record.js"
import { recordedCall } from "../model/recordedCall.js"
import type { PartKind } from "./page/data.js"

export interface CommandPart {
  readonly kind: PartKind
  /** Such as `POST api.example/v1`, if the record still says where it went. */
  readonly subject?: string | undefined
  /** The names of the secrets that were lent. */
  readonly keys?: ReadonlyArray<string> | undefined
}

/** A connection that needed no verdict of its own is a message, whose cause is its host. */
export const commandPartOf = (record: JournalRecord, payload: string | undefined): CommandPart | undefined => {
  if (!isCommandPart(record) || (record.type !== "call" && record.type !== "message")) return undefined
  if (!isConnection(record)) return { kind: "program" }
  const args = payload === undefined ? undefined : recordedCall(record, payload).arguments
  const [host = record.cause, method, path = ""] = ["host", "method", "path"].map((name) => textField(args, name))
  const where = method === undefined ? host : `${method} ${host}${path}`
  const keys = record.lent
  if (!keys?.length) return { kind: method === undefined ? "connection" : "request", subject: where }
  return { kind: "key", subject: where && `the key ${keys.join(" and ")}, for ${where}`, keys }
}
