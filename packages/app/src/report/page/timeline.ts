import { LEVELS, type Row } from "./data.js"
import { svg } from "./elements.js"

const LEFT = 130
const [STEP, LANE] = [20, 44]
/** Calls that are closer than this share a mark, so that a long session draws no more than a short one. */
const MARK_SPACING = 5

/** A name that is longer than this stands above its lane, in lines that are so high and whose letters are about so wide. */
const [LONGEST_BESIDE, LINE, LETTER] = [13, 18, 9]
/** Findings and connections have lanes of their own, which no server's name can be taken for. */
const [DAMAGE, CONNECTIONS] = [Symbol("damage"), Symbol("connections")]
type Lane = string | symbol

const laneOf = ({ outcome, part, server }: Row): Lane | undefined =>
  outcome === "damaged" ? DAMAGE : part === undefined || part === "program" ? server : CONNECTIONS

const nameOf = (lane: Lane): string => (typeof lane === "string" ? lane : (lane.description ?? ""))

const WEIGHT = { allowed: 0, raising: 1, asked: 2, observed: 2, refused: 3, damaged: 3 }
type Kind = keyof typeof WEIGHT

interface Mark {
  readonly row: Row
  readonly kind: Kind
  readonly x: number
  readonly y: number
}

const label = (y: number, text: string, kind: string): SVGElement =>
  svg("text", { x: LEFT - 12, y: y + 4, class: kind }, text)

const linesAbove = (name: string, width: number): Array<string> =>
  name.length <= LONGEST_BESIDE
    ? []
    : (name.match(new RegExp(`.{1,${Math.max(LONGEST_BESIDE, Math.floor(width / LETTER))}}`, "gu")) ?? [])

/** A mark takes a finger's width. It shares that with its neighbours, but not with an allowed call if it is more. */
const target = ({ kind, x, y }: Mark, all: ReadonlyArray<Mark>): SVGElement => {
  const rivals = all.filter((other) => other.y === y && (other.kind !== "allowed" || kind === "allowed"))
  const reach = (side: number): number =>
    Math.min(LANE / 2, ...rivals.map((other) => (side * (other.x - x)) / 2).filter((half) => half > 0))
  return svg("rect", { x: x - reach(-1), y: y - LANE / 2, width: reach(-1) + reach(1), height: LANE })
}

const draw = (mark: Mark, all: ReadonlyArray<Mark>): SVGElement => {
  const { row, kind, x, y } = mark
  const diamond = `M${x} ${y - 7}l7 7l-7 7l-7 -7z`
  const cross = `M${x - 6} ${y - 6}l12 12m0 -12l-12 12`
  const outlines = {
    raising: `M${x} ${y - 8}l8 14h-16z`,
    asked: diamond,
    observed: diamond,
    refused: cross,
    damaged: `M${x - 7} ${y - 7}h14v14h-14z`
  }
  const shape = kind === "allowed" ? svg("circle", { cx: x, cy: y, r: 5 }) : svg("path", { d: outlines[kind] })
  const title = svg("title", {}, `${row.seq} ${row.name || row.summary}: ${kind}`)
  return svg("a", { href: `#${row.id}`, class: `mark ${kind}`, tabindex: -1 }, title, target(mark, all), shape)
}

/** The chart is one stop for the Tab key, and the arrow keys move within it. Allowed calls are reached in the list. */
const withArrowKeys = (stops: ReadonlyArray<SVGElement>): void => {
  stops[0]?.setAttribute("tabindex", "0")
  for (const [index, stop] of stops.entries()) {
    stop.addEventListener("keydown", (event) => {
      const places: Partial<Record<string, number>> = {
        ArrowLeft: index - 1,
        ArrowRight: index + 1,
        Home: 0,
        End: stops.length - 1
      }
      const next = stops[places[event.key] ?? -1]
      if (next === undefined || event.altKey || event.metaKey) return
      event.preventDefault()
      for (const each of stops) each.setAttribute("tabindex", each === next ? "0" : "-1")
      next.focus()
    })
  }
}

/** A lane for each server, with the high-water mark rising across them. */
export const timeline = (rows: ReadonlyArray<Row>, width: number): SVGElement => {
  const right = width - 10
  const top = STEP * LEVELS.length + 12
  let height = top
  const lanes = new Map(
    [...new Set(rows.flatMap((row) => laneOf(row) ?? []))].map((lane) => {
      const above = linesAbove(nameOf(lane), width)
      height += LINE * above.length + LANE
      return [lane, { above, y: height - LANE / 2 }]
    })
  )
  const xOf = (index: number): number => LEFT + ((index + 0.5) / rows.length) * (right - LEFT)
  const levelY = (level: number): number => STEP * (LEVELS.length - level) - 8

  const rises = rows.flatMap((row, index) =>
    row.level === (rows[index - 1]?.level ?? 0) ? [] : [{ x: xOf(index), level: row.level }]
  )
  const line = `M${LEFT} ${levelY(0)}${rises.map(({ x, level }) => `H${x}V${levelY(level)}`).join("")}H${right}`

  const raisers = new Set(
    rows.filter(({ raised }) => raised).map(({ call, seq, part }) => (part ? seq : (call ?? seq)))
  )
  const marks = new Map<string, Mark>()
  rows.forEach((row, index) => {
    const lane = laneOf(row)
    const isMarked = typeof lane === "symbol" || row.type === "call" || raisers.has(row.seq)
    const y = lane === undefined ? undefined : lanes.get(lane)?.y
    if (!isMarked || y === undefined) return
    const kind = row.outcome ?? (raisers.has(row.seq) ? "raising" : "allowed")
    const place = `${y} ${Math.round(xOf(index) / MARK_SPACING)} ${kind}`
    if (!marks.has(place)) marks.set(place, { row, kind, x: xOf(index), y })
  })
  const inOrder = [...marks.values()]
  const drawn = inOrder.map((mark) => ({ kind: mark.kind, element: draw(mark, inOrder) }))
  withArrowKeys(drawn.flatMap(({ kind, element }) => (kind === "allowed" ? [] : [element])))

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
    ...[...lanes].map(([lane, { above, y }]) =>
      svg(
        "g",
        { class: lane === DAMAGE ? "lane failed" : "lane" },
        ...(above.length === 0 ? [label(y, nameOf(lane), "server")] : []),
        ...above.map((text, index) =>
          svg("text", { x: 0, y: y - LANE / 2 - LINE * (above.length - index - 1), class: "server above" }, text)
        ),
        svg("path", { d: `M${LEFT} ${y}H${right}` })
      )
    ),
    ...drawn.sort((a, b) => WEIGHT[a.kind] - WEIGHT[b.kind]).map(({ element }) => element)
  )
}
