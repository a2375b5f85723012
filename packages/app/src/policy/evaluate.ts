import { Label, type SessionState } from "highwater/state"
import { type Call, methodOf, TOOL_CALL } from "../model/Call.js"
import type { Sends, Verdict } from "../model/Record.js"
import { argumentValues, declared } from "./argumentValues.js"
import { type Condition, type PathForms, type Policy, rowOf, type Rule, rulesFor, type Value } from "./Policy.js"

/** What the policy says of a call, whatever the session's state. */
export interface Ruling {
  readonly label: Label
  readonly sends: Sends
  /** Set when a rule replaces the table's verdict. */
  readonly verdict: Verdict | undefined
  readonly follow: string | undefined
  readonly require: ReadonlyArray<string>
  /** The rule that gave each value. A value without one took its default. */
  readonly by: Partial<Record<Value, Rule>>
}

const readings = (
  call: Call,
  { args, matcher }: Condition,
  pathForms: PathForms
): Array<ReadonlyArray<boolean> | undefined> =>
  argumentValues(call, args).map((value) => (typeof value === "string" ? matcher(value, pathForms) : undefined))

const matches = (rule: Rule, call: Call, pathForms: PathForms): boolean =>
  (rule.tool === undefined || (methodOf(call) === TOOL_CALL && rule.tool.test(call.tool ?? ""))) &&
  (rule.method === undefined || rule.method.test(methodOf(call))) &&
  (rule.hints === undefined || Object.entries(rule.hints).every(([hint, value]) => call.hints?.[hint] === value)) &&
  rule.any.every((condition) =>
    readings(call, condition, pathForms).some((results) => results?.includes(true) ?? true)
  ) &&
  rule.all.every(
    (condition) =>
      argumentValues(call, declared(call, condition.args)).length > 0 &&
      readings(call, condition, pathForms).every((results) => results?.every(Boolean) ?? false)
  )

const combine = (rules: ReadonlyArray<Rule>): Ruling => {
  const by: Ruling["by"] = {}
  for (const rule of rules) for (const value of rule.sets) by[value] ??= rule
  return {
    label: { class: by.class?.class ?? "private", untrusted: by.untrusted?.untrusted ?? true },
    sends: by.sends?.sends ?? "public",
    verdict: by.verdict?.verdict,
    follow: by.follow?.follow,
    require: rules.some((rule) => rule.require.length > 0) ? [...new Set(rules.flatMap((rule) => rule.require))] : [],
    by
  }
}

export const evaluate = (policy: Policy, call: Call, pathForms: PathForms): Ruling =>
  combine(rulesFor(policy, call.server).filter((rule) => matches(rule, call, pathForms)))

export const verdictIn = (policy: Policy, ruling: Ruling, state: SessionState): Verdict =>
  ruling.verdict ?? policy.verdicts[rowOf(state)][ruling.sends]

const hasNoSelector = (rule: Rule): boolean => rule.tool === undefined && rule.selectorText === "{}"

/** The label of whatever a server says that answers no call. */
export const serverLabel = (policy: Policy, server: string): Label =>
  combine(rulesFor(policy, server).filter(hasNoSelector)).label

/** The label of a method's messages, if some rule names that method. */
export const methodLabel = (policy: Policy, server: string, method: string): Label | undefined => {
  const rules = rulesFor(policy, server).filter((rule) => matches(rule, { server, method }, () => undefined))
  return rules.some((rule) => rule.method !== undefined) ? combine(rules).label : undefined
}

/** The highest label that any call to a server could have. */
export const ceilingLabel = (policy: Policy, server: string): Label =>
  rulesFor(policy, server).reduce(
    (label, rule) => Label.join(label, { class: rule.class ?? "public", untrusted: rule.untrusted ?? false }),
    serverLabel(policy, server)
  )
