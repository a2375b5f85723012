import type { Digest } from "highwater/blobs"
import type { DataClass, SessionState } from "highwater/state"

export type Sends = "none" | "trusted" | "public"
export type Verdict = "allow" | "ask" | "deny"

/** A message's exact bytes. */
export type Payload = { readonly text: string } | { readonly blob: Digest; readonly size: number }

/** The kinds of record that a writer must find again without reading the whole journal. */
const THREADS = ["raise", "ask", "grant", "link", "follow"] as const
export type Thread = (typeof THREADS)[number]
export type Threads = { readonly [Name in Thread]?: number | undefined }

/** What a record says. docs/formats.md tells which types have which fields. */
export interface Entry {
  readonly type: string
  readonly server?: string | undefined
  readonly method?: string | undefined
  readonly tool?: string | undefined
  readonly class?: DataClass | undefined
  readonly untrusted?: boolean | undefined
  readonly sends?: Sends | undefined
  readonly verdict?: Verdict | undefined
  readonly rule?: string | undefined
  readonly forwarded?: boolean | undefined
  readonly reason?: string | undefined
  readonly approval?: string | undefined
  readonly fingerprint?: string | undefined
  readonly destination?: string | undefined
  readonly follow?: number | undefined
  readonly hints?: Readonly<Record<string, boolean>> | undefined
  readonly call?: number | undefined
  readonly callSession?: string | undefined
  readonly links?: boolean | undefined
  readonly event?: string | undefined
  readonly digest?: Digest | undefined
  readonly head?: string | undefined
  readonly publicKey?: string | undefined
}

export interface JournalRecord extends Entry {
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

const isOn: { readonly [Name in Thread]: (record: JournalRecord) => boolean } = {
  raise: (record) => record.raised === true,
  ask: (record) => record.approval !== undefined && record.forwarded === false,
  grant: (record) => record.approval !== undefined && record.forwarded !== false,
  link: (record) => record.links === true,
  follow: (record) => record.follow !== undefined
}

/** Where each thread ends, once this record is counted. */
export const threadsAfter = (record: JournalRecord | undefined): Threads | undefined =>
  record &&
  THREADS.reduce((last, thread) => (isOn[thread](record) ? { ...last, [thread]: record.seq } : last), record.last)

export const blobOf = ({ payload }: JournalRecord): Digest | undefined =>
  payload !== undefined && "blob" in payload ? payload.blob : undefined
