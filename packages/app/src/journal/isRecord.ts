import * as Schema from "@effect/schema/Schema"
import { Digest } from "highwater/blobs"
import { DataClass } from "highwater/state"
import { isObject } from "../text/json.js"
import type { JournalRecord } from "./Record.js"

const { String: text, Boolean: flag, Number: count } = Schema
const digest = Schema.declare((value): value is Digest => typeof value === "string" && Digest.is(value))

const FIELDS: { readonly [Key in keyof JournalRecord]-?: Schema.Schema.Any & { readonly Type: JournalRecord[Key] } } = {
  v: Schema.Literal(1),
  seq: Schema.Int,
  prev: text,
  session: text,
  ts: text,
  type: text,
  state: Schema.Struct({ taint: Schema.Literal("private", "secret"), untrusted: flag }),
  raised: flag,
  last: Schema.Record({ key: text, value: count }),
  server: text,
  method: text,
  tool: text,
  class: Schema.Literal(...DataClass.all),
  untrusted: flag,
  sends: Schema.Literal("none", "trusted", "public"),
  verdict: Schema.Literal("allow", "ask", "deny"),
  rule: text,
  forwarded: flag,
  reason: text,
  approval: text,
  fingerprint: text,
  destination: text,
  follow: count,
  hints: Schema.Record({ key: text, value: flag }),
  call: count,
  callSession: text,
  links: flag,
  event: text,
  digest,
  head: text,
  publicKey: text,
  signature: text,
  payload: Schema.Union(Schema.Struct({ text }), Schema.Struct({ blob: digest, size: count }))
}

const REQUIRED = ["v", "seq", "prev", "session", "ts", "type", "state"]

const guards = new Map(Object.entries<Schema.Schema.Any>(FIELDS).map(([key, schema]) => [key, Schema.is(schema)]))

/**
 * A guard, not a decoder, so that fields from a later version stay in the record. It goes field by field: one Struct
 * of so many optional ones would take a third of verify's time.
 */
export const isRecord = (value: unknown): value is JournalRecord => {
  if (!isObject(value)) return false
  for (const key in value) if (guards.get(key)?.(value[key]) === false) return false
  return REQUIRED.every((key) => key in value)
}
