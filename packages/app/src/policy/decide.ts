/** The one decision: from a call's label and flows, and the person's earlier answers, to a verdict. */

import { Label, SessionState } from "highwater/state"
import type { Call } from "../model/Call.js"
import { type Cover, isSameCover, toolCover } from "../model/Cover.js"
import type { Facts } from "../model/Facts.js"
import { type Flow, trustFor } from "../model/Flow.js"
import type { Sends, Verdict } from "../model/Record.js"
import { assess, type Assessment } from "./assess.js"
import { mayTrustForSession, type Policy, rowOf, type Scope, tableFor } from "./Policy.js"
import { reasonFor } from "./reasons.js"
import { stricterSends, stricterVerdict } from "./strictness.js"

export interface Decision extends Pick<Assessment, "label" | "state" | "matched" | "confined" | "only" | "judged"> {
  readonly verdict: Verdict
  readonly sends: Sends
  readonly rule: string
  /** Why it is refused, or why it passes though the table would ask. */
  readonly reason?: string | undefined
  /** The flows that it is refused or asks for. */
  readonly refused: ReadonlyArray<Flow>
  /** The approval that it asks under or spends. */
  readonly approval?: string | undefined
  /** The one place that it sends to, if that is known. */
  readonly destination?: string | undefined
  /** A URL that would let it pass if a public page held it. */
  readonly link?: string | undefined
  readonly follow?: number | undefined
  /** What the approval that it spends covers. */
  readonly renews?: ReadonlyArray<Cover> | undefined
  /** The hosts and sockets that all of the confined line may reach with no further decision, until the state rises. */
  readonly hosts?: ReadonlyArray<string> | undefined
}

const verdictOn = ({ policy, facts }: Scope, { matched, state }: Assessment, sends: Sends): Verdict => {
  const [byRule, byTable] = [matched.by.verdict?.verdict, tableFor(policy, facts)[rowOf(state)][sends]]
  return byRule === undefined ? byTable : matched.verdictIsBounded ? stricterVerdict(byRule, byTable) : byRule
}

const strictest = (scope: Scope, assessment: Assessment): Verdict =>
  assessment.flows.length === 0
    ? verdictOn(scope, assessment, "none")
    : assessment.flows.map(({ sends }) => verdictOn(scope, assessment, sends)).reduce(stricterVerdict)

const isAmong = (covers: ReadonlyArray<Cover> = [], cover: Cover | undefined): boolean =>
  cover !== undefined && covers.some((each) => isSameCover(each, cover))

/** A person's earlier word, or a link on a public page, may answer for a call that would ask. */
const answer = ({ policy, call, facts: { history } }: Scope, asks: Decision, byTable: boolean): Decision => {
  const { refused, state, destination } = asks
  const link = byTable && refused.length === 1 && state.taint !== "secret" ? refused[0]?.link : undefined
  if (history === undefined) return { ...asks, link }
  const allowed = (reason: string): Decision => ({ ...asks, verdict: "allow", reason, refused: [] })
  const { approval, granted, covered, follow } = history
  const trusted = destination !== undefined && isAmong(covered, toolCover(call, destination))
  const sends = trusted ? "trusted" : asks.sends
  if (granted === "resumed") return { ...allowed("a further round of an approved call"), approval }
  if (granted === "approved") return { ...allowed("approved"), sends, approval, renews: history.renews }
  if (trusted) return { ...allowed("its destination is trusted for this session"), sends }
  const open = refused.filter(({ cover }) => !isAmong(covered, cover))
  if (byTable && open.length === 0) return allowed("an earlier approval covers it")
  if (link !== undefined && follow !== undefined && follow <= policy.maxFollows)
    return { ...allowed("it follows a link on a public page"), follow }
  return { ...asks, approval, refused: byTable ? open : refused.map((flow) => ({ ...flow, cover: undefined })) }
}

/**
 * Without the flows that the person trusts for this conversation. Nor does the table deny one that a yes covers: such a
 * yes was given for a call that itself led to this state.
 */
const unanswered = (scope: Scope, assessment: Assessment): Assessment => {
  const {
    policy,
    facts: { history }
  } = scope
  if (history === undefined || assessment.matched.by.verdict !== undefined) return assessment
  const isAnswered = (flow: Flow): boolean =>
    isAmong(history.trusted, trustFor(flow)) ||
    (verdictOn(scope, assessment, flow.sends) === "deny" &&
      mayTrustForSession(policy) &&
      isAmong(history.covered, flow.cover))
  return { ...assessment, flows: assessment.flows.filter((flow) => !isAnswered(flow)) }
}

const decideUnder = (scope: Scope, current: SessionState, carries: Call | undefined): Decision => {
  const { facts } = scope
  const own = assess(scope, current)
  const { label, matched, state, confined, only, judged, flows } = own
  const sends = flows.map((flow) => flow.sends).reduce(stricterSends, "none")
  const shared = flows.flatMap(({ host }) => host ?? [])
  const hosts = shared.length === 0 ? undefined : shared
  const carried = carries && assess({ ...scope, call: carries }, current)
  const open = unanswered(scope, own)
  const ownVerdict = strictest(scope, open)
  const verdict = carried === undefined ? ownVerdict : stricterVerdict(ownVerdict, strictest(scope, carried))
  const decisive = carried !== undefined && verdict !== ownVerdict ? carried : open
  const { verdict: verdictRule, sends: sendsRule } = decisive.matched.by
  const rule = (verdictRule ?? sendsRule)?.name ?? own.fallback
  const plain: Decision = { verdict, label, sends, rule, matched, state, confined, only, hosts, judged, refused: [] }

  const forbidden = judged?.forbidden && { rule: "protected", reason: judged.forbidden }
  const objection = facts.objection ?? forbidden
  if (objection) return { ...plain, verdict: "deny", rule: objection.rule, reason: objection.reason }
  if (verdict === "allow")
    return open === own || strictest(scope, own) === "allow"
      ? plain
      : { ...plain, sends: sends === "public" ? "trusted" : sends, reason: "the person's earlier word covers it" }
  const refused = decisive.flows.filter((flow) => verdictOn(scope, decisive, flow.sends) === verdict)
  const reason = reasonFor(scope, decisive, refused, verdictRule?.verdict === verdict)
  const destination = decisive !== carried && refused.length === 1 ? refused[0]?.destination : undefined
  if (verdict === "deny") return { ...plain, reason, refused, destination }
  // Where a rule asks, it asks each time, so no destination can be trusted past it.
  const byTable = verdictRule === undefined && refused.length > 0
  return answer(scope, { ...plain, reason, refused, destination: byTable ? destination : undefined }, byTable)
}

const BOUNDING = ["servers", "paths", "trust", "verdicts", "confine"] as const

/** `carries` is something else that leaves with the call, such as the model's answer to the server's question. */
export const decide = (policy: Policy, call: Call, state: SessionState, facts: Facts, carries?: Call): Decision => {
  const decision = decideUnder({ policy, call, facts }, state, carries)
  const { base } = policy
  if (base === undefined || !BOUNDING.every((key) => base.locked.has(key))) return decision
  // A stricter value can lead to a looser cell of an unusual table, or past one of the base's own rules.
  const floor = decide(base, call, state, facts, carries)
  const bounded = stricterVerdict(decision.verdict, floor.verdict) === decision.verdict ? decision : floor
  return { ...bounded, label: Label.join(decision.label, floor.label) }
}
