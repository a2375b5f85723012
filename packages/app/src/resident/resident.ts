/** The process that answers a home's hooks, and keeps its sandboxes. It holds no truth: all that counts is on disk. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Scope from "effect/Scope"
import * as Struct from "effect/Struct"
import type { Connection } from "highwater/control"
import { respond } from "../adapters/hooks/respond.js"
import { statusLine } from "../adapters/hooks/statusLine.js"
import { HOOK_CLIENTS } from "../clients/index.js"
import * as Enclosures from "../exec/Enclosures.js"
import type { HookServices, Invocation } from "../exec/Settings.js"
import { blockedBecause, DEADLINE_SECONDS, LONGEST_EVENT } from "../exec/terms.js"
import { lookAround } from "../host/consult.js"
import { CurrentMachine } from "../host/CurrentMachine.js"
import { describeCause, type Failure } from "../model/causes.js"
import type { Machine } from "../model/Machine.js"
import { printable, withFullDocPaths } from "../model/printable.js"
import { readWords } from "../sandbox/words.js"
import { serveLauncher } from "./launcher.js"
import { framed, notConfined } from "./launcherLines.js"
import { type Caller, writeResponse } from "./messages.js"

/** Reads a caller's arguments as the command line does, on the current machine. */
export type ReadInvocation = (argv: ReadonlyArray<string>) => Effect.Effect<Invocation, Failure>

/** Where the requests come in. */
export interface Listener {
  readonly accept: Effect.Effect<Connection.Connection>
  /** False once the home is gone, or another resident has taken the address. */
  readonly isOurs: Effect.Effect<boolean>
  readonly close: Effect.Effect<void>
}

const IDLE_MILLIS = 2 * 60 * 1000
const WATCH_MILLIS = 1000
/** An event, and room for the arguments and the variables. */
const LONGEST_REQUEST = LONGEST_EVENT + 8 * 1024 * 1024

const machineOf = (own: Machine, { cwd, environment, pid, node }: Caller): Machine => {
  const { platform, user, host, packageRoot } = own
  const userHome = environment[platform === "win32" ? "USERPROFILE" : "HOME"] || own.userHome
  return { platform, user, host, packageRoot, userHome, cwd, environment, pid, node }
}

/** Runs a step on the caller's machine, with what its arguments say. */
export const asCaller = <A, R>(
  readInvocation: ReadInvocation,
  caller: Caller,
  step: (invocation: Invocation) => Effect.Effect<A, Failure, R>
): Effect.Effect<A, Failure, R | HookServices> =>
  Effect.gen(function* () {
    const given = machineOf(yield* CurrentMachine, caller)
    const on = (machine: Machine) => Effect.provideService(CurrentMachine, machine)
    // A project's files must not choose the hook's settings, so what the client loaded from them is left out.
    const { projectVariables } = HOOK_CLIENTS.find(({ name }) => caller.argv.includes(name)) ?? {}
    const loaded =
      projectVariables && caller.argv[0] !== "confine" ? yield* on(given)(lookAround(projectVariables)) : []
    const machine = { ...given, environment: Struct.omit(given.environment, ...loaded) }
    return yield* on(machine)(Effect.flatMap(readInvocation(caller.argv), step))
  })

/** It says what went wrong in the way that its caller understands. */
const serveOne = (
  readInvocation: ReadInvocation,
  connection: Connection.Connection
): Effect.Effect<void, never, HookServices | Enclosures.Enclosures> =>
  Effect.gen(function* () {
    const {
      head: [directory = "", pid, node = "", event = ""],
      argv,
      environment
    } = yield* readWords(connection, 4, LONGEST_REQUEST)
    const cwd = yield* Effect.orElseSucceed((yield* FileSystem.FileSystem).realPath(directory), () => directory || "/")
    const serveIt = (invocation: Invocation) =>
      "confine" in invocation
        ? Effect.scoped(serveLauncher(connection, invocation, invocation.confine))
        : Effect.flatMap(
            "client" in invocation ? respond(invocation.client, event, invocation) : statusLine(event, invocation),
            (response) => connection.write(writeResponse(response))
          )
    yield* asCaller(readInvocation, { argv, cwd, environment, pid: Number(pid), node }, serveIt).pipe(
      Effect.catchAllCause(
        Effect.fnUntraced(function* (cause) {
          const why = withFullDocPaths(describeCause(cause), yield* CurrentMachine)
          const blocked = { status: 2, stdout: "", stderr: `${printable(blockedBecause(why))}\n` } as const
          yield* connection.write(argv[0] === "confine" ? framed(notConfined(why)) : writeResponse(blocked))
        })
      )
    )
    yield* connection.end
  }).pipe(Effect.ignore, Effect.ensuring(connection.close))

/** Serves until it has been idle for two minutes or the listener is no longer its own, and then finishes what it has begun. */
export const serve = (
  listener: Listener,
  readInvocation: ReadInvocation
): Effect.Effect<void, never, HookServices | Scope.Scope> =>
  Effect.gen(function* () {
    const { isBusy } = yield* Enclosures.Enclosures
    let [busy, lastUse] = [0, yield* Clock.currentTimeMillis]
    const finish = Effect.map(Clock.currentTimeMillis, (now) => ([busy, lastUse] = [busy - 1, now]))
    const take = (connection: Connection.Connection) => {
      busy++
      return Effect.fork(Effect.ensuring(serveOne(readInvocation, connection), finish))
    }
    yield* Effect.forkScoped(Effect.forever(Effect.flatMap(listener.accept, take)))
    while (
      (busy > 0 || isBusy() || (yield* Clock.currentTimeMillis) - lastUse < IDLE_MILLIS) &&
      (yield* listener.isOurs)
    )
      yield* Effect.sleep(WATCH_MILLIS)
    yield* listener.close
    for (let waited = 0; busy > 0 && waited < DEADLINE_SECONDS * 1000; waited += 10) yield* Effect.sleep(10)
  }).pipe(Effect.provide(Enclosures.layer))
