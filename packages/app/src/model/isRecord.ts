import * as Schema from "@effect/schema/Schema"
import * as Predicate from "effect/Predicate"
import { Digest } from "highwater/blobs"
import { DataClass } from "highwater/state"
import { isObject } from "./json.js"
import type { JournalRecord } from "./Record.js"

const { isString: text, isBoolean: flag, isNumber: count } = Predicate
const digest = (value: unknown): value is Digest => text(value) && Digest.is(value)
const oneOf =
  <const A>(...values: ReadonlyArray<A>) =>
  (value: unknown): value is A =>
    values.some((each) => each === value)

const FIELDS: { readonly [Key in keyof JournalRecord]-?: (value: unknown) => value is JournalRecord[Key] } = {
  v: oneOf(1),
  seq: Schema.is(Schema.Int),
  prev: text,
  session: text,
  ts: text,
  type: text,
  state: Schema.is(Schema.Struct({ taint: Schema.Literal("private", "secret"), untrusted: Schema.Boolean })),
  raised: flag,
  last: Schema.is(Schema.Record({ key: Schema.String, value: Schema.Number })),
  server: text,
  method: text,
  tool: text,
  class: oneOf(...DataClass.all),
  untrusted: flag,
  sends: oneOf("none", "trusted", "public"),
  verdict: oneOf("allow", "ask", "deny"),
  rule: text,
  forwarded: flag,
  reason: text,
  approval: text,
  fingerprint: text,
  destination: text,
  follow: count,
  hints: Schema.is(Schema.Record({ key: Schema.String, value: Schema.Boolean })),
  call: count,
  callSession: text,
  links: flag,
  event: text,
  digest,
  head: text,
  publicKey: text,
  signature: text,
  payload: Schema.is(
    Schema.Union(
      Schema.Struct({ text: Schema.String }),
      Schema.Struct({ blob: Schema.declare(digest), size: Schema.Number })
    )
  )
}

const REQUIRED = ["v", "seq", "prev", "session", "ts", "type", "state"]

const guards = new Map<string, (value: unknown) => boolean>(Object.entries(FIELDS))

/**
 * A guard, not a decoder, so that fields from a later version stay in the record. It goes field by field: one Struct
 * of so many optional ones would take a third of verify's time.
 */
export const isRecord = (value: unknown): value is JournalRecord => {
  if (!isObject(value)) return false
  for (const key in value) if (guards.get(key)?.(value[key]) === false) return false
  return REQUIRED.every((key) => key in value)
}
