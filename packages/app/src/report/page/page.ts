import type { PageData } from "./data.js"
import { html } from "./elements.js"
import { figuresOf } from "./figures.js"
import { records } from "./records.js"
import { timeline } from "./timeline.js"

/** Each is a stop for the Tab key, so the rest stay folded. */
const PROBLEMS_SHOWN = 4

const data: PageData = JSON.parse(document.getElementById("data")?.textContent ?? "")
const { session, withSecrets, rows, verification } = data
const problems = verification.problems.map(({ text, id }) =>
  html("li", {}, html("b", {}, id === undefined ? text : html("a", { href: `#${id}` }, text)))
)
const folded = problems.slice(PROBLEMS_SHOWN)
const chart = html("div", {})
const list = records(rows)

const overview = html(
  "section",
  { id: "timeline" },
  html("h2", {}, "Timeline"),
  chart,
  html(
    "p",
    {},
    html("span", { class: "keys" }, "← → go from mark to mark"),
    html("span", { class: "allowed" }, "● allowed"),
    html("span", { class: "raising" }, "▲ raised the session"),
    html("span", { class: "asked" }, "◆ asked, or only observed"),
    html("span", { class: "refused" }, "✕ refused"),
    rows.some(({ outcome }) => outcome === "damaged") ? html("span", { class: "refused" }, "■ damaged") : ""
  )
)

document.body.append(
  html(
    "main",
    {},
    withSecrets ? html("p", { id: "secrets" }, "This page includes secrets. Do not pass it on.") : "",
    html("h1", {}, html("small", {}, "highwater session"), " ", session),
    html(
      "dl",
      { id: "figures" },
      ...figuresOf(data).map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value)))
    ),
    html(
      "section",
      { id: "verification", class: verification.standing },
      html("h2", {}, verification.headline),
      html("ul", {}, ...problems.slice(0, PROBLEMS_SHOWN)),
      folded.length === 0 ? "" : html("details", {}, html("summary", {}, "Show the rest"), html("ul", {}, ...folded)),
      html("ul", {}, ...verification.facts.map((text) => html("li", {}, text)))
    ),
    ...(rows.length === 0 ? [] : [overview, list.element])
  )
)

let drawnWidth: number | undefined
/** A new chart loses the focus, so a change of height alone keeps the old one. */
const drawChart = (): void => {
  if (chart.clientWidth === drawnWidth) return
  drawnWidth = chart.clientWidth
  chart.replaceChildren(timeline(rows, drawnWidth))
}
addEventListener("resize", drawChart)
drawChart()

const arrive = (): void => {
  if (!list.restore()) list.reveal(location.hash.slice(1))
}
addEventListener("popstate", arrive)
// The browser makes no entry in its history for a link to the present address, and Back would then lose the filters.
addEventListener("click", (event) => {
  const target = event.target instanceof Element && event.target.closest("a")?.getAttribute("href")
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return
  event.preventDefault()
  history.pushState(null, "", target)
  arrive()
})
arrive()
