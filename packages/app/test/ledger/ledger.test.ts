import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { describe, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Gate } from "highwater"
import { scratch } from "../../../state/test/support/scratch.js"
import { checks } from "./ledgerConformance.js"

describe.each([
  ["files", () => Layer.provide(Gate.layer({ home: scratch() }), NodeFileSystem.layer)],
  ["memory", () => Gate.layerMemory()]
])("%s", (_, layer) => {
  for (const [name, check] of Object.entries(checks)) it.live(name, () => Effect.provide(check, layer()))
})
