import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
// Streams a file into a store and out again, on the built library, and prints how many bytes came back.
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { BlobStore } from "highwater/blobs"

const [file, directory] = process.argv.slice(2)

await Effect.gen(function* () {
  const blobs = yield* BlobStore.BlobStore
  const digest = yield* blobs.putStream((yield* FileSystem.FileSystem).stream(file))
  console.log(yield* Stream.runFold(blobs.getStream(digest), 0, (size, bytes) => size + bytes.length))
}).pipe(Effect.provide(BlobStore.layerFileSystem(directory)), Effect.provide(NodeFileSystem.layer), Effect.runPromise)
