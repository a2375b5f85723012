import { existsSync, mkdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import { scratch } from "../../../state/test/support/scratch.js"
import { CurrentMachine, thisProcess } from "../../src/host/CurrentMachine.js"
import * as Bubblewrap from "../../src/sandbox/bubblewrap/Bubblewrap.js"
import { layerTest, NOTHING_SERVED, Sandbox } from "../../src/sandbox/Sandbox.js"
import { canConfine } from "../support/bubblewrap.js"
import { EMPTY_VIEW } from "./views.js"

const policyIn = (project) => ({
  served: NOTHING_SERVED,
  view: { ...EMPTY_VIEW, placeholders: [".claude", ".codex"].map((name) => join(project, name)) }
})

const egress = { admit: () => Effect.succeed(undefined), environmentOf: () => ({}) }
const opened = Effect.flatMap(Sandbox, (sandbox) => sandbox.open("s", egress))

const bubblewrap = (home) => Layer.provide(Bubblewrap.layer(home), NodeFileSystem.layer)
const withNoPrograms = Layer.succeed(CurrentMachine, { ...thisProcess(), environment: { PATH: "/nowhere" } })

const backEnds = [
  ["the test Layer", () => layerTest(), () => layerTest(new Map(), { by: "nobody", why: "it is off" })],
  ...(canConfine ? [["bubblewrap", bubblewrap, (home) => Layer.merge(bubblewrap(home), withNoPrograms)]] : [])
]

describe.each(backEnds)("%s", (_, working, unable) => {
  it.scopedLive("makes an enclosure that is intact and empty, and that serves no port", () =>
    Effect.gen(function* () {
      const sandbox = yield* Sandbox
      expect(yield* sandbox.confiner).toEqual({ by: "highwater" })
      const enclosure = yield* (yield* opened).enclose(policyIn(scratch()), "token")
      expect(yield* enclosure.isIntact).toBe(true)
      expect(yield* enclosure.isOccupied).toBe(false)
      expect(yield* sandbox.servedPorts("s")).toEqual([])
    }).pipe(Effect.provide(working(scratch())))
  )

  it.scopedLive("opens nothing where it cannot confine, and gives the same reason both times", () =>
    Effect.gen(function* () {
      const sandbox = yield* Sandbox
      const { message } = yield* Effect.flip(opened)
      expect(yield* sandbox.confiner).toEqual({ by: "nobody", why: message })
    }).pipe(Effect.provide(unable(scratch())))
  )
})

it.scopedLive.skipIf(!canConfine)(
  "a placeholder stays until the last enclosure has gone, and a folder in use stays for good",
  () =>
    Effect.gen(function* () {
      const [sandbox, project] = [yield* opened, scratch()]
      const present = () => [".claude", ".codex"].filter((name) => existsSync(join(project, name)))
      const [first, second] = [yield* Scope.make(), yield* Scope.make()]
      for (const scope of [first, second]) yield* Scope.extend(sandbox.enclose(policyIn(project), "token"), scope)
      yield* Scope.close(first, Exit.void)
      expect(present()).toEqual([".claude", ".codex"])
      mkdirSync(join(project, ".codex/rules"))
      yield* Scope.close(second, Exit.void)
      expect(present()).toEqual([".codex"])
    }).pipe(Effect.provide(bubblewrap(scratch())))
)

it.live("a bwrap in a place that a sandbox can write is neither used nor tried", () =>
  Effect.gen(function* () {
    const folder = scratch()
    for (const name of ["bwrap", "socat", "bash"])
      writeFileSync(join(folder, name), `#!/bin/sh\n: >${folder}/ran\n`, { mode: 0o755 })
    const machine = { ...thisProcess(), environment: { PATH: folder } }
    expect(yield* Effect.provideService((yield* Sandbox).confiner, CurrentMachine, machine)).toMatchObject({
      by: "nobody"
    })
    expect(existsSync(join(folder, "ran"))).toBe(false)
  }).pipe(Effect.provide(bubblewrap(scratch())))
)
