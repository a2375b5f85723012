/** The gate's side of a confined command: what was ordered, what each program of it may have, and each connection. */

import * as Effect from "effect/Effect"
import { Label, type SessionId, SessionState } from "highwater/state"
import type { Places } from "../classify/guarded.js"
import { isRegistry, readEndpoint } from "../classify/host.js"
import { tidy } from "../classify/path.js"
import { isDotenv } from "../classify/secrets/index.js"
import type { LedgerError } from "../ledger/Error.js"
import { payloadText } from "../ledger/payloadText.js"
import { openingOf } from "../ledger/sessions.js"
import { lineAt } from "../ledger/View.js"
import { type Action, isChange, isContact } from "../model/Action.js"
import { BUILTIN, type Call, commandOf, TOOL_CALL } from "../model/Call.js"
import type { Failure } from "../model/causes.js"
import type { Opening } from "../model/Facts.js"
import type { JournalRecord, KnownEntry } from "../model/Record.js"
import { recordedCall } from "../model/recordedCall.js"
import { nameOfPlace, PAGE, PRIVATE } from "../policy/reach.js"
import { permitOf, withoutLentKeys } from "../policy/requests.js"
import type { ShellReading } from "../shell/readShell.js"
import { strayLinkIn } from "../workspace/gitLinks.js"
import { placesOf } from "../workspace/places.js"
import { type Sought, survey, type Survey } from "../workspace/scan.js"
import type { Admission, Admitter } from "./admit.js"
import { fingerprintOf } from "./approvals.js"
import type { Conversations } from "./conversations.js"
import { raises } from "./raises.js"
import { readCommand, shownBy } from "./readCommand.js"
import type { Workings } from "./Workings.js"

/** A call whose record says that its command must run confined. */
export interface Order {
  readonly record: JournalRecord
  readonly call: Call
  readonly command: string
}

/** A confined command. One that no hook announced has no order. */
export interface Confined {
  readonly session: SessionId
  readonly order: Order | undefined
}

/** The hosts that one program was granted. "*" is any. */
export interface HostGrants {
  readonly hosts: ReadonlyArray<string>
  /** Those among them to which it may do more than read. */
  readonly sendsTo: ReadonlyArray<string>
  /** Set for git and gh, whose words were judged, and whose credentials may come from a keyring. Their requests are not read. */
  readonly hasOwnLogin: boolean
}

/** A connection of a confined command, or one request within it. */
export interface Connection extends Confined {
  /** The host or the socket, as a record names it. */
  readonly place: string
  readonly needs: ReadonlyArray<Action>
  readonly request?: { readonly method: string; readonly path: string } | undefined
  /** The names of the secrets that are lent if it passes. */
  readonly lent?: ReadonlyArray<string> | undefined
  readonly granted: HostGrants
  /** The ports that this session's own confined commands serve. */
  readonly ownPorts: ReadonlyArray<number>
}

/** Something that happened in a sandbox, for the journal. */
export interface Incident {
  readonly reason: string
  readonly cause?: string | undefined
  readonly label?: Label | undefined
  /** Set if a command ran where it could see real secrets, which ends the remembered yeses for this conversation. */
  readonly leftProject?: string | undefined
  /** Protected files that are now a stranger's. */
  readonly strangers?: ReadonlyArray<string> | undefined
}

export interface Confinement {
  /** Undefined if that record orders nothing. */
  readonly orderAt: (session: SessionId, seq: number) => Effect.Effect<Order | undefined, LedgerError>
  readonly callAt: (record: JournalRecord) => Effect.Effect<Call, LedgerError>
  readonly openingOf: (session: SessionId) => Effect.Effect<Opening | undefined, LedgerError>
  readonly stateOf: (session: SessionId) => Effect.Effect<SessionState, LedgerError>
  /** The record that made the session secret, if one has. */
  readonly whySecret: (session: SessionId) => Effect.Effect<JournalRecord | undefined, LedgerError>
  readonly read: (command: string, where: Pick<Call, "cwd" | "session">) => Effect.Effect<ShellReading, LedgerError>
  /** Where a command of this session may write, if it runs in that folder and names these paths. */
  readonly placesFor: (
    session: SessionId,
    cwd: string,
    named: ReadonlyArray<string>
  ) => Effect.Effect<Places, LedgerError>
  readonly survey: (places: Places, paths: Sought) => Effect.Effect<Survey, LedgerError>
  /** What, in these folders of git's, could lead it to another file than it means. */
  readonly strayLinkIn: (folders: ReadonlyArray<string>) => Effect.Effect<string | undefined>
  /** Where each path really leads. */
  readonly resolve: (paths: ReadonlyArray<string>) => Effect.Effect<Array<string>>
  /** Whether a file is labelled as a stranger's. */
  readonly isStrangers: (path: string) => Effect.Effect<boolean, LedgerError>
  /** Whether it has that label under its own name, and not just by its folder. Only then do later conversations start untrusted. */
  readonly isReported: (path: string) => Effect.Effect<boolean, LedgerError>
  /** Has every later sandbox cover this credential file, wherever it lies. One that is hidden whole may now hold any secret. */
  readonly rememberCredential: (path: string, isHidden?: boolean) => Effect.Effect<void, LedgerError>
  /** The `.env` file whose real values a client's own tool would show. */
  readonly maskedFileIn: (
    call: Call
  ) => Effect.Effect<(Pick<Incident, "leftProject"> & { readonly path: string }) | undefined, Failure>
  /** The person's word that the protected files at or below a path are theirs, or the `.env` file at it. It gives those that were not. */
  readonly accept: (path: string) => Effect.Effect<Array<string>, LedgerError>
  /** Judges what one program is about to do, now that its words are known. It gives the reason against it, if any. */
  readonly objectionTo: (
    confined: Confined,
    cwd: string,
    actions: ReadonlyArray<Action>,
    ownPorts: Effect.Effect<ReadonlyArray<number>>,
    /** Set if the program is not started without these, so that no connection of its own will record the refusal. */
    isNeeded: boolean
  ) => Effect.Effect<string | undefined, Failure>
  /** Records the connection, and gives its admission if it needed a verdict. No name is resolved before that. */
  readonly connect: (connection: Connection) => Effect.Effect<Admission | undefined, Failure>
  readonly note: (
    session: SessionId,
    during: number | undefined,
    incident: Incident
  ) => Effect.Effect<void, LedgerError>
}

const STRANGERS: Label = { class: "private", untrusted: true }

/** Equal for two readings of one program, though the first knew fewer of its words. */
const keyOf = (action: Action): string => {
  if (isChange(action)) return `change ${tidy(action.path)}`
  if (action.kind === "workflow") return `workflow ${action.name}`
  if (!("to" in action)) return JSON.stringify(action)
  const { to } = action
  return `${action.kind} ${JSON.stringify("host" in to ? [to.host, to.port] : to)}`
}

/** What the first reading has to agree on too, if it knew that. Any program of the line could ask for a grant. */
const detailOf = (action: Action): string | undefined =>
  action.kind === "workflow" ? action.version : "to" in action && "host" in action.to ? action.to.url : undefined

const isAmong = (recorded: ReadonlyArray<Action>): ((action: Action) => boolean) => {
  const keys = new Set(recorded.map((action) => `${keyOf(action)}\0${detailOf(action) ?? ""}`))
  const has = (action: Action): boolean =>
    ["", detailOf(action)].some((detail) => keys.has(`${keyOf(action)}\0${detail}`))
  return (action) => has(action) || ("to" in action && has({ kind: action.kind, to: { service: "anyone" } }))
}

/** Whether it runs on the person's word. A yes in the client's dialog is on record only once the command has ended. */
const wasAnswered = ({ record }: Order): boolean =>
  record.approval !== undefined ||
  record.follow !== undefined ||
  (record.forwarded === true && record.reason !== undefined)

/** Whether the program that makes a connection has this by its own grants. */
const isGranted = ({ order, granted: { hosts, sendsTo, hasOwnLogin } }: Connection, need: Action): boolean => {
  const among = (places: ReadonlyArray<string>, place: string): boolean =>
    [place, readEndpoint(place).host, "*"].some((each) => places.includes(each))
  // The reader cannot tell a private registry from another host, so only a yes to this very line covers an upload.
  if (need.kind === "request" && need.what === "upload")
    return among(sendsTo, need.host) && order?.record.approval !== undefined
  if (need.kind === "request")
    return need.what === "read" ? among(hosts, need.host) : hasOwnLogin && among(hosts, need.host)
  if (!isContact(need)) return false
  const place = nameOfPlace(need.to)
  if (place.startsWith("/")) return hosts.includes(place)
  // A port may have needed no yes only because nobody served it then.
  if (place.startsWith("localhost:")) return hosts.includes(place) && order !== undefined && wasAnswered(order)
  // A registry's other ports would carry anything, unread.
  return among(isRegistry(readEndpoint(place).host) ? sendsTo : hosts, place)
}

export const makeConfinement = (workings: Workings, { enter }: Conversations, { check }: Admitter): Confinement => {
  const { ledger, store, sources } = workings
  const { labels, symlinks } = sources
  const policy = Effect.map(workings.policy, (reading) => reading.policy)
  const stateOf: Confinement["stateOf"] = (session) => Effect.map(ledger.view(session), ({ state }) => state)
  const resolve: Confinement["resolve"] = (paths) =>
    Effect.map(symlinks.resolve(paths), (real) => paths.map((path, at) => real[at] ?? tidy(path)))
  const name = { server: BUILTIN, method: TOOL_CALL, tool: "connect" }

  /** It gives the needs that are left for a verdict. What was decided with a command holds until the session becomes secret. */
  const passByGrant = (connection: Connection): Effect.Effect<ReadonlyArray<Action>, LedgerError> => {
    const { session, order, place, needs, lent, ownPorts } = connection
    const isOwn = ownPorts.some((port) => place === `localhost:${port}`)
    const isShared = (need: Action): boolean => order?.record.hosts?.includes(permitOf(need) ?? "") === true
    const open = isOwn ? [] : needs.filter((need) => !isShared(need) && !isGranted(connection, need))
    if (open.length === needs.length) return Effect.succeed(needs)
    const reason = isOwn
      ? "a connection to this session's own server"
      : "a connection that was decided with its command"
    const label = needs.some(isShared) && !/^(localhost:|\/)/.test(place) ? PAGE : Label.lowest
    const entry: KnownEntry = {
      type: "message",
      ...name,
      call: order?.record.seq,
      cause: place,
      reason,
      lent,
      ...label
    }
    return ledger.transact(session, (transaction) => {
      if (!isOwn && order?.record.state.taint !== transaction.state.taint) return Effect.succeed(needs)
      return open.length > 0 ? Effect.succeed(open) : Effect.as(transaction.append(entry, { label }), open)
    })
  }

  const callAt: Confinement["callAt"] = (record) =>
    Effect.map(payloadText(ledger, record), (text = "") => recordedCall(record, text))

  return {
    callAt,
    orderAt: Effect.fnUntraced(function* (session, seq) {
      const { record } = yield* lineAt(store, session, seq)
      if (record.confined !== "highwater" || !(record.forwarded || record.dialog)) return undefined
      const call = yield* callAt(record)
      const command = commandOf(call)
      return command === undefined ? undefined : { record, call, command }
    }),
    openingOf: (session) => openingOf(store, session),
    stateOf,
    whySecret: Effect.fnUntraced(function* (session) {
      const view = yield* ledger.view(session)
      const rises = view.state.taint === "secret" ? yield* view.walk("raise") : []
      return rises.findLast(({ state }) => state.taint === "secret")
    }),
    resolve,
    read: (command, where) => readCommand(workings, command, where),
    placesFor: Effect.fnUntraced(function* (session, cwd, named) {
      const opening = yield* openingOf(store, session)
      return yield* placesOf(sources, yield* policy, { ...opening, directory: opening?.directory ?? cwd }, [
        cwd,
        ...named
      ])
    }),
    survey: (places, paths) => Effect.flatMap(policy, (current) => survey(sources, current, places, paths)),
    strayLinkIn: (folders) => strayLinkIn(sources, folders),
    isStrangers: (path) => Effect.map(labels.read, (index) => index.at(path)?.untrusted === true),
    isReported: (path) => Effect.map(labels.read, ({ entries }) => entries.get(path)?.label.untrusted === true),
    rememberCredential: (path, isHidden) =>
      labels.add(new Map([[path, isHidden ? { ...PRIVATE, class: "secret" } : PRIVATE]])),
    maskedFileIn: (call) =>
      call.shell !== undefined || !call.actions?.flatMap(shownBy).some(isDotenv)
        ? Effect.succeed(undefined)
        : Effect.map(check(call), ({ rule, judged, leavesProject }) => {
            const path = rule === "protected" ? undefined : judged?.dotenvs[0]
            return path === undefined ? undefined : { path, leftProject: leavesProject }
          }),
    accept: Effect.fnUntraced(function* (path) {
      const index = yield* labels.read
      const forms = new Set([tidy(path), ...(yield* resolve([path]))])
      const found = [...forms]
        .flatMap((form) => index.within(form))
        .filter((each) => index.entries.get(each)?.label.untrusted)
      if (found.length > 0) yield* labels.accept(found)
      const hidden = [...forms].filter((form) => isDotenv(form) && index.entries.get(form)?.label.class === "secret")
      if (hidden.length > 0) yield* labels.acceptDotenvs(hidden)
      return [...new Set([...found, ...hidden])]
    }),
    objectionTo: Effect.fnUntraced(function* ({ session, order }, cwd, actions, ownPorts, isNeeded) {
      if (order === undefined) return "no hook announced this command"
      const { record } = order
      const recorded = withoutLentKeys(yield* policy, order.call.actions ?? [])
      const [state, isRecorded] = [yield* stateOf(session), actions.every(isAmong(recorded))]
      const call = { server: BUILTIN, tool: "grant", session, cwd, arguments: { command: order.command }, actions }
      const { verdict, reason, label, judged } = yield* check(call, { ownPorts })
      // The check has counted every earlier yes that still holds, but not the one for this very line.
      const hasYes =
        (record.approval !== undefined || record.follow !== undefined) &&
        isRecorded &&
        state.taint === record.state.taint
      if (verdict === "ask" && hasYes && !raises(state, label)) return undefined
      if (verdict !== "allow" && !isNeeded) return reason
      if (verdict !== "allow" || !isRecorded || raises(state, label) || judged?.labels.size)
        return (yield* enter(call, { during: record.seq, ownPorts })).refusal?.reason
      return undefined
    }),
    connect: Effect.fnUntraced(function* (connection) {
      const { session, order, place, request, lent, ownPorts } = connection
      const actions = yield* passByGrant(connection)
      if (actions.length === 0) return undefined
      const id = order && fingerprintOf(order.call)
      return yield* enter(
        { ...name, session, arguments: { host: place, ...request }, id, cwd: order?.call.cwd, actions },
        { during: order?.record.seq, ownPorts: Effect.succeed(ownPorts), lent }
      )
    }),
    note: Effect.fnUntraced(function* (session, call, { reason, cause, label, leftProject, strangers = [] }) {
      if (strangers.length > 0) yield* labels.add(new Map(strangers.map((path) => [path, STRANGERS])))
      const entry: KnownEntry = { type: "message", call, reason, cause, leftProject, ...label }
      yield* ledger.transact(session, (transaction) => transaction.append(entry, { label }))
    })
  }
}
