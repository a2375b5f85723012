/** The sandboxes that stand in this resident. A command joins the enclosure that has its policy, if one is intact. */

import { hash } from "node:crypto"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Exit from "effect/Exit"
import * as Hash from "effect/Hash"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import type { SessionId } from "highwater/state"
import { type Enclosure, type OpenSandbox, Sandbox, SandboxUnavailable } from "../sandbox/Sandbox.js"
import type { SandboxPolicy } from "../sandbox/SandboxPolicy.js"
import type { Context as Confined, Staging } from "./Context.js"
import { egressOf } from "./egress.js"
import { type Job, type Sender, senderOf } from "./Job.js"
import { type Occupancy, occupy } from "./Occupancy.js"
import { lastLook } from "./running.js"
import { noteMounted, stillMounted } from "./standIns/mounted.js"

export interface Entry {
  readonly occupancy: Occupancy
  /** It closes when the enclosure is empty. */
  readonly scope: Scope.Scope
  /** For when the job's own command has ended. It gives whether anything still runs in the enclosure. */
  readonly leave: Effect.Effect<boolean>
}

export interface Enclosures {
  readonly enter: (job: Job) => Staging<Entry>
  /** Gives the jobs that a killed resident has left their network and their ports again, with no grant. */
  readonly adopt: (context: Confined) => Staging<void>
  /** Takes down what a session has no more use for. */
  readonly retire: (session: SessionId) => Effect.Effect<void>
  /** Kills all that runs in a session's sandbox, and gives whether it is empty then. */
  readonly clear: (session: SessionId) => Effect.Effect<boolean>
  readonly isBusy: () => boolean
}

export const Enclosures: Context.Tag<Enclosures, Enclosures> = Context.GenericTag("highwater/Enclosures")

/** For a hook, which is answered the same where nothing stands, or where this step fails. */
export const withEnclosures = <E, R>(
  step: (enclosures: Enclosures) => Effect.Effect<void, E, R>
): Effect.Effect<void, never, R> => Effect.ignore(Effect.flatMap(Effect.serviceOptional(Enclosures), step))

interface Standing {
  readonly enclosure: Enclosure
  readonly scope: Scope.CloseableScope
  /** What tells its policy from others, while further commands may join it. */
  key: string | undefined
  use: { readonly occupancy: Occupancy; readonly scope: Scope.CloseableScope } | undefined
  idleSince: number
}

interface Conversation {
  readonly sandbox: OpenSandbox
  readonly scope: Scope.CloseableScope
  readonly standing: Set<Standing>
  /** By their tokens. */
  readonly jobs: Map<string, Sender>
  /** Set once its client has ended it. What a job still uses goes when that job does. */
  hasEnded?: boolean
}

const IDLE_MILLIS = 2 * 60 * 1000
const TICK_MILLIS = 250
const MOST_TRIES = 10
/** In the place of a token, for the jobs of an earlier resident. */
const ADOPTED = ""

const digests = new WeakMap<object, string>()

/** A view is large, and is the same object from one command to the next. Of its sockets, only those that are served count. */
const keyOf = ({ view, untouchable, ...rest }: SandboxPolicy, { watched }: Job): string => {
  const digestOf = (value: object): string => {
    const digest = digests.get(value) ?? hash("sha256", JSON.stringify({ ...value, sockets: undefined }))
    return (digests.set(value, digest), digest)
  }
  return JSON.stringify([digestOf(view), untouchable && digestOf(untouchable), rest, watched?.lapsed])
}

const close = (scope: Scope.CloseableScope): Effect.Effect<void> => Scope.close(scope, Exit.void)

/** What is made stays until its scope is closed. */
const within = <A, E, R>(parent: Scope.Scope, make: Effect.Effect<A, E, R>) =>
  Effect.flatMap(Scope.fork(parent, ExecutionStrategy.sequential), (scope) =>
    Effect.map(
      Effect.onError(Scope.extend(make, scope), () => close(scope)),
      (made) => [made, scope] as const
    )
  )

/** Its masks are kept for as long as it stands. */
const enclose = Effect.fnUntraced(function* (
  sandbox: OpenSandbox,
  policy: SandboxPolicy,
  { token, mounted, context }: Job
) {
  const [enclosure, { home }] = [yield* sandbox.enclose(policy, token), context.settings]
  yield* Effect.acquireRelease(noteMounted(home, enclosure.id, { ...mounted, projects: [] }), () =>
    Effect.ignore(stillMounted(home, enclosure.id))
  )
  return enclosure
})

const occupanciesOf = ({ standing }: Conversation): Array<Occupancy> =>
  [...standing].flatMap(({ use }) => use?.occupancy ?? [])

const takeDown = (conversation: Conversation, standing: Standing): Effect.Effect<void> =>
  Effect.suspend(() => (conversation.standing.delete(standing) ? close(standing.scope) : Effect.void))

export const layer: Layer.Layer<Enclosures, never, Sandbox> = Layer.scoped(
  Enclosures,
  Effect.gen(function* () {
    const [sandboxes, scope] = [yield* Sandbox, yield* Effect.scope]
    const conversations = new Map<SessionId, Conversation>()
    // A lock for each session would have to be forgotten at some time. Two that share one only wait for each other.
    const locks = Array.from({ length: 64 }, () => Effect.unsafeMakeSemaphore(1))
    const inTurn = (session: SessionId) =>
      (locks.at(Hash.string(session) % locks.length) as Effect.Semaphore).withPermits(1)

    const conversationOf = Effect.fnUntraced(function* (session: SessionId) {
      const known = conversations.get(session)
      if (known !== undefined && (yield* known.sandbox.isAlive)) return known
      if (known !== undefined) yield* close(known.scope)
      const jobs = new Map<string, Sender>()
      const [sandbox, own] = yield* within(scope, sandboxes.open(session, egressOf(jobs)))
      const conversation: Conversation = { sandbox, scope: own, standing: new Set(), jobs }
      return (conversations.set(session, conversation), conversation)
    })

    /** Ends the occupancy if nothing runs in it. Its last look waits for every plan, so that comes after the session's turn. */
    const vacate = Effect.fnUntraced(function* (conversation: Conversation, standing: Standing) {
      const { use, enclosure } = standing
      if (use === undefined || use.occupancy.running.size > 0 || (yield* enclosure.isOccupied)) return undefined
      Object.assign(standing, { use: undefined, idleSince: yield* Clock.currentTimeMillis })
      const { id, jobs } = use.occupancy
      for (const { token } of jobs) conversation.jobs.delete(token)
      yield* close(use.scope)
      if (standing.key === undefined || conversation.hasEnded) yield* takeDown(conversation, standing)
      return Effect.forEach(jobs.slice(-1), (job) => lastLook(job, id), { discard: true })
    })

    const retireIdle = (session: SessionId, before: number): Effect.Effect<void> =>
      Effect.gen(function* () {
        const conversation = conversations.get(session)
        if (conversation === undefined) return
        for (const standing of conversation.standing)
          if (standing.use === undefined && standing.idleSince <= before) yield* takeDown(conversation, standing)
      }).pipe(inTurn(session))

    const retire = (session: SessionId, before = Infinity): Effect.Effect<void> =>
      Effect.suspend(() => {
        const conversation = conversations.get(session)
        return conversation?.standing.size === 0 && conversation.jobs.size === 0 && conversations.delete(session)
          ? close(conversation.scope)
          : Effect.void
      }).pipe(inTurn(session), (closing) => Effect.zipRight(retireIdle(session, before), closing))

    const join = Effect.fnUntraced(function* (conversation: Conversation, job: Job) {
      const ownSince = Math.min(...occupanciesOf(conversation).map(({ since }) => since))
      const policy = { ...job.policy, served: yield* sandboxes.servedOutside(job.policy.view, ownSince) }
      const key = job.hasGrants || job.asksAs || policy.isSolitary ? undefined : keyOf(policy, job)
      let standing = [...conversation.standing].find((each) => key !== undefined && each.key === key)
      if (standing === undefined) {
        const [enclosure, own] = yield* within(conversation.scope, enclose(conversation.sandbox, policy, job))
        standing = { enclosure, scope: own, key: enclosure.isByName ? undefined : key, use: undefined, idleSince: 0 }
        conversation.standing.add(standing)
      }
      if (standing.use === undefined) {
        const [occupancy, own] = yield* within(standing.scope, occupy(standing.enclosure, job))
        standing.use = { occupancy, scope: own }
      }
      const { occupancy } = standing.use
      // Only now, since the watch knows nothing of what was replaced before it began.
      if (yield* standing.enclosure.isIntact) {
        if (!occupancy.jobs.includes(job)) occupancy.jobs.push(job)
        occupancy.running.add(job)
        return { standing, ...standing.use }
      }
      standing.key = undefined
      if (occupancy.jobs[0] !== job) return undefined
      standing.use = undefined
      yield* Effect.zipRight(occupancy.abandon, takeDown(conversation, standing))
      return undefined
    })

    const enter = Effect.fnUntraced(function* (job: Job) {
      const { session } = job.context
      const conversation = yield* conversationOf(session)
      conversation.hasEnded = false
      conversation.jobs.set(job.token, job)
      const joined = yield* Effect.repeat(join(conversation, job), {
        until: (found) => found !== undefined,
        times: MOST_TRIES
      }).pipe(
        Effect.flatMap((found) =>
          found
            ? Effect.succeed(found)
            : new SandboxUnavailable({ detail: "the files that it must cover keep changing" })
        ),
        Effect.onError(() => Effect.sync(() => conversation.jobs.delete(job.token)))
      )
      yield* conversation.sandbox.followPorts
      const leave = Effect.gen(function* () {
        joined.occupancy.running.delete(job)
        const lastSteps = yield* inTurn(session)(vacate(conversation, joined.standing))
        yield* lastSteps ?? Effect.zipRight(joined.occupancy.check(true), conversation.sandbox.followPorts)
        // git may have replaced a file with its grant.
        for (const other of occupanciesOf(conversation)) yield* other.recheck
        return lastSteps === undefined
      })
      return { occupancy: joined.occupancy, scope: joined.scope, leave }
    })

    const tend = Effect.fnUntraced(function* (session: SessionId, conversation: Conversation) {
      if (conversation.jobs.has(ADOPTED) && !(yield* conversation.sandbox.hasProcesses))
        conversation.jobs.delete(ADOPTED)
      if (conversation.jobs.size > 0) yield* conversation.sandbox.followPorts
      for (const standing of conversation.standing)
        yield* Effect.forkIn((yield* inTurn(session)(vacate(conversation, standing))) ?? Effect.void, scope)
      yield* retire(session, (yield* Clock.currentTimeMillis) - IDLE_MILLIS)
    })
    const tick = Effect.suspend(() =>
      Effect.forEach(conversations, (each) => tend(...each), { concurrency: "unbounded" })
    )
    yield* Effect.forkScoped(
      Effect.interruptible(Effect.forever(Effect.delay(Effect.uninterruptible(tick), TICK_MILLIS)))
    )

    return {
      enter: (job) =>
        Effect.forEach(job.meetsPlaceholders ? [...conversations.keys()] : [], (session) =>
          retireIdle(session, Infinity)
        ).pipe(Effect.zipRight(inTurn(job.context.session)(enter(job))), Effect.uninterruptible),
      adopt: (context) =>
        Effect.gen(function* () {
          if (conversations.has(context.session) || !(yield* sandboxes.isLeft(context.session))) return
          const { jobs, sandbox } = yield* conversationOf(context.session)
          jobs.set(ADOPTED, yield* senderOf(context))
          yield* sandbox.followPorts
        }).pipe(inTurn(context.session), Effect.uninterruptible),
      retire: (session) =>
        Effect.suspend(() => (Object.assign(conversations.get(session) ?? {}, { hasEnded: true }), retire(session))),
      clear: Effect.fnUntraced(function* (session) {
        const conversation = conversations.get(session)
        if (conversation === undefined) return true
        for (let tries = 0; tries < MOST_TRIES; tries++) {
          const standing = [...conversation.standing].map(({ enclosure }) => enclosure)
          const occupied = yield* Effect.filter(standing, ({ isOccupied }) => isOccupied)
          if (occupied.length === 0 && !(yield* conversation.sandbox.hasProcesses))
            return yield* Effect.as(tend(session, conversation), true)
          for (const { stop } of occupied) yield* stop
          yield* Effect.sleep(10 * 2 ** Math.min(tries, 4))
        }
        return false
      }),
      isBusy: () => [...conversations.values()].some(({ jobs }) => jobs.size > 0)
    }
  })
)
