/** Decides a connection, or a request within one, as one of the command that makes it. */

import * as Path from "node:path"
import * as Effect from "effect/Effect"
import { endpointOf } from "../classify/host.js"
import type { Destination, Passage, Refusal } from "../egress/Egress.js"
import { followState } from "../egress/followState.js"
import type { Connection } from "../gate/confinement.js"
import { raises } from "../gate/raises.js"
import type { Action } from "../model/Action.js"
import { BUILTIN } from "../model/Call.js"
import { causeText, type Failure } from "../model/causes.js"
import { describeFlow } from "../model/Flow.js"
import { hasRead } from "../model/plainState.js"
import { clipped } from "../model/printable.js"
import { Sandbox } from "../sandbox/Sandbox.js"
import { type Context, deskOf, type Staging } from "./Context.js"
import { leaveNotices } from "./explain/notices.js"
import { stepFor } from "./explain/question.js"
import type { Sender } from "./Job.js"
import { sayLost } from "./running.js"
import { checkSandbox, runningIn } from "./watch.js"

export type Wanted = Pick<Connection, "place" | "needs" | "request" | "lent">

export const connectionTo = (to: Destination): Wanted =>
  "socket" in to
    ? { place: to.socket, needs: [{ kind: "connect", to }] }
    : {
        place: endpointOf(to.host, String(to.port)),
        needs: [{ kind: "connect", to: { host: to.host, port: String(to.port) } }]
      }

/** `untilSecret` is for a connection that must end once the session has read a secret. */
export type ConnectionVerdict =
  | { readonly passes: true; readonly untilSecret: boolean }
  | { readonly passes: false; readonly why: string }

export const decideConnection = (
  context: Context,
  granted: Connection["granted"],
  wanted: Wanted
): Staging<ConnectionVerdict> =>
  Effect.gen(function* () {
    const [{ gate, session, order }, desk, { place }] = [context, deskOf(context), wanted]
    // The commands of a conversation can talk to each other, so what one could read, any could send.
    for (const id of yield* runningIn(desk)) {
      const { lines, lost } = yield* checkSandbox(gate, desk, id, false)
      yield* leaveNotices(desk, lines)
      if (lost !== undefined) return { passes: false, why: sayLost(lost) }
    }
    const ownPorts = place.startsWith("localhost:") ? yield* (yield* Sandbox).servedPorts(session) : []
    const wasSecret = (yield* gate.confinement.stateOf(session)).taint === "secret"
    const admission = yield* gate.confinement.connect({ ...wanted, session, order, granted, ownPorts })
    const isOwn = ownPorts.some((port) => place === `localhost:${port}`)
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
    // The line has named the place already, so a plain connection to it needs no more words.
    const does = decision.refused
      .filter((flow) => flow.kind !== "connect" || flow.to !== place)
      .map((flow) => `it ${clipped(describeFlow(flow), 300)}`)
    const isSecret = decision.state.taint === "secret"
    const reasons = [...does, ...(isSecret ? [`the conversation has read ${hasRead(decision.state)}`] : [])]
    const why = decision.refused.length === 0 ? refusal.reason : reasons.join(", and ") || "that place is not trusted"
    return { passes: false, why: `${why}. ${next}` }
  })

/** It records the verdict, and tells the command of a refusal. */
export const admitFor = (sender: Sender, wanted: Wanted): Effect.Effect<Refusal | Passage> =>
  Effect.gen(function* () {
    const { settings, session } = sender.context
    const isStillPrivate = followState(Path.join(settings.home, "broker", "sessions", `${session}.json`))
    const outcome = yield* sender
      .inContext((context) => decideConnection(context, sender.granted, wanted))
      .pipe(Effect.catchAll((error) => Effect.succeed<ConnectionVerdict>({ passes: false, why: causeText(error) })))
    const cut = (reason: string): Refusal => {
      const why = `the connection to ${clipped(wanted.place)} was cut: ${reason}`
      return (sender.output.tell(why), { _tag: "Refusal", why })
    }
    if (!outcome.passes) return cut(outcome.why)
    return {
      _tag: "Passage",
      mayGoOn: () =>
        !outcome.untilSecret ||
        isStillPrivate() ||
        !cut("the session has since read a secret, or its state is damaged.")
    }
  })

/** Whether it would need no yes, and not raise the session. It leaves no record. */
export const isHarmless = (
  { gate, session, order }: Context,
  { place, needs }: { readonly place: string; readonly needs: ReadonlyArray<Action> },
  ownPorts: ReadonlyArray<number> = []
): Effect.Effect<boolean, Failure> =>
  Effect.gen(function* () {
    const { verdict, label } = yield* gate.check(
      { server: BUILTIN, tool: "connect", session, cwd: order?.call.cwd, arguments: { host: place }, actions: needs },
      { ownPorts: Effect.succeed(ownPorts) }
    )
    return verdict === "allow" && !raises(yield* gate.confinement.stateOf(session), label)
  })
