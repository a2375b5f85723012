/** A question or a refusal in three sentences: where the data would go, what raised the session, and what the person can do. */

import { SessionState } from "highwater/state"
import { REGISTRY } from "../../classify/host.js"
import { describeOrigin } from "../../gate/provenance.js"
import { raises } from "../../gate/raises.js"
import { causeOfRaise, type Refused } from "../../gate/Refused.js"
import type { Cover } from "../../model/Cover.js"
import { describeFlow, trustFor } from "../../model/Flow.js"
import { clipped, shellWord } from "../../model/printable.js"
import type { Decision } from "../../policy/decide.js"
import { mayTrustForSession, type Policy } from "../../policy/Policy.js"
import { reasonGiven } from "../../policy/reasons.js"

/** A rule's own reason tells it better than the flows do, and a rule may ask about a call that sends nowhere. */
const whatItDoes = ({ reason, destinations = [] }: Refused, decision: Decision): string => {
  const { refused, judged, matched } = decision
  const [first] = destinations
  const places = clipped(destinations.map(({ destination }) => destination).join(" and "), 300)
  const sends =
    judged === undefined
      ? `would send to ${places || (refused[0]?.sends === "trusted" ? "a trusted party" : "anyone")}`
      : clipped([...new Set(refused.map(describeFlow))].slice(0, 2).join(" and "), 300)
  const given = matched.by.verdict === undefined ? reasonGiven(decision, refused) : reason
  const does = given === undefined ? `it ${sends}` : `${given}${places && `; it would send to ${places}`}`
  if (first === undefined) return does
  return `${does}, ${destinations.length === 1 && does.endsWith(places) ? "which" : `and ${clipped(first.destination, 200)}`} ${describeOrigin(first)}`
}

const whyItMatters = ({ raisedBy }: Refused, { judged, state, matched }: Decision): string => {
  if (matched.by.verdict?.when.length === 0) return "A rule of the policy says so in every state."
  const before = raisedBy.at(-1)?.state ?? SessionState.initial
  const own = (judged?.causes ?? []).filter(({ host, label }) => host === undefined && raises(before, label))
  const highest = own.find(({ label }) => label.class === "secret") ?? own[0]
  const names = [...raisedBy.map(causeOfRaise), ...(highest === undefined ? [] : [highest.name])].map((name) =>
    clipped(name, 70)
  )
  const is = SessionState.equals(before, state) ? "The session is" : "With what it reads, the session is"
  return `${is} ${SessionState.describe(state)}${names.length === 0 ? "" : `, because of ${names.join(" and ")}`}.`
}

/** The command with which the person trusts this for one conversation. */
export const trustCommand = (cover: Cover, session: string, homeFlags: string): string => {
  const to = "to" in cover ? (cover.to ?? "") : ""
  const flag = cover.kind === "writes" ? "--file " : cover.kind === "runs" ? "--program " : ""
  return `highwater trust ${flag}${clipped(shellWord(to === REGISTRY ? "registries" : to), 300)} --session ${session}${homeFlags}`
}

/** For a program whose name the person has to fill in. */
export const SOME_PROGRAM: Cover = { kind: "runs", to: "NAME" }

export interface Wording {
  readonly policy: Policy
  readonly homeFlags: string
}

/** The one step that gets this call through. */
export const stepFor = (refusal: Refused, { refused, matched }: Decision, { policy, homeFlags }: Wording): string => {
  const { approval, session, remedy } = refusal
  if (approval !== undefined)
    return `The person can run \`highwater approve ${approval}${homeFlags}\`, and it then passes once.`
  const [cover, ...others] = refused.map(trustFor)
  const mayTrust = matched.by.verdict === undefined && mayTrustForSession(policy)
  if (mayTrust && refused.some(({ kind }) => kind === "unconfined"))
    return `The person can let its program run, with no variable before it, by \`${trustCommand(SOME_PROGRAM, session, homeFlags)}\`.`
  if (cover === undefined || others.includes(undefined) || !mayTrust)
    return remedy.replace("This cannot be approved. ", "")
  return `The person can allow it with \`${trustCommand(cover, session, homeFlags)}\`.`
}

/** For the model. One that does not come from the state says only why, and what to do. */
export const refusalFor = (refusal: Refused, decision: Decision, wording: Wording): string =>
  decision.refused.length === 0 && !decision.matched.by.verdict?.when.length
    ? `highwater refused ${refusal.call}: ${refusal.reason}. ${refusal.remedy}`
    : `highwater refused ${refusal.call}: ${whatItDoes(refusal, decision)}. ${whyItMatters(refusal, decision)} ${stepFor(refusal, decision, wording)}`

/** For the person. Where no dialog shows it, the model gets it, so it names the approval too. */
export const questionFor = (refusal: Refused, decision: Decision, { policy, homeFlags }: Wording): string => {
  const { call, covers, approval, session } = refusal
  const program = decision.refused.map(trustFor).find((cover) => cover?.kind === "runs")
  const lasting =
    program === undefined || !mayTrustForSession(policy)
      ? ""
      : `, and \`${trustCommand(program, session, homeFlags)}\` every one`
  const further =
    covers === undefined
      ? " only"
      : ` and further ${clipped(covers.join(" and ").replaceAll("anything to", "calls to"), 200)}`
  return [
    `highwater: ${whatItDoes(refusal, decision).replace(/^it\b/, () => (decision.judged === undefined ? call : "this call"))}.`,
    whyItMatters(refusal, decision),
    `A yes covers this call${further} (with no dialog: highwater approve ${approval}${homeFlags})${lasting}.`
  ].join("\n")
}
