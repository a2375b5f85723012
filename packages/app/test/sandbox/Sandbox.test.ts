import { existsSync, mkdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { scratch } from "../../../state/test/support/scratch.js"
import { CurrentMachine, thisProcess } from "../../src/gate/CurrentMachine.js"
import * as Bubblewrap from "../../src/sandbox/bubblewrap/Bubblewrap.js"
import { layerTest, Sandbox } from "../../src/sandbox/Sandbox.js"
import { canConfine } from "../support/bubblewrap.js"

const jobIn = (project, supervisor = process.pid) => ({
  id: String(supervisor),
  session: "s",
  argv: ["make", "a b"],
  cwd: project,
  variables: {},
  hasNetwork: true,
  view: {
    ...Object.fromEntries(
      "writable readOnly hidden closed standIns sockets agents offered".split(" ").map((key) => [key, []])
    ),
    placeholders: [".claude", ".codex"].map((name) => join(project, name))
  }
})

const bubblewrap = (home) => Layer.provide(Bubblewrap.layer(home), NodeFileSystem.layer)
const withNoPrograms = Layer.succeed(CurrentMachine, { ...thisProcess(), environment: { PATH: "/nowhere" } })

const backEnds = [
  ["the test Layer", () => layerTest(), () => layerTest(new Map(), { by: "nobody", why: "it is off" })],
  ...(canConfine ? [["bubblewrap", bubblewrap, (home) => Layer.merge(bubblewrap(home), withNoPrograms)]] : [])
]

describe.each(backEnds)("%s", (_, working, unable) => {
  it.live("prepares a launch that ends in the command's own words, and may be released twice", () =>
    Effect.gen(function* () {
      const sandbox = yield* Sandbox
      expect(yield* sandbox.confiner).toEqual({ by: "highwater" })
      expect((yield* sandbox.prepare(jobIn(scratch()))).argv.slice(-2)).toEqual(["make", "a b"])
      expect(yield* sandbox.servedPorts("s")).toEqual([])
      for (const _ of [1, 2]) yield* sandbox.release(String(process.pid))
    }).pipe(Effect.provide(working(scratch())))
  )

  it.live("prepares nothing where it cannot confine, and gives the same reason both times", () =>
    Effect.gen(function* () {
      const sandbox = yield* Sandbox
      const { message } = yield* Effect.flip(sandbox.prepare(jobIn(scratch())))
      expect(yield* sandbox.confiner).toEqual({ by: "nobody", why: message })
    }).pipe(Effect.provide(unable(scratch())))
  )
})

it.live.skipIf(!canConfine)(
  "a placeholder stays until the last sandbox has ended, and a folder in use stays for good",
  () =>
    Effect.gen(function* () {
      const [sandbox, project] = [yield* Sandbox, scratch()]
      const present = () => [".claude", ".codex"].filter((name) => existsSync(join(project, name)))
      for (const supervisor of [process.pid, process.ppid]) yield* sandbox.prepare(jobIn(project, supervisor))
      yield* sandbox.release(String(process.pid))
      expect(present()).toEqual([".claude", ".codex"])
      mkdirSync(join(project, ".codex/rules"))
      yield* sandbox.release(String(process.ppid))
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
