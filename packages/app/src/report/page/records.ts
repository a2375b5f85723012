import { LEVELS, type Row } from "./data.js"
import { html } from "./elements.js"

const PAGE_ROWS = 200

const link = (seq: number, text: string): HTMLElement => html("a", { href: `#r${seq}` }, text)

const item = (row: Row, raises: ReadonlyArray<Row>): HTMLElement => {
  const summary = html(
    "summary",
    {},
    html("span", { class: "seq" }, String(row.seq)),
    html("time", { title: row.ts }, row.ts.slice(11, 19)),
    html("span", { class: "type" }, row.refused ? "refused" : row.type),
    html(
      "span",
      { class: "what" },
      html("b", {}, row.name),
      " ",
      row.summary,
      row.raised ? html("mark", {}, `now ${LEVELS[row.level]}`) : ""
    )
  )
  const details = html("details", {}, summary)
  const showPayload = (): void => {
    if (row.call !== undefined) details.append(html("p", {}, "Belongs to ", link(row.call, `call ${row.call}`), "."))
    if (row.payload !== undefined) details.append(html("pre", { tabindex: 0 }, row.payload))
    if (row.note !== undefined || row.payload === undefined)
      details.append(html("p", {}, row.note ?? "This record has no payload."))
  }
  details.addEventListener("toggle", showPayload, { once: true })
  const causes = (row.refused ? raises.filter(({ seq }) => seq < row.seq) : []).map((raise) =>
    html(
      "p",
      { class: "cause" },
      "After ",
      link(raise.call ?? raise.seq, `${raise.name || raise.type} (${raise.call ?? raise.seq})`),
      ` made the session ${LEVELS[raise.level]}`
    )
  )
  return html("li", { id: `r${row.seq}`, class: row.refused ? "refused" : "" }, details, ...causes)
}

const choice = (id: string, values: ReadonlyArray<string>): HTMLSelectElement =>
  html(
    "select",
    { id },
    html("option", { value: "" }, "all"),
    ...values.map((value) => html("option", { value }, value))
  )

/** The records, filtered and a page at a time. `reveal` brings one into view, whatever the filters were. */
export const records = (
  rows: ReadonlyArray<Row>
): { readonly element: HTMLElement; readonly reveal: (seq: number) => void } => {
  const raises = rows.filter(({ raised }) => raised)
  const server = choice("server", [...new Set(rows.flatMap((row) => row.server ?? []))])
  const verdict = choice("verdict", ["allow", "ask", "deny"])
  const search = html("input", { id: "search", type: "search" })
  const [earlier, later] = [html("button", {}, "Earlier"), html("button", {}, "Later")]
  const count = html("output", { id: "count" })
  const list = html("ol", { id: "records" })
  let shown = rows
  let start = 0

  const draw = (from: number): void => {
    start = from
    const page = shown.slice(start, start + PAGE_ROWS)
    list.replaceChildren(...page.map((row) => item(row, raises)))
    count.textContent =
      page.length === 0 ? "No record matches" : `${start + 1} to ${start + page.length} of ${shown.length}`
    earlier.disabled = start === 0
    later.disabled = start + PAGE_ROWS >= shown.length
  }
  const filter = (): void => {
    const wanted = search.value.toLowerCase()
    shown = rows.filter(
      (row) =>
        (server.value === "" || row.server === server.value) &&
        (verdict.value === "" || row.verdict === verdict.value) &&
        (wanted === "" || `${row.type} ${row.name} ${row.summary}`.toLowerCase().includes(wanted))
    )
    draw(0)
  }
  for (const control of [server, verdict, search]) control.addEventListener("input", filter)
  earlier.addEventListener("click", () => draw(start - PAGE_ROWS))
  later.addEventListener("click", () => draw(start + PAGE_ROWS))
  draw(0)

  const reveal = (seq: number): void => {
    const index = rows.findIndex((row) => row.seq === seq)
    if (index < 0) return
    server.value = verdict.value = search.value = ""
    shown = rows
    draw(index - (index % PAGE_ROWS))
    const details = list.querySelector(`#r${seq} details`)
    details?.setAttribute("open", "")
    details?.querySelector("summary")?.focus()
  }

  const labelled = (text: string, control: HTMLElement): HTMLElement =>
    html("span", {}, html("label", { for: control.id }, text), " ", control)
  const controls = html(
    "div",
    { class: "controls" },
    labelled("Server", server),
    labelled("Verdict", verdict),
    labelled("Find", search),
    count,
    earlier,
    later
  )
  return { element: html("section", {}, html("h2", {}, "Records"), controls, list), reveal }
}
