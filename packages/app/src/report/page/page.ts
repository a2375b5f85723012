import type { PageData } from "./data.js"
import { html } from "./elements.js"
import { records } from "./records.js"
import { timeline } from "./timeline.js"

const { session, ok, removed, mark, facts, findings, rows }: PageData = JSON.parse(
  document.getElementById("data")?.textContent ?? ""
)

const calls = rows.filter(({ type }) => type === "call")
const count = (wanted: string): number => calls.filter(({ outcome }) => outcome === wanted).length
const [standing, headline] = !ok
  ? ["failed", "Verification FAILED"]
  : removed
    ? ["removed", "The records were removed, so there is nothing to verify"]
    : ["sound", "Verified: chain, payloads and state agree"]
const chart = html("div", {})
const list = records(rows)
const figure = (value: string | number, name: string): HTMLElement =>
  html("div", {}, html("dt", {}, name), html("dd", {}, String(value)))

document.body.append(
  html(
    "main",
    {},
    html("h1", {}, html("small", {}, "highwater session"), " ", session),
    html(
      "dl",
      {},
      figure(mark, "High-water mark"),
      figure(calls.length, "Calls"),
      figure(count("refused"), "Refused"),
      ...(count("asked") === 0 ? [] : [figure(count("asked"), "Asked in the client")]),
      ...(count("observed") === 0 ? [] : [figure(count("observed"), "Only observed")]),
      figure(rows[0]?.ts.slice(0, 16).replace("T", " ") ?? "never", "Began (UTC)")
    ),
    html(
      "section",
      { id: "verification", class: standing },
      html("h2", {}, headline),
      html(
        "ul",
        {},
        ...findings.map((text) => html("li", {}, html("b", {}, text))),
        ...facts.map((text) => html("li", {}, text))
      )
    ),
    html(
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
        html("span", { class: "refused" }, "✕ refused")
      )
    ),
    list.element
  )
)

const drawChart = (): void => chart.replaceChildren(timeline(rows, chart.clientWidth))
addEventListener("resize", drawChart)
drawChart()

const follow = (hash: string): void => {
  if (/^#r\d+$/.test(hash)) list.reveal(Number(hash.slice(2)))
}
const arrive = (): void => {
  if (!list.restore()) follow(location.hash)
}
addEventListener("hashchange", arrive)
// A link to the record that is in the address already changes no hash.
addEventListener("click", (event) => {
  if (event.target instanceof Element && event.target.closest("a")?.getAttribute("href") === location.hash) {
    event.preventDefault()
    follow(location.hash)
  }
})
arrive()
