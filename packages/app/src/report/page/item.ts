import type { Phrase } from "./answers.js"
import { html } from "./elements.js"
import { type Entry, kindOf, riseOf, timeOf } from "./entries.js"

const link = (seq: number, text: string): HTMLElement => html("a", { href: `#r${seq}` }, html("bdi", {}, text))

const drawn = (phrase: Phrase): Node | string => {
  if (typeof phrase === "string") return phrase
  return phrase.seq === undefined ? html("bdi", {}, phrase.text) : link(phrase.seq, phrase.text)
}

const contentOf = ({ row, alike }: Entry): Array<HTMLElement> => [
  ...(row.call === undefined ? [] : [html("p", {}, "Belongs to ", link(row.call, `call ${row.call}`), ".")]),
  ...(alike.length === 0
    ? []
    : [html("p", {}, `These records read the same: ${alike.map(({ seq }) => seq).join(", ")}.`)]),
  ...(row.actions === undefined
    ? []
    : [
        html("p", {}, "As highwater read it, the call:"),
        html("ul", {}, ...row.actions.map((action) => html("li", {}, html("bdi", {}, action))))
      ]),
  ...(row.payload === undefined ? [] : [html("pre", { tabindex: 0 }, row.payload)]),
  ...(row.note !== undefined || row.payload === undefined
    ? [html("p", {}, row.note ?? "This record has no payload.")]
    : []),
  html("p", {}, html("a", { href: `#${row.id}` }, "Link to this record"))
]

export const item = (entry: Entry): HTMLElement => {
  const { row, command, alike, causes, answer } = entry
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
      alike.length === 0 ? "" : html("b", { class: "times" }, ` ×${alike.length + 1}`),
      row.raised ? html("mark", {}, riseOf(row)) : ""
    )
  )
  const details = html("details", {}, summary)
  details.addEventListener("toggle", () => details.append(...contentOf(entry)), { once: true })
  return html(
    "li",
    { id: row.id, class: `${row.outcome ?? ""}${command === undefined ? "" : " part"}` },
    details,
    ...causes.map((cause) => html("p", { class: "cause" }, ...cause.map(drawn))),
    answer.length === 0 ? "" : html("p", { class: "answer" }, ...answer.map(drawn))
  )
}
