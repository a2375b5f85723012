/** The programs that a sandbox is made of, each for as long as its scope. */

import { type ChildProcess, spawn, type StdioOptions } from "node:child_process"
import { closeSync, openSync } from "node:fs"
import { constants } from "node:os"
import { Writable } from "node:stream"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { type Launch, SandboxUnavailable, unavailable } from "./Sandbox.js"

export interface Spawned {
  readonly child: ChildProcess
  readonly pid: number
  /** Its status, as a shell would give it. */
  readonly exited: Effect.Effect<number>
  /** Waits for its first output. It fails with its complaints if it ends before. */
  readonly ready: Effect.Effect<void, SandboxUnavailable>
}

export const signal = (pid: number, name: NodeJS.Signals | 0): boolean => {
  try {
    return process.kill(pid, name)
  } catch {
    return false
  }
}

export interface Options {
  readonly stdio?: StdioOptions
  readonly cwd?: string
  /** False for a launch, which leaves our process group by itself. */
  readonly detached?: boolean
  readonly env?: Readonly<Record<string, string>>
}

/** It leads a process group, and gets no variable unless it is given some. */
export const start = (
  [program = "", ...args]: ReadonlyArray<string>,
  { stdio = "pipe", cwd = "/", env = {}, detached = true }: Options = {}
): Effect.Effect<Spawned, SandboxUnavailable> =>
  Effect.async((resume) => {
    const child = spawn(program, args, { cwd, env, stdio, detached })
    let complaints = ""
    for (const stream of child.stdio ?? []) stream?.on("error", () => {})
    child.stderr?.on("data", (text) => (complaints = `${complaints}${String(text)}`.slice(-1000)))
    const exited = new Promise<number>((resolve) =>
      child.on("exit", (status, name) => resolve(name ? 128 + constants.signals[name] : (status ?? 0)))
    )
    const hasSpoken = new Promise<boolean>((resolve) => {
      child.stdout?.on("data", () => resolve(true))
      child.on("close", () => resolve(false))
    })
    const ready = Effect.flatMap(
      Effect.promise(() => hasSpoken),
      (yes) => (yes ? Effect.void : new SandboxUnavailable({ detail: complaints.trim() || `${program} ended early` }))
    )
    child.on("error", ({ message }) => resume(new SandboxUnavailable({ detail: message })))
    if (child.pid !== undefined)
      resume(Effect.succeed({ child, pid: child.pid, exited: Effect.promise(() => exited), ready }))
  })

/** A descriptor for reading, which closes with the scope. */
export const keepOpen = (path: string): Effect.Effect<number, SandboxUnavailable, Scope.Scope> =>
  Effect.acquireRelease(Effect.try({ try: () => openSync(path, "r"), catch: unavailable }), (fd) =>
    Effect.sync(() => closeSync(fd))
  )

/** Starts a command as confine.sh does. */
export const startLaunch = (
  { argv, script, handle }: Launch,
  stdio: ReadonlyArray<number | "pipe">
): Effect.Effect<Spawned, SandboxUnavailable> =>
  Effect.scoped(
    Effect.flatMap(keepOpen(handle), (fd) => start(argv, { stdio: [...stdio, "pipe", fd], detached: false }))
  ).pipe(Effect.tap(({ child }) => child.stdio[3] instanceof Writable && void child.stdio[3].end(`${script}\0`)))

const hasEnded = ({ child }: Spawned): boolean => child.exitCode !== null || child.signalCode !== null

/** Its group is killed when the scope closes. */
export const startScoped = (
  argv: ReadonlyArray<string>,
  options?: Options
): Effect.Effect<Spawned, SandboxUnavailable, Scope.Scope> =>
  Effect.acquireRelease(start(argv, options), (spawned) =>
    Effect.sync(() => hasEnded(spawned) || signal(-spawned.pid, "SIGKILL"))
  )
