/** The gate's side of a conversation whose events come one at a time, each perhaps to another process. */

import { hash, type KeyObject } from "node:crypto"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { Label, SessionId, type SessionState } from "highwater/state"
import { mayMatch } from "../classify/mayMatch.js"
import { tidy } from "../classify/path.js"
import { placesNamedIn } from "../classify/trusted.js"
import { trackedIn } from "../git/checkouts.js"
import { consult } from "../host/consult.js"
import { noteSubagent, sessionOfSubagent } from "../ledger/conversations.js"
import type { LedgerError } from "../ledger/Error.js"
import { payloadText } from "../ledger/payloadText.js"
import { appendSeal } from "../ledger/seals.js"
import { openingOf } from "../ledger/sessions.js"
import { lineAt, type View } from "../ledger/View.js"
import { type Action, isChange, pathsIn } from "../model/Action.js"
import { BUILTIN, type Call, methodOf } from "../model/Call.js"
import type { Failure } from "../model/causes.js"
import type { Objection } from "../model/Facts.js"
import type { JournalRecord, KnownEntry } from "../model/Record.js"
import { recordedCall } from "../model/recordedCall.js"
import type { PolicyError } from "../policy/Error.js"
import type { Policy } from "../policy/Policy.js"
import type { Admission, Admitter, AdmitOptions } from "./admit.js"
import { stillNeeded } from "./approvals.js"
import { begin, type Beginning, resume, stateOf } from "./beginnings.js"
import { staysInProject } from "./leavesProject.js"
import { NO_RULES } from "./policyFiles.js"
import { raises } from "./raises.js"
import type { Settle } from "./settle.js"
import { findCall, ticketOf } from "./Ticket.js"
import { typedIn } from "./typedUrls.js"
import type { Workings } from "./Workings.js"

type InSession = Call & { readonly session: SessionId }

export interface Outcome<R> {
  /** The id that the call was admitted under. */
  readonly id: string
  readonly payload: Uint8Array
  /** What the result says of itself. */
  readonly label: Label
  /** Needed only if the call's beginning was not seen. */
  readonly call: Effect.Effect<Call, Failure, R>
}

export interface Conversations {
  /** Opens the session unless it has begun. Of events that race, one does. */
  readonly begin: <R = never>(session: SessionId, beginning: Beginning<R>) => Effect.Effect<void, LedgerError, R>
  /** The session that a conversation works in. A subagent's is its parent's, which is remembered once it has been named. */
  readonly sessionFor: (own: SessionId, parent?: SessionId) => Effect.Effect<SessionId, LedgerError>
  /** Raises a subagent whose parent is not known, and each conversation that may be its parent, by one another. */
  readonly level: (session: SessionId) => Effect.Effect<void, LedgerError>
  /** Makes it the latest conversation in its directory, if it has begun. */
  readonly resume: (session: SessionId, directory: string) => Effect.Effect<void, LedgerError>
  /** Decides and records a call, and raises the session at once, since its result may never come. */
  readonly enter: (call: InSession, options?: AdmitOptions) => Effect.Effect<Admission, Failure>
  /** Records a call's result, and gives the call's record if it has one. Twice the same changes nothing. */
  readonly conclude: <R>(
    session: SessionId,
    outcome: Outcome<R>
  ) => Effect.Effect<JournalRecord | undefined, Failure, R>
  /** Counts a search whose result was not seen, or not whole, as having read all that its folders hold. */
  readonly assumeRead: (session: SessionId, seq: number) => Effect.Effect<void, Failure>
  /** Records the words of the person's prompt that could be destinations, and its URLs' digests, if the session has begun. The rest is not kept. */
  readonly hear: (session: SessionId, typed: string) => Effect.Effect<void, LedgerError>
  /** Raises the session by the files that a prompt brought in. */
  readonly mention: (session: SessionId, cwd: string, paths: ReadonlyArray<string>) => Effect.Effect<void, Failure>
  /** Raises the session if `why` names something that no record tells of: a stranger's text, unless `label` is given. */
  readonly suspect: <R>(
    session: SessionId,
    why: Effect.Effect<string | undefined, never, R>,
    label?: Label
  ) => Effect.Effect<void, LedgerError, R>
  /** For a status line. `waiting` leaves out the questions in the client's own dialog, since no event reports a no. */
  readonly glance: (
    session: SessionId
  ) => Effect.Effect<
    { readonly state: SessionState; readonly hasBegun: boolean; readonly waiting: number },
    LedgerError
  >
  /** Seals the chain, unless nothing has happened since its last seal. */
  readonly end: <R>(session: SessionId, key: Effect.Effect<KeyObject, Failure, R>) => Effect.Effect<void, Failure, R>
}

const LONGEST_COMPARED = 1024 * 1024
const STRANGERS_TEXT: Label = { class: "public", untrusted: true }
const NO_RULES_HASH = hash("sha256", NO_RULES)

const asRead = ({ path, below = { hidden: true } }: Extract<Action, { kind: "search" }>): Action => ({
  kind: "read",
  path,
  below
})

export const makeConversations = (workings: Workings, admitter: Admitter, settle: Settle): Conversations => {
  const { ledger, sources } = workings
  const { labels, fs } = sources
  /** With no policy, nobody knows what a file's label is. So a broken one withholds results too. */
  const loaded: Effect.Effect<Policy, PolicyError> = Effect.flatMap(
    workings.policy,
    ({ policy, broken }) => broken ?? Effect.succeed(policy)
  )

  /** A policy that is gone would take the person's own secrets out of the lists, in silence. */
  const lostPolicy = Effect.fnUntraced(function* (session: SessionId, { source, hash: digest }: Policy) {
    if (digest !== NO_RULES_HASH || fs === undefined) return undefined
    const [latest] = yield* (yield* ledger.view(session)).walk("inForce")
    const hadOne = latest?.server === BUILTIN && (latest.inForce?.policy !== digest || latest.rule === "policy")
    if (!hadOne || (yield* Effect.orElseSucceed(fs.exists(source), () => false))) return undefined
    const remedy = "Calls go on once the person has put it back."
    return { rule: "policy", reason: `the policy ${source} is gone`, remedy } satisfies Objection
  })

  const enter: Conversations["enter"] = Effect.fnUntraced(function* (call, options = {}) {
    const objection = yield* lostPolicy(call.session, yield* loaded)
    const { actions = [] } = call
    // So that a file which is written anew does not take over the label of one that was removed.
    if (actions.some(({ kind }) => kind === "write" || kind === "read"))
      yield* labels.sweep(() => actions.flatMap(pathsIn).map(tidy))
    return yield* admitter.enter(call, { hasHooks: true, ...options, objection, raises: true })
  })

  /** Only the labels of what the call changed are looked at, so that others cost it nothing. */
  const sweepAfter = Effect.fnUntraced(function* (record: JournalRecord) {
    const { actions = [] } = recordedCall(record, (yield* payloadText(ledger, record)) ?? "")
    const changed = actions.filter(isChange).map(({ path }) => path)
    if (changed.length === 0) return
    const real = yield* sources.symlinks.resolve(changed)
    const forms = new Set([...changed.map(tidy), ...real.flatMap((path) => path ?? [])])
    yield* labels.sweep((index) => [...forms].flatMap((path) => index.within(path)))
  })

  /** No event told of this call's beginning, as when the hooks were installed while it ran. Its result still counts. */
  const concludeUnseen = Effect.fnUntraced(function* (call: InSession, id: string, payload: Uint8Array) {
    const actions = call.actions?.map((action) => (action.kind === "search" ? asRead(action) : action))
    const { label, judged, leavesProject } = yield* admitter.check(
      { ...call, actions, sandbox: undefined },
      { hasHooks: true }
    )
    const cause =
      judged?.causes
        .map(({ name, host }) => host ?? name)
        .slice(0, 3)
        .join(" and ") || undefined
    const { server, tool, session } = call
    const reason = "a result whose call was not seen"
    const entry: KnownEntry = { type: "message", server, method: methodOf(call), tool, id, reason, cause, ...label }
    yield* ledger.transact(session, (transaction) =>
      Effect.flatMap(
        transaction.search(`"id":${JSON.stringify(id)}`, (records) => records.length > 0),
        ([latest]) =>
          latest?.type === "message" && !raises(transaction.state, label)
            ? Effect.void
            : transaction.append(
                { ...entry, leftProject: staysInProject(transaction) ? leavesProject : undefined },
                { label, payload }
              )
      )
    )
  })

  /** It records nothing unless the state rises, or the conversation leaves its project by this. */
  const raiseBy = (session: SessionId, entry: KnownEntry, label: Label, leaves?: string) =>
    ledger.transact(session, (transaction) => {
      const leftProject = staysInProject(transaction) ? leaves : undefined
      return raises(transaction.state, label) || leftProject !== undefined
        ? Effect.asVoid(transaction.append({ ...entry, ...label, leftProject }, { label }))
        : Effect.void
    })

  return {
    begin: (session, beginning) => begin(workings, session, beginning),
    resume: (session, directory) => resume(workings, session, directory),
    sessionFor: Effect.fnUntraced(function* (own, parent) {
      const known = yield* sessionOfSubagent(workings.store, own)
      if (known !== undefined || parent === undefined) return known ?? own
      const shared = (yield* sessionOfSubagent(workings.store, parent)) ?? parent
      return yield* Effect.as(noteSubagent(workings.store, own, shared), shared)
    }),
    level: Effect.fnUntraced(function* (session) {
      const kin = ((yield* openingOf(workings.store, session))?.kin ?? []).filter((each) => SessionId.is(each))
      const raise = (one: SessionId, by: SessionId, reason: string) =>
        Effect.flatMap(stateOf(workings, by), (label) =>
          raiseBy(
            one,
            { type: "message", reason, cause: by },
            label,
            "may have heard from a subagent that is not known"
          )
        )
      for (const other of kin) yield* raise(session, other, "a conversation that may be this one's parent")
      for (const other of kin) yield* raise(other, session, "a subagent that may be this conversation's")
    }),
    enter,
    conclude: (session, { id, payload, label, call }) =>
      Effect.gen(function* () {
        yield* loaded
        const record = yield* findCall(yield* ledger.view(session), id)
        if (record === undefined) yield* concludeUnseen({ ...(yield* call), session }, id, payload)
        else yield* Effect.zipRight(settle(ticketOf(session, record), payload, label), sweepAfter(record))
        return record
      }),
    assumeRead: Effect.fnUntraced(function* (session, seq) {
      // A session that was removed and begun anew has no such record.
      if (seq > ((yield* ledger.view(session)).head?.record.seq ?? -1)) return
      const { record } = yield* lineAt(workings.store, session, seq)
      const { actions = [], cwd } = recordedCall(record, (yield* payloadText(ledger, record)) ?? "")
      for (const search of actions.filter((action) => action.kind === "search")) {
        if (record.confined === "highwater" && !search.isOfGit) continue
        const { judged } = yield* admitter.check({
          server: BUILTIN,
          tool: record.tool,
          cwd,
          session,
          actions: [asRead(search)]
        })
        const isShown = search.isOfGit && fs !== undefined ? yield* trackedIn(fs, search.path) : () => true
        const { pattern } = search
        const shown = yield* consult(fs, (disk) =>
          (judged?.causes ?? []).filter(({ name }) => {
            const content = pattern === undefined ? "" : disk.part(name, LONGEST_COMPARED).toString("latin1")
            const isCompared = content.length > 0 && content.length < LONGEST_COMPARED && !content.includes("\0")
            return isShown(name) && (!isCompared || mayMatch(pattern ?? "", content))
          })
        )
        for (const { name, label } of shown)
          yield* raiseBy(
            session,
            { type: "message", call: seq, reason: "a search whose whole result was not seen", cause: name },
            label
          )
      }
    }),
    hear: Effect.fnUntraced(function* (session, typed) {
      const [places, urls] = [placesNamedIn(typed).join(" "), typedIn(typed)]
      // A subagent's prompt is the model's own.
      if ((places === "" && urls.length === 0) || (yield* openingOf(workings.store, session))?.kin !== undefined) return
      const entry: KnownEntry = { type: "prompt", urls: urls.length === 0 ? undefined : urls }
      yield* ledger.transact(session, (transaction) =>
        transaction.head === undefined ? Effect.void : transaction.append(entry, { payload: Buffer.from(places) })
      )
    }),
    mention: (session, cwd, paths) =>
      Effect.gen(function* () {
        yield* loaded
        const actions = paths.map((path): Action => ({ kind: "read", path }))
        const decision = yield* admitter.check({ server: BUILTIN, tool: "prompt", cwd, session, actions })
        const label = decision.rule === "protected" ? Label.highest : decision.label
        const names = (decision.judged?.causes ?? []).map(({ name }) => name)
        const cause = names.slice(0, 3).join(" and ") || undefined
        yield* raiseBy(
          session,
          { type: "message", reason: "a file that the prompt mentions", cause },
          label,
          decision.leavesProject
        )
      }),
    suspect: (session, why, label = STRANGERS_TEXT) =>
      Effect.gen(function* () {
        const reason = raises((yield* ledger.view(session)).state, label) ? yield* why : undefined
        if (reason !== undefined) yield* raiseBy(session, { type: "message", reason }, label)
      }),
    glance: Effect.fnUntraced(function* (session) {
      const view = yield* ledger.view(session)
      const waiting = yield* stillNeeded(view, yield* Clock.currentTimeMillis)
      return {
        state: view.state,
        hasBegun: view.head !== undefined,
        waiting: waiting.filter(({ dialog }) => !dialog).length
      }
    }),
    end: (session, loadKey) =>
      Effect.gen(function* () {
        const isOpen = ({ head }: View): boolean => head !== undefined && head.record.type !== "seal"
        if (!isOpen(yield* ledger.view(session))) return
        const key = yield* loadKey
        yield* ledger.transact(session, (transaction) =>
          isOpen(transaction) ? appendSeal(transaction, key) : Effect.void
        )
        // An opaque program may have removed any file.
        yield* labels.sweep(({ entries }) => entries.keys())
      })
  }
}
