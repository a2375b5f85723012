import { TOOL_CALL } from "../model/Call.js"
import type { Names, Policy, Rule } from "./Policy.js"

export interface DeadRule {
  readonly rule: string
  readonly line: number
  readonly message: string
}

export const isLiteral = (pattern: string): boolean => !/[*?[\]{}()!+@|\\]/.test(pattern)

const coversNames = (earlier: Names | undefined, later: Names | undefined): boolean =>
  earlier === undefined ||
  (later !== undefined &&
    (earlier.patterns.join() === "*" ||
      earlier.patterns.join() === later.patterns.join() ||
      later.patterns.every((pattern) => isLiteral(pattern) && earlier.test(pattern))))

/** Whether the earlier rule surely matches every call that the later one does. */
const covers = (earlier: Rule, later: Rule): boolean =>
  coversNames(earlier.tool, later.tool) &&
  (earlier.selectorText === "{}" || earlier.selectorText === later.selectorText)

const whyDead = (rule: Rule, earlier: ReadonlyArray<Rule>): string | undefined => {
  if (rule.tool !== undefined && rule.method?.test(TOOL_CALL) === false)
    return "can never match: tool selects tools/call, and its method does not"
  if (rule.require.length > 0) return undefined
  const values = rule.sets
  if (values.length === 0) return "sets nothing"
  const winners = values.map(
    (value) => earlier.find((other) => other[value] !== undefined && covers(other, rule))?.name
  )
  return winners.includes(undefined)
    ? undefined
    : `can never match first: ${[...new Set(winners)].join(" and ")} always sets ${values.join(" and ")} before it`
}

/** The file's own rules that can have no effect on any call. */
export const deadRules = ({ servers }: Policy): Array<DeadRule> =>
  [...servers.values()].flatMap((rules) =>
    rules.flatMap((rule, index) => {
      const message = whyDead(rule, rules.slice(0, index))
      return message === undefined ? [] : [{ rule: rule.name, line: rule.line, message }]
    })
  )
