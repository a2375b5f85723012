/** Decides each connection that leaves a conversation's sandbox, as one of the command that makes it. */

import * as Path from "node:path"
import * as Effect from "effect/Effect"
import { SessionState } from "highwater/state"
import { isLoopback, readHost } from "../classify/host.js"
import { raises } from "../gate/raises.js"
import { BUILTIN } from "../model/Call.js"
import { causeText, type Failure } from "../model/causes.js"
import { clipped } from "../model/printable.js"
import { followState } from "../sandbox/egress/followState.js"
import { type Destination, type Egress, Sandbox } from "../sandbox/Sandbox.js"
import { type Context, deskOf, type Staging } from "./Context.js"
import { leaveNotices } from "./explain/notices.js"
import { stepFor } from "./explain/question.js"
import type { Sender } from "./Job.js"
import { sayLost } from "./running.js"
import { checkSandbox, runningIn } from "./watch.js"

/** `untilSecret` is for a connection that must end once the session has read a secret. */
export type ConnectionVerdict =
  | { readonly passes: true; readonly untilSecret: boolean }
  | { readonly passes: false; readonly why: string }

const nameOf = (to: Destination): string =>
  "socket" in to ? to.socket : /^(80|443)$/.test(String(to.port)) ? to.host : `${to.host}:${to.port}`

export const decideConnection = (
  context: Context,
  granted: ReadonlyArray<string>,
  to: Destination
): Staging<ConnectionVerdict> =>
  Effect.gen(function* () {
    const [{ gate, session, order }, desk] = [context, deskOf(context)]
    // The commands of a conversation can talk to each other, so what one could read, any could send.
    for (const id of yield* runningIn(desk)) {
      const { lines, lost } = yield* checkSandbox(gate, desk, id, false)
      yield* leaveNotices(desk, lines)
      if (lost !== undefined) return { passes: false, why: sayLost(lost) }
    }
    const isLocal = "host" in to && isLoopback(readHost(to.host) ?? "")
    const ownPorts = isLocal ? yield* (yield* Sandbox).servedPorts(session) : []
    const wasSecret = (yield* gate.confinement.stateOf(session)).taint === "secret"
    const admission = yield* gate.confinement.connect({ session, order, to, granted, ownPorts })
    const isOwn = "port" in to && to.host === "localhost" && ownPorts.includes(to.port)
    if (admission?.refusal === undefined) {
      // If it was allowed as going to nobody, a server that starts now must not get it.
      const isToNobody = admission?.decision.judged?.flows.length === 0
      return isToNobody
        ? { passes: false, why: "no server is there." }
        : { passes: true, untilSecret: !wasSecret && !isOwn }
    }
    const { refusal, decision } = admission
    const again =
      order === undefined
        ? "It came from one of the person's hooks. They can trust that host, or put HIGHWATER_UNCONFINED=1 before the hook's command."
        : "Run the same command again, and the person is asked about it."
    const next =
      refusal.verdict === "ask"
        ? again
        : stepFor(refusal, decision, { policy: (yield* gate.policy).policy, homeFlags: context.settings.homeFlags })
    const why =
      decision.refused.length === 0 ? refusal.reason : `the session is ${SessionState.describe(decision.state)}`
    return { passes: false, why: `${why}. ${next}` }
  })

/** Such a connection leaves no record, so it must neither need a yes nor raise the session. */
const isHarmlessToReach = (
  { gate, session, order }: Context,
  place: string,
  ownPorts: ReadonlyArray<number>
): Effect.Effect<boolean, Failure> =>
  Effect.gen(function* () {
    const to = place.startsWith("/") ? { socket: place } : { host: "localhost", port: place.replace("localhost:", "") }
    const actions = [{ kind: "connect", to } as const]
    const { verdict, label } = yield* gate.check(
      { server: BUILTIN, tool: "connect", session, cwd: order?.call.cwd, arguments: { host: place }, actions },
      { ownPorts: Effect.succeed(ownPorts) }
    )
    return verdict === "allow" && !raises(yield* gate.confinement.stateOf(session), label)
  })

const wasGranted = ({ hosts, context }: Sender, place: string): boolean =>
  [...hosts, ...(context.order?.record.hosts ?? [])].includes(place)

/** `jobs` has the conversation's, the oldest first. */
export const egressOf = (jobs: ReadonlyMap<string, Sender>): Egress => ({
  environmentOf: (token) => (jobs.get(token ?? "none") ?? [...jobs.values()].at(-1))?.environment ?? {},
  mayReach: (place, ownPorts, token) => {
    const job = jobs.get(token)
    return job === undefined || wasGranted(job, place)
      ? Effect.succeed(job !== undefined)
      : job.inContext((context) => isHarmlessToReach(context, place, ownPorts))
  },
  admit: Effect.fnUntraced(function* (to, token) {
    const [all, place] = [[...jobs.values()], "socket" in to ? to.socket : `${to.host}:${to.port}`]
    // A program reaches a port or a socket of this machine directly, and so cannot give its token.
    const isDirect = "socket" in to || to.host === "localhost"
    const owner = jobs.get(token ?? "none") ?? (isDirect ? all.findLast((each) => wasGranted(each, place)) : undefined)
    const job = owner ?? all.at(-1)
    if (job === undefined) return undefined
    const { settings, session } = job.context
    const isStillPrivate = followState(Path.join(settings.home, "broker", "sessions", `${session}.json`))
    // A connection of nobody's is told to the latest command, and gets nothing of what was decided for that.
    const asNobodys = (context: Context): Context => {
      const { order } = context
      return { ...context, order: order && { ...order, record: { ...order.record, hosts: undefined } } }
    }
    const outcome = yield* job
      .inContext((context) =>
        owner ? decideConnection(context, job.hosts, to) : decideConnection(asNobodys(context), [], to)
      )
      .pipe(Effect.catchAll((error) => Effect.succeed<ConnectionVerdict>({ passes: false, why: causeText(error) })))
    const cut = (why: string): false => (
      job.output.tell(`the connection to ${clipped(nameOf(to))} was cut: ${why}`),
      false
    )
    if (!outcome.passes) return void cut(outcome.why)
    return () =>
      !outcome.untilSecret || isStillPrivate() || cut("the session has since read a secret, or its state is damaged.")
  })
})
