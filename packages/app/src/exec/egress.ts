/** Finds the command that a connection belongs to, and whether highwater has to see its requests. */

import * as Effect from "effect/Effect"
import { endpointOf, readEndpoint } from "../classify/host.js"
import { knownHost } from "../classify/knownHosts.js"
import { certificateFor } from "../egress/authority.js"
import type { Admission, Caller, Destination, Egress, Endpoint } from "../egress/Egress.js"
import { loopbackNames } from "../egress/names.js"
import { proxiesOfTools } from "../egress/proxies.js"
import { rootsContext } from "../egress/roots.js"
import { lookAround } from "../host/consult.js"
import type { Action } from "../model/Action.js"
import { causeText } from "../model/causes.js"
import { permitOf } from "../policy/requests.js"
import { Sandbox } from "../sandbox/Sandbox.js"
import { standInKey } from "../sandbox/standIns/key.js"
import { admitFor, connectionTo, isHarmless, type Wanted } from "./connections.js"
import type { Context, Staging } from "./Context.js"
import { NO_HOSTS, type Sender } from "./Job.js"
import { loansFor } from "./loans.js"
import { makeJudge } from "./requests.js"

/** A connection of nobody's is told to the latest command, and gets nothing of what was decided for that. */
const asNobodys = (sender: Sender): Sender => {
  const bare = (context: Context): Context => {
    const { order } = context
    return { ...context, order: order && { ...order, record: { ...order.record, hosts: undefined } } }
  }
  const inContext: Sender["inContext"] = (step) => sender.inContext((context) => step(bare(context)))
  return { ...sender, context: bare(sender.context), granted: NO_HOSTS, inContext }
}

const wasDecided = ({ context }: Sender, need: Action): boolean =>
  context.order?.record.hosts?.includes(permitOf(need) ?? "") === true

/** Whether it is a server of this conversation's, under a name that /etc/hosts gives to this machine. */
const isOwnServer = ({ session }: Context, { host, port }: Endpoint): Staging<boolean> =>
  Effect.gen(function* () {
    if (!(yield* (yield* Sandbox).servedPorts(session)).includes(port)) return false
    return yield* lookAround(({ disk }) => loopbackNames(disk.text("/etc/hosts")).some(([, name]) => name === host))
  })

/** `unreadable` has the hosts at which a program of this conversation has turned our certificate down. */
const admitTo = (sender: Sender, to: Endpoint, unreadable: Set<string>): Effect.Effect<Admission> =>
  Effect.gen(function* () {
    const [{ home }, place] = [sender.context.settings, endpointOf(to.host, String(to.port))]
    if (place.startsWith("localhost:")) return yield* admitFor(sender, connectionTo(to))
    if (yield* sender.inContext((context) => isOwnServer(context, to)))
      return yield* admitFor(sender, connectionTo({ ...to, host: "localhost" }))
    const loans = (yield* sender.inContext(loansFor)).filter(({ host }) => host === place)
    if (knownHost(place) === undefined && loans.length === 0) return yield* admitFor(sender, connectionTo(to))

    const need: Action = { kind: "request", what: "tunnel", host: place }
    const tunnel: Wanted = { place, needs: [need] }
    const isTunnelled =
      (sender.granted.hasOwnLogin && sender.granted.hosts.includes(to.host)) ||
      wasDecided(sender, need) ||
      (unreadable.has(place) && (yield* sender.inContext((context) => isHarmless(context, tunnel))))
    if (isTunnelled) return yield* admitFor(sender, tunnel)
    return {
      _tag: "Inspection",
      certificate: sender.inContext(() => certificateFor(home, to.host)),
      judge: makeJudge(sender, to, loans, yield* sender.inContext(() => standInKey(home))),
      cannotRead: Effect.map(
        Effect.suspend(() => (unreadable.add(place), admitFor(sender, tunnel))),
        ({ _tag }) => {
          if (_tag === "Passage")
            sender.output.tell(
              `a program turned down highwater's certificate for ${place}. Run it again, and it gets the real one.`
            )
        }
      )
    } satisfies Admission
  }).pipe(
    Effect.catchAll((error) => {
      const why = `the connection to ${to.host} was cut: ${causeText(error)}`
      return Effect.sync((): Admission => (sender.output.tell(why), { _tag: "Refusal", why }))
    })
  )

const destinationAt = (place: string): Destination =>
  place.startsWith("/") ? { socket: place } : { host: "localhost", port: Number(readEndpoint(place).port) }

/** `jobs` has the conversation's, the oldest first. */
export const egressOf = (jobs: ReadonlyMap<string, Sender>): Egress => {
  const unreadable = new Set<string>()
  const callerFor = (sender: Sender): Caller => ({
    admit: (to) => ("socket" in to ? admitFor(sender, connectionTo(to)) : admitTo(sender, to, unreadable)),
    tell: sender.output.tell,
    environment: sender.environment,
    proxies: Effect.orElseSucceed(
      sender.inContext(() => proxiesOfTools),
      () => []
    ),
    roots: sender.inContext(() => rootsContext)
  })
  return {
    callerOf: (origin) => {
      const latest = [...jobs.values()].at(-1)
      // A job stays for as long as a process of it does, so a single one needs no search.
      return latest && callerFor(jobs.size === 1 ? latest : (jobs.get(origin() ?? "none") ?? asNobodys(latest)))
    },
    mayReach: (place, ownPorts, token) => {
      const job = jobs.get(token)
      return job === undefined || [...job.granted.hosts, ...(job.context.order?.record.hosts ?? [])].includes(place)
        ? Effect.succeed(job !== undefined)
        : job.inContext((context) => isHarmless(context, connectionTo(destinationAt(place)), ownPorts))
    }
  }
}
