/** Runs a line of shell on the person's own input and output. */

import { spawn } from "node:child_process"
import { constants } from "node:os"
import * as Effect from "effect/Effect"
import { CurrentMachine } from "../../../host/CurrentMachine.js"
import { asFailed, type Failed } from "../../../model/causes.js"

export interface Ended {
  /** As a shell would give it. */
  readonly status: number
  /** The end of what it wrote to stderr, where the sandbox's refusals show. */
  readonly complaints: string
  /** Set if we were told to end as well. */
  readonly isStopped: boolean
}

const MOST_KEPT = 32 * 1024
/** A job that it has left behind may hold its stderr for good. */
const DRAIN_MILLIS = 300

/** Node's own pipe is a socket, which a program could not open as /dev/stderr. */
const THROUGH_US = "exec 2> >(trap '' INT QUIT HUP TERM; exec /bin/cat >&3) 3>&-"

/** The terminal sends the first two to the command too, which decides what they mean. */
const [FROM_KEYS, PASSED_ON] = [
  ["SIGINT", "SIGQUIT"],
  ["SIGTERM", "SIGHUP"]
] as const

/** Gives the way to put the earlier handler back. */
const takeOver = (name: NodeJS.Signals, handler: () => void): (() => void) => {
  const earlier = process.listeners(name)
  process.on(name, handler)
  for (const each of earlier) process.off(name, each)
  return () => {
    for (const each of earlier) process.on(name, each)
    process.off(name, handler)
  }
}

export const runInForeground = (bash: string, line: string): Effect.Effect<Ended, Failed> =>
  Effect.flatMap(CurrentMachine, ({ cwd, environment: env }) =>
    Effect.async((resume) => {
      const child = spawn(bash, ["--norc", "-p", "-c", `${THROUGH_US}\n${line}`], {
        cwd,
        env,
        stdio: [0, 1, 2, "pipe"]
      })
      let [kept, isStopped] = [Buffer.alloc(0), false]
      child.stdio[3]?.on("data", (bytes: Buffer) => {
        process.stderr.write(bytes)
        kept = Buffer.concat([kept, bytes]).subarray(-MOST_KEPT)
      })
      const restores = [
        ...FROM_KEYS.map((name) =>
          takeOver(name, () => process.stdin.isTTY || process.stderr.isTTY || child.kill(name))
        ),
        ...PASSED_ON.map((name) => takeOver(name, () => ((isStopped = true), child.kill(name))))
      ]
      const finish = (outcome: Effect.Effect<Ended, Failed>): void => {
        for (const restore of restores.splice(0)) restore()
        resume(outcome)
      }
      child.on("error", (error) => finish(asFailed(error)))
      child.on("exit", (code, name) => {
        const status = name ? 128 + constants.signals[name] : (code ?? 0)
        const end = (): void => finish(Effect.succeed({ status, complaints: String(kept), isStopped }))
        const timer = setTimeout(end, DRAIN_MILLIS)
        child.on("close", () => (clearTimeout(timer), end()))
      })
    })
  )
