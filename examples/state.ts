/** Taint that survives a crash and never goes down. */

import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as NodeRuntime from "@effect/platform-node/NodeRuntime"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Label, SessionId, SessionLock, SessionState, StateStore } from "highwater/state"

const id = SessionId("example")

const see = (label: Label) =>
  Effect.gen(function* () {
    const [store, lock] = [yield* StateStore.StateStore, yield* SessionLock.SessionLock]
    const state = yield* lock.withLock(id)(Effect.flatMap(store.read(id), (current) => store.raise(id, current, label)))
    yield* Console.log(`after ${label.class} data: ${SessionState.describe(state)}`)
  })

const program = Effect.gen(function* () {
  const directory = yield* (yield* FileSystem.FileSystem).makeTempDirectoryScoped()
  const onDisk = Layer.merge(
    StateStore.layerFileSystem(`${directory}/sessions`),
    SessionLock.layerFileSystem(`${directory}/locks`)
  )
  yield* Effect.provide(see({ class: "secret", untrusted: false }), onDisk)
  // Another Layer on the same files, as after a restart.
  yield* Effect.provide(see({ class: "public", untrusted: true }), onDisk)
})

NodeRuntime.runMain(program.pipe(Effect.scoped, Effect.provide(NodeFileSystem.layer)))
