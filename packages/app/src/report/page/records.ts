import type { Row } from "./data.js"
import { html } from "./elements.js"
import { type Entry, entriesOf } from "./entries.js"
import { makeFilter } from "./filter.js"
import { item } from "./item.js"
import { meanings, OF_CALL, OF_POLICY, VERDICTS } from "./verdicts.js"

const PAGE_ROWS = 200

const options = (values: ReadonlyArray<string>): Array<HTMLElement> =>
  [...new Set(values)].map((value) => html("option", { value }, value))

const choice = (id: string, choices: ReadonlyArray<HTMLElement>): HTMLSelectElement => {
  const select = html("select", { id }, html("option", { value: "" }, "all"))
  for (const each of choices) select.append(each)
  return select
}

const labelled = (text: string, control: HTMLElement): HTMLElement =>
  html("span", {}, html("label", { for: control.id }, text), " ", control)

const reachOf = (rows: ReadonlyArray<Row>): string => {
  const lacking = rows.filter(({ isPartial }) => isPartial)
  const calls = lacking.filter(({ type }) => type === "call").length
  if (lacking.length === 0) return "Find searches every record and payload."
  const ofCalls = calls === 0 ? "Every call is whole." : `That includes ${calls} of its calls.`
  return `Find searches all that this page holds. The payloads of ${lacking.length} of its records are secret, erased, cut short or left out. ${ofCalls}`
}

export interface Records {
  readonly element: HTMLElement
  readonly reveal: (id: string) => void
  /** Brings back the filters and the page of this entry in the browser's history, if it has any. */
  readonly restore: () => boolean
}

/** The records, filtered and a page at a time. `reveal` brings one into view, whatever the filters were. */
export const records = (rows: ReadonlyArray<Row>): Records => {
  const entries = entriesOf(rows)
  const passing = makeFilter(entries)
  const outcomes = options(rows.flatMap((row) => row.outcome ?? []))
  const search = html("input", { id: "search", type: "search" })
  const server = choice("server", options(rows.flatMap((row) => row.server ?? [])))
  const tool = choice("tool", options(rows.flatMap((row) => (row.type === "call" || row.part ? row.name : [])).sort()))
  const verdict = choice("verdict", [
    html("optgroup", { label: OF_POLICY }, ...options(Object.keys(VERDICTS))),
    ...(outcomes.length === 0 ? [] : [html("optgroup", { label: OF_CALL }, ...outcomes)])
  ])
  const controls = [search, server, tool, verdict]
  const list = html("ol", { id: "records" })
  let shown: ReadonlyArray<Entry> = entries
  let start = 0

  const pager = (count: HTMLElement) => {
    const [earlier, later] = [html("button", {}, "Earlier"), html("button", {}, "Later")]
    earlier.addEventListener("click", () => turn(start - PAGE_ROWS, earlier))
    later.addEventListener("click", () => turn(start + PAGE_ROWS, later))
    return { count, earlier, later, element: html("div", { class: "pager" }, count, earlier, later) }
  }
  const [above, below] = [pager(html("output", { id: "count" })), pager(html("span", {}))]

  const draw = (from: number): void => {
    start = from
    const page = shown.slice(start, start + PAGE_ROWS)
    list.replaceChildren(...page.map(item))
    for (const { count, earlier, later } of [above, below]) {
      count.textContent =
        page.length === 0 ? "No record matches" : `${start + 1} to ${start + page.length} of ${shown.length}`
      earlier.disabled = start === 0
      later.disabled = start + PAGE_ROWS >= shown.length
    }
    below.element.hidden = shown.length <= PAGE_ROWS
  }
  const filter = (from: number): void => {
    shown = passing({ find: search.value, server: server.value, tool: tool.value, verdict: verdict.value })
    draw(from)
  }
  const choose = (from: number): void => {
    filter(from)
    history.replaceState([from, ...controls.map(({ value }) => value)], "")
  }
  /** From below the list, reading goes on at the new page's top. A button that is now disabled cannot keep the focus. */
  const turn = (from: number, button: HTMLButtonElement): void => {
    choose(from)
    if (button.disabled || below.element.contains(button)) list.querySelector("summary")?.focus()
  }
  const restore = (): boolean => {
    const kept: unknown = history.state
    const [from, ...values] = Array.isArray(kept) ? kept.map(String) : []
    for (const [index, control] of controls.entries()) control.value = values[index] ?? ""
    filter(Number(from ?? 0))
    return from !== undefined
  }
  for (const control of controls) control.addEventListener("input", () => choose(0))

  const reveal = (id: string): void => {
    // Where a record cannot be believed, its finding stands in for it.
    const found =
      entries.find(({ row, alike }) => row.id === id || alike.some((other) => other.id === id)) ??
      entries.find(({ row }) => `r${row.seq}` === id)
    if (found === undefined) return
    const index = entries.indexOf(found)
    for (const control of controls) control.value = ""
    filter(index - (index % PAGE_ROWS))
    const details = list.querySelector(`#${found.row.id} details`)
    details?.setAttribute("open", "")
    details?.querySelector("summary")?.focus()
  }

  const element = html(
    "section",
    {},
    html("h2", {}, "Records"),
    html(
      "div",
      { class: "controls" },
      labelled("Find", search),
      labelled("Server", server),
      labelled("Tool", tool),
      labelled("Verdict", verdict)
    ),
    html(
      "div",
      { class: "notes" },
      html("div", {}, html("p", { id: "reach" }, reachOf(rows)), meanings()),
      above.element
    ),
    list,
    below.element
  )
  return { element, reveal, restore }
}
