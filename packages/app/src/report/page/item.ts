import { LEVELS, type Row } from "./data.js"
import { html } from "./elements.js"

export interface Context {
  readonly raises: ReadonlyArray<Row>
  /** The records that belong to each call: its answer, its result and its connections. */
  readonly belonging: ReadonlyMap<number, ReadonlyArray<Row>>
}

const link = (seq: number, text: string): HTMLElement => html("a", { href: `#r${seq}` }, html("bdi", {}, text))

const answerTo = (row: Row, belonging: ReadonlyArray<Row>): Array<HTMLElement> => {
  if (row.verdict !== "ask" || row.outcome === "observed") return []
  const answer = belonging.find(({ type }) => type === "approval" || type === "declined")
  const text =
    answer === undefined
      ? "No yes is recorded for it."
      : link(answer.seq, `${answer.type === "approval" ? "Approved" : "Declined"} (${answer.seq})`)
  return [html("p", { class: "answer" }, text)]
}

const contentOf = (row: Row, belonging: ReadonlyArray<Row>): Array<HTMLElement> => {
  const list = (title: string, items: ReadonlyArray<Node | string>): Array<HTMLElement> =>
    items.length === 0 ? [] : [html("p", {}, title), html("ul", {}, ...items.map((item) => html("li", {}, item)))]
  const connections = belonging.filter(({ type }) => type === "call")
  return [
    ...(row.call === undefined ? [] : [html("p", {}, "Belongs to ", link(row.call, `call ${row.call}`), ".")]),
    ...list(
      "As highwater read it, the call:",
      (row.actions ?? []).map((action) => html("bdi", {}, action))
    ),
    ...list(
      "Its connections:",
      connections.slice(0, 50).map(({ seq, summary }) => link(seq, summary))
    ),
    ...(row.payload === undefined ? [] : [html("pre", { tabindex: 0 }, row.payload)]),
    ...(row.note !== undefined || row.payload === undefined
      ? [html("p", {}, row.note ?? "This record has no payload.")]
      : []),
    html("p", {}, link(row.seq, "Link to this record"))
  ]
}

export const item = (row: Row, { raises, belonging }: Context): HTMLElement => {
  const summary = html(
    "summary",
    {},
    html("span", { class: "seq" }, String(row.seq)),
    html("time", { title: row.ts }, row.ts.slice(0, 19).replace("T", " ")),
    html("span", { class: "type" }, row.outcome === "observed" ? `would ${row.verdict}` : (row.outcome ?? row.type)),
    html(
      "span",
      { class: "what" },
      html("b", {}, html("bdi", {}, row.name)),
      " ",
      ...row.summary.split(/(?<=; )/).map((part) => html("bdi", { dir: "ltr" }, part)),
      row.raised ? html("mark", {}, `now ${LEVELS[row.level]}`) : ""
    )
  )
  const own = belonging.get(row.seq) ?? []
  const details = html("details", {}, summary)
  details.addEventListener("toggle", () => details.append(...contentOf(row, own)), { once: true })
  const causes = (row.outcome !== undefined && row.byState ? raises.filter(({ seq }) => seq < row.seq) : []).map(
    (raise) =>
      html(
        "p",
        { class: "cause" },
        "After ",
        link(raise.call ?? raise.seq, `${raise.name || raise.type} (${raise.call ?? raise.seq})`),
        raise.cause === undefined ? "" : html("bdi", {}, `, with ${raise.cause},`),
        ` made the session ${LEVELS[raise.level]}`
      )
  )
  return html("li", { id: `r${row.seq}`, class: row.outcome ?? "" }, details, ...causes, ...answerTo(row, own))
}
