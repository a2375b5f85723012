/** What every backend must do, as checks that run under any test runner. Give each check an empty backend. */

import { deepStrictEqual, ok, strictEqual } from "node:assert"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Stream from "effect/Stream"
import type { BlobBackend } from "./BlobBackend.js"
import * as BlobStore from "./BlobStore.js"
import { Digest } from "./Digest.js"
import { Corrupt } from "./Error.js"

export interface Check {
  readonly name: string
  readonly run: (backend: BlobBackend) => Effect.Effect<void, unknown>
}

const check = (
  name: string,
  body: (store: BlobStore.BlobStore, backend: BlobBackend) => Effect.Effect<void, unknown>
): Check => ({ name, run: (backend) => body(BlobStore.make(backend), backend) })

const abc = Buffer.from("abc")
const large = (): Buffer => Buffer.alloc(3 * 1024 * 1024 + 17, "a block of bytes whose length is odd.")
const same = (actual: Uint8Array, expected: Uint8Array): void =>
  ok(Buffer.compare(actual, expected) === 0, "other bytes")
const listed = (store: BlobStore.BlobStore): Effect.Effect<Array<Digest>, unknown> =>
  Effect.map(Stream.runCollect(store.list), (digests) => [...digests].sort())
const overwrite = (backend: BlobBackend, name: Digest, bytes: Uint8Array): Effect.Effect<void, unknown> =>
  Effect.scoped(Effect.flatMap(backend.draft, (draft) => Effect.zipRight(draft.write(bytes), draft.commit(name))))

export const checks: ReadonlyArray<Check> = [
  check("the digest is what sha256sum prints", (store) =>
    Effect.map(store.put(abc), (digest) =>
      strictEqual(digest, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad")
    )
  ),
  check("empty, small and large blobs come back whole, as bytes and as streams", (store) =>
    Effect.gen(function* () {
      for (const bytes of [Buffer.alloc(0), abc, large(), large().subarray(0, 2 * 1024 * 1024)]) {
        const digest = yield* store.putStream(Stream.make(bytes.subarray(0, 2), Buffer.alloc(0), bytes.subarray(2)))
        strictEqual(yield* store.put(bytes), digest)
        same(yield* store.get(digest), bytes)
        same(Buffer.concat([...(yield* Stream.runCollect(store.getStream(digest)))]), bytes)
        const borrowed = Stream.map(store.getStream(digest, { borrow: true }), (chunk) => Buffer.from(chunk))
        same(Buffer.concat([...(yield* Stream.runCollect(borrowed))]), bytes)
        strictEqual(yield* store.check(digest), bytes.length)
      }
    })
  ),
  check("a blob that was never put is NotFound", (store) =>
    Effect.gen(function* () {
      strictEqual(yield* store.has(Digest.of(abc)), false)
      strictEqual((yield* Effect.flip(store.get(Digest.of(abc))))._tag, "NotFound")
      strictEqual((yield* Effect.flip(Stream.runDrain(store.getStream(Digest.of(abc)))))._tag, "NotFound")
    })
  ),
  check("an altered blob is Corrupt and gives no byte, has does not notice, and a put repairs it", (store, backend) =>
    Effect.gen(function* () {
      const digest = yield* store.put(large())
      const altered = large().fill(0, 3_000_000, 3_000_001)
      yield* overwrite(backend, digest, altered)
      const error = yield* Effect.flip(store.get(digest))
      ok(error instanceof Corrupt)
      deepStrictEqual([error.expected, error.actual], [digest, Digest.of(altered)])
      strictEqual((yield* Effect.flip(Stream.runHead(store.getStream(digest))))._tag, "Corrupt")
      strictEqual((yield* Effect.flip(store.check(digest)))._tag, "Corrupt")
      strictEqual(yield* store.has(digest), true)
      yield* store.put(large())
      same(yield* store.get(digest), large())
    })
  ),
  check("racing puts of the same bytes leave one sound blob", (store) =>
    Effect.gen(function* () {
      yield* Effect.all(Effect.replicate(store.put(abc), 16), { concurrency: "unbounded" })
      deepStrictEqual(yield* listed(store), [Digest.of(abc)])
      same(yield* store.get(Digest.of(abc)), abc)
    })
  ),
  check("a put that fails or is interrupted leaves nothing", (store) =>
    Effect.gen(function* () {
      strictEqual(yield* Effect.flip(store.putStream(Stream.concat(Stream.make(abc), Stream.fail("cut")))), "cut")
      const written = yield* Deferred.make<void>()
      const stall = Stream.fromEffect(Effect.zipRight(Deferred.succeed(written, undefined), Effect.never))
      const fiber = yield* Effect.fork(store.putStream(Stream.concat(Stream.make(abc), stall)))
      yield* Deferred.await(written)
      yield* Fiber.interrupt(fiber)
      deepStrictEqual(yield* listed(store), [])
    })
  ),
  check("changing the caller's bytes does not change the store", (store) =>
    Effect.gen(function* () {
      const mine = Buffer.from(abc)
      const digest = yield* store.put(mine)
      mine.fill(0)
      ;(yield* store.get(digest)).fill(0)
      same(yield* store.get(digest), abc)
    })
  ),
  check("list names each blob once, and remove takes one away", (store) =>
    Effect.gen(function* () {
      const digests = yield* Effect.forEach("abcdefg", (letter) => store.put(Buffer.from(letter)))
      deepStrictEqual(yield* listed(store), digests.toSorted())
      for (const _ of ["once", "again"]) yield* store.remove(Digest.of(Buffer.from("a")))
      deepStrictEqual(yield* listed(store), digests.slice(1).toSorted())
    })
  )
]
