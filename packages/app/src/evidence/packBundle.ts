/** A bundle is a tar archive of one session, laid out as a home is. */

import type { KeyObject } from "node:crypto"
import { pipeline } from "node:stream/promises"
import * as Arr from "effect/Array"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { identity } from "effect/Function"
import * as Predicate from "effect/Predicate"
import * as Stream from "effect/Stream"
import { BlobStore, Digest } from "highwater/blobs"
import { SessionId } from "highwater/state"
import * as Tar from "tar-stream"
import { showsCredential } from "../classify/withoutCredentials.js"
import type { Stores } from "../gate/layers.js"
import * as Line from "../journal/Line.js"
import { publicKeyText, toPem } from "../journal/Signature.js"
import { Ledger } from "../ledger/Ledger.js"
import { LedgerStore } from "../ledger/LedgerStore.js"
import { appendSeal, seal } from "../ledger/seals.js"
import { asFailed, type Failure } from "../model/causes.js"
import { blobOf, isSecret } from "../model/Record.js"
import { makeCopier } from "./journalCopy.js"
import { makeReader } from "./Reader.js"
import { storedEvidence, verifyEvidence } from "./verify.js"
import type { IsKnownName } from "./withheld.js"

export class NotSound extends Data.TaggedError("NotSound")<{ readonly session: SessionId; readonly detail: string }> {
  override get message(): string {
    return `session ${this.session} does not verify, so it was not exported: ${this.detail}`
  }
}

interface Member {
  readonly name: string
  readonly size: number
  readonly bytes: Stream.Stream<Uint8Array, Failure>
}

const NEWLINE = Buffer.from("\n")

const fromText = (name: string, text: string): Member => ({
  name,
  size: Buffer.byteLength(text),
  bytes: Stream.make(Buffer.from(text))
})

/** tar-stream's streams are typed as holding anything. */
export const bytesOf = (stream: AsyncIterable<unknown>): Stream.Stream<Uint8Array, Failure> =>
  Stream.filter(Stream.fromAsyncIterable(stream, asFailed), Predicate.isUint8Array)

const tar = (members: ReadonlyArray<Member>, mtime: Date): Stream.Stream<Uint8Array, Failure> =>
  Stream.unwrapScoped(
    Effect.gen(function* () {
      const pack = yield* Effect.acquireRelease(
        Effect.sync(() => Tar.pack()),
        (pack) => Effect.sync(() => pack.destroy())
      )
      const add = ({ name, size, bytes }: Member): Effect.Effect<void, Failure> =>
        Effect.flatMap(Stream.toAsyncIterableEffect(bytes), (source) =>
          Effect.tryPromise({
            try: () => pipeline(source, pack.entry({ name, size, mtime, mode: 0o600 })),
            catch: asFailed
          })
        )
      yield* Effect.forEach(members, add).pipe(
        Effect.match({ onSuccess: () => pack.finalize(), onFailure: (error) => pack.destroy(error) }),
        Effect.forkScoped
      )
      return bytesOf(pack)
    })
  )

/** So many digests fit in one record. */
const OMISSIONS_PER_RECORD = 10_000

/** One that is absent was erased, since the session has verified. */
const holdsCredential = (blobs: BlobStore.BlobStore, digest: Digest): Effect.Effect<boolean, Failure> =>
  blobs.get(digest).pipe(
    Effect.map((bytes) => showsCredential(Buffer.from(bytes).toString())),
    Effect.catchTag("NotFound", () => Effect.succeed(false))
  )

/** Says which blobs are secret, and seals that. */
const sealWithOmissions = (session: SessionId, key: KeyObject, secret: Set<Digest>) =>
  Effect.gen(function* () {
    const blobs = yield* BlobStore.BlobStore
    const reader = makeReader(yield* LedgerStore, session, { required: [], local: undefined }, () => {})
    const catchUp = Stream.runForEach(
      Stream.flattenIterables(reader.fresh),
      Effect.fnUntraced(function* ({ record }) {
        const digest = blobOf(record)
        if (digest !== undefined && (isSecret(record) || (yield* holdsCredential(blobs, digest)))) secret.add(digest)
      })
    )
    // The first seal stores whatever repair was owed, and the long read then happens outside the lock.
    yield* Effect.zipRight(seal(session, key), catchUp)
    return yield* (yield* Ledger).transact(session, (transaction) =>
      Effect.gen(function* () {
        yield* catchUp
        let { head } = transaction
        for (const digests of Arr.chunksOf(secret, OMISSIONS_PER_RECORD))
          head = yield* transaction.append({ type: "omission", digests }, { signWith: key })
        return yield* appendSeal(transaction, key, head)
      })
    )
  })

export interface Bundle {
  /** The last line of the bundle's journal. */
  readonly head: Line.Line
  /** The last line of the session's own. It differs from `head` if the bundle holds a copy. */
  readonly original: Line.Line
  readonly omitted: number
  readonly archive: Stream.Stream<Uint8Array, Failure>
}

/** Verifies a session, seals it, and gives the archive of everything up to that seal. */
export const packBundle = (
  session: SessionId,
  key: KeyObject,
  withoutSecrets?: { readonly isKnownName: IsKnownName }
): Effect.Effect<Bundle, Failure, Ledger | Stores> =>
  Effect.gen(function* () {
    const [store, blobs] = [yield* LedgerStore, yield* BlobStore.BlobStore]
    const trust = { required: [], local: publicKeyText(key) }
    const {
      findings: [finding],
      removed
    } = yield* verifyEvidence(yield* storedEvidence(session), { trust })
    if (finding !== undefined || removed)
      return yield* new NotSound({ session, detail: finding?.message ?? "its records were removed" })

    const omitted = new Set<Digest>()
    const original = yield* withoutSecrets ? sealWithOmissions(session, key, omitted) : seal(session, key)
    const lastSeq = original.record.seq
    const lines = Stream.suspend(() => {
      const copy = withoutSecrets ? makeCopier(withoutSecrets.isKnownName, key, lastSeq) : identity<Line.Line>
      return store.lines(session).pipe(
        Stream.map((batch) => batch.filter((line) => (Line.claimedSeq(line) ?? Infinity) <= lastSeq)),
        Stream.takeWhile((batch) => batch.length > 0),
        Stream.mapEffect((batch) =>
          Either.mapBoth(Either.all(batch.map(Line.decode)), {
            onLeft: (problem) => new NotSound({ session, detail: `a record ${problem}` }),
            onRight: (decoded) => decoded.map(copy)
          })
        )
      )
    })
    const sizes = new Map<Digest, number>()
    let [size, head] = [0, original]
    yield* Stream.runForEach(lines, (batch) =>
      Effect.sync(() => {
        head = batch.at(-1) ?? head
        for (const { bytes, record } of batch) {
          size += bytes.length + 1
          if (record.payload !== undefined && "blob" in record.payload)
            sizes.set(record.payload.blob, record.payload.size)
        }
      })
    )
    // Those that are absent were erased, or the session would not have verified.
    const present = yield* Effect.filter(sizes, ([digest]) =>
      omitted.has(digest) ? Effect.succeed(false) : blobs.has(digest)
    )
    const members = [
      fromText("seal.pub", toPem(trust.local)),
      fromText(`broker/sessions/${session}.json`, `${JSON.stringify(head.record.state)}\n`),
      {
        name: `journal/${session}.jsonl`,
        size,
        bytes: Stream.map(lines, (batch) => Buffer.concat(batch.flatMap(({ bytes }) => [bytes, NEWLINE])))
      },
      ...present.map(([digest, size]) => ({
        name: `blobs/${digest.slice(0, 2)}/${digest}`,
        size,
        bytes: blobs.getStream(digest)
      }))
    ]
    return { head, original, omitted: omitted.size, archive: tar(members, new Date(head.record.ts)) }
  })
