/** The part of a decision that depends on the session. It runs under the session's lock. */

import * as Effect from "effect/Effect"
import { SessionState } from "highwater/state"
import type { Transaction } from "../ledger/Batch.js"
import type { LedgerError } from "../ledger/Error.js"
import type { Ledger } from "../ledger/Ledger.js"
import type { Call } from "../model/Call.js"
import { clipped } from "../model/printable.js"
import type { Sends, Verdict } from "../model/Record.js"
import { destinationOf } from "../policy/destination.js"
import { type Ruling, verdictIn } from "../policy/evaluate.js"
import { holdsLink } from "../policy/links.js"
import type { Policy } from "../policy/Policy.js"
import { fingerprintOf, grantsIn, LIFETIME_MILLIS, standingOf, trusts } from "./approvals.js"

/** An approval that a call has spent, on which its further rounds may go. */
export interface Pass {
  readonly session: string
  readonly approval: string
  readonly fingerprint: string
  /** The highest state that the call's own result explains. */
  readonly upTo: SessionState
  readonly spentAt: number
}

export interface Question {
  readonly call: Call
  readonly policy: Policy
  readonly ruling: Ruling
  /** The ruling on something else that leaves with the call. The stricter verdict counts. */
  readonly carried: Ruling | undefined
  /** The URL that may pass if an earlier public page held it. */
  readonly link: string | undefined
  readonly resumes: Pass | undefined
}

/** The fields of the call's record. */
export interface Decision {
  readonly verdict: Verdict
  readonly sends: Sends
  readonly rule: string
  readonly reason?: string
  readonly approval?: string
  readonly fingerprint?: string
  readonly destination?: string | undefined
  readonly follow?: number
}

/** Bounds the time for which a look for a link holds the lock. */
const PAGES_SEARCHED = 50
const STRICTNESS: ReadonlyArray<Verdict> = ["allow", "ask", "deny"]

const WHERE: Readonly<Record<Sends, string>> = {
  none: "keeps its arguments on this machine",
  trusted: "sends its arguments to a party that is trusted with private data only",
  public: "can send its arguments to anyone"
}

const explain = (ruling: Ruling, verdict: Verdict, state: SessionState): string =>
  ruling.by.verdict === undefined
    ? `it ${WHERE[ruling.sends]}, and the session is ${SessionState.describe(state)}`
    : `the policy's rule ${clipped(ruling.by.verdict.name)} says ${verdict}`

const wasLinked = (ledger: Ledger, transaction: Transaction, url: string): Effect.Effect<boolean, LedgerError> =>
  Effect.flatMap(
    transaction.walk("link", (_, index) => index < PAGES_SEARCHED),
    Effect.exists(({ payload }) =>
      payload === undefined
        ? Effect.succeed(false)
        : // A page that is erased or cannot be read vouches for nothing.
          Effect.match(ledger.read(payload), {
            onFailure: () => false,
            onSuccess: (page) => holdsLink(page.toString(), url)
          })
    )
  )

/** A person's earlier word, or a link on a public page, may answer for a call that would ask. */
const answerAsk = (
  ledger: Ledger,
  transaction: Transaction,
  { call, policy, ruling, link, resumes }: Question,
  asks: Decision,
  byTable: boolean
): Effect.Effect<Decision, LedgerError> =>
  Effect.gen(function* () {
    const fingerprint = fingerprintOf(call)
    const allowed = (reason: string): Decision => ({ ...asks, verdict: "allow", reason })
    if (
      resumes?.session === transaction.session &&
      resumes.fingerprint === fingerprint &&
      SessionState.covers(resumes.upTo, transaction.state) &&
      transaction.now - resumes.spentAt < LIFETIME_MILLIS
    ) {
      return { ...allowed("a further round of an approved call"), approval: resumes.approval }
    }
    const grants = yield* grantsIn(transaction)
    const { approval, granted } = standingOf(transaction, grants, fingerprint, transaction.now)
    const destination = byTable ? destinationOf(call) : undefined
    const trusted = destination !== undefined && trusts(grants, call, destination)
    const sends = trusted ? "trusted" : ruling.sends
    if (granted) return { ...allowed("approved"), sends, approval, fingerprint }
    if (trusted) return { ...allowed("its destination is trusted for this session"), sends, destination }
    if (byTable && link !== undefined && transaction.state.taint !== "secret") {
      const [latest] = yield* transaction.walk("follow", (_, index) => index === 0)
      const follow = (latest?.follow ?? 0) + 1
      if (follow <= policy.maxFollows && (yield* wasLinked(ledger, transaction, link))) {
        return { ...allowed("it follows a link on a public page"), follow }
      }
    }
    return { ...asks, approval, fingerprint, destination }
  })

export const decide = (
  ledger: Ledger,
  transaction: Transaction,
  question: Question
): Effect.Effect<Decision, LedgerError> => {
  const { policy, ruling, carried } = question
  const strictness = (each: Ruling): number => STRICTNESS.indexOf(verdictIn(policy, each, transaction.state))
  const decisive = carried !== undefined && strictness(carried) > strictness(ruling) ? carried : ruling
  const verdict = verdictIn(policy, decisive, transaction.state)
  const plain = { verdict, sends: ruling.sends, rule: (decisive.by.verdict ?? decisive.by.sends)?.name ?? "default" }
  if (verdict === "allow") return Effect.succeed(plain)
  const refused = { ...plain, reason: explain(decisive, verdict, transaction.state) }
  if (verdict === "deny") return Effect.succeed(refused)
  return answerAsk(ledger, transaction, question, refused, carried === undefined && ruling.verdict === undefined)
}
