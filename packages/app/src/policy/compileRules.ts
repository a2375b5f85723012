import * as Arr from "effect/Array"
import * as Either from "effect/Either"
import type { System } from "../model/Machine.js"
import { clipped } from "../model/printable.js"
import type * as Codec from "./codec.js"
import { anchorsOf, isAnchored, nameTest, unknownVariable } from "./globs.js"
import { BY_KIND, byBounds, byGlobs } from "./matchers.js"
import { MATCHERS } from "./names.js"
import { type Condition, type Names, type Rule, VALUES } from "./Policy.js"

export const list = <A>(value: A | ReadonlyArray<A> | null | undefined): ReadonlyArray<A> =>
  value === undefined || value === null ? [] : Arr.ensure(value)

const names = (written: string | ReadonlyArray<string> | undefined): Names | undefined =>
  written === undefined ? undefined : { patterns: list(written), test: nameTest(list(written)) }

export const problemInGlobs = (kind: string, patterns: ReadonlyArray<string>): string | undefined => {
  if (patterns.includes("!")) return '"!" must be followed by the pattern that it excludes'
  const variable = kind === "path" ? patterns.map(unknownVariable).find(Boolean) : undefined
  return variable && `${clipped(variable)} is not expanded in a path; write it out, or start with ~/ or $HOME/`
}

const compileCondition = (
  condition: Codec.Condition,
  loosens: boolean,
  system: System
): Either.Either<Condition, string> => {
  const [kind, ...extra] = MATCHERS.filter((each) => condition[each] !== undefined)
  const args = list(condition.args)
  if (kind === undefined || extra.length > 0)
    return Either.left(`a condition takes exactly one of ${MATCHERS.join(", ")}`)
  if (args.length === 0 && kind !== "email" && kind !== "host")
    return Either.left("a condition needs args, the names of the arguments that it reads")
  if (condition.optional && !loosens) return Either.left('optional goes only with "all"')
  const reading = (reads: Condition["reads"], matcher: Condition["matcher"]) =>
    Either.right({ args, matcher, reads, isOptional: condition.optional === true })
  if (kind === "is") {
    const { is = "secret-file" } = condition
    return reading(is.endsWith("-file") ? "path" : /-(host|fetch)$/.test(is) ? "url" : "text", BY_KIND[is])
  }
  if (kind === "number") {
    const { number: bounds = {} } = condition
    const { min = -Infinity, max = Infinity, above = -Infinity, below = Infinity } = bounds
    if (Object.keys(bounds).length === 0) return Either.left("number needs a bound: min, max, above or below")
    return min > max || min >= below || above >= Math.min(max, below)
      ? Either.left("no number lies within these bounds")
      : reading("number", byBounds(bounds))
  }
  const patterns = list(condition[kind])
  const loose = kind === "path" && loosens ? patterns.find((pattern) => !isAnchored(pattern)) : undefined
  const url = kind === "host" ? patterns.find((pattern) => /\/|^[^[]*:/.test(pattern)) : undefined
  const problem =
    problemInGlobs(kind, patterns) ??
    (loose && `in "all", the path "${clipped(loose)}" must start with /, ~/ or **/`) ??
    (url && `the host "${clipped(url)}" must be a name alone, with no scheme, port or path`)
  return problem === undefined
    ? reading(kind === "host" ? "url" : kind === "glob" ? "text" : kind, byGlobs(kind, patterns, system))
    : Either.left(problem)
}

/** A label that depended on the state would differ between the session and its replay, and signals are asked before the state is read. */
const problemIn = (rule: Codec.Rule): string | undefined => {
  const other = [...VALUES, "require" as const].find(
    (value) => value !== "sends" && value !== "verdict" && rule[value] !== undefined
  )
  if (rule.when !== undefined && other !== undefined)
    return `a rule with when sets only sends and verdict, so give ${other} a rule of its own`
  return rule.reason !== undefined && (rule.verdict === "allow" || (rule.verdict ?? rule.sends) === undefined)
    ? "reason words a question or a refusal, so its rule needs sends, or the verdict ask or deny"
    : undefined
}

export const compileRule = (
  rule: Codec.Rule,
  origin: Pick<Rule, "name" | "source" | "line" | "ready">,
  system: System
): Either.Either<Rule, { readonly key?: "any" | "all"; readonly detail: string }> => {
  const problem = problemIn(rule)
  if (problem !== undefined) return Either.left({ detail: problem })
  const conditions = (key: "any" | "all") =>
    Either.mapLeft(
      Either.all(list(rule[key]).map((each) => compileCondition(each, key === "all", system))),
      (detail) => ({ key, detail })
    )
  return Either.zipWith(conditions("any"), conditions("all"), (any, all) => ({
    ...origin,
    sets: VALUES.filter((value) => rule[value] !== undefined),
    class: rule.class,
    untrusted: rule.untrusted,
    sends: rule.sends,
    verdict: rule.verdict,
    reason: rule.reason,
    when: list(rule.when),
    follow: rule.follow,
    shows: rule.shows,
    copies: rule.copies,
    tool: names(rule.tool),
    method: names(rule.method),
    hints: rule.hints,
    any,
    all,
    selectorText: JSON.stringify({
      method: rule.method,
      hints: rule.hints,
      when: rule.when,
      any: rule.any,
      all: rule.all
    }),
    require: list(rule.require)
  }))
}

export const anchorsIn = (rule: Codec.Rule, system: System): Array<string> =>
  anchorsOf(
    [...list(rule.any), ...list(rule.all)].flatMap(({ path }) => list(path)),
    system
  )
