import { describe, expect, it } from "@effect/vitest"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { holdsOn, preparedDisk, rebooted, SCENARIOS } from "../support/durableSteps.js"
import { bootOn } from "../support/onDisk.js"

const FAULTS = ["EIO", "ENOSPC", "short"].flatMap((kind) => [
  [kind, "once"],
  [kind, "for good"]
])

describe.each(Object.keys(SCENARIOS))("every step of %s fails in turn", (name) => {
  const { run, always } = SCENARIOS[name]

  it.live.each(FAULTS)("%s, %s", ([kind, duration]) =>
    Effect.gen(function* () {
      const start = yield* preparedDisk(SCENARIOS[name])
      let failures = 0
      for (let step = 0, reached = true; reached; step++) {
        const disk = start.afterPowerLoss()
        const promises = [always]
        const attempt = run((promise) => promises.push(promise))
        yield* Effect.gen(function* () {
          disk.failAt(step, kind, duration === "for good")
          const exit = yield* Effect.exit(attempt)
          reached = disk.trace.length > disk.fault.at
          disk.fault = undefined
          if (disk.faultsHit === 0) return
          if (Exit.isFailure(exit)) {
            failures++
            expect([...Cause.defects(exit.cause)]).toEqual([])
            expect(Cause.squash(exit.cause)).toMatchObject({
              _tag: expect.any(String),
              message: expect.stringContaining("injected")
            })
          }
          yield* holdsOn([disk, ...rebooted(disk)], promises)

          // The same process goes on. The disk never keeps bytes whose fsync failed, so building on them would show.
          yield* attempt
          yield* holdsOn([disk, ...rebooted(disk)], promises)
        }).pipe(Effect.provide(bootOn(disk)))
      }
      // The runner needs the event loop now and then.
      yield* Effect.sleep(1)
      expect(failures).toBeGreaterThan(0)
    })
  )
})
