import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Stream from "effect/Stream"
import { Label, SessionId, SessionState } from "highwater/state"
import type { LedgerError } from "../ledger/Error.js"
import { Ledger } from "../ledger/Ledger.js"
import { LedgerStore } from "../ledger/LedgerStore.js"
import * as Pointers from "../ledger/pointers.js"
import type { Call } from "../model/Call.js"
import { InvalidConversation, sessionOfConversation } from "../model/conversation.js"
import type { Entry, KnownEntry, Verdict } from "../model/Record.js"
import { type AdmissionOptions, type AdmitOptions, makeAdmitter } from "./admit.js"
import * as Approvals from "./approvals.js"
import { PolicySource, type Reading } from "./policyFiles.js"
import { recordableOutcome, Unrecordable } from "./recordable.js"
import { Refused } from "./Refused.js"
import { makeSettle, type SettleOptions } from "./settle.js"
import { oncePerBatch } from "./sharedReads.js"
import type { Symlinks } from "./Symlinks.js"
import { findCall, isSettled, type Ticket, ticketOf } from "./Ticket.js"
import { findWaiting } from "./waiting.js"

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

/** A refused call that a person can still answer. */
export interface PendingApproval {
  readonly id: string
  readonly session: SessionId
  readonly call: Pick<Call, "server" | "method" | "tool" | "arguments">
  readonly reason: string
  readonly destination: string | undefined
  readonly askedAt: Date
}

/** Decides, labels and records an agent's calls. It knows nothing of MCP or of processes, and remembers nothing. */
export interface Gate {
  /**
   * Records the call, runs the effect if the verdict allows it, and then raises the session and records the outcome,
   * a failure included. The outcome is withheld if that cannot be done.
   */
  readonly guard: <A, E, R>(call: Call, effect: Effect.Effect<A, E, R>) => Effect.Effect<A, E | GateError, R>
  /** The same for a tool that streams. The session rises before the first chunk is given out. */
  readonly guardStream: <A, E, R>(call: Call, stream: Stream.Stream<A, E, R>) => Stream.Stream<A, E | GateError, R>
  /** The verdict that the call would get now. It records nothing and spends no approval. */
  readonly check: (
    call: Call,
    options?: AdmitOptions
  ) => Effect.Effect<
    { readonly verdict: Verdict; readonly reason: string; readonly label: Label },
    Unrecordable | LedgerError
  >
  /** The first half of `guard`, for a caller that runs the call itself. */
  readonly admit: (call: Call, options?: AdmitOptions) => Effect.Effect<Ticket, GateError>
  /** The second half. Hand the result to the agent only once this succeeds. `label` can only add to the policy's. */
  readonly settle: (
    ticket: Ticket,
    result: Uint8Array,
    label?: Label,
    options?: SettleOptions
  ) => Effect.Effect<SessionState, LedgerError>
  /** The ticket of the call that was admitted under this id, by this process or by any other. */
  readonly find: (id: string, session?: SessionId) => Effect.Effect<Ticket | undefined, LedgerError>
  /** Records that a call will get no result. */
  readonly abandon: (ticket: Ticket, reason: string) => Effect.Effect<unknown, LedgerError>
  /** Records something that answers no call, and gives the current session's state after it. */
  readonly observe: (entry: Entry, options?: ObserveOptions) => Effect.Effect<SessionState, LedgerError>
  /** Raises the session for text that reaches the model in its prompt, such as a customer's mail. */
  readonly label: (text: string, label: Partial<Label>, source?: string) => Effect.Effect<SessionState, LedgerError>
  /** A person's word that a refused call may pass once. Never let the agent reach it. */
  readonly approve: (
    refusal: Refused | string,
    options?: Approvals.ApproveOptions
  ) => Effect.Effect<void, Approvals.NotApprovable | LedgerError>
  readonly decline: (
    refusal: Refused | string,
    options?: { readonly by?: string | undefined }
  ) => Effect.Effect<void, Approvals.NotApprovable | LedgerError>
  /** What waits for an answer, in every session. */
  readonly pending: Effect.Effect<Array<PendingApproval>, LedgerError>
  /** This gate, for the session of one conversation. Any non-empty string names one. */
  readonly conversation: (id: string) => Effect.Effect<Gate, InvalidConversation>
  readonly session: Effect.Effect<SessionId, LedgerError>
  readonly state: Effect.Effect<SessionState, LedgerError>
  readonly policy: Effect.Effect<Reading>
}

export const Gate: Context.Tag<Gate, Gate> = Context.GenericTag("highwater/Gate")

export type Options = AdmissionOptions

/** Past this, a stream's further chunks are passed on and not kept. */
const MOST_CHUNKS = 100_000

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
    const [ledger, store, { current: policy }] = [yield* Ledger, yield* LedgerStore, yield* PolicySource]
    const pointed = Pointers.current(store, options.client ?? Pointers.DEFAULT_CLIENT)
    const { enter, check, sources } = yield* makeAdmitter(oncePerBatch(pointed), options)
    // Each result reads the pointer after its own record is stored, and those of one batch are stored together.
    const afterwards = oncePerBatch(pointed)
    const settleIn = makeSettle(ledger, sources, policy)

    const record = (id: SessionId, entry: Entry, { label, payload, ifItRaises }: ObserveOptions) =>
      ledger.transact(id, (transaction) =>
        ifItRaises &&
        SessionState.equals(transaction.state, SessionState.raise(transaction.state, label ?? Label.lowest))
          ? Effect.succeed(transaction.state)
          : Effect.map(transaction.append(entry, { label, payload }), ({ record }) => record.state)
      )

    const asked = (
      refusal: Refused | string
    ): Effect.Effect<readonly [SessionId, string], Approvals.NotApprovable | LedgerError> => {
      if (typeof refusal === "object" && refusal !== null)
        return refusal.approval === undefined
          ? new Approvals.NotApprovable({ approval: refusal.call, detail: "its verdict is deny" })
          : Effect.succeed([refusal.session, refusal.approval])
      const approval = String(refusal)
      return Effect.flatMap(findWaiting(ledger, store, { approval }), ([found]) =>
        found === undefined ? Approvals.notWaiting(approval) : Effect.succeed([found.view.session, approval] as const)
      )
    }

    const gateFor = (fixed: SessionId | undefined): Gate => {
      const session = fixed === undefined ? pointed : Effect.succeed(fixed)
      const inSession = (call: Call): Call =>
        fixed === undefined || call.session !== undefined ? call : { ...call, session: fixed }
      const admit: Gate["admit"] = (call, more) =>
        Effect.flatMap(
          enter(inSession(call), more),
          ({ ticket, refusal }) =>
            refusal ??
            Effect.succeed(fixed === undefined && call.session === undefined ? ticket : { ...ticket, named: true })
        )
      const settle: Gate["settle"] = (ticket, result, label, more) =>
        settleIn(ticket, result, label, more, ticket.named ? undefined : fixed === undefined ? afterwards : session)
      const settleOutcome = (ticket: Ticket, outcome: Parameters<typeof recordableOutcome>[0], cutShort?: string) => {
        const { bytes, unkept = cutShort } = recordableOutcome(outcome)
        return settle(ticket, bytes, undefined, { unkept, first: ticket.record?.id === undefined })
      }
      const observe: Gate["observe"] = (entry, options = {}) =>
        Effect.gen(function* () {
          const now = yield* session
          const recordIn = (id: SessionId) =>
            record(id, attributed({ ...entry, ...options.label }, options.during, id), options)
          for (const other of new Set(options.sessions)) if (other !== now) yield* recordIn(other)
          return yield* recordIn(now)
        })
      return {
        admit,
        settle,
        observe,
        session,
        policy,
        state: Effect.map(Effect.flatMap(session, ledger.view), ({ state }) => state),
        check: (call, more) =>
          Effect.map(check(inSession(call), more), ({ verdict, reason = "nothing stands against it", label }) => ({
            verdict,
            reason,
            label
          })),
        find: (id, given) =>
          Effect.gen(function* () {
            const view = yield* ledger.view(given ?? (yield* session))
            const found = yield* findCall(view, id)
            return found && { ...ticketOf(view.session, found), named: given !== undefined }
          }),
        abandon: ({ session, seq, name, record }, reason) =>
          ledger.transact(session, (transaction) =>
            Effect.unlessEffect(
              transaction.append({
                type: "unanswered",
                call: seq,
                ...name,
                id: record?.id,
                reason
              } satisfies KnownEntry),
              isSettled(transaction, seq)
            )
          ),
        guard: (call, effect) =>
          Effect.uninterruptibleMask((restore) =>
            Effect.gen(function* () {
              // An interruption takes the call back until it is recorded. From then on its effect always begins.
              let [wanted, recorded, begun] = [true, false, false]
              const admitting = yield* Effect.forkDaemon(admit(call, { isWanted: () => (recorded = wanted) }))
              const waited = yield* Effect.exit(restore(Fiber.await(admitting)))
              wanted = Exit.isSuccess(waited)
              if (Exit.isFailure(waited) && !recorded) return yield* Effect.failCause(waited.cause)
              const ticket = yield* Fiber.join(admitting)
              const begin = Effect.suspend(() => {
                begun = true
                return effect
              })
              const exit = yield* Effect.exit(restore(begin))
              const own = begun
                ? exit
                : yield* Effect.fork(Effect.interruptible(begin)).pipe(
                    Effect.zipLeft(Effect.yieldNow()),
                    Effect.flatMap(Fiber.interrupt)
                  )
              yield* settleOutcome(
                ticket,
                Exit.isSuccess(own) ? { result: own.value } : { error: Cause.pretty(own.cause) }
              )
              return yield* exit
            })
          ).pipe(Effect.withSpan("Gate.guard", { captureStackTrace: false })),
        guardStream: (call, stream) =>
          Effect.gen(function* () {
            const chunks: Array<unknown> = []
            let count = 0
            // The session rose with the call, so a failure to keep the result withholds nothing.
            const keep = (ticket: Ticket) =>
              Effect.catchAll(
                settleOutcome(
                  ticket,
                  { result: chunks },
                  count > MOST_CHUNKS ? `only its first ${MOST_CHUNKS} chunks were kept` : undefined
                ),
                Effect.logWarning
              )
            yield* Effect.acquireRelease(admit(call, { raises: true }), keep)
            return Stream.tap(stream, (chunk) => Effect.sync(() => ++count <= MOST_CHUNKS && chunks.push(chunk)))
          }).pipe(Stream.unwrapScoped),
        label: (text, { class: dataClass = "private", untrusted = false }, source = "text in the prompt") =>
          observe(
            { type: "message", reason: source },
            { label: { class: dataClass, untrusted }, payload: Buffer.from(text) }
          ),
        approve: (refusal, options) =>
          Effect.flatMap(asked(refusal), ([id, approval]) => Approvals.approve(ledger, id, approval, options)),
        decline: (refusal, options) =>
          Effect.flatMap(asked(refusal), ([id, approval]) => Approvals.decline(ledger, id, approval, options?.by)),
        pending: Effect.map(findWaiting(ledger, store, {}), (found) =>
          found.map(
            ({
              view,
              ask: { approval = "", reason = "", destination, ts },
              call: { server, method, tool, arguments: args }
            }) => ({
              id: approval,
              session: view.session,
              call: { server, method, tool, arguments: args },
              reason,
              destination,
              askedAt: new Date(ts)
            })
          )
        ),
        conversation: (id) => Effect.map(sessionOfConversation("conversation", id), gateFor)
      }
    }
    return gateFor(options.session)
  })
