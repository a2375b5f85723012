import type { ChildProcess } from "node:child_process"
import { existsSync } from "node:fs"
import { constants } from "node:os"
import * as Path from "node:path"
import spawn from "cross-spawn"
import * as Arr from "effect/Array"
import * as Data from "effect/Data"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Exit from "effect/Exit"
import * as FiberId from "effect/FiberId"
import * as Scope from "effect/Scope"
import { Connection } from "highwater/control"
import { asError } from "../../../model/causes.js"
import { clipped } from "../../../model/printable.js"
import type { Ending, Server } from "../Server.js"

export class CannotStart extends Data.TaggedError("CannotStart")<{ readonly command: string; readonly cause: Error }> {
  override get message(): string {
    const missing = "code" in this.cause && this.cause.code === "ENOENT"
    return `cannot start ${clipped(this.command)}: ${missing ? "command not found" : this.cause.message}`
  }
}

const onWindows = process.platform === "win32"

/** Clients send SIGKILL two seconds after SIGTERM, and to the wrapper alone, so this must be over sooner. */
const GRACE_MILLIS = 700

/** Whether anything was there to receive the signal. On Windows the job ends the rest of the tree. */
const signalTree = (child: ChildProcess, pid: number, signal: NodeJS.Signals | 0): boolean =>
  onWindows ? child.kill(signal) : Either.isRight(Either.try(() => process.kill(-pid, signal)))

const joinJob = Effect.tryPromise({
  try: async () => (await import("./windowsJob.js")).endDescendantsWithThisProcess(),
  catch: asError
}).pipe(Effect.catchAll(({ message }) => Effect.logWarning(`what the server starts may outlive it: ${message}`)))

const endingOf = (code: number | null, signal: NodeJS.Signals | null): Ending =>
  signal === null
    ? { status: code ?? 1, how: `exited with status ${code}` }
    : { status: 128 + constants.signals[signal], how: `was ended by ${signal}` }

/** A desktop client's short PATH may lack Node, which `npx` and most servers need. Ours is then added at its end. */
const withNodeOnPath = (env: NodeJS.ProcessEnv): NodeJS.ProcessEnv => {
  const folders = (env.PATH ?? "/usr/bin:/bin").split(Path.delimiter)
  if (onWindows || folders.some((folder) => existsSync(Path.join(folder, "node")))) return env
  return { ...env, PATH: [...folders, Path.dirname(process.execPath)].join(Path.delimiter) }
}

/** Starts a command as the leader of a process group, which ends whole with the scope. */
export const start = (
  [command, ...args]: Arr.NonEmptyReadonlyArray<string>,
  env: NodeJS.ProcessEnv,
  cwd: string
): Effect.Effect<Server, CannotStart, Scope.Scope> =>
  Effect.acquireRelease(
    Effect.gen(function* () {
      if (onWindows) yield* joinJob
      const child = yield* Effect.try({
        try: () =>
          spawn(command, args, {
            cwd,
            env: withNodeOnPath(env),
            stdio: ["pipe", "pipe", "inherit"],
            detached: !onWindows,
            windowsHide: true
          }),
        catch: (cause) => new CannotStart({ command, cause: new Error(String(cause)) })
      })
      const ending = Deferred.unsafeMake<Ending>(FiberId.none)
      child.on("exit", (code, signal) => Deferred.unsafeDone(ending, Exit.succeed(endingOf(code, signal))))
      const { pid, stdin, stdout } = child
      if (pid === undefined || stdin === null || stdout === null) {
        return yield* Effect.async<never, CannotStart>((resume) => {
          child.on("error", (cause) => resume(new CannotStart({ command, cause })))
        })
      }
      // On Windows a shell stands in between, so a missing command shows only now.
      child.on("error", (cause) =>
        Deferred.unsafeDone(ending, Exit.succeed({ status: 1, how: new CannotStart({ command, cause }).message }))
      )

      const { read, write } = Connection.fromStreams(stdout, stdin)
      // Once the group is gone its id may be given to another.
      let over = false
      const signal = (name: NodeJS.Signals | 0): boolean => !(over ||= !signalTree(child, pid, name))
      const kill = Effect.sync(() => {
        signal("SIGKILL")
        over = true
      })
      const stop = Effect.gen(function* () {
        signal("SIGTERM")
        for (let waited = 0; waited < GRACE_MILLIS && signal(0); waited += 10) yield* Effect.sleep(10)
        yield* kill
      })
      return { read, write, endInput: Effect.sync(() => void stdin.end()), exited: Deferred.await(ending), stop, kill }
    }),
    (server) => server.stop
  )
