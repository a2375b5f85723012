/** The records that one hold of the lock adds to a session. They share one fsync. */

import { isUtf8 } from "node:buffer"
import type { KeyObject } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { type BlobStore, Digest } from "highwater/blobs"
import { Label, type SessionId, SessionState } from "highwater/state"
import { hasKnownForm } from "../classify/secrets/forms.js"
import { showsCredential, withoutCredentials } from "../classify/withoutCredentials.js"
import * as Line from "../journal/Line.js"
import { sign } from "../journal/Signature.js"
import { type Entry, type JournalRecord, type Payload, threadsAfter } from "../model/Record.js"
import { failedTo, type LedgerError, RecordTooLarge } from "./Error.js"
import type { LedgerStore } from "./LedgerStore.js"
import { noteContinued } from "./resets.js"
import { type Known, type Loaded, readers, type View } from "./View.js"

export interface AppendOptions {
  /** Raises the state. */
  readonly label?: Label | undefined
  readonly payload?: Uint8Array | undefined
  readonly signWith?: KeyObject | undefined
}

/** A session under its lock. What is appended here is durable once the transaction succeeds. */
export interface Transaction extends View {
  readonly now: number
  readonly append: (entry: Entry, options?: AppendOptions) => Effect.Effect<Line.Line, LedgerError>
}

export interface Storage {
  readonly store: LedgerStore
  readonly blobs: BlobStore.BlobStore
  readonly inlineMax: number
}

/** A job that needs a blob which is not among `stored` fails with `owed` set, and is run again once it is. */
export interface Uploads {
  readonly stored: Set<Digest>
  owed?: Uint8Array | undefined
}

export interface Batch {
  /** Runs a job. If it fails, nothing that it appended is kept. */
  readonly run: <A, E>(
    job: (transaction: Transaction) => Effect.Effect<A, E>,
    uploads?: Uploads
  ) => Effect.Effect<Exit.Exit<A, E>>
  /** Writes the state, then the records, and gives the new head. Blobs were written as they came. */
  readonly commit: Effect.Effect<Line.Line | undefined, LedgerError>
}

interface Circumstances {
  readonly now: number
  /** Keeps blobs from being removed until the batch has ended. */
  readonly holdBlobs: Effect.Effect<void, LedgerError>
  readonly stateExists: boolean
  readonly known: Known
}

/** The reason of the record that catches up with the state file. Stored journals are known by this text. */
export const FOUND_HIGHER = "the state was found higher than the journal's"

const stateAfter = (line: Line.Line | undefined): SessionState => line?.record.state ?? SessionState.initial

/** Only a blob can be erased. Results are long, and the whole search would double the time that one takes. */
const holdsCredential = ({ type }: Entry, text: string): boolean =>
  type === "result" ? hasKnownForm(text) : showsCredential(text)

/** The target's own fields stay. Undefined ones are left out, since they would make a record twice as slow to encode. */
const fillIn = <Fields extends object>(target: Fields, source: Fields): void => {
  for (const key in source) if (source[key] !== undefined && !(key in target)) target[key] = source[key]
}

const commit = Effect.fnUntraced(function* (
  store: LedgerStore,
  session: SessionId,
  loaded: Loaded,
  added: ReadonlyArray<Line.Line>,
  { labelled, stateExists }: { readonly labelled: boolean; readonly stateExists: boolean }
): Effect.fn.Return<Line.Line | undefined, LedgerError> {
  const head = added.at(-1)
  // Compared with the journal, not the state file: a file that was found higher may never have been synced.
  const rose = !SessionState.equals(stateAfter(head), stateAfter(loaded.head))
  if (rose || (labelled && !stateExists))
    yield* store.raise(session, loaded.state, SessionState.toLabel(stateAfter(head)))
  const bytes = added.map((line) => line.bytes)
  yield* store.append(session, bytes, loaded.torn?.kept ? "keep" : "cut")
  if (loaded.head === undefined && stateExists) yield* noteContinued(store, session)
  return head
})

/** Starts a batch with the records that any crash before it has left owing. */
export const open = (
  { store, blobs, inlineMax }: Storage,
  session: SessionId,
  loaded: Loaded,
  { now, holdBlobs, stateExists, known }: Circumstances
): Effect.Effect<Batch, LedgerError> => {
  const lines = loaded.head === undefined ? [] : [loaded.head]
  const stored = lines.length
  const ts = new Date(now).toISOString()
  const recorded = (): SessionState => stateAfter(lines.at(-1))
  let labelled = false
  let uploads: Uploads | undefined

  const place = (bytes: Uint8Array, entry: Entry, secret: boolean): Effect.Effect<Payload, LedgerError> => {
    if (!secret && inlineMax > 0 && bytes.length <= inlineMax && isUtf8(bytes)) {
      const text = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString()
      if (!holdsCredential(entry, text)) return Effect.succeed({ text })
    }
    return Effect.gen(function* () {
      const digest = uploads && Digest.of(bytes)
      if (uploads !== undefined && digest !== undefined && !uploads.stored.has(digest)) {
        uploads.owed = bytes
        return yield* failedTo("store the payload")(new Error("it was not uploaded"))
      }
      yield* holdBlobs
      // Until the hold, nothing kept a collection from removing it.
      if (digest !== undefined && (yield* Effect.mapError(blobs.has(digest), failedTo("store the payload"))))
        return { blob: digest, size: bytes.length }
      return { blob: yield* Effect.mapError(blobs.put(bytes), failedTo("store the payload")), size: bytes.length }
    })
  }

  const append: Transaction["append"] = (entry, { label, payload: bytes, signWith } = {}) =>
    Effect.suspend(() => {
      const head = lines.at(-1)
      const state = SessionState.raise(recorded(), label ?? Label.lowest)
      const add = (payload?: Payload): Effect.Effect<Line.Line, RecordTooLarge> => {
        const record: JournalRecord = {
          v: 1,
          seq: head === undefined ? 0 : head.record.seq + 1,
          prev: head?.hash ?? Line.GENESIS,
          session,
          ts,
          type: entry.type,
          state,
          raised: SessionState.equals(state, recorded()) ? undefined : true,
          last: threadsAfter(head?.record)
        }
        fillIn<Entry>(record, entry)
        Object.assign(record, entry.cause && { cause: withoutCredentials(entry.cause) }, { payload })
        const line = Line.encode(signWith === undefined ? record : sign(record, signWith))
        if (line.bytes.length >= Line.MAX_LINE_BYTES)
          return new RecordTooLarge({ size: Line.recordBytes(line.bytes).length })
        labelled ||= label !== undefined
        lines.push(line)
        return Effect.succeed(line)
      }
      return bytes === undefined
        ? add()
        : Effect.flatMap(place(bytes, entry, state.taint === "secret" || entry.class === "secret"), add)
    })

  const { walk, search } = readers(store, session, lines, known)
  const owed: Array<Effect.Effect<unknown, LedgerError>> = []
  if (!SessionState.equals(loaded.state, recorded())) {
    owed.push(append({ type: "raise", reason: FOUND_HIGHER }, { label: SessionState.toLabel(loaded.state) }))
  }
  if (loaded.torn !== undefined) {
    const { bytes, kept } = loaded.torn
    owed.push(
      kept
        ? append({ type: "repair", event: "kept", reason: "a whole record lacked its newline" })
        : append({ type: "repair", event: "cut", reason: "a torn append was cut off" }, { payload: bytes })
    )
  }

  const batch: Batch = {
    run: (job, jobsUploads) =>
      Effect.suspend(() => {
        uploads = jobsUploads
        const before = lines.length
        return Effect.matchCause(job({ session, state: recorded(), head: lines.at(-1), now, walk, search, append }), {
          onSuccess: Exit.succeed,
          onFailure: (cause) => {
            lines.length = before
            known.inForce = undefined
            return Exit.failCause(cause)
          }
        })
      }),
    commit: Effect.suspend(() =>
      lines.length === stored
        ? Effect.succeed(loaded.head)
        : commit(store, session, loaded, lines.slice(stored), { labelled, stateExists })
    )
  }
  return owed.length === 0 ? Effect.succeed(batch) : Effect.as(Effect.all(owed), batch)
}
