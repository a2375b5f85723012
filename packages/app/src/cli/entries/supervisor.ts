/** The process that `highwater confine` starts. */

import * as Effect from "effect/Effect"
import { type Foreground, superviseConfined } from "../../adapters/hooks/confine/supervise.js"
import { hookOptions, readFlags, runLean } from "./lean.js"

const { all, rest } = readFlags(process.argv.slice(3))
const [session, call, part, script] = ["session", "call", "part", "script"].map((name) => all(name).at(-1))

let isReported = false
let forward: ((name: NodeJS.Signals) => void) | undefined
let early: NodeJS.Signals | undefined
const signal = (name: NodeJS.Signals): void => (forward === undefined ? void (early = name) : forward(name))

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const
process.on("message", (message) => signal(SIGNALS.find((name) => name === message) ?? "SIGTERM"))
// A foreground that vanishes before the command has ended was killed, and the command goes with it.
process.on("disconnect", () => isReported || signal("SIGKILL"))
for (const name of SIGNALS) process.on(name, () => signal(name))

const foreground: Foreground = {
  report: (status) =>
    Effect.async((resume) => {
      if (isReported || !process.connected) return resume(Effect.void)
      isReported = true
      process.send?.(status, () => resume(Effect.void))
    }),
  onSignal: (listener) => {
    forward = listener
    if (early !== undefined) listener(early)
  }
}

runLean(
  Effect.map(superviseConfined({ session, call, part, script, argv: rest }, hookOptions(all), foreground), () =>
    process.exit(0)
  )
)
