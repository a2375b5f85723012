import * as Arr from "effect/Array"
import * as Either from "effect/Either"
import type { System } from "../model/Machine.js"
import { clipped } from "../model/printable.js"
import type * as Codec from "./codec.js"
import { anchorsOf, isAnchored, nameTest, unknownVariable } from "./globs.js"
import { BY_KIND, byGlobs } from "./matchers.js"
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
  if (kind === "is") {
    const { is = "secret-file" } = condition
    return Either.right({ args, matcher: BY_KIND[is], readsPaths: is.endsWith("-file") })
  }
  const patterns = list(condition[kind])
  const loose = kind === "path" && loosens ? patterns.find((pattern) => !isAnchored(pattern)) : undefined
  const url = kind === "host" ? patterns.find((pattern) => /\/|^[^[]*:/.test(pattern)) : undefined
  const problem =
    problemInGlobs(kind, patterns) ??
    (loose && `in "all", the path "${clipped(loose)}" must start with /, ~/ or **/`) ??
    (url && `the host "${clipped(url)}" must be a name alone, with no scheme, port or path`)
  return problem === undefined
    ? Either.right({ args, matcher: byGlobs(kind, patterns, system), readsPaths: kind === "path" })
    : Either.left(problem)
}

export const compileRule = (
  rule: Codec.Rule,
  origin: Pick<Rule, "name" | "source" | "line" | "ready">,
  system: System
): Either.Either<Rule, { readonly key: "any" | "all"; readonly detail: string }> => {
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
    follow: rule.follow,
    shows: rule.shows,
    copies: rule.copies,
    tool: names(rule.tool),
    method: names(rule.method),
    hints: rule.hints,
    any,
    all,
    selectorText: JSON.stringify({ method: rule.method, hints: rule.hints, any: rule.any, all: rule.all }),
    require: list(rule.require)
  }))
}

export const anchorsIn = (rule: Codec.Rule, system: System): Array<string> =>
  anchorsOf(
    [...list(rule.any), ...list(rule.all)].flatMap(({ path }) => list(path)),
    system
  )
