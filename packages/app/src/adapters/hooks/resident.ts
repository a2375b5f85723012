/** The process that answers a home's hooks and supervisors. It holds no truth: all that counts is on disk. */

import * as Schema from "@effect/schema/Schema"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Scope from "effect/Scope"
import * as Struct from "effect/Struct"
import { type Connection, Lines } from "highwater/control"
import { HOOK_CLIENTS } from "../../clients/index.js"
import { lookAround } from "../../gate/consult.js"
import { CurrentMachine } from "../../gate/CurrentMachine.js"
import { describeCause, Failed, type Failure } from "../../model/causes.js"
import type { Machine } from "../../model/Machine.js"
import { withFullDocPaths } from "../../model/printable.js"
import { noteJobs } from "../../sandbox/jobIds.js"
import { Sandbox } from "../../sandbox/Sandbox.js"
import type { Desk } from "../../sandbox/sessionNotes.js"
import { whilePlanning } from "../../sandbox/standIns/mounted.js"
import { noteUncovered } from "../../sandbox/watch.js"
import { type Context, type Staging } from "./confine/Context.js"
import { contextOf } from "./confine/line.js"
import { leaveNotices } from "./confine/notices.js"
import { planPart } from "./confine/part.js"
import { planCommand } from "./confine/plan.js"
import { checkRunning, decideConnection, lastLook } from "./confine/running.js"
import { type Answers, type Ask, type Caller, type Ordered, type Reply, type Report, Request } from "./messages.js"
import { respond } from "./respond.js"
import { type HookServices, type Invocation, openGate } from "./Settings.js"
import { keepEdits } from "./standIns.js"
import { DEADLINE_SECONDS, LONGEST_EVENT } from "./terms.js"

/** Reads a caller's arguments as the command line does, on the current machine. */
export type ReadInvocation = (argv: ReadonlyArray<string>) => Effect.Effect<Invocation, Failure>

/** Where the requests come in. */
export interface Door {
  readonly accept: Effect.Effect<Connection.Connection>
  /** False once the home is gone, or another resident has taken the address. */
  readonly isOurs: Effect.Effect<boolean>
  readonly close: Effect.Effect<void>
}

const IDLE_MILLIS = 2 * 60 * 1000
const WATCH_MILLIS = 1000
/** An event is JSON, and as a string in the request it may double. */
const LONGEST_REQUEST = 3 * LONGEST_EVENT

const readRequest = Schema.decodeUnknown(Schema.parseJson(Request))

const machineOf = (own: Machine, { cwd, environment, pid, node }: Caller): Machine => {
  const { platform, user, host, packageRoot } = own
  const userHome = environment[platform === "win32" ? "USERPROFILE" : "HOME"] || own.userHome
  return { platform, user, host, packageRoot, userHome, cwd, environment, pid, node }
}

const answerOn = (invocation: Invocation, ask: Ask): Effect.Effect<Answers[Ask["kind"]], Failure, HookServices> => {
  if (ask.kind === "event" && "client" in invocation) return respond(invocation.client, ask.text, invocation)
  if (ask.kind === "event" || "client" in invocation)
    return new Failed({ message: "the request does not fit its command" })
  if (ask.kind === "plan") return whilePlanning(planCommand(invocation, invocation.confine))
  const inContext = <A>({ session, seq }: Ordered, use: (context: Context) => Staging<A>): Staging<A> =>
    Effect.flatMap(
      Effect.flatMap(openGate(invocation, { session }), (gate) => contextOf(gate, invocation, session, seq)),
      use
    )
  const deskFor = ({ session }: Ordered): Desk => ({ home: invocation.home, session })
  switch (ask.kind) {
    case "part":
      // A program that gets a real credential file must find there what the line has written to its stand-in.
      return inContext(ask.ordered, (context) =>
        keepEdits(context).pipe(
          Effect.flatMap((lines) => leaveNotices(deskFor(ask.ordered), lines)),
          Effect.zipRight(whilePlanning(planPart(context, ask)))
        )
      )
    case "connect":
      return inContext(ask.ordered, (context) =>
        decideConnection(context, ask.ordered, { host: ask.host, port: ask.port })
      )
    case "relay":
      return inContext(ask.ordered, (context) => decideConnection(context, ask.ordered, { socket: ask.socket }))
    case "jobs":
      return Effect.as(noteJobs(deskFor(ask.ordered), ask), null)
    case "uncovered":
      return Effect.as(noteUncovered(deskFor(ask.ordered), ask.ordered.job ?? "", ask.paths), null)
    case "check":
      return inContext(ask.ordered, (context) => checkRunning(context, ask.ordered, ask.isThorough, ask.canTell))
    case "release": {
      const { ordered } = ask
      const release = Effect.flatMap(Effect.zip(Sandbox, CurrentMachine), ([sandbox, { pid }]) =>
        sandbox.release(ordered?.job ?? String(pid))
      )
      return Effect.ensuring(
        ordered === undefined
          ? Effect.succeed<Report>({ lines: [] })
          : inContext(ordered, (context) => lastLook(context, ordered, ask)),
        // If this fails, the next sandbox to end clears up.
        Effect.ignore(release)
      )
    }
  }
}

export const answer = (
  readInvocation: ReadInvocation,
  { caller, ask }: Request
): Effect.Effect<Answers[Ask["kind"]], Failure, HookServices> =>
  Effect.gen(function* () {
    const given = machineOf(yield* CurrentMachine, caller)
    const on = (machine: Machine) => Effect.provideService(CurrentMachine, machine)
    // A project's files must not choose the hook's settings, so what the client loaded from them is left out.
    const { projectVariables } = HOOK_CLIENTS.find(({ name }) => caller.argv.includes(name)) ?? {}
    const loaded = ask.kind === "event" && projectVariables ? yield* on(given)(lookAround(projectVariables)) : []
    const machine = { ...given, environment: Struct.omit(given.environment, ...loaded) }
    return yield* on(machine)(Effect.flatMap(readInvocation(caller.argv), (invocation) => answerOn(invocation, ask)))
  })

const serveOne = (
  readInvocation: ReadInvocation,
  connection: Connection.Connection
): Effect.Effect<void, never, HookServices> =>
  Effect.gen(function* () {
    const [line] = yield* Lines.reader(connection.read, LONGEST_REQUEST)
    return yield* answer(readInvocation, yield* readRequest(line?.toString()))
  }).pipe(
    Effect.matchCauseEffect({
      onSuccess: (answer) => Effect.succeed<Reply>({ answer }),
      onFailure: (cause) =>
        Effect.map(CurrentMachine, (machine) => ({
          failure: withFullDocPaths(describeCause(cause), machine)
        }))
    }),
    Effect.flatMap((reply) => connection.write(`${JSON.stringify(reply)}\n`)),
    Effect.zipRight(connection.end),
    Effect.ignore,
    Effect.ensuring(connection.close)
  )

/** Serves until it has been idle for two minutes or the door is no longer its own, and then finishes what it has begun. */
export const serve = (
  door: Door,
  readInvocation: ReadInvocation
): Effect.Effect<void, never, HookServices | Scope.Scope> =>
  Effect.gen(function* () {
    let [busy, lastUse] = [0, yield* Clock.currentTimeMillis]
    const finish = Effect.map(Clock.currentTimeMillis, (now) => ([busy, lastUse] = [busy - 1, now]))
    const take = (connection: Connection.Connection) => {
      busy++
      return Effect.fork(Effect.ensuring(serveOne(readInvocation, connection), finish))
    }
    yield* Effect.forkScoped(Effect.forever(Effect.flatMap(door.accept, take)))
    while ((busy > 0 || (yield* Clock.currentTimeMillis) - lastUse < IDLE_MILLIS) && (yield* door.isOurs))
      yield* Effect.sleep(WATCH_MILLIS)
    yield* door.close
    for (let waited = 0; busy > 0 && waited < DEADLINE_SECONDS * 1000; waited += 10) yield* Effect.sleep(10)
  })
