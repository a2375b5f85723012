import { inspect } from "node:util"
import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Exit from "effect/Exit"
import { Label, type SessionId, SessionState } from "highwater/state"
import type { LedgerError } from "../ledger/Error.js"
import { Ledger } from "../ledger/Ledger.js"
import { LedgerStore } from "../ledger/LedgerStore.js"
import * as Pointers from "../ledger/pointers.js"
import type { Call } from "../model/Call.js"
import type { Entry } from "../model/Record.js"
import { makeAdmit, type AdmitOptions, type AdmissionOptions, type Ticket, type Unrecordable } from "./admit.js"
import * as Approvals from "./approvals.js"
import { PolicySource, type Reading } from "./PolicySource.js"
import type { Refused } from "./Refused.js"
import { oncePerBatch } from "./sharedReads.js"
import type { Symlinks } from "./Symlinks.js"

export type GateError = Refused | Unrecordable | LedgerError

export interface ObserveOptions {
  readonly label?: Label | undefined
  readonly payload?: Uint8Array | undefined
  /** Sessions to raise besides the current one. */
  readonly sessions?: ReadonlyArray<SessionId> | undefined
  /** The call that it came with, if that is known. */
  readonly during?: Ticket | undefined
  /** Record it only where it raises the state. */
  readonly ifItRaises?: boolean | undefined
}

/** Decides, labels and records an agent's calls. It knows nothing of MCP or of processes. */
export interface Gate {
  /**
   * Records the call, runs the effect if the verdict allows it, and then raises the session and records the outcome,
   * a failure included. The outcome is withheld if that cannot be done.
   */
  readonly guard: <A, E, R>(call: Call, effect: Effect.Effect<A, E, R>) => Effect.Effect<A, E | GateError, R>
  /** The first half of `guard`, for a caller that runs the call itself. */
  readonly admit: (call: Call, options?: AdmitOptions) => Effect.Effect<Ticket, GateError>
  /** The second half. Hand the result to the agent only once this succeeds. `label` can only add to the policy's. */
  readonly settle: (ticket: Ticket, result: Uint8Array, label?: Label) => Effect.Effect<SessionState, LedgerError>
  /** Records that a call will get no result. */
  readonly abandon: (ticket: Ticket, reason: string) => Effect.Effect<unknown, LedgerError>
  /** Records something that answers no call, and gives the current session's state after it. */
  readonly observe: (entry: Entry, options?: ObserveOptions) => Effect.Effect<SessionState, LedgerError>
  /** A person's word that a refused call may pass once. Never let the agent reach it. */
  readonly approve: (
    refusal: Refused,
    options?: Approvals.ApproveOptions
  ) => Effect.Effect<void, Approvals.NotApprovable | LedgerError>
  readonly session: Effect.Effect<SessionId, LedgerError>
  readonly state: Effect.Effect<SessionState, LedgerError>
  readonly policy: Effect.Effect<Reading>
}

export const Gate: Context.Tag<Gate, Gate> = Context.GenericTag("highwater/Gate")

export type Options = AdmissionOptions

/** JSON where the value has such a form, and its inspected text where it has none, as with a cycle or a bigint. */
const describe = (value: unknown): Uint8Array =>
  Buffer.from(
    Either.getOrElse(
      Either.try(() => JSON.stringify(value)),
      () => inspect(value, { depth: null })
    )
  )

const outcomeOf = <A, E>(exit: Exit.Exit<A, E>): Uint8Array =>
  describe(Exit.isSuccess(exit) ? { result: exit.value } : { error: Cause.pretty(exit.cause) })

const attributed = (entry: Entry, ticket: Ticket | undefined, session: SessionId): Entry =>
  ticket === undefined
    ? entry
    : {
        ...ticket.name,
        ...entry,
        call: ticket.seq,
        callSession: ticket.session === session ? undefined : ticket.session
      }

export const make = (
  options: Options = {}
): Effect.Effect<Gate, never, Ledger | LedgerStore | PolicySource | Symlinks> =>
  Effect.gen(function* () {
    const ledger = yield* Ledger
    const session =
      options.session === undefined
        ? Pointers.current(yield* LedgerStore, options.client ?? Pointers.DEFAULT_CLIENT)
        : Effect.succeed(options.session)
    const admit = yield* makeAdmit(oncePerBatch(session), options)
    const sessionAfterwards = oncePerBatch(session)

    const record = (id: SessionId, entry: Entry, { label, payload, ifItRaises }: ObserveOptions) =>
      ledger.transact(id, (transaction) =>
        ifItRaises &&
        SessionState.equals(transaction.state, SessionState.raise(transaction.state, label ?? Label.lowest))
          ? Effect.succeed(transaction.state)
          : Effect.map(transaction.append(entry, { label, payload }), ({ record }) => record.state)
      )

    const settle: Gate["settle"] = (ticket, payload, extra = Label.lowest) => {
      const label = Label.join(ticket.label, extra)
      const { server, method, tool } = ticket.name
      const links = (ticket.sentToPublic && label.class === "public") || undefined
      const entry = {
        type: "result",
        call: ticket.seq,
        server,
        method,
        tool,
        class: label.class,
        untrusted: label.untrusted,
        links
      }
      // The pointer is read afterwards, so that a switch during the first write is not missed.
      return Effect.flatMap(record(ticket.session, entry, { label, payload }), (state) =>
        Effect.flatMap(sessionAfterwards, (now) =>
          now === ticket.session
            ? Effect.succeed(state)
            : record(now, { ...entry, links: undefined, callSession: ticket.session }, { label, payload })
        )
      )
    }

    return {
      admit,
      settle,
      abandon: ({ session, seq, name }, reason) =>
        record(session, { type: "unanswered", call: seq, ...name, reason }, {}),
      guard: (call, effect) =>
        Effect.uninterruptibleMask((restore) =>
          Effect.gen(function* () {
            const ticket = yield* restore(admit(call))
            const exit = yield* Effect.exit(restore(effect))
            yield* settle(ticket, outcomeOf(exit))
            return yield* exit
          })
        ).pipe(Effect.withSpan("Gate.guard", { captureStackTrace: false })),
      observe: (entry, options = {}) =>
        Effect.gen(function* () {
          const now = yield* session
          const recordIn = (id: SessionId) =>
            record(id, attributed({ ...entry, ...options.label }, options.during, id), options)
          for (const other of new Set(options.sessions)) if (other !== now) yield* recordIn(other)
          return yield* recordIn(now)
        }),
      approve: (refusal, options) =>
        refusal.approval === undefined
          ? new Approvals.NotApprovable({ approval: refusal.call, detail: "its verdict is deny" })
          : Approvals.approve(ledger, refusal.session, refusal.approval, options),
      session,
      state: Effect.map(Effect.flatMap(session, ledger.view), ({ state }) => state),
      policy: (yield* PolicySource).current
    }
  })
