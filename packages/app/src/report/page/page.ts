import type { PageData } from "./data.js"
import { html } from "./elements.js"
import { records } from "./records.js"
import { timeline } from "./timeline.js"

const { session, ok, removed, isWhole, began, withSecrets, mark, facts, findings, rows }: PageData = JSON.parse(
  document.getElementById("data")?.textContent ?? ""
)

const calls = rows.filter(({ type }) => type === "call")
const count = (wanted: string): number => calls.filter(({ outcome }) => outcome === wanted).length
const tally = (seen: number): string => (isWhole ? String(seen) : seen === 0 ? "unknown" : `at least ${seen}`)
const [standing, headline] = !ok
  ? ["failed", "Verification FAILED"]
  : removed
    ? ["removed", "The records were removed, so there is nothing to verify"]
    : ["sound", "Verified: chain, payloads and state agree"]
const chart = html("div", {})
const list = records(rows)
const figure = (value: string, name: string): HTMLElement =>
  html("div", {}, html("dt", {}, name), html("dd", {}, value))

const overview = html(
  "section",
  { id: "timeline" },
  html("h2", {}, "Timeline"),
  chart,
  html(
    "p",
    {},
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
      {},
      figure(mark, "High-water mark"),
      figure(tally(calls.length), "Calls"),
      figure(tally(count("refused")), "Refused"),
      ...(count("asked") === 0 ? [] : [figure(tally(count("asked")), "Asked in the client")]),
      ...(count("observed") === 0 ? [] : [figure(tally(count("observed")), "Only observed")]),
      figure(began?.slice(0, 16).replace("T", " ") ?? "unknown", "Began (UTC)")
    ),
    html(
      "section",
      { id: "verification", class: standing },
      html("h2", {}, headline),
      html(
        "ul",
        {},
        ...findings.map(({ text, id }) =>
          html("li", {}, html("b", {}, id === undefined ? text : html("a", { href: `#${id}` }, text)))
        ),
        ...facts.map((text) => html("li", {}, text))
      )
    ),
    ...(rows.length === 0 ? [] : [overview, list.element])
  )
)

const drawChart = (): void => chart.replaceChildren(timeline(rows, chart.clientWidth))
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
