/** The gate's side of a confined command: what was ordered, and the verdict on each connection. */

import * as Effect from "effect/Effect"
import { Label, type SessionId } from "highwater/state"
import { isLoopback, readHost } from "../classify/host.js"
import type { LedgerError } from "../ledger/Error.js"
import { payloadText } from "../ledger/payloadText.js"
import { openingOf } from "../ledger/sessions.js"
import { lineAt } from "../ledger/View.js"
import type { Part } from "../model/Action.js"
import { BUILTIN, type Call, commandOf, TOOL_CALL } from "../model/Call.js"
import type { Failure } from "../model/causes.js"
import type { JournalRecord, KnownEntry } from "../model/Record.js"
import { recordedCall } from "../model/recordedCall.js"
import { isTrustedHost } from "../policy/lists.js"
import { fingerprintOf } from "./approvals.js"
import type { Conversations } from "./conversations.js"
import type { Refused } from "./Refused.js"
import type { Workings } from "./Workings.js"

/** A call whose record says that its command must run confined. */
export interface Order {
  readonly record: JournalRecord
  readonly call: Call
  readonly command: string
  /** Set if only these programs of it are confined, each alone. */
  readonly parts: ReadonlyArray<Part> | undefined
}

export interface Connection {
  readonly session: SessionId
  /** Absent for a command that no hook announced. */
  readonly order: Order | undefined
  /** The index of the part that connects. */
  readonly part: number | undefined
  readonly host: string
  readonly port: number
  /** The ports that this session's own confined commands serve. */
  readonly ownPorts: ReadonlyArray<number>
}

export interface Confinement {
  /** Undefined if that record orders nothing. */
  readonly orderAt: (session: SessionId, seq: number) => Effect.Effect<Order | undefined, LedgerError>
  /** The directory in which the conversation began. */
  readonly projectOf: (session: SessionId) => Effect.Effect<string | undefined, LedgerError>
  /** Records the connection, and gives the refusal if it may not go on. No name is resolved before that. */
  readonly connect: (connection: Connection) => Effect.Effect<Refused | undefined, Failure>
}

const PAGE: Label = { class: "public", untrusted: true }

/** Why a connection needs no verdict of its own, and the label of what it brings. */
const grantFor = ({ order, part = -1, ownPorts, port }: Connection, host: string): [string, Label] | undefined => {
  const reason = "a connection that was decided with its command"
  if (isLoopback(host) && ownPorts.includes(port)) return ["a connection to this session's own server", Label.lowest]
  if (order?.record.hosts?.includes(host)) return [reason, PAGE]
  return order?.parts?.[part]?.hosts.includes(host) && !isLoopback(host) ? [reason, Label.lowest] : undefined
}

export const makeConfinement = ({ ledger, store, policy }: Workings, { enter }: Conversations): Confinement => ({
  orderAt: Effect.fnUntraced(function* (session, seq) {
    const { record } = yield* lineAt(store, session, seq)
    if (record.confined !== "highwater" || !(record.forwarded || record.dialog)) return undefined
    const call = recordedCall(record, (yield* payloadText(ledger, record)) ?? "")
    const command = commandOf(call)
    const parts = call.sandbox?.by === "highwater" ? call.sandbox.parts : undefined
    return command === undefined ? undefined : { record, call, command, parts }
  }),
  projectOf: (session) => Effect.map(openingOf(store, session), (opened) => opened?.directory),
  connect: Effect.fnUntraced(function* (connection) {
    const { session, order, port } = connection
    const host = readHost(connection.host)
    const name = { server: BUILTIN, method: TOOL_CALL, tool: "connect" }
    const [reason, label] = (host === undefined ? undefined : grantFor(connection, host)) ?? []
    if (label !== undefined) {
      const entry: KnownEntry = { type: "message", ...name, call: order?.record.seq, cause: host, reason, ...label }
      return yield* Effect.as(
        ledger.transact(session, (transaction) => transaction.append(entry, { label })),
        undefined
      )
    }
    // A bridged port arrives under its address, which the policy may trust by its name.
    const isLocalhost = host === "127.0.0.1" && isTrustedHost(yield* policy, "localhost", String(port))
    const { refusal } = yield* enter(
      {
        ...name,
        session,
        arguments: { host: host ?? connection.host },
        id: order && fingerprintOf(order.call),
        cwd: order?.call.cwd,
        actions: [
          host === undefined
            ? { kind: "forbidden", why: "that is no host's name" }
            : { kind: "connect", to: { host: isLocalhost ? "localhost" : host, port: String(port) } }
        ]
      },
      { during: order?.record.seq }
    )
    return refusal
  })
})
