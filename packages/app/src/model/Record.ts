/** What a journal's records say. docs/formats.md describes each field. */

import type { Digest } from "highwater/blobs"
import type { DataClass, Label, SessionState } from "highwater/state"
import type { DiskFacts } from "./Facts.js"

export type Sends = "none" | "trusted" | "public"
export type Verdict = "allow" | "ask" | "deny"
export type Mode = "enforce" | "observe"

/** A message's exact bytes. */
export type Payload = { readonly text: string } | { readonly blob: Digest; readonly size: number }

/** What a call was decided under. */
export interface InForce {
  /** The SHA-256 of the policy's text. */
  readonly policy: string
  /** The same for each policy below it. */
  readonly bases?: ReadonlyArray<string> | undefined
  readonly use?: ReadonlyArray<string> | undefined
  readonly mode: Mode
  readonly user: string
  readonly host: string
  readonly directories: ReadonlyArray<string>
}

/** Any record's content, of a type that this version knows or not. `KnownEntry` says what each type holds. */
export interface Entry {
  readonly type: string
  readonly server?: string | undefined
  readonly method?: string | undefined
  readonly tool?: string | undefined
  readonly id?: string | undefined
  readonly class?: DataClass | undefined
  readonly untrusted?: boolean | undefined
  readonly sends?: Sends | undefined
  readonly verdict?: Verdict | undefined
  readonly rule?: string | undefined
  readonly forwarded?: boolean | undefined
  readonly dialog?: boolean | undefined
  readonly reason?: string | undefined
  readonly cause?: string | undefined
  readonly approval?: string | undefined
  readonly fingerprint?: string | undefined
  readonly expires?: string | undefined
  readonly destination?: string | undefined
  readonly covers?: ReadonlyArray<string> | undefined
  readonly spent?: boolean | undefined
  readonly by?: string | undefined
  readonly follow?: number | undefined
  readonly hints?: Readonly<Record<string, boolean>> | undefined
  readonly parameters?: ReadonlyArray<string> | undefined
  readonly facts?: DiskFacts | undefined
  readonly inForce?: InForce | undefined
  readonly confined?: string | undefined
  readonly hosts?: ReadonlyArray<string> | undefined
  readonly shows?: string | undefined
  readonly call?: number | undefined
  readonly callSession?: string | undefined
  readonly links?: boolean | undefined
  readonly unkept?: string | undefined
  readonly client?: string | undefined
  readonly directory?: string | undefined
  readonly remotes?: ReadonlyArray<string> | undefined
  readonly event?: string | undefined
  readonly digest?: Digest | undefined
  readonly digests?: ReadonlyArray<Digest> | undefined
  readonly head?: string | undefined
  readonly publicKey?: string | undefined
}

type Tagged<Type extends string, Needed extends keyof Entry, Optional extends keyof Entry = never> = {
  readonly type: Type
} & { readonly [Key in Needed]-?: Exclude<Entry[Key], undefined> } & Pick<Entry, Optional>

type Name = "server" | "method" | "tool"
type Asking = "approval" | "fingerprint" | "expires" | "destination" | "covers" | "dialog"
type Grounds = "reason" | "cause" | "follow" | "hints" | "parameters" | "facts" | "inForce"

export type CallEntry = Tagged<
  "call",
  "server" | "method" | "class" | "untrusted" | "sends" | "verdict" | "rule" | "forwarded",
  "tool" | "id" | "call" | "confined" | "hosts" | "shows" | Asking | Grounds
>

export type KnownEntry =
  | CallEntry
  | Tagged<"result", "call" | "class" | "untrusted", Name | "id" | "callSession" | "links" | "unkept" | "cause">
  | Tagged<"unanswered", "call" | "reason", Name | "id">
  | Tagged<
      "approval",
      "call" | "approval",
      Name | "fingerprint" | "expires" | "destination" | "covers" | "spent" | "event" | "by"
    >
  | Tagged<"declined", "call" | "approval", Name | "fingerprint" | "by">
  | Tagged<"message" | "raise", never, Name | "class" | "untrusted" | "reason" | "cause" | "call" | "callSession">
  | Tagged<"opened", "reason", "client" | "directory" | "remotes">
  | Tagged<"recovery", "reason">
  | Tagged<"control" | "repair", "event", "server" | "reason">
  | Tagged<"seal", "head", "publicKey">
  | Tagged<"erasure", "digest" | "reason", "publicKey">
  | Tagged<"omission", "digests", "publicKey">
  | Tagged<"removal", "head", "publicKey">

/** The kinds of record that a writer must find again without reading the whole journal. */
const THREADS = ["raise", "ask", "grant", "link", "follow", "inForce"] as const
export type Thread = (typeof THREADS)[number]
export type Threads = { readonly [Name in Thread]?: number | undefined }

interface Envelope {
  readonly v: 1
  readonly seq: number
  readonly prev: string
  readonly session: string
  readonly ts: string
  readonly state: SessionState
  /** Set when this record raised the state. */
  readonly raised?: boolean | undefined
  /** The seq of the latest earlier record on each thread. */
  readonly last?: Threads | undefined
  readonly payload?: Payload | undefined
  readonly signature?: string | undefined
}

export interface JournalRecord extends Entry, Envelope {}

export type KnownRecord = KnownEntry & Envelope
export type CallRecord = CallEntry & Envelope

const NEEDED: { readonly [Type in KnownEntry["type"]]: ReadonlyArray<keyof Entry> } = {
  call: ["server", "method", "class", "untrusted", "sends", "verdict", "rule", "forwarded"],
  result: ["call", "class", "untrusted"],
  unanswered: ["call", "reason"],
  approval: ["call", "approval"],
  declined: ["call", "approval"],
  message: [],
  raise: [],
  opened: ["reason"],
  recovery: ["reason"],
  control: ["event"],
  repair: ["event"],
  seal: ["head"],
  erasure: ["digest", "reason"],
  omission: ["digests"],
  removal: ["head"]
}
const neededBy = new Map(Object.entries(NEEDED))

/** False for a type from a later version, or from a program's own `observe`. */
export const isKnown = (record: JournalRecord): record is KnownRecord =>
  neededBy.get(record.type)?.every((key) => record[key] !== undefined) ?? false

export const isCall = (record: JournalRecord): record is CallRecord => record.type === "call" && isKnown(record)

const isOn: { readonly [Name in Thread]: (record: JournalRecord) => boolean } = {
  raise: (record) => record.raised === true,
  ask: (record) => record.approval !== undefined && record.forwarded === false,
  grant: (record) => record.approval !== undefined && record.forwarded !== false,
  link: (record) => record.links === true,
  follow: (record) => record.follow !== undefined,
  inForce: (record) => record.inForce !== undefined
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
