import { Digest } from "highwater/blobs"
import { DataClass } from "highwater/state"
import { isObject } from "./json.js"
import type { JournalRecord } from "./Record.js"
import {
  count,
  either,
  flag,
  type Guard,
  label,
  listOf,
  mapOf,
  oneOf,
  optional,
  struct,
  text,
  texts
} from "./shapes.js"

const digest = (value: unknown): value is Digest => text(value) && Digest.is(value)

const FIELDS: { readonly [Key in keyof JournalRecord]-?: Guard<JournalRecord[Key]> } = {
  v: oneOf(1),
  seq: (value): value is number => Number.isSafeInteger(value),
  prev: text,
  session: text,
  ts: text,
  type: text,
  state: struct({ taint: oneOf("private", "secret"), untrusted: flag }),
  raised: flag,
  last: mapOf(count),
  server: text,
  method: text,
  tool: text,
  id: text,
  class: oneOf(...DataClass.all),
  untrusted: flag,
  sends: oneOf("none", "trusted", "public"),
  verdict: oneOf("allow", "ask", "deny"),
  rule: text,
  forwarded: flag,
  dialog: flag,
  reason: text,
  cause: text,
  approval: text,
  fingerprint: text,
  expires: text,
  destination: text,
  covers: texts,
  spent: flag,
  by: text,
  follow: count,
  hints: mapOf(flag),
  parameters: texts,
  facts: struct({
    symlinks: optional(mapOf(either(text, oneOf(null)))),
    labels: optional(mapOf(label)),
    holdsCredential: optional(mapOf(flag)),
    below: optional(mapOf(texts)),
    remotes: optional(mapOf(mapOf(listOf(struct({ repository: text, original: flag })))))
  }),
  inForce: struct({
    policy: text,
    bases: optional(texts),
    use: optional(texts),
    mode: oneOf("enforce", "observe"),
    user: text,
    host: text,
    directories: texts
  }),
  confined: text,
  hosts: texts,
  shows: text,
  call: count,
  callSession: text,
  links: flag,
  unkept: text,
  client: text,
  directory: text,
  remotes: texts,
  event: text,
  digest,
  digests: listOf(digest),
  head: text,
  publicKey: text,
  signature: text,
  payload: either(struct({ text }), struct({ blob: digest, size: count }))
}

/** Format 1 began without these, so a program may have put its own values under such a name with `observe`. */
const LATER = new Set(
  "id dialog cause expires covers spent by parameters facts inForce confined hosts shows unkept client directory remotes digests".split(
    " "
  )
)

const REQUIRED = ["v", "seq", "prev", "session", "ts", "type", "state"]

const guards = new Map<string, Guard<unknown>>(Object.entries(FIELDS))

/** A guard, not a decoder, so that fields from a later version stay. It drops a later field of the wrong shape. */
export const isRecord = (value: unknown): value is JournalRecord => {
  if (!isObject(value)) return false
  for (const key in value)
    if (guards.get(key)?.(value[key]) === false && !(LATER.has(key) && Reflect.deleteProperty(value, key))) return false
  return REQUIRED.every((key) => key in value)
}
