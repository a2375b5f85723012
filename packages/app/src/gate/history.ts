/** The facts that only the session's journal holds. They are read under its lock, and only for a call that needs them. */

import * as Effect from "effect/Effect"
import { SessionState } from "highwater/state"
import type { LedgerError } from "../ledger/Error.js"
import { Ledger } from "../ledger/Ledger.js"
import { payloadText } from "../ledger/payloadText.js"
import type { View } from "../ledger/View.js"
import type { Call } from "../model/Call.js"
import type { History } from "../model/Facts.js"
import type { JournalRecord } from "../model/Record.js"
import type { Decision } from "../policy/decide.js"
import { holdsLink } from "../policy/links.js"
import { mayTrustForSession, type Policy } from "../policy/Policy.js"
import { approvalFor, coveredBy, fingerprintOf, grantsIn, isFresh, LIFETIME_MILLIS, trustedIn } from "./approvals.js"

/** An approval that a call has spent, on which its further rounds may go. */
export interface Pass {
  readonly session: string
  readonly approval: string
  readonly fingerprint: string
  /** The highest state that the call's own result explains. */
  readonly upTo: SessionState
  readonly spentAt: number
}

/** Bounds the time for which a look for a link holds the lock. */
const PAGES_SEARCHED = 50

const followOf = (
  ledger: Ledger,
  view: View,
  url: string,
  most: number
): Effect.Effect<number | undefined, LedgerError> =>
  Effect.gen(function* () {
    const [latest] = yield* view.walk("follow", (_, index) => index === 0)
    const follow = (latest?.follow ?? 0) + 1
    const pages = follow > most ? [] : yield* view.walk("link", (_, index) => index < PAGES_SEARCHED)
    // A page that is erased or cannot be read vouches for nothing.
    const holds = (page: JournalRecord) => Effect.map(payloadText(ledger, page), (text = "") => holdsLink(text, url))
    return (yield* Effect.exists(pages, holds)) ? follow : undefined
  })

/** A connection that was cut keeps, as its `id`, the fingerprint of the command that made it. */
const cutHosts = (view: View, fingerprint: string, now: number): Effect.Effect<Array<string>, LedgerError> =>
  Effect.map(
    view.walk("ask", (record, index) => index < 200 && isFresh(record, now)),
    (asks) => [
      ...new Set(
        asks.flatMap(({ id, destination }) => (id === fingerprint && destination !== undefined ? [destination] : []))
      )
    ]
  )

export const historyFor = (
  ledger: Ledger,
  view: View,
  {
    policy,
    call,
    first,
    now,
    resumes
  }: { policy: Policy; call: Call; first: Decision; now: number; resumes: Pass | undefined }
): Effect.Effect<History, LedgerError> =>
  Effect.gen(function* () {
    const fingerprint = fingerprintOf(call)
    const isRound =
      resumes?.session === view.session &&
      resumes.fingerprint === fingerprint &&
      SessionState.covers(resumes.upTo, view.state) &&
      now - resumes.spentAt < LIFETIME_MILLIS
    if (isRound) return { approval: resumes.approval, granted: "resumed", covered: [] }
    const grants = yield* grantsIn(view)
    return {
      ...approvalFor(view, grants, fingerprint, now),
      // A call whose own read raises the state has outlived every earlier answer.
      covered: coveredBy(SessionState.equals(first.state, view.state) ? grants : []),
      trusted: mayTrustForSession(policy) ? yield* trustedIn(view) : [],
      follow: first.link === undefined ? undefined : yield* followOf(ledger, view, first.link, policy.maxFollows),
      cut: first.confined === "highwater" ? yield* cutHosts(view, fingerprint, now) : undefined
    }
  })
