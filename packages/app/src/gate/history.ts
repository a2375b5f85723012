/** The facts that only the session's journal holds. They are read under its lock, and only for a call that needs them. */

import * as Effect from "effect/Effect"
import { type SessionId, SessionState } from "highwater/state"
import type { LedgerError } from "../ledger/Error.js"
import { payloadText } from "../ledger/payloadText.js"
import { lineAt, type View } from "../ledger/View.js"
import type { Action } from "../model/Action.js"
import { BUILTIN } from "../model/Call.js"
import type { Cover } from "../model/Cover.js"
import type { History } from "../model/Facts.js"
import type { Flow } from "../model/Flow.js"
import type { JournalRecord } from "../model/Record.js"
import { coversLinksOf } from "../policy/covers.js"
import type { Decision } from "../policy/decide.js"
import { holdsLink } from "../policy/links.js"
import { mayTrustForSession } from "../policy/Policy.js"
import { permitOf } from "../policy/requests.js"
import {
  approvalFor,
  coveredBy,
  fingerprintOf,
  grantsIn,
  isFresh,
  LIFETIME_MILLIS,
  stillHolds,
  trustedIn
} from "./approvals.js"
import type { Case } from "./judge.js"
import { wasTyped } from "./typedUrls.js"
import type { Workings } from "./Workings.js"

type Home = Pick<Workings, "ledger" | "store">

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

/** A result may repeat its call, so a link that the call itself held is none of the page's. */
const pageHolds = ({ ledger, store }: Home, session: SessionId, page: JournalRecord, url: string) =>
  Effect.gen(function* () {
    // A page that is erased or cannot be read vouches for nothing.
    if (page.call === undefined || !holdsLink((yield* payloadText(ledger, page)) ?? "", url)) return false
    const { record } = yield* lineAt(store, session, page.call)
    const asked = record.server === BUILTIN ? yield* payloadText(ledger, record) : ""
    return asked !== undefined && !holdsLink(asked, url)
  })

/** The number that this flow would have among the links followed, if a page of its own host held it. */
const followOf = (home: Home, view: View, { url = "", destination }: Flow, most: number) =>
  Effect.gen(function* () {
    const [latest] = yield* view.walk("follow", (_, index) => index === 0)
    const follow = (latest?.follow ?? 0) + 1
    const pages = follow > most ? [] : yield* view.walk("link", (_, index) => index < PAGES_SEARCHED)
    const own = pages.filter(({ page }) => page === destination)
    return (yield* Effect.exists(own, (page) => pageHolds(home, view.session, page, url))) ? follow : undefined
  })

/** A connection that was cut keeps, as its `id`, the fingerprint of the command that made it. */
const cutBefore = (view: View, fingerprint: string, now: number): Effect.Effect<Array<Action>, LedgerError> =>
  Effect.map(
    view.walk("ask", (record, index) => index < 200 && isFresh(record, now)),
    (asks) => {
      const actions = asks.flatMap(({ id, cut = [] }) => (id === fingerprint ? cut : []))
      return [...new Map(actions.map((action) => [permitOf(action), action])).values()]
    }
  )

export interface Inquiry extends Pick<Case, "policy" | "call" | "facts"> {
  /** The decision that the call gets with no history. */
  readonly first: Decision
  readonly now: number
  readonly resumes: Pass | undefined
  readonly remembered: ReadonlyArray<string> | undefined
  readonly lent: ReadonlyArray<Cover> | undefined
}

export const historyFor = (
  home: Home,
  view: View,
  { policy, call, facts, first, now, resumes, remembered, lent = [] }: Inquiry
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
    // The call's own read may be what ends an earlier answer.
    const covered = [
      ...coveredBy(grants.filter((grant) => stillHolds(grant, first.state))),
      ...(first.state.taint === "private" && mayTrustForSession(policy) ? lent : [])
    ]
    const urls = first.refused.flatMap(({ url }) => url ?? [])
    const prompts = urls.length === 0 ? [] : yield* view.walk("prompt")
    const link = first.refused.find(({ isLink, destination = "" }) => isLink && coversLinksOf(covered, destination))
    const [latest] = remembered === undefined ? [] : yield* view.walk("project", (_, index) => index === 0)
    return {
      ...approvalFor(view, grants, fingerprint, now, facts.hasHooks === true),
      covered,
      typed: urls.filter((url) => wasTyped(prompts, url)),
      remembered,
      leftProject: latest?.leftProject,
      trusted: mayTrustForSession(policy) ? yield* trustedIn(view) : [],
      follow: link && (yield* followOf(home, view, link, policy.maxFollows)),
      cut: first.confined === "highwater" ? yield* cutBefore(view, fingerprint, now) : undefined
    }
  })
