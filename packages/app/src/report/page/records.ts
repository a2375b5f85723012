import type { Row } from "./data.js"
import { html } from "./elements.js"
import { contextOf, item, textOf } from "./item.js"

const PAGE_ROWS = 200

const choice = (id: string, values: ReadonlyArray<string>): HTMLSelectElement =>
  html(
    "select",
    { id },
    html("option", { value: "" }, "all"),
    ...values.map((value) => html("option", { value }, value))
  )

const comparable = (text: string): string => text.toLowerCase().replace(/\s+/g, " ").trim()

export interface Records {
  readonly element: HTMLElement
  readonly reveal: (id: string) => void
  /** Brings back the filters and the page of this entry in the browser's history, if it has any. */
  readonly restore: () => boolean
}

/** The records, filtered and a page at a time. `reveal` brings one into view, whatever the filters were. */
export const records = (rows: ReadonlyArray<Row>): Records => {
  const context = contextOf(rows)
  const searched = new Map<Row, string>()
  const searchedText = (row: Row): string => {
    const text = searched.get(row) ?? comparable(textOf(row, context))
    searched.set(row, text)
    return text
  }
  const partial = rows.filter(({ note }) => note !== undefined).length
  const server = choice("server", [...new Set(rows.flatMap((row) => row.server ?? []))])
  const verdict = choice("verdict", ["allow", "ask", "deny", ...new Set(rows.flatMap((row) => row.outcome ?? []))])
  const search = html("input", { id: "search", type: "search" })
  const [earlier, later] = [html("button", {}, "Earlier"), html("button", {}, "Later")]
  const count = html("output", { id: "count" })
  const list = html("ol", { id: "records" })
  let shown = rows
  let start = 0

  const draw = (from: number): void => {
    start = from
    const page = shown.slice(start, start + PAGE_ROWS)
    list.replaceChildren(...page.map((row) => item(row, context)))
    count.textContent =
      page.length === 0 ? "No record matches" : `${start + 1} to ${start + page.length} of ${shown.length}`
    earlier.disabled = start === 0
    later.disabled = start + PAGE_ROWS >= shown.length
  }
  const filter = (from: number): void => {
    const wanted = comparable(search.value)
    shown = rows.filter(
      (row) =>
        (server.value === "" || row.server === server.value) &&
        (verdict.value === "" || row.verdict === verdict.value || row.outcome === verdict.value) &&
        (wanted === "" || searchedText(row).includes(wanted))
    )
    draw(from)
  }
  const choose = (from: number): void => {
    filter(from)
    history.replaceState([server.value, verdict.value, search.value, from], "")
  }
  const restore = (): boolean => {
    const kept: unknown = history.state
    const values = Array.isArray(kept) ? kept.map(String) : []
    for (const [index, control] of [server, verdict, search].entries()) control.value = values[index] ?? ""
    filter(Number(values[3] ?? 0))
    return values.length > 0
  }
  for (const control of [server, verdict, search]) control.addEventListener("input", () => choose(0))
  earlier.addEventListener("click", () => choose(start - PAGE_ROWS))
  later.addEventListener("click", () => choose(start + PAGE_ROWS))

  const reveal = (id: string): void => {
    // Where a record cannot be believed, its finding stands in for it.
    const found = rows.find((row) => row.id === id) ?? rows.find(({ seq }) => `r${seq}` === id)
    if (found === undefined) return
    const index = rows.indexOf(found)
    server.value = verdict.value = search.value = ""
    shown = rows
    draw(index - (index % PAGE_ROWS))
    const details = list.querySelector(`#${found.id} details`)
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
  const reach = html(
    "p",
    { id: "reach" },
    partial === 0
      ? "Find searches every record and payload."
      : `Find searches all that this page holds. The payloads of ${partial} of its records are secret, erased, cut short or left out.`
  )
  return { element: html("section", {}, html("h2", {}, "Records"), controls, reach, list), reveal, restore }
}
