/** The gate's side of a confined command: what was ordered, what each program of it may have, and each connection. */

import * as Effect from "effect/Effect"
import { Label, type SessionId, SessionState } from "highwater/state"
import type { Places } from "../classify/guarded.js"
import { endpointOf, readHost, REGISTRY, REGISTRY_HOSTS } from "../classify/host.js"
import { tidy } from "../classify/path.js"
import { isDotenv } from "../classify/secrets/index.js"
import type { LedgerError } from "../ledger/Error.js"
import { payloadText } from "../ledger/payloadText.js"
import { openingOf } from "../ledger/sessions.js"
import { lineAt } from "../ledger/View.js"
import { type Action, type Destination, isChange } from "../model/Action.js"
import { BUILTIN, type Call, commandOf, TOOL_CALL } from "../model/Call.js"
import type { Failure } from "../model/causes.js"
import type { Opening } from "../model/Facts.js"
import type { JournalRecord, KnownEntry } from "../model/Record.js"
import { recordedCall } from "../model/recordedCall.js"
import { PAGE, PRIVATE } from "../policy/reach.js"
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

export interface Connection extends Confined {
  readonly to: { readonly host: string; readonly port: number } | { readonly socket: string }
  /** The hosts that the program which connects was granted. "*" is any. */
  readonly granted: ReadonlyArray<string>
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
  /** Has every later sandbox cover this credential file, wherever it lies. */
  readonly rememberCredential: (path: string) => Effect.Effect<void, LedgerError>
  /** The `.env` file whose real values a client's own tool would show. */
  readonly maskedFileIn: (
    call: Call
  ) => Effect.Effect<(Pick<Incident, "leftProject"> & { readonly path: string }) | undefined, Failure>
  /** The person's word that the protected files at or below a path are theirs. It gives those that were not. */
  readonly accept: (path: string) => Effect.Effect<Array<string>, LedgerError>
  /** Judges what one program is about to do, now that its words are known. It gives the reason against it, if any. */
  readonly objectionTo: (
    confined: Confined,
    cwd: string,
    actions: ReadonlyArray<Action>,
    ownPorts: Effect.Effect<ReadonlyArray<number>>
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

export const makeConfinement = (workings: Workings, { enter }: Conversations, { check }: Admitter): Confinement => {
  const { ledger, store, sources } = workings
  const { labels, symlinks } = sources
  const policy = Effect.map(workings.policy, (reading) => reading.policy)
  const stateOf: Confinement["stateOf"] = (session) => Effect.map(ledger.view(session), ({ state }) => state)
  const resolve: Confinement["resolve"] = (paths) =>
    Effect.map(symlinks.resolve(paths), (real) => paths.map((path, at) => real[at] ?? tidy(path)))
  const name = { server: BUILTIN, method: TOOL_CALL, tool: "connect" }

  /** False if the connection needs a verdict of its own. What was decided with a command holds until the session becomes secret. */
  const passesByGrant = ({ session, order, granted, ownPorts }: Connection, place: string, host: string) => {
    const isOwn = ownPorts.some((port) => place === `localhost:${port}`)
    const isShared =
      order?.record.hosts?.some((each) => each === place || (each === REGISTRY && REGISTRY_HOSTS.includes(place))) ===
      true
    // A port may have needed no yes only because nobody served it then.
    const isGranted = place.startsWith("localhost:")
      ? granted.includes(place) && order !== undefined && wasAnswered(order)
      : granted.includes(place) || (!place.startsWith("/") && (granted.includes(host) || granted.includes("*")))
    if (!isOwn && !isShared && !isGranted) return Effect.succeed(false)
    const reason = isOwn
      ? "a connection to this session's own server"
      : "a connection that was decided with its command"
    const label = isShared && !/^(localhost:|\/)/.test(place) ? PAGE : Label.lowest
    const entry: KnownEntry = { type: "message", ...name, call: order?.record.seq, cause: place, reason, ...label }
    return ledger.transact(session, (transaction) =>
      isOwn || order?.record.state.taint === transaction.state.taint
        ? Effect.as(transaction.append(entry, { label }), true)
        : Effect.succeed(false)
    )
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
    rememberCredential: (path) => labels.add(new Map([[path, PRIVATE]])),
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
      return found
    }),
    objectionTo: Effect.fnUntraced(function* ({ session, order }, cwd, actions, ownPorts) {
      if (order === undefined) return "no hook announced this command"
      const { record } = order
      const [state, isRecorded] = [yield* stateOf(session), actions.every(isAmong(order.call.actions ?? []))]
      const call = { server: BUILTIN, tool: "grant", session, cwd, arguments: { command: order.command }, actions }
      const { verdict, reason, label, judged } = yield* check(call, { ownPorts })
      // The check has counted every earlier yes that still holds, but not the one for this very line.
      const hasYes =
        (record.approval !== undefined || record.follow !== undefined) &&
        isRecorded &&
        state.taint === record.state.taint
      if (verdict === "ask" && hasYes && !raises(state, label)) return undefined
      if (verdict !== "allow") return reason
      if (!isRecorded || raises(state, label) || judged?.labels.size)
        return (yield* enter(call, { during: record.seq, ownPorts })).refusal?.reason
      return undefined
    }),
    connect: Effect.fnUntraced(function* (connection) {
      const { session, order, to: asked, ownPorts } = connection
      const host = "host" in asked ? readHost(asked.host) : ""
      const to: Destination = "host" in asked ? { host: host ?? "", port: String(asked.port) } : asked
      const place = "host" in to ? endpointOf(to.host, to.port) : to.socket
      if (host !== undefined && (yield* passesByGrant(connection, place, host))) return undefined
      return yield* enter(
        {
          ...name,
          session,
          arguments: { host: host === undefined && "host" in asked ? asked.host : place },
          id: order && fingerprintOf(order.call),
          cwd: order?.call.cwd,
          tools: /(^|[\s;&|(/])go\s/.test(order?.command ?? "") ? ["go"] : undefined,
          actions: [host === undefined ? { kind: "forbidden", why: "that is no host's name" } : { kind: "connect", to }]
        },
        { during: order?.record.seq, ownPorts: Effect.succeed(ownPorts) }
      )
    }),
    note: Effect.fnUntraced(function* (session, call, { reason, cause, label, leftProject, strangers = [] }) {
      if (strangers.length > 0) yield* labels.add(new Map(strangers.map((path) => [path, STRANGERS])))
      const entry: KnownEntry = { type: "message", call, reason, cause, leftProject, ...label }
      yield* ledger.transact(session, (transaction) => transaction.append(entry, { label }))
    })
  }
}
