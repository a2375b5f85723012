import { constants } from "node:os"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as FiberId from "effect/FiberId"
import * as Layer from "effect/Layer"
import { DirectFileSystem } from "highwater/state"
import { execute } from "../execute.js"

// No stack is ever shown, and each look for a file that is not there would take one.
Error.stackTraceLimit = 0

// A failed write is reported to its own callback.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {})

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const
const FLUSH_MILLIS = 300

const fiber = execute(process.argv.slice(2)).pipe(
  Effect.provide(Layer.provide(DirectFileSystem.layer, NodeFileSystem.layer)),
  Effect.withTracerEnabled(false),
  Effect.runFork
)

let signalled: number | undefined
const leave = (status: number): void => {
  // Output that a slow reader has yet to take is worth waiting for, unless we were told to stop.
  if (signalled !== undefined) setTimeout(() => process.exit(status), FLUSH_MILLIS)
  process.stdout.write("", () => {
    setTimeout(() => process.exit(status), 100)
    process.stderr.write("", () => process.exit(status))
  })
}

for (const signal of SIGNALS) {
  process.on(signal, () => {
    signalled ??= 128 + constants.signals[signal]
    if (fiber.unsafePoll() === null) fiber.unsafeInterruptAsFork(FiberId.none)
    else leave(signalled)
  })
}
fiber.addObserver((exit) => leave(Exit.isSuccess(exit) ? exit.value : (signalled ?? 1)))
