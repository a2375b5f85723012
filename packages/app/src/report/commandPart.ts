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
  /** The name of the secret that was lent. */
  readonly key?: string | undefined
}

/** A connection that needed no verdict of its own is a message, whose cause is its host. */
export const commandPartOf = (record: JournalRecord, payload: string | undefined): CommandPart | undefined => {
  if (!isCommandPart(record) || (record.type !== "call" && record.type !== "message")) return undefined
  if (!isConnection(record)) return { kind: "program" }
  if (record.type === "message") return { kind: "connection", subject: record.cause }
  const args = payload === undefined ? undefined : recordedCall(record, payload).arguments
  const [host, method, path, key] = ["host", "method", "path", "lent"].map((name) => textField(args, name))
  if (key !== undefined) return { kind: "key", subject: `the key ${key}, for ${host}`, key }
  if (method !== undefined) return { kind: "request", subject: `${method} ${host}${path ?? ""}` }
  return { kind: "connection", subject: host }
}
