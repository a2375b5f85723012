/** What the person is asked: where the data would go, what raised the session, and what a yes covers. */

import { SessionState } from "highwater/state"
import { nameOfRaise, Refused } from "../../gate/Refused.js"
import { describeFlow } from "../../model/Flow.js"
import { clipped } from "../../model/printable.js"
import type { Decision } from "../../policy/decide.js"

export const questionFor = (
  refusal: Refused,
  { refused, judged, state, matched }: Decision,
  homeFlags: string
): string => {
  const { call, destination, reason, raisedBy, covers, approval, rule = "" } = refusal
  const does = [...new Set(refused.map(describeFlow))].slice(0, 3).join(" and ")
  const own = (judged?.causes ?? [])
    .filter(({ host }) => host === undefined)
    .slice(0, 2)
    .map(({ name }) => clipped(name))
  const causes = [
    ...(raisedBy.length === 0 ? [] : [`this conversation has read ${raisedBy.map(nameOfRaise).join(" and ")}`]),
    ...(own.length === 0 ? [] : [`this call reads ${own.join(" and ")}`])
  ]
  return [
    judged === undefined
      ? `highwater: ${call} would send to ${clipped(destination ?? (refused[0]?.sends === "trusted" ? "a trusted party" : "anyone"))}.`
      : `highwater: this call ${clipped(does, 300)}.`,
    matched.by.verdict === undefined
      ? `The session is ${SessionState.describe(state)}${causes.length === 0 ? "" : `: ${causes.join(", and ")}`}.`
      : `It asks because ${reason}.`,
    `A yes covers this call${covers === undefined ? " only" : `, and further ${clipped(covers.join(" and ").replaceAll("anything to", "calls to"), 200)} until the session rises`}.`,
    `It follows from ${/^(table|default)$/.test(rule) ? "the verdict table" : `the rule ${clipped(rule)}`}. With no dialog, the person can run: highwater approve ${approval}${homeFlags}`
  ].join("\n")
}
