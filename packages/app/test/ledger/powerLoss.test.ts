import * as FileSystem from "@effect/platform/FileSystem"
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { SimulatedDisk } from "../../../state/test/support/SimulatedDisk.js"
import { syncParents } from "../../src/ledger/file/syncParents.js"
import { holdsOn, preparedDisk, rebooted, SCENARIOS } from "../support/durableSteps.js"
import { bootOn, guarded, inspected } from "../support/onDisk.js"

it.live.each(Object.keys(SCENARIOS))(
  "power is lost at every point of %s, and what was acknowledged is still there",
  (name) =>
    Effect.gen(function* () {
      const { run, always } = SCENARIOS[name]
      const disk = yield* preparedDisk(SCENARIOS[name])
      const promises = [always]
      const moments = []
      disk.onStep = () => moments.push([rebooted(disk), [...promises]])
      yield* Effect.provide(
        run((promise) => (promises.push(promise), disk.onStep())),
        bootOn(disk)
      )
      expect(promises.length).toBeGreaterThan(1)
      for (const [disks, checks] of moments) yield* holdsOn(disks, checks)
    })
)

it.live("calls that wait at the same time share one fsync", () =>
  Effect.gen(function* () {
    const disk = yield* preparedDisk({ prepare: () => guarded("x") })
    const before = disk.trace.length
    yield* Effect.provide(Effect.all(Effect.replicate(guarded("x"), 32), { concurrency: "unbounded" }), bootOn(disk))
    expect(disk.trace.slice(before).filter((step) => /^fsync .*jsonl/.test(step))).toHaveLength(2)
    expect(disk.trace.slice(before).filter((step) => step.startsWith("rename"))).toEqual([])
  })
)

it.live("a home that a hook has just made keeps its first call", () =>
  Effect.gen(function* () {
    const disk = new SimulatedDisk()
    for (const folder of ["/users", "/users/home"]) yield* disk.fs.makeDirectory(folder)
    const everyFolderIsOurs = { ...disk.fs, access: () => Effect.void }
    yield* Effect.provideService(syncParents("/users/home"), FileSystem.FileSystem, everyFolderIsOurs)
    yield* Effect.provide(guarded("x"), bootOn(disk))
    expect((yield* Effect.provide(inspected(), bootOn(disk.afterPowerLoss()))).records).toHaveLength(2)
  })
)
