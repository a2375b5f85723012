/** Carries a staged command out, with the programs that it asks to have started in enclosures of their own. */

import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Scope from "effect/Scope"
import type { Connection } from "highwater/control"
import { causeText, type Failure } from "../model/causes.js"
import { listenForParts, type Part, receivePart } from "../sandbox/partRequests.js"
import { signal, start, startLaunch } from "../sandbox/processes.js"
import type { Launch } from "../sandbox/Sandbox.js"
import { watchConfigs } from "./configLocks.js"
import { deskOf } from "./Context.js"
import { Enclosures, type Entry } from "./Enclosures.js"
import { leaveNotices } from "./explain/notices.js"
import { type Job, jobOf } from "./Job.js"
import { planPart } from "./plan/part.js"
import { afterJob } from "./running.js"
import type { HookServices } from "./Settings.js"
import { keepEdits } from "./standIns/hooks.js"
import { whilePlanning } from "./standIns/mounted.js"
import { NOT_RUN } from "./terms.js"

export type Executing<A> = Effect.Effect<A, Failure, HookServices | Enclosures | Scope.Scope>

/** A command that someone has started. */
export interface Started {
  readonly pid: number
  /** Its status, or undefined if its caller has gone before it ended. */
  readonly exited: Effect.Effect<number | undefined>
  readonly nextSignal: Effect.Effect<NodeJS.Signals>
}

export interface Outcome {
  readonly status: number
  /** Set if something may still hold its output. */
  readonly lingers: boolean
}

export interface Entered extends Entry {
  readonly job: Job
}

/** A command that was just killed, or was about to start, needs a moment until its enclosure shows that. */
const SETTLE_MILLIS = 100

/** Passes signals on until the command ends. SIGKILL is the last. */
const untilExit = ({ exited, nextSignal }: Started, send: (name: NodeJS.Signals) => Effect.Effect<unknown>) =>
  Effect.zipRight(
    Effect.forkScoped(Effect.repeat(Effect.tap(nextSignal, send), { until: (name) => name === "SIGKILL" })),
    exited
  )

/** It must follow the plan within one `whilePlanning`. */
export const enter = (job: Job): Executing<Entered> =>
  Effect.gen(function* () {
    const entry = yield* (yield* Enclosures).enter(job)
    // For the case that it is never started.
    const leave = yield* Effect.cached(entry.leave)
    yield* Effect.addFinalizer(() => leave)
    return { ...entry, job, leave }
  })

export const execute = (
  { job, occupancy, scope, leave }: Entered,
  begin: (launch: Launch) => Executing<Started>
): Executing<Outcome> =>
  Effect.gen(function* () {
    const { enclosure, stopped } = occupancy
    const tried = yield* watchConfigs(job.configs)
    if (job.asksAs !== undefined) {
      const arrivals = yield* Scope.extend(listenForParts(enclosure.bridge), scope)
      const serve = (connection: Connection.Connection) =>
        Effect.forkDaemon(servePart(job, connection, enclosure.bridge))
      yield* Effect.forkIn(Effect.forever(Effect.flatMap(arrivals.take, serve)), scope)
    }
    const started = yield* begin(yield* enclosure.launch({ ...job.command, token: job.token }))
    job.lines.forEach(job.output.tell)
    const send = yield* enclosure.started(started.pid)
    const status = yield* Effect.scoped(
      Effect.zipRight(Effect.forkScoped(Effect.zipRight(stopped, send("SIGKILL"))), untilExit(started, send))
    )
    if (status === undefined) yield* Effect.zipRight(send("SIGKILL"), Effect.sleep(SETTLE_MILLIS))
    const wasStopped = Option.isSome(yield* Deferred.poll(stopped))
    yield* afterJob(job, status, yield* tried)
    return { status: wasStopped ? NOT_RUN : (status ?? NOT_RUN), lingers: yield* leave }
  })

const runPart = (parent: Job, { request, stdio, release, nextSignal }: Part): Executing<Outcome> =>
  Effect.gen(function* () {
    // A program that gets a real credential file must find there what the line has written to its stand-in.
    yield* parent.inContext((context) =>
      Effect.flatMap(keepEdits(context), (lines) => leaveNotices(deskOf(context), lines))
    )
    const plan = yield* Effect.gen(function* () {
      const found = yield* parent.inContext((context) => planPart(context, parent, request))
      if (!("policy" in found)) return found
      return yield* enter({ ...(yield* jobOf(found, parent.output, true)), lineVariables: request.environment })
    }).pipe(whilePlanning)
    if ("refusal" in plan) return (parent.output.tell(plan.refusal), { status: NOT_RUN, lingers: false })
    if ("job" in plan)
      return yield* execute(plan, (launch) =>
        Effect.map(Effect.zipLeft(startLaunch(launch, stdio), release), (spawned) => ({ ...spawned, nextSignal }))
      )
    const spawned = yield* start(plan.argv, { stdio: [...stdio], cwd: request.cwd, env: plan.variables })
    yield* release
    const status = yield* untilExit({ ...spawned, nextSignal }, (name) => Effect.sync(() => signal(-spawned.pid, name)))
    return { status: status ?? NOT_RUN, lingers: false }
  })

const servePart = (
  parent: Job,
  connection: Connection.Connection,
  bridge: string
): Effect.Effect<void, never, HookServices | Enclosures> =>
  Effect.gen(function* () {
    const part = yield* receivePart(connection, bridge)
    const { status, lingers } = yield* Effect.catchAll(runPart(parent, part), (error) => {
      parent.output.tell(`${part.request.argv[0]} could not be confined: ${causeText(error)}`)
      return Effect.succeed({ status: NOT_RUN, lingers: false })
    })
    yield* Effect.zipRight(part.release, part.finish(status, lingers))
  }).pipe(Effect.scoped, Effect.ignore, Effect.ensuring(connection.close))
