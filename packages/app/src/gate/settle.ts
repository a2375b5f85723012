/** The second half of a call: its result raises the session, and is recorded. */

import * as Path from "node:path"
import * as Effect from "effect/Effect"
import { Label, SessionId, SessionState } from "highwater/state"
import { tidy } from "../classify/path.js"
import { shownFiles } from "../classify/shownFiles.js"
import type { Transaction } from "../ledger/Batch.js"
import type { LedgerError } from "../ledger/Error.js"
import { Ledger } from "../ledger/Ledger.js"
import { payloadText } from "../ledger/payloadText.js"
import { argumentTexts } from "../model/argumentValues.js"
import { BUILTIN, callName } from "../model/Call.js"
import type { Cover } from "../model/Cover.js"
import { parseJson, textsIn } from "../model/json.js"
import { coverageOf, type JournalRecord, type KnownEntry } from "../model/Record.js"
import { recordedCall } from "../model/recordedCall.js"
import { labelOfFile } from "../policy/lists.js"
import type { Policy } from "../policy/Policy.js"
import { lookAtFiles, type Sources } from "../workspace/lookUp.js"
import { stillHolds } from "./approvals.js"
import { staysInProject } from "./leavesProject.js"
import { raises } from "./raises.js"
import { remember } from "./remembered.js"
import { isSettled, type Ticket } from "./Ticket.js"
import type { Workings } from "./Workings.js"

export interface SettleOptions {
  /** Why the payload is not the result itself. */
  readonly unkept?: string | undefined
  /** The caller knows that the call has no result yet, which saves a look through the journal. */
  readonly first?: boolean | undefined
}

/** The label of the files whose lines a search or a diff shows, and the first that is secret. */
const labelOfShown = (
  ledger: Ledger,
  sources: Sources,
  policy: Policy,
  record: JournalRecord,
  result: Uint8Array
): Effect.Effect<{ readonly label: Label; readonly cause: string | undefined }, LedgerError> =>
  Effect.gen(function* () {
    const text = Buffer.from(result).toString()
    const names = new Set(textsIn(parseJson(text) ?? text).flatMap((each) => [...shownFiles(each)]))
    const call = recordedCall(record, (yield* payloadText(ledger, record)) ?? "")
    const searched = (call.actions ?? []).flatMap((action) => (action.kind === "search" ? [tidy(action.path)] : []))
    const directories = [
      ...new Set([
        call.cwd ?? sources.machine.cwd,
        ...searched,
        ...argumentTexts(call, ["repo_path"]).map((path) => Path.resolve(sources.machine.cwd, path))
      ])
    ]
    // A name is relative to one of these, and may begin with the end of it.
    const starts = [...new Set([...directories, ...searched.map((path) => Path.dirname(path))])].slice(0, 8)
    const paths = [...names].flatMap((name) => starts.map((start) => Path.resolve(start, name)))
    const where = { policy, facts: { directories, disk: yield* lookAtFiles(sources, paths) } }
    const wasRead = (name: string): boolean | undefined =>
      starts
        .map((start) => where.facts.disk.holdsCredential?.[Path.resolve(start, name)])
        .find((holds) => holds !== undefined)
    // A confined search finds stand-ins. What git has stored is not hidden from it.
    const isHidden = record.confined === "highwater" && !call.actions?.some((action) => "isOfGit" in action)
    const labelOf = (path: string): Label => ({ ...labelOfFile(path, where), ...(isHidden && { class: "private" }) })
    const shown = [...names].flatMap((name) =>
      (wasRead(name) === false ? [] : starts)
        .map((start) => Path.resolve(start, name))
        .map((path) => ({ path, label: labelOf(path) }))
    )
    const cause = shown.find(({ label }) => label.class === "secret") ?? shown.find(({ label }) => label.untrusted)
    return { label: shown.map(({ label }) => label).reduce(Label.join, Label.lowest), cause: cause?.path }
  })

interface Settled {
  readonly state: SessionState
  /** What the yes covers, if the result is the evidence of one. */
  readonly coverage?: ReadonlyArray<Cover> | undefined
}

const recordResult = Effect.fnUntraced(function* (
  transaction: Transaction,
  ticket: Ticket,
  payload: Uint8Array,
  label: Label,
  { unkept, first, cause }: SettleOptions & { readonly cause: string | undefined }
): Effect.fn.Return<Settled, LedgerError> {
  const { session, state } = transaction
  const {
    seq: call,
    name: { server, method, tool },
    record
  } = ticket
  const isHigher = raises(state, label)
  const isOwn = session === ticket.session
  const again = isOwn && !first && (yield* isSettled(transaction, ticket))
  if (again && !isHigher) return { state }
  // The call ran, so the person said yes. If the session has become secret since the question, that yes covers no more.
  const asked = isOwn && !again && record?.dialog ? record : undefined
  const coverage = asked !== undefined && stillHolds(asked, state) ? coverageOf(asked) : []
  if (asked?.approval !== undefined) {
    const { approval, fingerprint, hooks } = asked
    yield* transaction.append({
      type: "approval",
      call,
      server,
      method,
      tool,
      approval,
      fingerprint,
      coverage: coverage.length === 0 ? undefined : coverage,
      hooks,
      spent: true,
      event: "client"
    } satisfies KnownEntry)
  }
  const isPage = isOwn && ticket.sentToPublic && label.class === "public" && record?.page !== undefined
  // A result may say of itself that it is private, where the policy took it for public.
  const isPrivateAfterAll = server !== BUILTIN && label.class !== "public" && staysInProject(transaction)
  const entry: KnownEntry = {
    type: "result",
    call,
    callSession: isOwn ? undefined : ticket.session,
    server,
    method,
    tool,
    id: record?.id,
    class: label.class,
    untrusted: label.untrusted,
    cause: isHigher ? (cause ?? record?.cause) : undefined,
    links: isPage || undefined,
    page: isPage ? record?.page : undefined,
    leftProject: isPrivateAfterAll ? `read a result of ${callName(ticket.name)}` : undefined,
    unkept
  }
  return { state: (yield* transaction.append(entry, { label, payload })).record.state, coverage }
})

export type Settle = (
  ticket: Ticket,
  result: Uint8Array,
  extra?: Label,
  options?: SettleOptions,
  /** The client's session, which the result raises too if it was switched meanwhile. */
  current?: Effect.Effect<SessionId, LedgerError>
) => Effect.Effect<SessionState, LedgerError>

/** Settling a call again changes nothing, unless its label would raise the session. */
export const makeSettle = ({ ledger, store, sources, policy: reading }: Workings): Settle =>
  Effect.fnUntraced(function* (ticket, result, extra = Label.lowest, options = {}, current) {
    const { record } = ticket
    const shown =
      record?.shows === "files"
        ? yield* labelOfShown(ledger, sources, (yield* reading).policy, record, result)
        : undefined
    const label = Label.join(Label.join(ticket.label, extra), shown?.label ?? Label.lowest)
    const settleIn = (session: SessionId) =>
      ledger.transact(session, (transaction) =>
        recordResult(transaction, ticket, result, label, { ...options, cause: shown?.cause })
      )
    const { state, coverage } = yield* settleIn(ticket.session)
    if (coverage?.length) yield* remember({ ledger, store }, ticket.session, coverage)
    // The pointer is read afterwards, so that a switch during the first write is not missed.
    const now = current === undefined ? ticket.session : yield* current
    return now === ticket.session ? state : (yield* settleIn(now)).state
  })
