/** From a call to a ticket or a refusal, with the call on disk either way. */

import * as Clock from "effect/Clock"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import { SessionId, SessionState } from "highwater/state"
import type { Transaction } from "../ledger/Batch.js"
import { mayHaveHooks } from "../ledger/conversations.js"
import type { LedgerError } from "../ledger/Error.js"
import { openingOf } from "../ledger/sessions.js"
import type { View } from "../ledger/View.js"
import { type Call, callName, methodOf, subjectOf } from "../model/Call.js"
import { isConnection } from "../model/commandParts.js"
import { type Cover, describeCover } from "../model/Cover.js"
import type { Objection } from "../model/Facts.js"
import type { HookSettings } from "../model/HookSettings.js"
import { textField } from "../model/json.js"
import type { CallEntry, InForce, JournalRecord, Mode } from "../model/Record.js"
import type { Decision } from "../policy/decide.js"
import { layersOf, type Policy, rowOf } from "../policy/Policy.js"
import { join, ORDER, stricter } from "../policy/strictness.js"
import { fingerprintOf } from "./approvals.js"
import { historyFor } from "./history.js"
import { type Case, decideOn, type Judge } from "./judge.js"
import { leavesProject, staysInProject } from "./leavesProject.js"
import { provenanceOf } from "./provenance.js"
import { raises } from "./raises.js"
import { recordableCall, Unrecordable } from "./recordable.js"
import { Refused } from "./Refused.js"
import { type Advice, remedyFor } from "./remedies.js"
import { lentIn, rememberedIn } from "./remembered.js"
import { noteAdmitted, type Ticket, ticketOf } from "./Ticket.js"
import { writtenIn } from "./typedUrls.js"
import { noteWaiting } from "./waiting.js"
import type { Workings } from "./Workings.js"

export interface AdmitOptions {
  /** The call's exact bytes. Without them, the call is recorded as JSON. */
  readonly payload?: Uint8Array | undefined
  /** More directories that a relative path may start from. */
  readonly directories?: ReadonlyArray<string> | undefined
  /** Something else that leaves with the call, such as the model's answer to the server's question. */
  readonly carries?: Call | undefined
  /** The ticket of the round before, when the server asked for more input. */
  readonly resumes?: Ticket | undefined
  readonly objection?: Objection | undefined
  /** Evaluates the signals that a rule requires, and fails with the reason unless all pass. */
  readonly signals?: ((ids: ReadonlyArray<string>) => Effect.Effect<void, string>) | undefined
  /** Raises the session as soon as the call may run, for a caller that may never see its result. */
  readonly raises?: boolean | undefined
  /**
   * Set by a hook. For any other caller, the session's first record says whether hooks guard it.
   * @internal
   */
  readonly hasHooks?: boolean | undefined
  /** Whether the client can put a question to the person itself, and run the call on a yes with no word to us. */
  readonly canAsk?: ((call: { readonly isConfined: boolean }) => boolean) | undefined
  /**
   * The loopback ports that the session's own confined commands serve.
   * @internal
   */
  readonly ownPorts?: Effect.Effect<ReadonlyArray<number>> | undefined
  /** The seq of the call that this one is a part of. */
  readonly during?: number | undefined
  /**
   * The names of the secrets that are lent if the call is allowed.
   * @internal
   */
  readonly lent?: ReadonlyArray<string> | undefined
  /** Asked just before the call is recorded. If it says no, nothing is, and the admission is interrupted. */
  readonly isWanted?: (() => boolean) | undefined
  /** For `check`: judge the call at the state that the session had before this record of it. */
  readonly before?: JournalRecord | undefined
}

export interface AdmissionOptions extends Advice {
  /** A fixed session. Without it, the current one of `client`, read at each call. */
  readonly session?: SessionId | undefined
  /** "observe" records verdicts, and refuses only for damage and for protected paths. The policy's unless given. */
  readonly mode?: Mode | undefined
  /** No argument may be a path to, or into, one of these. The home and the policy are protected anyway. */
  readonly protect?: ReadonlyArray<string> | undefined
  /** Where a relative path may start from, besides the working directory. */
  readonly directories?: ReadonlyArray<string> | undefined
  /** How long a refused call waits, and then how long its approval holds: ten minutes unless given. */
  readonly approvalLifetime?: Duration.DurationInput | undefined
  /** Words a refusal's message, for an agent whose user has no terminal. */
  readonly wording?: ((refusal: Refused) => string) | undefined
  /**
   * The clients whose hooks no call may switch off.
   * @internal
   */
  readonly hookSettings?: ReadonlyArray<HookSettings> | undefined
}

/** A decided call. It has a refusal unless it may run now. */
export interface Admission {
  readonly decision: Decision
  readonly record: JournalRecord
  readonly ticket: Ticket
  readonly refusal: Refused | undefined
}

export interface Admitter {
  readonly enter: (call: Call, options?: AdmitOptions) => Effect.Effect<Admission, Unrecordable | LedgerError>
  /** The decision that `enter` would give now. It records nothing and spends no approval. */
  readonly check: (call: Call, options?: AdmitOptions) => Effect.Effect<Decision, Unrecordable | LedgerError>
}

const LONGEST_FACTS = 16 * 1024

/** A program's own choice is a member's setting, so it counts only as far as the bases let it. */
export const modeUnder = ({ base, settings }: Policy, given: Mode | undefined): Mode =>
  (given === undefined
    ? settings.mode
    : join(stricter(ORDER.mode), base?.settings.mode, given, base?.locked.has("mode") ? "enforce" : undefined)) ??
  "enforce"

/** The file or page that makes a call raise this state. A secret session's record keeps no URL, which could not be erased. */
const causeOf = ({ judged, label }: Decision, call: Call, state: SessionState): string | undefined => {
  if (!raises(state, label)) return undefined
  const after = SessionState.raise(state, label)
  const causes = (judged?.causes ?? []).filter((cause) => raises(state, cause.label))
  const names = causes.map(
    ({ name, host, why }) => (after.taint === "secret" ? (host ?? name) : name) + (why ? `, ${why}` : "")
  )
  const path = textField(call.arguments, "path")
  const own = after.taint === "secret" ? (state.taint === "secret" ? undefined : path) : subjectOf(call)
  return ([...new Set(names)].slice(0, 3).join(" and ") || own)?.slice(0, 300)
}

interface Prepared extends Case {
  readonly payload: Uint8Array
  readonly session: SessionId
  readonly mode: Mode
  /** For a call that sends, in a conversation that has a project: the repositories for which a yes is remembered. */
  readonly remembered?: ReadonlyArray<string> | undefined
  /** The same for the keys that are lent there. */
  readonly lent?: ReadonlyArray<Cover> | undefined
}

export const makeAdmitter = (
  { ledger, store, sources, settings }: Workings,
  judge: Judge,
  currentSession: Effect.Effect<SessionId, LedgerError>
): Admitter => {
  const { machine } = sources
  const lifetime = settings.approvalLifetime === undefined ? undefined : Duration.toMillis(settings.approvalLifetime)

  /** It reads the disk and other sessions, so it comes before the lock. */
  const withProject = Effect.fnUntraced(function* (prepared: Prepared): Effect.fn.Return<Prepared, LedgerError> {
    const { session, call, facts } = prepared
    const stays = staysInProject(yield* ledger.view(session))
    const sends = call.actions?.some(({ kind }) => kind === "send")
    const borrows = call.actions?.some(({ kind }) => kind === "lend")
    const opening = stays || sends || borrows ? yield* openingOf(store, session) : undefined
    if (opening?.project === undefined) return prepared
    const yeses = sends ? yield* rememberedIn({ ledger, store }, opening.project) : undefined
    const keys = borrows ? yield* lentIn({ ledger, store }, opening.project) : undefined
    return {
      ...prepared,
      lent: keys?.map(({ name, to, digest }) => ({ kind: "lend", name, to, digest })),
      facts: { ...facts, leavesProject: stays ? yield* leavesProject(sources, opening, prepared) : undefined },
      remembered: yeses?.map(({ repository }) => repository)
    }
  })

  const prepare = Effect.fnUntraced(function* (given: Call, options: AdmitOptions) {
    const described = given.shell !== undefined && given.actions === undefined ? yield* judge.describe(given) : given
    const [call, payload] =
      options.payload === undefined ? yield* recordableCall(described) : [described, options.payload]
    const session = call.session ?? (yield* currentSession)
    const opening = call.actions && openingOf(store, session)
    const { policy, facts, carries, usual } = yield* judge.gather(call, options, opening)
    const prepared: Prepared = {
      call,
      policy,
      facts,
      carries,
      usual,
      payload,
      session,
      mode: modeUnder(policy, settings.mode)
    }
    return facts.hasHooks && call.actions !== undefined ? yield* withProject(prepared) : prepared
  })

  /** A wrapper does not know whether hooks guard its session. That matters in one cell, so only there is it looked up. */
  const withHooksKnown = (
    view: View,
    prepared: Prepared,
    { state, sends }: Decision
  ): Effect.Effect<Prepared, LedgerError> => {
    const { facts, carries } = prepared
    return facts.hasHooks || rowOf(state) !== "private" || (sends !== "public" && carries === undefined)
      ? Effect.succeed(prepared)
      : Effect.map(mayHaveHooks(store, view.session), (hasHooks) =>
          hasHooks ? { ...prepared, facts: { ...facts, hasHooks } } : prepared
        )
  }

  /** The journal is read only for a call whose verdict it could change. */
  const decideIn = Effect.fnUntraced(function* (view: View, now: number, given: Prepared, { resumes }: AdmitOptions) {
    const asGiven = decideOn(given, view.state)
    const prepared = yield* withHooksKnown(view, given, asGiven)
    const first = prepared === given ? asGiven : decideOn(prepared, view.state)
    const isSettled =
      first.verdict === "allow"
        ? first.confined !== "highwater"
        : first.refused.length === 0 && first.verdict === "deny"
    if (isSettled) return first
    const { policy, call, facts, remembered, lent } = prepared
    const inquiry = { policy, call, facts, first, now, remembered, lent, resumes: resumes?.pass }
    return decideOn(prepared, view.state, yield* historyFor({ ledger, store }, view, inquiry))
  })

  let known:
    | { readonly policy: Policy; readonly key: string; readonly now: InForce; same?: InForce | undefined }
    | undefined
  /** What is in force, if that differs from what the journal last said. */
  const newlyInForce = (
    [latest]: ReadonlyArray<JournalRecord>,
    { policy, call, usual, mode }: Prepared
  ): InForce | undefined => {
    const directories = [call.cwd ?? machine.cwd, ...usual].slice(0, 80)
    const key = `${mode}\0${directories.join("\0")}`
    if (known?.policy !== policy || known.key !== key) {
      const bases = policy.base && layersOf(policy.base).map(({ hash }) => hash)
      const use = policy.use.length === 0 ? undefined : policy.use
      const { user, host } = machine
      known = { policy, key, now: { policy: policy.hash, bases, use, mode, user, host, directories } }
    }
    const recorded = latest?.inForce
    if (recorded === undefined || (recorded !== known.same && JSON.stringify(recorded) !== JSON.stringify(known.now)))
      return known.now
    known.same = recorded
    return undefined
  }

  const record = Effect.fnUntraced(function* (transaction: Transaction, prepared: Prepared, options: AdmitOptions) {
    const { call, payload, facts, mode } = prepared
    const { session, state, now } = transaction
    const decision = yield* decideIn(transaction, now, prepared, options)
    const { verdict, label, reason, destination, judged } = decision
    const binding = mode === "enforce" || facts.objection?.always === true || judged?.forbidden !== undefined
    const forwarded = verdict === "allow" || !binding
    const dialog =
      (!forwarded && verdict === "ask" && options.canAsk?.({ isConfined: decision.confined === "highwater" })) ||
      undefined
    // A call that was only observed has neither asked for an approval nor spent one.
    const approval = forwarded && verdict !== "allow" ? undefined : decision.approval
    const isRound = options.resumes?.pass !== undefined && options.resumes.pass.approval === approval
    const fingerprint = approval === undefined || isRound ? undefined : fingerprintOf(call)
    const asks = approval !== undefined && !forwarded
    const raisesNow = options.raises && (forwarded || dialog)
    // A yes to a call that itself makes the session secret was given for that state.
    const isRenewed = raisesNow && forwarded && state.taint !== "secret" && label.class === "secret"
    const offered = asks ? decision.offers : isRenewed ? decision.renews : undefined
    const coverage = offered?.length ? offered : undefined
    const disk = state.taint === "secret" ? undefined : JSON.stringify(facts.disk)
    const givesPage = call.givesPage === true || (call.givesPage === "unless misled" && approval !== undefined)
    const urls = writtenIn(call)
    const showsFiles = decision.matched.by.shows !== undefined || call.actions?.some(({ kind }) => kind === "search")
    const places = forwarded ? [] : [...new Set(decision.refused.flatMap((flow) => flow.destination ?? []))]
    // Written out, since spreading these would cost more than the decision did.
    const entry: CallEntry = {
      type: "call",
      server: call.server,
      method: methodOf(call),
      tool: call.tool,
      id: call.id,
      call: options.during,
      class: label.class,
      untrusted: label.untrusted,
      sends: decision.sends,
      verdict,
      rule: decision.rule,
      forwarded,
      dialog,
      reason,
      cause: causeOf(decision, call, state),
      approval,
      fingerprint,
      expires: asks && lifetime !== undefined ? new Date(now + lifetime).toISOString() : undefined,
      destination,
      destinations: places.length === 0 ? undefined : places,
      coverage,
      hooks: (approval !== undefined && facts.hasHooks) || undefined,
      page: decision.page,
      follow: decision.follow,
      urls: urls.length === 0 ? undefined : urls,
      remembered: decision.remembered,
      leftProject:
        (forwarded || dialog) && state.taint !== "secret" && staysInProject(transaction)
          ? decision.leavesProject?.slice(0, 300)
          : undefined,
      confined: mode === "enforce" ? decision.confined : undefined,
      hosts: decision.hosts,
      // Where a rule asks about each connection, no yes to the command may stand for that.
      cut: asks && isConnection(call) && decision.matched.by.verdict === undefined ? call.actions : decision.cut,
      lent: forwarded ? options.lent : undefined,
      shows: showsFiles ? "files" : givesPage ? "page" : undefined,
      hints: call.hints,
      parameters: call.parameters,
      facts: disk === undefined || disk === "{}" || disk.length > LONGEST_FACTS ? undefined : facts.disk,
      inForce: newlyInForce(yield* transaction.walk("inForce"), prepared)
    }
    const raisedBy = forwarded ? [] : (yield* transaction.walk("raise")).reverse()
    if (options.isWanted?.() === false) return yield* Effect.interrupt
    const { record } = yield* transaction.append(entry, { payload, label: raisesNow ? label : undefined })
    const spent =
      fingerprint === undefined
        ? options.resumes?.pass
        : { session, fingerprint, upTo: SessionState.raise(state, label), spentAt: now }
    const ticket = ticketOf(
      session,
      record,
      approval === undefined || spent === undefined ? undefined : { ...spent, approval }
    )
    if (forwarded) noteAdmitted(record)
    return { decision, record, ticket, raisedBy }
  })

  /** It reads earlier results, so it is made once the lock is free. */
  const refusalOf = Effect.fnUntraced(function* (
    { call, policy, facts, session }: Prepared,
    decision: Decision,
    refused: JournalRecord,
    raisedBy: ReadonlyArray<JournalRecord>
  ) {
    const fields = {
      call: callName(call),
      subject: subjectOf(call),
      session,
      verdict: decision.verdict === "ask" ? ("ask" as const) : ("deny" as const),
      reason: decision.reason ?? "",
      rule: decision.rule,
      remedy: facts.objection?.remedy ?? remedyFor(policy, call, decision, settings),
      approval: refused.approval,
      destination: decision.destination,
      destinations:
        decision.refused.length === 0 ? [] : yield* provenanceOf(ledger, yield* ledger.view(session), refused, call),
      covers: refused.coverage?.map(describeCover),
      raisedBy
    }
    const refusal = new Refused(fields)
    return settings.wording ? new Refused({ ...fields, wording: settings.wording(refusal) }) : refusal
  })

  return {
    enter: Effect.fnUntraced(function* (call, options = {}) {
      const prepared = yield* prepare(call, options)
      const {
        decision,
        record: entered,
        ticket,
        raisedBy
      } = yield* ledger.transact(prepared.session, (transaction) => record(transaction, prepared, options))
      const [{ forwarded, dialog, approval }, labels] = [entered, decision.judged?.labels]
      if (!forwarded && approval !== undefined) yield* noteWaiting(store, entered)
      if ((forwarded || dialog) && labels?.size) yield* sources.labels.add(labels)
      const refusal = forwarded ? undefined : yield* refusalOf(prepared, decision, entered, raisedBy)
      return { decision, record: entered, ticket, refusal }
    }),
    check: (call, options = {}) =>
      Effect.gen(function* () {
        const prepared = yield* prepare(call, options)
        const view = yield* ledger.view(prepared.session)
        const { seq = 0, state = view.state, raised } = options.before ?? {}
        const [earlier] = raised ? (yield* view.walk("raise")).filter((raise) => raise.seq < seq) : [{ state }]
        const then = { ...view, state: earlier?.state ?? SessionState.initial }
        return yield* decideIn(then, yield* Clock.currentTimeMillis, prepared, options)
      })
  }
}
