import { LEVELS, type Row } from "./data.js"
import { html } from "./elements.js"

export interface Context {
  readonly raises: ReadonlyArray<Row>
  /** The connections that each call made. */
  readonly connections: ReadonlyMap<number, ReadonlyArray<Row>>
  /** The answer to each question, by the id that its repeats share. */
  readonly answers: ReadonlyMap<string | undefined, Row>
}

export const contextOf = (rows: ReadonlyArray<Row>): Context => {
  const [connections, answers] = [new Map<number, Array<Row>>(), new Map<string, Row>()]
  for (const row of rows) {
    const { type, call, approval } = row
    if (type === "call" && call !== undefined) connections.set(call, [...(connections.get(call) ?? []), row])
    if ((type === "approval" || type === "declined") && approval !== undefined && !answers.has(approval))
      answers.set(approval, row)
  }
  return { raises: rows.filter(({ raised }) => raised), connections, answers }
}

/** A text, or one that is set apart because it came from outside, and that may lead to a record. */
type Phrase = string | { readonly text: string; readonly seq?: number }

const link = (seq: number, text: string): HTMLElement => html("a", { href: `#r${seq}` }, html("bdi", {}, text))

const drawn = (phrase: Phrase): Node | string => {
  if (typeof phrase === "string") return phrase
  return phrase.seq === undefined ? html("bdi", {}, phrase.text) : link(phrase.seq, phrase.text)
}

const causesOf = (row: Row, { raises }: Context): Array<Array<Phrase>> =>
  (row.outcome !== undefined && row.byState ? raises.filter(({ seq }) => seq < row.seq) : []).map((raise) => [
    "After ",
    { seq: raise.call ?? raise.seq, text: `${raise.name || raise.type} (${raise.call ?? raise.seq})` },
    raise.cause === undefined ? "" : { text: `, with ${raise.cause},` },
    ` made the session ${LEVELS[raise.level]}`
  ])

const answerTo = (row: Row, { answers }: Context): Array<Phrase> => {
  if (row.verdict !== "ask" || row.outcome === "observed") return []
  const answer = answers.get(row.approval)
  return answer === undefined
    ? ["No yes is recorded for it."]
    : [{ seq: answer.seq, text: `${answer.type === "approval" ? "Approved" : "Declined"} (${answer.seq})` }]
}

const timeOf = ({ ts }: Row): string => ts.slice(0, 19).replace("T", " ")
const kindOf = ({ outcome, verdict, type }: Row): string =>
  outcome === "observed" ? `would ${verdict}` : (outcome ?? type)
const riseOf = ({ raised, level }: Row): string => (raised ? `now ${LEVELS[level]}` : "")

/** What Find searches: all that an item says of its record, open or not. */
export const textOf = (row: Row, context: Context): string => {
  const sentences = [...causesOf(row, context), answerTo(row, context)].map((phrases) =>
    phrases.map((phrase) => (typeof phrase === "string" ? phrase : phrase.text)).join("")
  )
  const { seq, type, name, summary, cause, actions, payload, note } = row
  return [
    type,
    seq,
    timeOf(row),
    kindOf(row),
    name,
    summary,
    riseOf(row),
    ...sentences,
    cause,
    actions,
    payload,
    note
  ].join(" ")
}

const contentOf = (row: Row, connections: ReadonlyArray<Row>): Array<HTMLElement> => {
  const list = (title: string, items: ReadonlyArray<Node | string>): Array<HTMLElement> =>
    items.length === 0 ? [] : [html("p", {}, title), html("ul", {}, ...items.map((item) => html("li", {}, item)))]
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
    html("p", {}, html("a", { href: `#${row.id}` }, "Link to this record"))
  ]
}

export const item = (row: Row, context: Context): HTMLElement => {
  const summary = html(
    "summary",
    {},
    html("span", { class: "seq" }, String(row.seq)),
    html("time", { title: row.ts }, timeOf(row)),
    html("span", { class: "type" }, kindOf(row)),
    html(
      "span",
      { class: "what" },
      html("b", {}, html("bdi", {}, row.name)),
      " ",
      ...row.summary.split(/(?<=; )/).map((part) => html("bdi", { dir: "ltr" }, part)),
      row.raised ? html("mark", {}, riseOf(row)) : ""
    )
  )
  const own = context.connections.get(row.seq) ?? []
  const details = html("details", {}, summary)
  details.addEventListener("toggle", () => details.append(...contentOf(row, own)), { once: true })
  return html(
    "li",
    { id: row.id, class: row.outcome ?? "" },
    details,
    ...causesOf(row, context).map((cause) => html("p", { class: "cause" }, ...cause.map(drawn))),
    ...answerTo(row, context).map((answer) => html("p", { class: "answer" }, drawn(answer)))
  )
}
