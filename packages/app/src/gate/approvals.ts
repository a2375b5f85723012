/** Approvals live in the journal: a refused call asks, an approval record grants, and a forwarded call spends. */

import * as Arr from "effect/Array"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { Digest } from "highwater/blobs"
import { type SessionId, SessionState } from "highwater/state"
import { onePlace } from "../classify/trusted.js"
import type { LedgerError } from "../ledger/Error.js"
import { Ledger } from "../ledger/Ledger.js"
import type { View } from "../ledger/View.js"
import { type Call, commandOf, methodOf } from "../model/Call.js"
import { isConnection } from "../model/commandParts.js"
import { type Cover, toolCover } from "../model/Cover.js"
import type { History } from "../model/Facts.js"
import { trustIn } from "../model/Flow.js"
import { canonicalJson } from "../model/json.js"
import { clipped } from "../model/printable.js"
import { coverageOf, type JournalRecord, type KnownEntry } from "../model/Record.js"
import { isAmong } from "../policy/covers.js"
import { mayTrustForSession, type Policy } from "../policy/Policy.js"
import { remember } from "./remembered.js"
import type { Workings } from "./Workings.js"

export const LIFETIME_MILLIS = 10 * 60 * 1000

export class NotApprovable extends Data.TaggedError("NotApprovable")<{
  readonly approval: string
  readonly detail: string
}> {
  override get message(): string {
    return `cannot approve ${clipped(String(this.approval))}: ${this.detail}`
  }
}

export const notWaiting = (approval: string): NotApprovable =>
  new NotApprovable({
    approval,
    detail:
      "no such call waits. It may have been answered or have lapsed; if the agent makes the call again, it asks again"
  })

export const noDestination = (approval: string): NotApprovable =>
  new NotApprovable({ approval, detail: "the call has no single destination to trust" })

const hashOf = (value: unknown): string => Digest.of(Buffer.from(canonicalJson(value)))

/** Equal for the same server, method, tool and arguments. A built-in call is its subject and what it was read to do. */
export const fingerprintOf = (call: Call): string => {
  const command = commandOf(call)
  // A model words a command's description anew each time that it repeats the command.
  const args = call.actions === undefined ? (call.arguments ?? {}) : [command ?? call.arguments, call.cwd]
  return hashOf([
    call.server,
    methodOf(call),
    call.tool,
    args,
    ...(call.lossyNumbers ?? []),
    ...(call.destinations ? [call.destinations] : [])
  ])
}

const lifetimeOf = ({ ts, expires }: JournalRecord): number =>
  expires === undefined ? LIFETIME_MILLIS : Date.parse(expires) - Date.parse(ts)

export const isFresh = (record: JournalRecord, now: number): boolean =>
  Math.abs(now - Date.parse(record.ts)) < lifetimeOf(record)

/** A question and its answer lapse when the state rises. With hooks, any conversation may be untrusted, so only a secret counts. */
export const stillHolds = ({ hooks, state: then }: JournalRecord, now: SessionState): boolean =>
  hooks ? then.taint === now.taint : SessionState.equals(then, now)

/** The answers that have not lapsed, and their spending, newest first. */
export const grantsIn = (view: View): Effect.Effect<Array<JournalRecord>, LedgerError> =>
  Effect.map(
    view.walk("grant", ({ state }) => state.taint === view.state.taint),
    (grants) => grants.filter((grant) => stillHolds(grant, view.state))
  )

/** What the answers among these records cover. */
export const coveredBy = (grants: ReadonlyArray<JournalRecord>): Array<Cover> =>
  grants.flatMap((grant) =>
    grant.type === "approval"
      ? [...coverageOf(grant), ...(grant.destination === undefined ? [] : [toolCover(grant, grant.destination)])]
      : grant.forwarded && grant.raised
        ? (grant.coverage ?? [])
        : []
  )

/** The approval that lets this call pass now, or else the id under which it asks. */
export const approvalFor = (
  view: View,
  grants: ReadonlyArray<JournalRecord>,
  fingerprint: string,
  now: number,
  hasHooks: boolean
): Pick<History, "approval" | "granted" | "renews"> => {
  const latest = grants.find((record) => record.fingerprint === fingerprint)
  if (latest?.type === "approval" && latest.approval !== undefined && !latest.spent && isFresh(latest, now))
    return { approval: latest.approval, granted: "approved", renews: coverageOf(latest) }
  // Derived, so that a call repeated while it waits keeps its id, and gets a new one once that was answered.
  return {
    approval: hashOf([view.session, hasHooks ? view.state.taint : view.state, fingerprint, latest?.seq]).slice(0, 12)
  }
}

/** The refused calls that can be approved now, oldest first. */
export const waitingIn = (view: View, now: number): Effect.Effect<Array<JournalRecord>, LedgerError> =>
  Effect.gen(function* () {
    const isRecent = (record: JournalRecord): boolean =>
      isFresh(record, now) || now - Date.parse(record.ts) < LIFETIME_MILLIS
    const recent = yield* view.walk("ask", (record) => isRecent(record) && record.state.taint === view.state.taint)
    const asks = recent.filter((ask) => stillHolds(ask, view.state))
    const settled = new Set((asks.length === 0 ? [] : yield* grantsIn(view)).map(({ approval }) => approval))
    return asks.filter((ask) => isFresh(ask, now) && !settled.has(ask.approval) && settled.add(ask.approval)).reverse()
  })

/**
 * Those of them that a person still has to look at. A cut connection is asked about again with its command, and that
 * request takes its place.
 */
export const stillNeeded = (view: View, now: number): Effect.Effect<Array<JournalRecord>, LedgerError> =>
  Effect.gen(function* () {
    const asks = yield* waitingIn(view, now)
    const grants = asks.some(isConnection) ? yield* grantsIn(view) : []
    const covered = coveredBy(grants)
    const isAskedAgain = (ask: JournalRecord): boolean =>
      isConnection(ask) &&
      ask.id !== undefined &&
      [...asks, ...grants].some(({ fingerprint, seq }) => fingerprint === ask.id && seq > ask.seq)
    const isAnswered = (ask: JournalRecord): boolean =>
      isConnection(ask) && coverageOf(ask).length > 0 && coverageOf(ask).every((cover) => isAmong(covered, cover))
    return asks.filter((ask) => !isAnswered(ask) && !isAskedAgain(ask))
  })

export const trustedIn = (view: View): Effect.Effect<Array<Cover>, LedgerError> =>
  Effect.map(view.walk("trust"), (records) => records.flatMap(coverageOf))

export class NotTrustable extends Data.TaggedError("NotTrustable")<{ readonly detail: string }> {
  override get message(): string {
    return `nothing was trusted: ${this.detail}`
  }
}

export const mustAllowTrust = (policy: Policy): Effect.Effect<void, NotTrustable> =>
  mayTrustForSession(policy)
    ? Effect.void
    : new NotTrustable({
        detail: `${policy.base?.source} locks trust or the verdicts, so nothing can be trusted for one conversation or project`
      })

export const trustInPlace = (text: unknown): Either.Either<Cover, NotTrustable> => {
  const to = typeof text === "string" ? onePlace(text.trim()) : undefined
  return to === undefined
    ? Either.left(
        new NotTrustable({
          detail: `"${clipped(String(text))}" is not one mail address, host or repository, with no wildcard or path`
        })
      )
    : Either.right(trustIn(to))
}

const trustEntry = (coverage: ReadonlyArray<Cover>, by: string | undefined): KnownEntry => ({
  type: "trust",
  coverage,
  by
})

export const trust = (
  ledger: Ledger,
  session: SessionId,
  coverage: ReadonlyArray<Cover>,
  by?: string
): Effect.Effect<void, LedgerError> =>
  ledger.transact(session, (transaction) => transaction.append(trustEntry(coverage, by)))

export interface ApproveOptions {
  /** Also trust the call's one destination, until the session's state rises. */
  readonly host?: boolean | undefined
  /** Also trust these places for the conversation, in every state. `true` stands for the call's only destination. */
  readonly trust?: boolean | string | ReadonlyArray<string> | undefined
  /** How the person gave their word, for the record. */
  readonly via?: string | undefined
  /** Who gave it, for the record. */
  readonly by?: string | undefined
}

/** How far a yes reaches, where the person has chosen less than its question offered. */
export interface Reach {
  readonly coverage: ReadonlyArray<Cover>
  /** Whether its lasting covers are kept for the project. */
  readonly remembers: boolean
}

const answering = <E>(
  ledger: Ledger,
  session: SessionId,
  approval: string,
  answer: (ask: JournalRecord, now: number) => Either.Either<ReadonlyArray<KnownEntry>, E>
): Effect.Effect<JournalRecord, E | NotApprovable | LedgerError> =>
  ledger.transact(session, (transaction) =>
    Effect.gen(function* () {
      const ask = (yield* waitingIn(transaction, transaction.now)).find((record) => record.approval === approval)
      if (ask === undefined) return yield* notWaiting(approval)
      for (const entry of yield* answer(ask, transaction.now)) yield* transaction.append(entry)
      return ask
    })
  )

const trustedWith = (
  { destinations }: JournalRecord,
  places: ApproveOptions["trust"]
): Either.Either<ReadonlyArray<Cover>, NotTrustable> => {
  if (places !== true) return Either.all(Arr.ensure<string>(places || []).map(trustInPlace))
  // The model chooses the rest, as by a link in a mail's body.
  return destinations?.length === 1
    ? Either.right(destinations.map(trustIn))
    : Either.left(new NotTrustable({ detail: "the call has no single destination, so name each place to trust" }))
}

export const approve = (
  home: Pick<Workings, "ledger" | "store">,
  session: SessionId,
  approval: string,
  { host = false, trust: places, via, by }: ApproveOptions = {},
  reach?: Reach
): Effect.Effect<void, NotApprovable | NotTrustable | LedgerError> =>
  answering(home.ledger, session, approval, (ask, now) =>
    Either.gen(function* () {
      const { server, method, tool, fingerprint, seq: call, hooks } = ask
      const coverage = reach?.coverage ?? coverageOf(ask)
      if (host && ask.destination === undefined) return yield* Either.left(noDestination(approval))
      const trusted = yield* trustedWith(ask, places)
      const yes: KnownEntry = {
        type: "approval",
        call,
        server,
        method,
        tool,
        approval,
        fingerprint,
        expires: ask.expires && new Date(now + lifetimeOf(ask)).toISOString(),
        destination: host ? ask.destination : undefined,
        coverage: coverage.length === 0 ? undefined : coverage,
        hooks,
        event: via,
        by
      }
      return trusted.length === 0 ? [yes] : [yes, trustEntry(trusted, by)]
    })
  ).pipe(Effect.flatMap((ask) => remember(home, session, reach?.remembers === false ? [] : coverageOf(ask))))

export const decline = (
  ledger: Ledger,
  session: SessionId,
  approval: string,
  by?: string
): Effect.Effect<void, NotApprovable | LedgerError> =>
  answering(ledger, session, approval, ({ server, method, tool, fingerprint, hooks, seq: call }) =>
    Either.right([{ type: "declined", call, server, method, tool, approval, fingerprint, hooks, by }])
  ).pipe(Effect.asVoid)
