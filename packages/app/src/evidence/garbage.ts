import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { BlobStore, Digest } from "highwater/blobs"
import { DurableFile } from "highwater/state"
import type { Stores } from "../gate/layers.js"
import { LedgerStore } from "../ledger/LedgerStore.js"
import type { Failure } from "../model/causes.js"
import { blobOf } from "../model/Record.js"
import { makeCensus } from "./Census.js"
import { keptBlobs } from "./keptBlobs.js"

export interface Garbage {
  /** The blobs that nothing referred to when it looked. */
  readonly digests: ReadonlyArray<Digest>
  /** Removes those that nothing refers to still, and gives them. */
  readonly collect: Effect.Effect<Array<Digest>, Failure>
}

/** Writers of blobs wait while a batch is removed. */
const BATCH = 256

export const findGarbage: Effect.Effect<Garbage, Failure, Stores> = Effect.gen(function* () {
  const [store, blobs] = [yield* LedgerStore, yield* BlobStore.BlobStore]
  const unused = new Set(yield* Stream.runCollect(blobs.list))
  const census = makeCensus(
    store,
    { required: [], local: undefined },
    {
      onLine: (_, { record }) => {
        const digest = blobOf(record)
        if (digest !== undefined) unused.delete(digest)
      },
      onMention: (_, digest) => void unused.delete(digest)
    }
  )
  const stillUnused = (digests: ReadonlyArray<Digest>) =>
    Effect.zipWith(census, keptBlobs(store), (_, kept) =>
      digests.filter((digest) => unused.has(digest) && !kept.has(digest))
    )
  const digests = yield* stillUnused([...unused])
  const removeBatch = (batch: ReadonlyArray<Digest>) =>
    store.withoutBlobWriters(Effect.tap(stillUnused(batch), Effect.forEach(blobs.remove)))
  return { digests, collect: Effect.map(Effect.forEach(Arr.chunksOf(digests, BATCH), removeBatch), Arr.flatten) }
})

/** Only this home's journals can be counted, so only its own blobs may be judged by them. */
export const ownsBlobs = (home: string, blobs: string): Effect.Effect<boolean, Failure, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    if (blobs !== Path.join(home, "blobs")) return false
    const fs = yield* FileSystem.FileSystem
    const real = (path: string) =>
      Effect.catchIf(fs.realPath(path), DurableFile.isNotFound, () => Effect.succeed(undefined))
    const [realHome, realBlobs] = [yield* real(home), yield* real(blobs)]
    return realBlobs === undefined || Path.dirname(realBlobs) === realHome
  })
