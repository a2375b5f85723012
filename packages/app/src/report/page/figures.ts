import type { Outcome, PageData, Row } from "./data.js"

export type Figure = readonly [name: string, value: string]

/** The headline's figures. The agent's calls are counted apart from what its commands then did. */
export const figuresOf = ({ rows, mark, began, verification }: PageData): Array<Figure> => {
  const calls = rows.filter(({ type, part }) => type === "call" && part === undefined)
  const parts = rows.filter(({ part }) => part !== undefined)
  const having = (among: ReadonlyArray<Row>, wanted: Outcome): Array<Row> =>
    among.filter(({ outcome }) => outcome === wanted)
  const tally = ({ length }: ReadonlyArray<Row>): string =>
    verification.standing === "sound" ? String(length) : length === 0 ? "unknown" : `at least ${length}`
  const ifAny = (name: string, counted: ReadonlyArray<Row>): Array<Figure> =>
    counted.length === 0 ? [] : [[name, tally(counted)]]
  const lent = new Set(
    parts.flatMap(({ keys, outcome }) => (outcome === "refused" || outcome === "asked" ? [] : (keys ?? [])))
  )
  return [
    ["High-water mark", mark],
    ["Calls", tally(calls)],
    ["Refused", tally(having(calls, "refused"))],
    ...ifAny("Asked in the client", having(calls, "asked")),
    ...ifAny("Only observed", having(calls, "observed")),
    ...ifAny(
      "Connections and requests",
      parts.filter(({ part }) => part !== "program")
    ),
    ...ifAny("Refused within commands", having(parts, "refused")),
    ...ifAny("Only observed within commands", having(parts, "observed")),
    ...(lent.size === 0 ? [] : [["Keys lent", [...lent].join(", ")] as const]),
    ["Began (UTC)", began?.slice(0, 16).replace("T", " ") ?? "unknown"]
  ]
}
