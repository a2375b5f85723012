import { existsSync, mkdirSync, statSync } from "node:fs"
import * as Path from "node:path"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Host, Transport } from "highwater/control"
import { onTestFinished, vi } from "vitest"
import { scratch } from "../../state/test/support/scratch.js"
import { checks } from "./conformance.js"

const live = Layer.provide(Transport.layerNode, NodeFileSystem.layer)

describe.each([
  ["live", live],
  ["memory", Transport.layerMemory]
])("%s", (_, layer) => {
  for (const [name, check] of Object.entries(checks)) it.live(name, () => Effect.provide(Effect.scoped(check), layer))
})

it.live("the socket lives in a private directory that goes with the scope, however long TMPDIR is", () =>
  Effect.gen(function* () {
    const long = `${scratch()}/${"d".repeat(120)}`
    mkdirSync(long)
    vi.stubEnv("TMPDIR", long)
    onTestFinished(() => void vi.unstubAllEnvs())
    const directory = yield* Effect.scoped(
      Effect.map(Host.make, ({ address }) => {
        expect(statSync(address).isSocket()).toBe(true)
        expect(statSync(Path.dirname(address)).mode & 0o777).toBe(0o700)
        return Path.dirname(address)
      })
    )
    expect(existsSync(directory)).toBe(false)
  }).pipe(Effect.provide(live))
)
