/** What a journal's records say. docs/formats.md describes each field. */

import * as Schema from "@effect/schema/Schema"
import * as Struct from "effect/Struct"
import { Digest } from "highwater/blobs"
import type { Label } from "highwater/state"
import { Action } from "./Action.js"
import { Cover, readCover } from "./Cover.js"
import { DiskFacts, LABEL_FIELDS } from "./Facts.js"
import { isObject, mapOf, Texts } from "./json.js"

const { String: text, Number: count, Boolean: flag, optional } = Schema

export const Sends = Schema.Literal("none", "trusted", "public")
export type Sends = typeof Sends.Type
export const Verdict = Schema.Literal("allow", "ask", "deny")
export type Verdict = typeof Verdict.Type
export const Mode = Schema.Literal("enforce", "observe")
export type Mode = typeof Mode.Type

const digest: Schema.Schema<Digest, string> = text.pipe(Schema.filter((each) => Digest.is(each)))

/** A message's exact bytes. */
const Payload = Schema.Union(Schema.Struct({ text }), Schema.Struct({ blob: digest, size: count }))
export type Payload = typeof Payload.Type

/** What a call was decided under. */
const InForce = Schema.Struct({
  /** The SHA-256 of the policy's text. */
  policy: text,
  /** The same for each policy below it. */
  bases: optional(Texts),
  use: optional(Texts),
  mode: Mode,
  user: text,
  host: text,
  directories: Texts
})
export type InForce = typeof InForce.Type

const FIRST_FIELDS = {
  server: text,
  method: text,
  tool: text,
  ...LABEL_FIELDS,
  sends: Sends,
  verdict: Verdict,
  rule: text,
  forwarded: flag,
  reason: text,
  approval: text,
  fingerprint: text,
  destination: text,
  follow: count,
  hints: mapOf(flag),
  call: count,
  callSession: text,
  links: flag,
  event: text,
  digest,
  head: text,
  publicKey: text
}

/** Format 1 began without these, so a program may have put its own values under such a name with `observe`. */
const LATER_FIELDS = {
  id: text,
  dialog: flag,
  cause: text,
  expires: text,
  /** What earlier releases wrote for `coverage`, as sentences. */
  covers: Texts,
  coverage: Schema.Array(Cover),
  spent: flag,
  by: text,
  parameters: Texts,
  facts: DiskFacts,
  inForce: InForce,
  confined: text,
  /** "searches" if the rest of the command runs as it is. */
  only: text,
  hosts: Texts,
  /** What a connection that was cut needed. Its command asks for that when it runs again, and then has it too. */
  cut: Schema.Array(Action),
  /** The names of the secrets that were lent to a connection's host. */
  lent: Texts,
  /** The places that a refused call would have sent to. */
  destinations: Texts,
  shows: text,
  unkept: text,
  /** With `digest`, it stands for a payload that the policy does not keep. */
  size: count,
  client: text,
  directory: text,
  folders: Texts,
  remotes: Texts,
  /** The sessions that a subagent's may have come from. */
  kin: Texts,
  /** The folder that a conversation's project is known by, which its worktrees share. */
  project: text,
  /** How this record brought in more than the project holds. */
  leftProject: text,
  /** Set on a question and its answer in a conversation that hooks guard. */
  hooks: flag,
  /** The host of the one page that a call fetches. */
  page: text,
  /** The repositories for which a remembered yes let a call pass. */
  remembered: Texts,
  /** The digests of the URLs that the person typed, or that the model wrote where they could come back as a prompt. */
  urls: Texts,
  digests: Schema.Array(digest)
}

const Fields = Schema.Struct({ ...FIRST_FIELDS, ...LATER_FIELDS })
type Fields = typeof Fields.Type

/** Any record's content, of a type that this version knows or not. `KnownEntry` says what each type holds. */
export interface Entry extends Partly<Fields> {
  readonly type: string
}

type Partly<A> = { readonly [Key in keyof A]?: A[Key] | undefined }

/** An entry of these types, which needs some of the fields and may have others. */
const entry = <const Type extends string, Needed extends keyof Fields = never, Other extends keyof Fields = never>(
  types: ReadonlyArray<Type>,
  needed: ReadonlyArray<Needed>,
  others: ReadonlyArray<Other> = []
): Schema.Schema<{ readonly type: Type } & Pick<Fields, Needed> & Partly<Pick<Fields, Other>>> => {
  const fields = Struct.pick<Schema.Struct.Fields, Array<string>>(Fields.fields, ...needed)
  const optionals = Object.fromEntries(others.map((name) => [name, optional<Schema.Schema.Any>(Fields.fields[name])]))
  return Schema.make(Schema.Struct({ type: Schema.Literal(...types), ...fields, ...optionals }).ast)
}

const NAME = ["server", "method", "tool"] as const
const LABEL = ["class", "untrusted"] as const
const QUESTION = ["fingerprint", "expires", "destination", "covers", "coverage", "hooks"] as const
const BASIS = ["reason", "cause", "follow", "hints", "parameters", "facts", "inForce"] as const

const CallEntry = entry(
  ["call"],
  ["server", "method", ...LABEL, "sends", "verdict", "rule", "forwarded"],
  [
    "tool",
    "id",
    "call",
    "confined",
    "only",
    "hosts",
    "cut",
    "lent",
    "shows",
    "approval",
    "dialog",
    "destinations",
    "page",
    "urls",
    "remembered",
    "leftProject",
    ...QUESTION,
    ...BASIS
  ]
)
export type CallEntry = typeof CallEntry.Type

const KnownEntry = Schema.Union(
  CallEntry,
  entry(
    ["result"],
    ["call", ...LABEL],
    [...NAME, "id", "callSession", "links", "unkept", "digest", "size", "cause", "page", "leftProject"]
  ),
  entry(["unanswered"], ["call", "reason"], [...NAME, "id"]),
  entry(["approval"], ["call", "approval"], [...NAME, ...QUESTION, "spent", "event", "by"]),
  entry(["trust"], ["coverage"], ["covers", "by"]),
  entry(["declined"], ["call", "approval"], [...NAME, "fingerprint", "hooks", "by"]),
  entry(
    ["message", "raise"],
    [],
    [...NAME, ...LABEL, "id", "reason", "cause", "call", "callSession", "leftProject", "lent"]
  ),
  entry(["opened"], ["reason"], ["client", "directory", "folders", "remotes", "kin", "cause", "project"]),
  entry(["prompt"], [], ["urls"]),
  entry(["recovery"], ["reason"]),
  entry(["control", "repair"], ["event"], ["server", "reason"]),
  entry(["seal"], ["head"], ["publicKey"]),
  entry(["erasure"], ["digest", "reason"], ["publicKey"]),
  entry(["omission"], ["digests"], ["publicKey"]),
  entry(["removal"], ["head"], ["publicKey"])
)
export type KnownEntry = typeof KnownEntry.Type

/** The kinds of record that a writer must find again without reading the whole journal. */
const THREADS = ["raise", "ask", "grant", "link", "follow", "inForce", "trust", "prompt", "project"] as const
export type Thread = (typeof THREADS)[number]
export type Threads = { readonly [Name in Thread]?: number | undefined }

const Envelope = Schema.Struct({
  v: Schema.Literal(1),
  seq: Schema.Int,
  prev: text,
  session: text,
  ts: text,
  type: text,
  state: Schema.Struct({ taint: Schema.Literal("private", "secret"), untrusted: flag }),
  /** Set when this record raised the state. */
  raised: optional(flag),
  /** The seq of the latest earlier record on each thread. */
  last: optional<Schema.Schema<Threads>>(Schema.make(mapOf(count).ast)),
  payload: optional(Payload),
  signature: optional(text)
})
type Envelope = Omit<typeof Envelope.Type, "type">

export interface JournalRecord extends Entry, Envelope {}

export type KnownRecord = KnownEntry & Envelope
export type CallRecord = CallEntry & Envelope

const hasEnvelope = Schema.is(Envelope)
const guards = new Map(
  Object.entries<Schema.Schema.Any>(Fields.fields).map(([name, { ast }]) => [name, Schema.is(Schema.make(ast))])
)

/** A guard, not a decoder, so that fields from a later version stay. It drops a later field of the wrong shape. */
export const isRecord = (value: unknown): value is JournalRecord => {
  if (!isObject(value)) return false
  // A record has few of the fields, so this is quicker than a Struct of them all.
  for (const key in value)
    if (guards.get(key)?.(value[key]) === false && !(key in LATER_FIELDS && Reflect.deleteProperty(value, key)))
      return false
  return hasEnvelope(value)
}

const isKnownEntry = Schema.is(KnownEntry)

/** False for a type from a later version, or from a program's own `observe`. */
export const isKnown = (record: JournalRecord): record is KnownRecord => isKnownEntry(record)

export const isCall = (record: JournalRecord): record is CallRecord => record.type === "call" && isKnown(record)

/** What a yes to this record's question covers. */
export const coverageOf = ({ coverage, covers }: Entry): ReadonlyArray<Cover> =>
  coverage ?? covers?.flatMap(readCover) ?? []

const isOn: { readonly [Name in Thread]: (record: JournalRecord) => boolean } = {
  raise: (record) => record.raised === true,
  ask: (record) => record.approval !== undefined && record.forwarded === false,
  grant: (record) => record.approval !== undefined && record.forwarded !== false,
  link: (record) => record.links === true,
  follow: (record) => record.follow !== undefined,
  inForce: (record) => record.inForce !== undefined,
  trust: (record) => record.type === "trust" && record.coverage !== undefined,
  prompt: (record) => record.type === "prompt" || record.urls !== undefined,
  project: (record) => record.project !== undefined || record.leftProject !== undefined
}

/** Where each thread ends, once this record is counted. */
export const threadsAfter = (record: JournalRecord | undefined): Threads | undefined =>
  record &&
  THREADS.reduce((last, thread) => (isOn[thread](record) ? { ...last, [thread]: record.seq } : last), record.last)

export const blobOf = ({ payload }: JournalRecord): Digest | undefined =>
  payload !== undefined && "blob" in payload ? payload.blob : undefined

export const labelIn = (entry: Entry): Label => ({
  class: entry.class ?? "public",
  untrusted: entry.untrusted ?? false
})

/** Whether a record's payload is left out wherever secrets are. */
export const isSecret = (record: JournalRecord): boolean => record.state.taint === "secret" || record.class === "secret"
