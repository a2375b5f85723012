import * as Arr from "effect/Array"
import * as Either from "effect/Either"
import { clipped } from "../model/printable.js"
import * as Codec from "./codec.js"
import { PolicyError } from "./Error.js"
import { isAnchored, type Machine, makeMatcher, MATCHERS, nameTest } from "./matchers.js"
import {
  type Condition,
  DEFAULT_MAX_FOLLOWS,
  DEFAULT_VERDICTS,
  type Names,
  type Policy,
  type Row,
  type Rule,
  VALUES
} from "./Policy.js"
import { type Parsed, type Problem, decodeParsed, readYaml } from "./readYaml.js"

export interface Surroundings extends Machine {
  /** Ready policies for every server, after those that the file picks. */
  readonly use: ReadonlyArray<string>
  /** The ready policies, parsed. They are asked for only if one is used. */
  readonly readyPolicies: () => unknown
}

const list = <A>(value: A | ReadonlyArray<A> | null | undefined): ReadonlyArray<A> =>
  value === undefined || value === null ? [] : Arr.ensure(value)

const names = (written: string | ReadonlyArray<string> | undefined): Names | undefined =>
  written === undefined ? undefined : { patterns: list(written), test: nameTest(list(written)) }

const compileCondition = (
  condition: Codec.Condition,
  loosens: boolean,
  machine: Machine
): Either.Either<Condition, string> => {
  const [kind, ...extra] = Codec.matchersOf(condition)
  if (kind === undefined || extra.length > 0)
    return Either.left(`a condition takes exactly one of ${MATCHERS.join(", ")}`)
  const patterns = list(condition[kind])
  const loose = kind === "path" && loosens ? patterns.find((pattern) => !isAnchored(pattern)) : undefined
  if (loose !== undefined) return Either.left(`in "all", the path "${clipped(loose)}" must start with /, ~/ or **/`)
  const url = kind === "host" ? patterns.find((pattern) => /\/|^[^[]*:/.test(pattern)) : undefined
  if (url !== undefined)
    return Either.left(`the host "${clipped(url)}" must be a name alone, with no scheme, port or path`)
  if (patterns.includes("!")) return Either.left('"!" must be followed by the pattern that it excludes')
  return Either.right({ args: list(condition.args), matcher: makeMatcher(kind, patterns, machine) })
}

const compileRules = (
  { file, lineOf }: Parsed,
  server: string,
  prefix: string,
  machine: Machine
): Either.Either<Array<Rule>, Problem> =>
  Either.all(
    list(file.servers?.[server]?.rules).map((rule, index) => {
      const place = ["servers", server, "rules", index]
      const conditions = (key: "any" | "all"): Either.Either<Array<Condition>, Problem> =>
        Either.mapLeft(
          Either.all(list(rule[key]).map((each) => compileCondition(each, key === "all", machine))),
          (detail) => ({ line: lineOf([...place, key]), detail })
        )
      return Either.zipWith(conditions("any"), conditions("all"), (any, all) => ({
        sets: VALUES.filter((value) => rule[value] !== undefined),
        class: rule.class,
        untrusted: rule.untrusted,
        sends: rule.sends,
        verdict: rule.verdict,
        follow: rule.follow,
        name: `${prefix}${server}#${index + 1}`,
        line: lineOf(place),
        tool: names(rule.tool),
        method: names(rule.method),
        hints: rule.hints,
        any,
        all,
        selectorText: JSON.stringify({ method: rule.method, hints: rule.hints, any: rule.any, all: rule.all }),
        require: list(rule.require)
      }))
    })
  )

/** Decodes a policy strictly. `source` names it in errors. */
export const compile = (text: string, source: string, surroundings: Surroundings): Either.Either<Policy, PolicyError> =>
  Either.gen(function* () {
    const parsed = yield* readYaml(text)
    const { file } = parsed
    let ready: Either.Either<Parsed, Problem> | undefined
    const readyRules = (used: ReadonlyArray<string>): Either.Either<Array<Rule>, Problem> =>
      Either.all(
        [...new Set([...used, ...surroundings.use])].map((name) =>
          Codec.READY.some((known) => known === name)
            ? Either.flatMap((ready ??= decodeParsed(surroundings.readyPolicies(), () => 0)), (all) =>
                compileRules(all, name, "ready:", surroundings)
              )
            : Either.left({ line: undefined, detail: `no ready policy is named "${clipped(name)}"` })
        )
      ).pipe(Either.map(Arr.flatten))

    const servers = new Map<string, ReadonlyArray<Rule>>()
    for (const [name, server] of Object.entries(file.servers ?? {})) {
      servers.set(name, [
        ...(yield* compileRules(parsed, name, "", surroundings)),
        ...(yield* readyRules(list(server?.use)))
      ])
    }
    const row = (name: Row): Policy["verdicts"][Row] => ({ ...DEFAULT_VERDICTS[name], ...file.verdicts?.[name] })
    return {
      servers,
      others: yield* readyRules([]),
      verdicts: {
        private: row("private"),
        "private-untrusted": row("private-untrusted"),
        secret: row("secret"),
        "secret-untrusted": row("secret-untrusted")
      },
      maxFollows: file.maxFollows ?? DEFAULT_MAX_FOLLOWS
    }
  }).pipe(Either.mapLeft((problem) => new PolicyError({ source, ...problem })))
