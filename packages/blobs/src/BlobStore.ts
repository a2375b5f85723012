import { createHash } from "node:crypto"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import type { BlobBackend } from "./BlobBackend.js"
import { Digest } from "./Digest.js"
import { type Backend, type BlobError, Corrupt } from "./Error.js"
import * as FileBackend from "./FileBackend.js"
import * as MemoryBackend from "./MemoryBackend.js"
import { verifiedStream } from "./verifiedStream.js"

/** Bytes addressed by their hash. No read returns a byte that it has not checked. */
export interface BlobStore {
  /** Durable once it succeeds. Safe to repeat and to race, and repairs a damaged copy. */
  readonly put: (bytes: Uint8Array) => Effect.Effect<Digest, Backend>
  readonly get: (digest: Digest) => Effect.Effect<Uint8Array, BlobError>
  /** Does not verify. Fails, and does not answer false, when the store cannot be reached. */
  readonly has: (digest: Digest) => Effect.Effect<boolean, Backend>
  readonly putStream: <E, R>(bytes: Stream.Stream<Uint8Array, E, R>) => Effect.Effect<Digest, E | Backend, R>
  /** With `borrow`, a chunk is the caller's only until it asks for the next, and the read leaves no garbage. */
  readonly getStream: (digest: Digest, options?: { readonly borrow?: boolean }) => Stream.Stream<Uint8Array, BlobError>
  /** Verifies a blob in one pass and constant memory, and gives its size. */
  readonly check: (digest: Digest) => Effect.Effect<number, BlobError>
  readonly remove: (digest: Digest) => Effect.Effect<void, Backend>
  readonly list: Stream.Stream<Digest, Backend>
}

export const BlobStore: Context.Tag<BlobStore, BlobStore> = Context.GenericTag("highwater/blobs/BlobStore")

const untraced = { captureStackTrace: false }

const confirm = (expected: Digest, actual: Digest): Effect.Effect<void, Corrupt> =>
  expected === actual ? Effect.void : new Corrupt({ expected, actual })

export const make = (backend: BlobBackend): BlobStore => {
  const store = <E, R>(
    feed: (write: (bytes: Uint8Array) => Effect.Effect<void, Backend>) => Effect.Effect<void, E, R>
  ): Effect.Effect<Digest, E | Backend, R> =>
    Effect.scopedWith((scope) =>
      Effect.gen(function* () {
        const draft = yield* Scope.extend(backend.draft, scope)
        const hash = createHash("sha256")
        yield* feed((bytes) => {
          hash.update(bytes)
          return draft.write(bytes)
        })
        const digest = Digest(hash.digest("hex"))
        yield* Effect.uninterruptible(draft.commit(digest))
        return digest
      })
    ).pipe(Effect.withSpan("BlobStore.put", untraced))

  const check: BlobStore["check"] = (digest) =>
    Effect.gen(function* () {
      const hash = createHash("sha256")
      const size = yield* Stream.runFold(backend.readStream(digest), 0, (size, bytes) => {
        hash.update(bytes)
        return size + bytes.length
      })
      yield* confirm(digest, Digest(hash.digest("hex")))
      return size
    }).pipe(Effect.withSpan("BlobStore.check", untraced))

  return {
    put: (bytes) => store((write) => write(bytes)),
    putStream: (bytes) => store((write) => Stream.runForEach(bytes, write)),
    get: (digest) =>
      backend.read(digest).pipe(
        Effect.tap((bytes) => confirm(digest, Digest.of(bytes))),
        Effect.withSpan("BlobStore.get", untraced)
      ),
    getStream: (digest, options) =>
      verifiedStream(digest, backend.readStream(digest), check(digest), options?.borrow ?? false),
    check,
    has: backend.exists,
    remove: backend.remove,
    list: backend.list
  }
}

export const layerFileSystem = (directory: string): Layer.Layer<BlobStore, never, FileSystem.FileSystem> =>
  Layer.effect(BlobStore, Effect.map(FileBackend.make(directory), make))

export const layerMemory: Layer.Layer<BlobStore> = Layer.sync(BlobStore, () => make(MemoryBackend.make()))
