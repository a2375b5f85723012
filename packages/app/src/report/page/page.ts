import { LEVELS, type PageData } from "./data.js"
import { html } from "./elements.js"
import { records } from "./records.js"
import { timeline } from "./timeline.js"

const { session, ok, facts, findings, rows }: PageData = JSON.parse(document.getElementById("data")?.textContent ?? "")

const calls = rows.filter(({ type }) => type === "call")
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
      figure(LEVELS[rows.at(-1)?.level ?? 0] ?? "", "High-water mark"),
      figure(calls.length, "Calls"),
      figure(calls.filter(({ refused }) => refused).length, "Refused"),
      figure(rows[0]?.ts.slice(0, 16).replace("T", " ") ?? "never", "Began (UTC)")
    ),
    html(
      "section",
      { id: "verification", class: ok ? "sound" : "failed" },
      html("h2", {}, ok ? "Verified: chain, payloads and state agree" : "Verification FAILED"),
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
      timeline(rows),
      html(
        "p",
        {},
        html("span", { class: "allowed" }, "● allowed"),
        html("span", { class: "raising" }, "▲ raised the session"),
        html("span", { class: "refused" }, "✕ refused")
      )
    ),
    list.element
  )
)

const follow = (hash: string): void => {
  if (/^#r\d+$/.test(hash)) list.reveal(Number(hash.slice(2)))
}
addEventListener("hashchange", () => follow(location.hash))
// A link to the record that is in the address already changes no hash.
addEventListener("click", (event) => {
  if (event.target instanceof Element && event.target.closest("a")?.getAttribute("href") === location.hash) {
    event.preventDefault()
    follow(location.hash)
  }
})
follow(location.hash)
