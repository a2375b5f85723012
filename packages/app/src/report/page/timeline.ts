import { LEVELS, type Row } from "./data.js"
import { svg } from "./elements.js"

const LEFT = 130
const [STEP, LANE] = [20, 34]
/** Calls that are closer than this share a mark, so that a long session draws no more than a short one. */
const MARK_SPACING = 5

const WEIGHT = { allowed: 0, raising: 1, asked: 2, observed: 2, refused: 3, damaged: 3 }
type Kind = keyof typeof WEIGHT

const label = (y: number, text: string, kind: string): SVGElement =>
  svg("text", { x: LEFT - 12, y: y + 4, class: kind }, text.length > 18 ? `${text.slice(0, 16)}…` : text)

const mark = (row: Row, kind: Kind, x: number, y: number): SVGElement => {
  const diamond = `M${x} ${y - 7}l7 7l-7 7l-7 -7z`
  const cross = `M${x - 6} ${y - 6}l12 12m0 -12l-12 12`
  const outlines = {
    raising: `M${x} ${y - 8}l8 14h-16z`,
    asked: diamond,
    observed: diamond,
    refused: cross,
    damaged: cross
  }
  const shape = kind === "allowed" ? svg("circle", { cx: x, cy: y, r: 5 }) : svg("path", { d: outlines[kind] })
  const title = svg("title", {}, `${row.seq} ${row.name}: ${kind}`)
  // Every call can be reached in the list, so the keyboard stops only at those that matter here.
  return svg("a", { href: `#r${row.seq}`, class: `mark ${kind}`, tabindex: kind === "raising" ? 0 : -1 }, title, shape)
}

/** A lane for each server, with the high-water mark rising across them. */
export const timeline = (rows: ReadonlyArray<Row>, width: number): SVGElement => {
  const right = width - 10
  const servers = [...new Set(rows.flatMap(({ server }) => server ?? []))]
  const top = STEP * LEVELS.length + 12
  const height = top + LANE * servers.length + 4
  const xOf = (index: number): number => LEFT + ((index + 0.5) / rows.length) * (right - LEFT)
  const levelY = (level: number): number => STEP * (LEVELS.length - level) - 8
  const laneY = (server: string): number => top + LANE * (servers.indexOf(server) + 0.5)

  const rises = rows.flatMap((row, index) =>
    row.level === (rows[index - 1]?.level ?? 0) ? [] : [{ x: xOf(index), level: row.level }]
  )
  const line = `M${LEFT} ${levelY(0)}${rises.map(({ x, level }) => `H${x}V${levelY(level)}`).join("")}H${right}`

  const raisers = new Set(rows.filter(({ raised }) => raised).map(({ call, seq }) => call ?? seq))
  const marks = new Map<string, { row: Row; kind: Kind; x: number; y: number }>()
  rows.forEach((row, index) => {
    if (row.server === undefined || (row.type !== "call" && !raisers.has(row.seq))) return
    const kind = row.outcome ?? (raisers.has(row.seq) ? "raising" : "allowed")
    const place = `${row.server} ${Math.round(xOf(index) / MARK_SPACING)} ${kind}`
    if (!marks.has(place)) marks.set(place, { row, kind, x: xOf(index), y: laneY(row.server) })
  })

  return svg(
    "svg",
    {
      viewBox: `0 0 ${width} ${height}`,
      role: "group",
      "aria-label": "Calls by server, and the session's high-water mark"
    },
    svg("path", { d: `${line}V${height}H${LEFT}Z`, class: "water" }),
    ...rises.map(({ x }) => svg("path", { d: `M${x} ${top}V${height}H${right}V${top}Z`, class: "water" })),
    ...LEVELS.flatMap((name, level) => [
      label(levelY(level), name, "level"),
      svg("path", { d: `M${LEFT} ${levelY(level)}H${right}`, class: "grid" })
    ]),
    svg("path", { d: line, class: "waterline" }),
    ...servers.map((name) =>
      svg(
        "g",
        { class: "lane" },
        label(laneY(name), name, "server"),
        svg("path", { d: `M${LEFT} ${laneY(name)}H${right}` })
      )
    ),
    ...[...marks.values()]
      .sort((a, b) => WEIGHT[a.kind] - WEIGHT[b.kind])
      .map(({ row, kind, x, y }) => mark(row, kind, x, y))
  )
}
