/** Which rule gives each value for a call, across a policy and its bases. */

import { Label, type SessionState } from "highwater/state"
import { givenDestinations, isLeftToProgram, placesIn, RECIPIENT_ARGUMENTS } from "../classify/destination.js"
import { staysInRepository } from "../classify/repository.js"
import { argumentValues, declared } from "../model/argumentValues.js"
import { type Call, methodOf, TOOL_CALL } from "../model/Call.js"
import { foldKey, isObject } from "../model/json.js"
import { type Condition, layersOf, type Policy, type Rule, type Scope, type Value } from "./Policy.js"
import { join, ORDER } from "./strictness.js"

export interface Matched {
  /** A value without a rule takes its default. */
  readonly by: { [Name in Value]?: Rule | undefined }
  readonly require: ReadonlyArray<string>
  /** Set if the rule's verdict is a member's under a lock, and so cannot be looser than the table's. */
  readonly verdictIsBounded?: boolean
}

export interface Defaults extends Label {
  readonly sends: (typeof ORDER.sends)[number]
}

export const UNDESCRIBED: Defaults = { class: "private", untrusted: true, sends: "public" }

export const readsPlaces = ({ reads }: Condition): boolean => reads === "url" || reads === "email"

/** A condition on destinations also reads those that the program gives. If it reads only those, they must be given. */
const valuesOf = (condition: Condition, call: Call, names = condition.args): ReadonlyArray<unknown> => {
  const own = argumentValues(call, names)
  if (call.destinations === undefined) return condition.args.length === 0 ? [{}] : own
  return readsPlaces(condition)
    ? [...own.filter((value) => !isLeftToProgram(call, value)), ...givenDestinations(call)]
    : own
}

const readingOf = (condition: Condition, value: unknown, scope: Scope): ReadonlyArray<boolean> | undefined =>
  typeof value === "string" || (typeof value === "number" && condition.reads === "number")
    ? condition.matcher(String(value), scope)
    : undefined

const holdsForAll = (condition: Condition, scope: Scope): boolean => {
  const { call, only } = scope
  const values = valuesOf(condition, call)
  const placesOf = (value: unknown) =>
    only && readsPlaces(condition) && typeof value === "string" ? placesIn(value) : undefined
  // A condition says nothing of a place that it does not read.
  if (only && readsPlaces(condition) && !values.some((value) => placesOf(value)?.includes(only))) return false
  const passes = (value: unknown): boolean => {
    const results = readingOf(condition, value, scope)
    return placesOf(value)?.every((place, at) => results?.[at] || place !== only) ?? results?.every(Boolean) ?? false
  }
  return (
    (condition.isOptional || valuesOf(condition, call, declared(call, condition.args)).length > 0) &&
    values.every(passes)
  )
}

/** Whether a rule's conditions on addresses also hold for the recipients in arguments that it does not name. */
export const holdsForAllRecipients = ({ all }: Rule, scope: Scope): boolean =>
  all.every((each) => {
    if (each.reads !== "email") return true
    const named = all.flatMap(({ args }) => args.map((name) => foldKey(name).split(".")[0]))
    const unnamed = RECIPIENT_ARGUMENTS.filter((name) => !named.includes(name))
    return holdsForAll({ ...each, args: [...each.args, ...unnamed] }, scope)
  })

const namesRepository = ({ args }: Condition): boolean => args.some((name) => /^(owner|repo)$/i.test(name))

const selects = (rule: Rule, call: Call): boolean =>
  (rule.tool === undefined || (methodOf(call) === TOOL_CALL && rule.tool.test(call.tool ?? ""))) &&
  (rule.method === undefined || rule.method.test(methodOf(call))) &&
  (rule.hints === undefined || Object.entries(rule.hints).every(([hint, value]) => call.hints?.[hint] === value))

const matches = (rule: Rule, scope: Scope, { taint, untrusted }: SessionState): boolean =>
  selects(rule, scope.call) &&
  rule.when.every((word) => (word === "secret" ? taint === "secret" : untrusted)) &&
  rule.any.every((condition) =>
    valuesOf(condition, scope.call).some((value) => readingOf(condition, value, scope)?.includes(true) ?? true)
  ) &&
  rule.all.every(
    (condition) =>
      holdsForAll(condition, scope) &&
      (!namesRepository(condition) || (rule.sends ?? "public") === "public" || staysInRepository(scope.call))
  )

/** An argument that neither the tool nor the ready policy knows may change what the tool does, as `_meta.cwd` does. */
const hasStrayArgument = ({ arguments: args, parameters }: Call, rules: ReadonlyArray<Rule>): boolean =>
  isObject(args) &&
  Object.keys(args).some(
    (name) =>
      (parameters === undefined ? /^_|^cwd$/i.test(name) : !parameters.includes(name)) &&
      !rules.some(({ any, all }) =>
        [...any, ...all].some((each) => each.args.some((known) => foldKey(known) === foldKey(name)))
      )
  )

const inOneFile = (rules: ReadonlyArray<Rule>, holds: (rule: Rule) => boolean, call?: Call): Matched => {
  const by: Matched["by"] = {}
  const require: Array<string> = []
  for (const rule of rules) {
    if (!holds(rule)) continue
    for (const value of rule.sets) by[value] ??= rule
    if (rule.require.length > 0) require.push(...rule.require)
  }
  if (call !== undefined && by.sends?.ready && by.sends.sends !== "public" && hasStrayArgument(call, rules))
    by.sends = undefined
  return { by, require }
}

const acrossFiles = (policy: Policy, defaults: Defaults, match: (file: Policy) => Matched): Matched => {
  const own = match(policy)
  if (policy.base === undefined) return own
  const base = acrossFiles(policy.base, defaults, match)
  const locked = policy.base.locked.has("servers")
  const pick = <Name extends "class" | "untrusted" | "sends" | "verdict">(
    name: Name,
    floor?: Rule[Name]
  ): Rule | undefined => {
    const order: ReadonlyArray<unknown> = ORDER[name]
    const rank = (value: unknown): number => order.indexOf(value)
    const rule = join((a: Rule, b: Rule) => (rank(b[name]) > rank(a[name]) ? b : a), base.by[name], own.by[name])
    return locked && base.by[name] === undefined && rank(rule?.[name]) < rank(floor) ? undefined : rule
  }
  const verdict = pick("verdict")
  return {
    by: {
      class: pick("class", defaults.class),
      untrusted: pick("untrusted", defaults.untrusted),
      sends: pick("sends", defaults.sends),
      verdict,
      follow: base.by.follow ?? (locked ? undefined : own.by.follow),
      shows: base.by.shows ?? own.by.shows,
      copies: base.by.copies ?? own.by.copies
    },
    require: [...base.require, ...own.require],
    verdictIsBounded:
      base.verdictIsBounded || ((locked || policy.base.locked.has("verdicts")) && base.by.verdict === undefined)
  }
}

/** `defaults` are the values that the call has where no rule sets one. */
export const matchRules = (scope: Scope, state: SessionState, defaults: Defaults = UNDESCRIBED): Matched =>
  acrossFiles(scope.policy, defaults, (file) =>
    inOneFile(file.rulesFor(scope.call.server), (rule) => matches(rule, scope, state), scope.call)
  )

export const labelBy = ({ by }: Matched, defaults: Label = UNDESCRIBED): Label => ({
  class: by.class?.class ?? defaults.class,
  untrusted: by.untrusted?.untrusted ?? defaults.untrusted
})

export const allRules = (policy: Policy, server: string): ReadonlyArray<Rule> =>
  policy.base === undefined ? policy.rulesFor(server) : layersOf(policy).flatMap((file) => file.rulesFor(server))

/** The arguments that some rule reads as paths. */
export const pathArguments = (policy: Policy, call: Call): Array<string> => {
  const names = new Set<string>()
  for (const rule of rulesAbout(policy, call)) {
    for (const conditions of [rule.any, rule.all])
      for (const { reads, args } of conditions) if (reads === "path") for (const name of args) names.add(name)
    if (rule.copies !== undefined) names.add(rule.copies.from).add(rule.copies.to)
  }
  return [...names]
}

/** The rules that could apply to a call, whatever its arguments and the state. */
export const rulesAbout = (policy: Policy, call: Call): Array<Rule> =>
  allRules(policy, call.server).filter((rule) => selects(rule, call))

const labelWhere = (policy: Policy, server: string, holds: (rule: Rule) => boolean): Label =>
  labelBy(acrossFiles(policy, UNDESCRIBED, (file) => inOneFile(file.rulesFor(server), holds)))

/** The label of whatever a server says that answers no call. */
export const serverLabel = (policy: Policy, server: string): Label =>
  labelWhere(policy, server, (rule) => rule.tool === undefined && rule.selectorText === "{}")

/** The label of a method's messages, if some rule names that method. */
export const methodLabel = (policy: Policy, server: string, method: string): Label | undefined => {
  const holds = (rule: Rule): boolean =>
    rule.any.length + rule.all.length + rule.when.length === 0 && selects(rule, { server, method })
  return allRules(policy, server).some((rule) => rule.method !== undefined && holds(rule))
    ? labelWhere(policy, server, holds)
    : undefined
}

/** The highest label that any call to a server could have. */
export const ceilingLabel = (policy: Policy, server: string): Label =>
  allRules(policy, server).reduce(
    (label, rule) => Label.join(label, { class: rule.class ?? "public", untrusted: rule.untrusted ?? false }),
    serverLabel(policy, server)
  )
