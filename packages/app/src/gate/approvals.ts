/** Approvals live in the journal: a refused call asks, an approval record grants, and a forwarded call spends. */

import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import { Digest } from "highwater/blobs"
import { type SessionId, SessionState } from "highwater/state"
import type { LedgerError } from "../ledger/Error.js"
import type { Ledger } from "../ledger/Ledger.js"
import type { View } from "../ledger/View.js"
import { type Call, methodOf } from "../model/Call.js"
import { canonicalJson } from "../model/json.js"
import { clipped } from "../model/printable.js"
import type { JournalRecord } from "../model/Record.js"

export const LIFETIME_MILLIS = 10 * 60 * 1000

export class NotApprovable extends Data.TaggedError("NotApprovable")<{
  readonly approval: string
  readonly detail: string
}> {
  override get message(): string {
    return `cannot approve ${clipped(this.approval)}: ${this.detail}`
  }
}

export const notWaiting = (approval: string): NotApprovable =>
  new NotApprovable({
    approval,
    detail: "no such call waits; a request lapses after ten minutes, once approved, or when its session's state rises"
  })

export const noDestination = (approval: string): NotApprovable =>
  new NotApprovable({ approval, detail: "the call has no single destination to trust" })

const hashOf = (value: unknown): string => Digest.of(Buffer.from(canonicalJson(value)))

/** Equal for the same server, method, tool and arguments. */
export const fingerprintOf = (call: Call): string =>
  hashOf([call.server, methodOf(call), call.tool, call.arguments ?? {}, ...(call.lossyNumbers ?? [])])

const isFresh = (record: JournalRecord, now: number): boolean => Math.abs(now - Date.parse(record.ts)) < LIFETIME_MILLIS

/** Grants and their spending, newest first. Those from before the state last rose have lapsed. */
export const grantsIn = (view: View): Effect.Effect<Array<JournalRecord>, LedgerError> =>
  view.walk("grant", (record) => SessionState.equals(record.state, view.state))

/** The approval that lets this call pass now, or else the id under which it asks. */
export const standingOf = (
  view: View,
  grants: ReadonlyArray<JournalRecord>,
  fingerprint: string,
  now: number
): { readonly approval: string; readonly granted: boolean } => {
  const latest = grants.find((record) => record.fingerprint === fingerprint)
  if (latest?.type === "approval" && latest.approval !== undefined && isFresh(latest, now)) {
    return { approval: latest.approval, granted: true }
  }
  // Derived, so that a call repeated while it waits keeps its id, and gets a new one once that was granted.
  return { approval: hashOf([view.session, view.state, fingerprint, latest?.seq]).slice(0, 12), granted: false }
}

/** Trust covers one tool, since the same argument may mean something else to another. */
export const trusts = (grants: ReadonlyArray<JournalRecord>, call: Call, destination: string): boolean =>
  grants.some(
    (grant) =>
      grant.type === "approval" &&
      grant.destination === destination &&
      grant.server === call.server &&
      grant.method === methodOf(call) &&
      grant.tool === call.tool
  )

/** The refused calls that can be approved now, oldest first. */
export const waitingIn = (view: View, now: number): Effect.Effect<Array<JournalRecord>, LedgerError> =>
  Effect.gen(function* () {
    const asks = yield* view.walk(
      "ask",
      (record) => isFresh(record, now) && SessionState.equals(record.state, view.state)
    )
    const settled = new Set((asks.length === 0 ? [] : yield* grantsIn(view)).map(({ approval }) => approval))
    return asks.filter(({ approval }) => !settled.has(approval) && settled.add(approval)).reverse()
  })

export interface ApproveOptions {
  /** Also trust the call's one destination, until the session's state rises. */
  readonly host?: boolean | undefined
  /** How the person gave their word, for the record. */
  readonly via?: string | undefined
}

export const approve = (
  ledger: Ledger,
  session: SessionId,
  approval: string,
  { host = false, via }: ApproveOptions = {}
): Effect.Effect<void, NotApprovable | LedgerError> =>
  ledger.transact(session, (transaction) =>
    Effect.gen(function* () {
      const ask = (yield* waitingIn(transaction, transaction.now)).find((record) => record.approval === approval)
      if (ask === undefined) return yield* notWaiting(approval)
      if (host && ask.destination === undefined) {
        return yield* noDestination(approval)
      }
      const { server, method, tool, fingerprint, seq } = ask
      const destination = host ? ask.destination : undefined
      yield* transaction.append({
        type: "approval",
        call: seq,
        server,
        method,
        tool,
        approval,
        fingerprint,
        destination,
        event: via
      })
    })
  )
