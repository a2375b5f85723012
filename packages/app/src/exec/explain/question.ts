/** A question or a refusal in three sentences: where the data would go, what raised the session, and what the person can do. */

import { SessionState } from "highwater/state"
import { REGISTRY } from "../../classify/host.js"
import type { Provenance } from "../../gate/provenance.js"
import { raises } from "../../gate/raises.js"
import { causeOfRaise, type Refused } from "../../gate/Refused.js"
import { type Cover, describeCover, isLasting } from "../../model/Cover.js"
import { describeFlow, trustFor } from "../../model/Flow.js"
import { hasRead } from "../../model/plainState.js"
import { clipped, shellWord } from "../../model/printable.js"
import type { Decision } from "../../policy/decide.js"
import { mayTrustForSession, type Policy, rowOf } from "../../policy/Policy.js"
import { reasonGiven } from "../../policy/reasons.js"

/** A question is read by the person, and a refusal by the model. */
type Reader = "you" | "the person"

const originFor = (reader: Reader, { origin }: Provenance): string =>
  origin === "result" ? "came from a stranger's text" : `${reader} ${origin === "prompt" ? "named" : "did not name"}`

/** A rule's own reason tells it better than the flows do, and a rule may ask about a call that sends nowhere. */
const whatItDoes = ({ reason, destinations = [] }: Refused, decision: Decision, reader: Reader): string => {
  const { refused, judged, matched } = decision
  // Nobody wonders where the name of the project's own repository came from.
  const own = refused.flatMap((flow) => (flow.isToOwnRepository || flow.kind === "workflow" ? flow.destination : []))
  const first = destinations.find(({ destination }) => !own.includes(destination))
  const places = clipped(destinations.map(({ destination }) => destination).join(" and "), 300)
  const flows = [...new Set(refused.map(describeFlow))]
  const and = flows.some((flow) => flow.includes(",")) ? ", and " : " and "
  const sends =
    judged === undefined
      ? `would send data to ${places || (refused[0]?.sends === "trusted" ? "a trusted party" : "anyone")}`
      : `${clipped(flows.slice(0, 3).join(and), 400)}${flows.length > 3 ? `, and does ${flows.length - 3} more such things` : ""}`
  const given = matched.by.verdict === undefined ? reasonGiven(decision, refused) : reason
  const does = given === undefined ? `it ${sends}` : `${given}${places && `; it would send data to ${places}`}`
  if (first === undefined) return does
  const named = does.endsWith(first.destination) ? "" : `, among them ${clipped(first.destination, 200)}`
  return `${does}${named}, which ${originFor(reader, first)}`
}

const whyItMatters = ({ raisedBy }: Refused, { judged, state, matched, refused, inSpiteOf }: Decision): string => {
  if (matched.by.verdict?.when.length === 0) return "A rule of the policy says so in every state."
  if (state.taint !== "secret" && refused.some(({ kind }) => kind === "workflow"))
    return "A workflow runs with the repository's secrets and an open network."
  if (state.taint !== "secret" && refused.every(({ kind }) => kind === "lend"))
    return "highwater would put the key into those requests, and no command would see it."
  if (inSpiteOf !== undefined)
    return `The remembered yes does not apply, because this conversation ${clipped(inSpiteOf, 120)}.`
  if (rowOf(state) === "private") return "What this conversation has read could leave that way."
  const before = raisedBy.at(-1)?.state ?? SessionState.initial
  const own = (judged?.causes ?? []).filter(({ host, label }) => host === undefined && raises(before, label))
  const highest = own.find(({ label }) => label.class === "secret") ?? own[0]
  const names = [...raisedBy.map(causeOfRaise), ...(highest === undefined ? [] : [highest.name])].map((name) =>
    clipped(name, 70)
  )
  const has = SessionState.equals(before, state)
    ? "This conversation has"
    : "With this call, the conversation would have"
  return `${has} read ${state.taint === "secret" ? hasRead(state) : "a stranger's text"}${names.length === 0 ? "" : `, because of ${names.join(" and ")}`}.`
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
export const stepFor = (
  refusal: Refused,
  { refused, matched, offers = [] }: Decision,
  { policy, homeFlags }: Wording
): string => {
  const { approval, session, remedy } = refusal
  const isRemembered = offers.some(isLasting)
  if (approval !== undefined)
    return `The person can run \`highwater approve ${approval}${homeFlags}\`, and ${isRemembered ? "that yes is remembered for this project" : offers.length === 0 ? "it then passes once" : "it then passes"}.`
  const [cover, ...others] = refused.map(trustFor)
  const mayTrust = refused.length > 0 && matched.by.verdict === undefined && mayTrustForSession(policy)
  if (mayTrust && refused.some(({ kind }) => kind === "unconfined"))
    return `The person can let its program run, with no variable before it, by \`${trustCommand(SOME_PROGRAM, session, homeFlags)}\`.`
  if (cover === undefined || others.includes(undefined) || !mayTrust)
    return remedy.replace("This cannot be approved. ", "").replace(/ No rule describes .*/, "")
  return `The person can allow it with \`${trustCommand(cover, session, homeFlags)}\`.`
}

/** For the model. One that does not come from the state says only why, and what to do. */
export const refusalFor = (refusal: Refused, decision: Decision, wording: Wording): string => {
  const step = stepFor(refusal, decision, wording)
  return decision.refused.length === 0 && !decision.matched.by.verdict?.when.length
    ? `highwater refused ${refusal.call}: ${refusal.reason}. ${step}`
    : `highwater refused ${refusal.call}: ${whatItDoes(refusal, decision, "the person")}. ${whyItMatters(refusal, decision)} ${step}`
}

/** As a question words it, where the first sentence has named the place. */
const offerOf = (cover: Cover): string => {
  switch (cover.kind) {
    case "url":
      return "this URL"
    case "links":
      return `its pages' links to ${cover.to}`
    case "workflow":
      return "this version of the workflow"
    case "unconfined":
      return "such commands, until the conversation reads a stranger's text or a secret"
    default:
      return `further ${describeCover(cover).replace("anything to", "calls to")}`
  }
}

const whatAYesCovers = (offers: ReadonlyArray<Cover>): string => {
  const covers = [...new Set(offers.filter(({ kind }) => kind !== "remembered").map(offerOf))]
  const remembered = offers.some(isLasting) ? ", and is remembered for this project" : ""
  const thisCall = covers.includes("this URL") ? [] : [covers.length === 0 ? "this call only" : "this call"]
  return `A yes covers ${clipped([...thisCall, ...covers].join(" and "), 400)}${remembered}`
}

/** For the person. Where no dialog shows it, the model gets it, so it names the approval too. */
export const questionFor = (refusal: Refused, decision: Decision, { homeFlags }: Wording): string =>
  [
    `highwater: ${whatItDoes(refusal, decision, "you").replace(/^it\b/, () => (decision.judged === undefined ? refusal.call : "this call"))}.`,
    whyItMatters(refusal, decision),
    `${whatAYesCovers(decision.offers ?? [])} (with no dialog: highwater approve ${refusal.approval}${homeFlags}).`
  ].join("\n")
