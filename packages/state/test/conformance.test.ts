import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { describe, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { DirectFileSystem, SessionLock, StateStore } from "highwater/state"
import { checks } from "./conformance.js"
import { scratch } from "./support/scratch.js"

const onFiles = () =>
  Layer.merge(StateStore.layerFileSystem(`${scratch()}/a/b`), SessionLock.layerFileSystem(`${scratch()}/c`))

describe.each([
  ["live", () => Layer.provide(onFiles(), NodeFileSystem.layer)],
  ["live and direct", () => onFiles().pipe(Layer.provide(DirectFileSystem.layer), Layer.provide(NodeFileSystem.layer))],
  ["memory", () => Layer.merge(StateStore.layerMemory, SessionLock.layerMemory)]
])("%s", (_, layer) => {
  for (const [name, check] of Object.entries(checks)) it.live(name, () => Effect.provide(check, layer()))
})
