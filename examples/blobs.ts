/** Bytes addressed by their hash, and verified on read. */

import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as NodeRuntime from "@effect/platform-node/NodeRuntime"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import { BlobStore } from "highwater/blobs"

const program = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  const directory = yield* fs.makeTempDirectoryScoped()
  const blobs = yield* Effect.provide(BlobStore.BlobStore, BlobStore.layerFileSystem(directory))

  const digest = yield* blobs.put(Buffer.from("the minutes"))
  yield* Console.log(`read back: ${new TextDecoder().decode(yield* blobs.get(digest))}`)

  yield* fs.writeFileString(`${directory}/${digest.slice(0, 2)}/${digest}`, "other minutes")
  yield* Effect.catchTag(blobs.get(digest), "Corrupt", (error) => Console.log(error.message))
})

NodeRuntime.runMain(program.pipe(Effect.scoped, Effect.provide(NodeFileSystem.layer)))
