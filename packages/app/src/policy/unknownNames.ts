/** Names in a policy that no pinned server has, and whose rules therefore match nothing. */

import { closest, distance } from "fastest-levenshtein"
import { BUILTIN } from "../model/Call.js"
import { foldKey } from "../model/json.js"
import { clipped } from "../model/printable.js"
import { type DeadRule, isLiteral } from "./deadRules.js"
import type { Policy, Rule } from "./Policy.js"

/** The pinned tools of each server, each with its parameters if it declares any. */
export type Catalogue = ReadonlyMap<string, ReadonlyMap<string, ReadonlyArray<string> | undefined>>

const nearest = (name: string, known: ReadonlyArray<string>): string =>
  known.length === 0 ? "" : `; did you mean "${clipped(closest(name, known))}"?`

const inRule = (rule: Rule, tools: ReadonlyMap<string, ReadonlyArray<string> | undefined>): Array<string> => {
  const names = [...tools.keys()]
  const unknown = (rule.tool?.patterns ?? []).filter((pattern) => isLiteral(pattern) && !tools.has(pattern))
  const selected = names.filter((name) => rule.tool?.test(name) ?? true).map((name) => tools.get(name))
  const parameters =
    rule.method !== undefined || selected.length === 0 || selected.includes(undefined)
      ? undefined
      : selected.flatMap((each) => each ?? [])
  const isKnown = (argument: string): boolean =>
    parameters?.some((known) => `${foldKey(argument)}.`.startsWith(`${foldKey(known)}.`)) ?? true
  // One condition often lists the names that several tools use, so it is at fault only if it has none, or a near miss.
  const isNearMiss = (name: string, args: ReadonlyArray<string>): boolean =>
    (parameters ?? []).some((known) => !args.includes(known) && distance(name, known) <= 2)
  const strays = [...rule.any, ...rule.all].flatMap(({ args }) =>
    args.filter((name) => !isKnown(name) && (!args.some(isKnown) || isNearMiss(name, args)))
  )
  return [
    ...unknown.map(
      (name) => `names the tool "${clipped(name)}", which the server does not have${nearest(name, names)}`
    ),
    ...strays.map(
      (name) =>
        `names the argument "${clipped(name)}", which none of its tools declares${nearest(name, parameters ?? [])}`
    )
  ]
}

/** `configured` holds the names of servers that are set up and may not have run yet. */
export const unknownNames = (
  { servers }: Policy,
  catalogue: Catalogue,
  configured: ReadonlyArray<string>
): Array<DeadRule> => {
  const known = [...catalogue.keys(), ...configured, BUILTIN]
  return [...servers].flatMap(([server, rules]) => {
    const tools = catalogue.get(server)
    if (catalogue.size > 0 && isLiteral(server) && !known.includes(server))
      return [
        {
          rule: server,
          line: rules[0]?.line ?? 0,
          message: `is for a server that no client has or has pinned${nearest(server, known)}`
        }
      ]
    return tools?.size
      ? rules.flatMap((rule) => inRule(rule, tools).map((message) => ({ rule: rule.name, line: rule.line, message })))
      : []
  })
}
