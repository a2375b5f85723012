/** The one decision. The proxy, the hooks, `Gate`, `policy explain`, `policy test` and `policy replay` all call it. */

import { Label, SessionState } from "highwater/state"
import { destinationOf } from "../classify/destination.js"
import { shareOf, spellings } from "../classify/path.js"
import type { Action } from "../model/Action.js"
import { argumentTexts } from "../model/argumentValues.js"
import { type Call, methodOf } from "../model/Call.js"
import type { Facts } from "../model/Facts.js"
import { clipped } from "../model/printable.js"
import type { Sends, Verdict } from "../model/Record.js"
import { SAMPLING } from "../model/recordedCall.js"
import { type Flow, hostFlow, type Judged, judgeActions } from "./judgeActions.js"
import { followedUrl } from "./links.js"
import { labelBy, type Matched, matchRules, pathArguments } from "./matchRules.js"
import { type Policy, rowOf, type Scope } from "./Policy.js"
import { stricterSends, stricterVerdict } from "./strictness.js"

export interface Decision {
  readonly verdict: Verdict
  readonly label: Label
  readonly sends: Sends
  readonly rule: string
  /** Why it is refused, or why it passes though the table would ask. */
  readonly reason?: string | undefined
  readonly matched: Matched
  /** The state that it was judged at. */
  readonly state: SessionState
  /** The flows that it is refused or asks for. */
  readonly refused: ReadonlyArray<Flow>
  /** The approval that it asks under or spends. */
  readonly approval?: string | undefined
  /** The one place that it sends to, if that is known. */
  readonly destination?: string | undefined
  /** A URL that would let it pass if a public page held it. */
  readonly link?: string | undefined
  readonly follow?: number | undefined
  /** Set if the command must not run as it is. */
  readonly confined?: "highwater" | "client" | undefined
  /** The hosts that the confined command may reach with no further decision. */
  readonly hosts?: ReadonlyArray<string> | undefined
  /** What its actions read, and the labels that follow its copies. */
  readonly judged?: Judged | undefined
}

const WHERE: Readonly<Record<Sends, string>> = {
  none: "keeps its arguments on this machine",
  trusted: "sends its arguments to a party that is trusted with private data only",
  public: "can send its arguments to anyone"
}

/** Trust from `approve --host` covers one tool, since the same argument may mean something else to another. */
export const toolCover = (call: Pick<Partial<Call>, "server" | "method" | "tool">, destination: string): string =>
  JSON.stringify([call.server, methodOf(call), call.tool, destination])

type Ruling = Pick<Decision, "label" | "matched" | "state" | "confined" | "judged"> & {
  readonly flows: ReadonlyArray<Flow>
}

const ruleOnServer = (scope: Scope, state: SessionState): Ruling => {
  const { policy, call, facts } = scope
  const matched = matchRules(scope)
  const { copies } = matched.by.copies ?? {}
  const moves = (copies === undefined ? [] : argumentTexts(call, [copies.from])).flatMap((from) =>
    argumentTexts(call, [copies?.to ?? ""]).map((path): Action => ({ kind: "copy", from, path }))
  )
  const onShare =
    policy.platform === "win32" &&
    argumentTexts(call, pathArguments(policy, call)).some(
      (path) => spellings(path).some((each) => shareOf(each, "win32")) && facts.disk.symlinks?.[path] === null
    )
  const sends = onShare ? "public" : (matched.by.sends?.sends ?? "public")
  const judged = moves.length === 0 ? undefined : judgeActions(moves, scope)
  return { matched, state, judged, label: labelBy(matched), flows: [{ sends, does: WHERE[sends] }] }
}

const ruleOnActions = (scope: Scope, actions: ReadonlyArray<Action>, current: SessionState): Ruling => {
  const { policy, call, facts } = scope
  const judged = judgeActions(actions, scope)
  const { read, fetched, opaque } = judged
  const own = Label.join(
    judged.causes.some(({ host }) => host === undefined) || fetched.class !== "public" ? read : Label.lowest,
    fetched
  )
  const ownSends = judged.flows
    .map(({ sends }) => sends)
    .reduce(stricterSends, opaque === undefined ? "none" : "public")
  const matched = matchRules(scope, { ...own, sends: ownSends })
  const label = labelBy(matched, own)
  // An opaque program may run what the same command fetches.
  const before = {
    class: label.class,
    untrusted: label.untrusted && (read.untrusted || opaque !== undefined || !fetched.untrusted)
  }
  const state = SessionState.raise(current, before)
  const ruled = matched.by.sends?.sends
  if (ruled !== undefined) return { matched, state, label, judged, flows: [{ sends: ruled, does: WHERE[ruled] }] }

  const { confine = "raised" } = policy.settings
  const { sandbox = { by: "nobody", why: "nothing confines it here" } } = call
  const wanted = confine === "always" || policy.verdicts[rowOf(state)].public !== "allow"
  if (opaque === undefined) return { matched, state, label, judged, flows: judged.flows }
  if (!wanted || confine === "never" || sandbox.by === "nobody") {
    const why = sandbox.by === "nobody" ? sandbox.why : "the policy does not confine it"
    return {
      matched,
      state,
      label,
      judged,
      flows: [...judged.flows, { sends: "public", does: `can send to anyone (${opaque}; ${why})` }]
    }
  }
  // In one sandbox with an opaque program, a known one cannot be given a host without giving it to both.
  const shared = sandbox.by === "highwater" && sandbox.parts === undefined
  const flows = judged.flows.map((flow) =>
    shared && flow.host !== undefined ? hostFlow(scope, "connect", flow.host) : flow
  )
  const cut = (facts.history?.cut ?? []).map((host) => hostFlow(scope, "connect", host))
  return { matched, state, label, judged, confined: sandbox.by, flows: [...flows, ...cut] }
}

const ruleOn = (scope: Scope, state: SessionState): Ruling =>
  scope.call.actions === undefined ? ruleOnServer(scope, state) : ruleOnActions(scope, scope.call.actions, state)

const verdictOn = (policy: Policy, { matched, state }: Ruling, sends: Sends): Verdict => {
  const [byRule, byTable] = [matched.by.verdict?.verdict, policy.verdicts[rowOf(state)][sends]]
  return byRule === undefined ? byTable : matched.verdictIsBounded ? stricterVerdict(byRule, byTable) : byRule
}

/** A person's earlier word, or a link on a public page, may answer for a call that would ask. */
const answer = ({ policy, call, facts: { history } }: Scope, asks: Decision, byTable: boolean): Decision => {
  const { matched, refused, state, destination } = asks
  const argument = matched.by.follow?.follow
  const [only, second] = refused
  const candidate = call.actions === undefined ? argument && destination && followedUrl(call, argument) : only?.link
  const link = byTable && second === undefined && state.taint !== "secret" && candidate ? candidate : undefined
  if (history === undefined) return { ...asks, link }
  const allowed = (reason: string): Decision => ({ ...asks, verdict: "allow", reason, refused: [] })
  const { approval, granted, covered, follow } = history
  const trusted =
    byTable && call.actions === undefined && destination !== undefined && covered.has(toolCover(call, destination))
  const sends = trusted ? "trusted" : asks.sends
  if (granted === "resumed") return { ...allowed("a further round of an approved call"), approval }
  if (granted === "approved") return { ...allowed("approved"), sends, approval }
  if (trusted) return { ...allowed("its destination is trusted for this session"), sends }
  const open = refused.filter(({ cover }) => cover === undefined || !covered.has(cover))
  if (byTable && open.length === 0) return allowed("an earlier approval covers it")
  if (link !== undefined && follow !== undefined && follow <= policy.maxFollows)
    return { ...allowed("it follows a link on a public page"), follow }
  return { ...asks, approval, refused: byTable ? open : refused.map((flow) => ({ ...flow, cover: undefined })) }
}

/** What a yes to a server's call covers. The model never repeats an answer, so a yes to one alone would pass nothing. */
const coverOf = (
  { server, method }: Call,
  { by }: Matched,
  sends: Sends,
  destination: string | undefined
): string | undefined => {
  if (method === SAMPLING) return `the model's answers to the server ${server}`
  if (sends === "trusted")
    return `calls to the server ${server}${destination === undefined ? "" : ` for ${destination}`}`
  return by.follow && destination && `fetches from ${destination}`
}

const decideUnder = (scope: Scope, current: SessionState, carries: Call | undefined): Decision => {
  const { policy, call, facts } = scope
  const own = ruleOn(scope, current)
  const { label, matched, state, confined, judged } = own
  const sends = own.flows.map((flow) => flow.sends).reduce(stricterSends, "none")
  const strictest = (ruling: Ruling): Verdict =>
    ruling.flows.length === 0
      ? verdictOn(policy, ruling, "none")
      : ruling.flows.map((flow) => verdictOn(policy, ruling, flow.sends)).reduce(stricterVerdict)
  const hosts =
    confined === "highwater" && own.flows.length > 0
      ? own.flows.flatMap(({ host, does }) => (host && does.startsWith("connects") ? [host] : []))
      : undefined
  const carried = carries && ruleOn({ ...scope, call: carries }, current)
  const decisive = carried && stricterVerdict(strictest(own), strictest(carried)) !== strictest(own) ? carried : own
  const verdict = strictest(decisive)
  const { verdict: verdictRule, sends: sendsRule } = decisive.matched.by
  const rule = (verdictRule ?? sendsRule)?.name ?? (call.actions === undefined ? "default" : "table")
  const plain: Decision = { verdict, label, sends, rule, matched, state, confined, hosts, judged, refused: [] }

  const forbidden = judged?.forbidden && { rule: "protected", reason: judged.forbidden }
  const objection = facts.objection ?? forbidden
  if (objection) return { ...plain, verdict: "deny", rule: objection.rule, reason: objection.reason }
  if (verdict === "allow") return plain
  const destination = call.actions === undefined ? destinationOf(call) : undefined
  const refused = decisive.flows
    .filter((flow) => verdictOn(policy, decisive, flow.sends) === verdict)
    .map((flow) =>
      call.actions === undefined
        ? {
            ...flow,
            cover: coverOf(decisive === own ? call : (carries ?? call), decisive.matched, flow.sends, destination)
          }
        : flow
    )
  const reason =
    verdictRule?.verdict === verdict
      ? `the policy's rule ${clipped(verdictRule.name)} says ${verdict}`
      : `it ${[...new Set(refused.map(({ does }) => clipped(does, 300)))].slice(0, 3).join(" and ") || WHERE.none}, and the session is ${SessionState.describe(state)}`
  const refusal = {
    ...plain,
    reason,
    refused,
    destination: destination ?? (refused.length === 1 ? refused[0]?.destination : undefined)
  }
  if (verdict === "deny") return refusal
  const byTable = verdictRule === undefined && refused.length > 0
  return answer(scope, byTable && decisive === own ? refusal : { ...refusal, destination: undefined }, byTable)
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
