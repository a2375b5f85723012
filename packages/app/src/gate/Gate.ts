import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import type { Label, SessionId, SessionState } from "highwater/state"
import type { Line } from "../journal/Line.js"
import type { LedgerError } from "../ledger/Error.js"
import type { Call } from "../model/Call.js"
import type { InvalidConversation } from "../model/conversation.js"
import type { Facts, Opening } from "../model/Facts.js"
import type { Entry, Verdict } from "../model/Record.js"
import type { Decision } from "../policy/decide.js"
import type { AdmissionOptions, AdmitOptions } from "./admit.js"
import type * as Approvals from "./approvals.js"
import type { Confinement } from "./confinement.js"
import type { Conversations } from "./conversations.js"
import type { Announcement } from "./handoff.js"
import type { Judge } from "./judge.js"
import type * as PinKeeper from "./PinKeeper.js"
import type { Reading } from "./policyFiles.js"
import type { Provenance } from "./provenance.js"
import type { Unrecordable } from "./recordable.js"
import type { Refused } from "./Refused.js"
import type { SettleOptions } from "./settle.js"
import type { Ticket } from "./Ticket.js"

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
  /** The places that it would send to, each with where that came from. */
  readonly destinations: ReadonlyArray<Provenance>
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
  /** Records what the person wrote, so that a question can say that they named its destination. It changes no verdict. */
  readonly prompt: (text: string) => Effect.Effect<void, LedgerError>
  /** A person's word that this session may send to a mail address, a host or a repository, in every state. */
  readonly trust: (
    destination: string,
    options?: { readonly by?: string | undefined }
  ) => Effect.Effect<void, Approvals.NotTrustable | LedgerError>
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

  /**
   * The policy, with what the session's project trusts.
   * @internal
   */
  readonly policyIn: (session: SessionId) => Effect.Effect<Reading["policy"], LedgerError>
  /** @internal */
  readonly describe: Judge["describe"]
  /**
   * Looks the facts up as `admit` would, for a conversation that began so, and decides at any state. It records nothing.
   * @internal
   */
  readonly rehearse: (
    call: Call,
    opening: Opening | undefined,
    options?: AdmitOptions
  ) => Effect.Effect<
    { readonly facts: Facts; readonly at: (state: SessionState, facts?: Facts) => Decision },
    LedgerError
  >
  /**
   * The names of a server's pinned tools.
   * @internal
   */
  readonly pinnedTools: (server: string) => Effect.Effect<Array<string>, LedgerError>
  /** @internal */
  readonly conversations: Conversations
  /** @internal */
  readonly confinement: Confinement
  /**
   * The ticket of a call that a hook has decided already, unless what the wrapper knows stands against it.
   * @internal
   */
  readonly adopt: (call: Call, options: AdmitOptions, announced: Announcement) => Effect.Effect<Ticket, GateError>
  /** @internal */
  readonly keepPins: (options: PinKeeper.Options) => Effect.Effect<PinKeeper.PinKeeper>
  /**
   * The last record of the gate's session.
   * @internal
   */
  readonly head: Effect.Effect<Line | undefined, LedgerError>
}

export const Gate: Context.Tag<Gate, Gate> = Context.GenericTag("highwater/Gate")

export type Options = AdmissionOptions
