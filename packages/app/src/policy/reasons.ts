/** Why a call is refused, in words that hold nothing of its arguments but the places. */

import { SessionState } from "highwater/state"
import { URL_ARGUMENTS } from "../classify/destination.js"
import { argumentTexts } from "../model/argumentValues.js"
import { describeFlow, type Flow } from "../model/Flow.js"
import { clipped } from "../model/printable.js"
import type { Assessment } from "./assess.js"
import { rulesAbout } from "./matchRules.js"
import type { Scope } from "./Policy.js"

const STAYS: Flow = { kind: "arguments", sends: "none" }

/** A server may read such a text as a path on the page where it is, so it is taken for no host. */
const lackOfScheme = ({ policy, call }: Scope): string => {
  if (call.actions !== undefined || call.destinations?.length) return ""
  const conditions = rulesAbout(policy, call).flatMap(({ all }) => all.filter(({ reads }) => reads === "url"))
  const name = [...conditions.flatMap(({ args }) => args), ...URL_ARGUMENTS].find((each) =>
    argumentTexts(call, [each]).some((text) => /^[\w-]+(\.[\w-]+)+(:\d+)?([/?#]|$)/.test(text))
  )
  return name === undefined
    ? ""
    : `; its ${clipped(name)} has no scheme such as https://, so it matches no host that is trusted`
}

/** The policy's own words for what a call does, if the rule behind its verdict has any. */
export const reasonGiven = (
  { matched: { by } }: Pick<Assessment, "matched">,
  refused: ReadonlyArray<Flow>
): string | undefined =>
  by.verdict === undefined
    ? refused.some(({ sends }) => sends === by.sends?.sends)
      ? by.sends?.reason
      : undefined
    : by.verdict.reason

export const reasonFor = (
  scope: Scope,
  assessment: Assessment,
  refused: ReadonlyArray<Flow>,
  isByRule: boolean
): string => {
  const [{ verdict: rule }, state] = [assessment.matched.by, SessionState.describe(assessment.state)]
  const given = reasonGiven(assessment, refused)
  if (isByRule && rule !== undefined)
    return `${given ?? `the policy's rule ${clipped(rule.name)} says ${rule.verdict}`}${rule.when.length === 0 ? "" : `, and the session is ${state}`}`
  const flows = new Set((refused.length === 0 ? [STAYS] : refused).map((flow) => clipped(describeFlow(flow), 300)))
  const does = (rule === undefined && given) || `it ${[...flows].slice(0, 3).join(" and ")}`
  // Every session begins as private, so that state explains nothing.
  const since = SessionState.equals(assessment.state, SessionState.initial) ? "" : `, and the session is ${state}`
  return `${does}${since}${lackOfScheme(scope)}`
}
