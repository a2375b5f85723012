/** The one decision: from a call's label and flows, and the person's earlier answers, to a verdict. */

import { Label, SessionState } from "highwater/state"
import { type Call, callName } from "../model/Call.js"
import { type Cover, toolCover } from "../model/Cover.js"
import type { Facts, History } from "../model/Facts.js"
import { type Flow, trustFor } from "../model/Flow.js"
import type { Sends, Verdict } from "../model/Record.js"
import { assess, type Assessment } from "./assess.js"
import { coversOffered, isAmong, isCovered } from "./covers.js"
import { mayTrustForSession, type Policy, rowOf, type Scope, tableFor } from "./Policy.js"
import { reasonFor } from "./reasons.js"
import { stricterSends, stricterVerdict } from "./strictness.js"

export interface Decision extends Pick<Assessment, "label" | "state" | "matched" | "confined" | "judged"> {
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
  /** The host of the one public page that it fetches, and that page's number among the links that were followed. */
  readonly page?: string | undefined
  readonly follow?: number | undefined
  /** What a yes to its question would cover. */
  readonly offers?: ReadonlyArray<Cover> | undefined
  /** The repositories for which a remembered yes lets it pass. */
  readonly remembered?: ReadonlyArray<string> | undefined
  /** Set if it asks in spite of a remembered yes: how the conversation has left its project. */
  readonly inSpiteOf?: string | undefined
  /** How it brings in more than a project holds, in words that follow "it". */
  readonly leavesProject?: string | undefined
  /** What the approval that it spends covers. */
  readonly renews?: ReadonlyArray<Cover> | undefined
  /** The hosts and sockets that all of the confined line may reach with no further decision, until the session is secret. */
  readonly hosts?: ReadonlyArray<string> | undefined
  /** What was cut when the command last ran, and is decided with it now. */
  readonly cut?: History["cut"]
}

const verdictOn = ({ policy, facts }: Scope, { matched, state }: Assessment, sends: Sends): Verdict => {
  const [byRule, byTable] = [matched.by.verdict?.verdict, tableFor(policy, facts)[rowOf(state)][sends]]
  return byRule === undefined ? byTable : matched.verdictIsBounded ? stricterVerdict(byRule, byTable) : byRule
}

const strictest = (scope: Scope, assessment: Assessment): Verdict =>
  assessment.flows.length === 0
    ? verdictOn(scope, assessment, "none")
    : assessment.flows.map(({ sends }) => verdictOn(scope, assessment, sends)).reduce(stricterVerdict)

/** What follows from the kind of call alone. The gate looks up where its paths and its remotes lead. */
const bringsInMore = ({ call, facts }: Scope, { label, confined, judged }: Assessment): string | undefined => {
  if (call.actions === undefined) return label.class === "public" ? undefined : `read a result of ${callName(call)}`
  const escape = call.actions.find((action) => action.kind === "escape")
  if (escape !== undefined) return `ran ${escape.program} outside the sandbox`
  for (const action of [...call.actions, ...(facts.history?.cut ?? [])])
    if (action.kind === "lend" && action.use !== "packages") return `read from ${action.host} with ${action.name}`
  return judged?.opaque !== undefined && confined !== "highwater" ? "ran code that could see real secrets" : undefined
}

/** A person's earlier word may answer for a call that would ask. */
const answer = ({ policy, call, facts }: Scope, asks: Decision, byTable: boolean): Decision => {
  const { refused, state, destination } = asks
  if (facts.history === undefined) return asks
  const allowed = (reason: string): Decision => ({ ...asks, verdict: "allow", reason, refused: [] })
  const { approval, granted, covered, follow, typed = [], remembered, leftProject = asks.leavesProject } = facts.history
  const trusted = destination !== undefined && isAmong(covered, toolCover(call, destination))
  const sends = trusted ? "trusted" : asks.sends
  if (granted === "resumed") return { ...allowed("a further round of an approved call"), approval }
  if (granted === "approved") return { ...allowed("approved"), sends, approval, renews: facts.history.renews }
  if (trusted) return { ...allowed("its destination is trusted for this session"), sends }
  if (!byTable) return { ...asks, approval }

  const untyped = refused.filter(({ url }) => url === undefined || !typed.includes(url))
  if (untyped.length === 0) return allowed("the person typed its URL")
  if (policy.settings.covers === "call") return { ...asks, approval, refused: untyped }
  const uncovered = untyped.filter((flow) => !isCovered(covered, flow))
  if (uncovered.length === 0) return allowed("an earlier approval covers it")

  const isPrivate = state.taint === "private"
  if (isPrivate && refused.length === 1 && follow !== undefined && follow <= policy.maxFollows)
    return { ...allowed("it follows a link on a page of a host that has had a yes"), follow }

  const mayRemember = isPrivate && remembered !== undefined && mayTrustForSession(policy)
  const known = uncovered.filter(
    (flow) => mayRemember && flow.isToOwnRepository && remembered.includes(flow.destination ?? "")
  )
  const open = leftProject === undefined ? uncovered.filter((flow) => !known.includes(flow)) : uncovered
  if (open.length === 0)
    return {
      ...allowed("a remembered yes covers it"),
      remembered: [...new Set(known.flatMap((flow) => flow.destination ?? []))]
    }
  const mayFollow = isPrivate && policy.maxFollows > 0
  const offers = coversOffered(open, { hasHooks: facts.hasHooks === true, mayFollow, mayRemember })
  return { ...asks, approval, refused: open, offers, inSpiteOf: known.length === 0 ? undefined : leftProject }
}

/** Without the flows that the person trusts for this conversation, in every state. */
const unanswered = ({ facts: { history } }: Scope, assessment: Assessment): Assessment =>
  history === undefined || assessment.matched.by.verdict !== undefined
    ? assessment
    : { ...assessment, flows: assessment.flows.filter((flow) => !isAmong(history.trusted, trustFor(flow))) }

const decideUnder = (scope: Scope, current: SessionState, carries: Call | undefined): Decision => {
  const { facts } = scope
  const own = assess(scope, current)
  const { label, matched, state, confined, judged, flows } = own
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
  const page = flows.length === 1 && flows[0]?.isLink ? flows[0].destination : undefined
  const leavesProject = facts.leavesProject ?? bringsInMore(scope, own)
  const plain: Decision = {
    verdict,
    label,
    sends,
    rule,
    matched,
    state,
    confined,
    hosts,
    cut: hosts && facts.history?.cut?.length ? facts.history.cut : undefined,
    judged,
    page,
    leavesProject,
    refused: []
  }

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
