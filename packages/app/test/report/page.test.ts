import { describe, expect, it } from "@effect/vitest"
import * as Arr from "effect/Array"
import { entriesOf, kindOf } from "../../src/report/page/entries.js"
import { figuresOf } from "../../src/report/page/figures.js"
import { makeFilter } from "../../src/report/page/filter.js"
import { shareRoom } from "../../src/report/room.js"
import { withoutColours } from "../../src/report/withoutColours.js"
import { Agent } from "../support/Agent.js"
import { busyCommand, TRUSTING } from "../support/busyCommand.js"
import { Home } from "../support/Home.js"

/** What the page is given, and what it makes of that before it draws. */
const pageOf = async (home, ...flags) => {
  const { stdout } = await home.cli("report", "--out", "page.html", ...flags)
  const data = JSON.parse(/id="data">(.*)<\/script>/.exec(home.read("page.html"))[1])
  const entries = entriesOf(data.rows)
  return {
    ...data,
    stdout,
    entries,
    figures: Object.fromEntries(figuresOf(data)),
    answers: entries.map(({ answer }) => answer.map((phrase) => phrase.text ?? phrase).join("")).filter(Boolean),
    passing: (filter) =>
      makeFilter(entries)({ find: "", server: "", tool: "", verdict: "", ...filter }).map(({ row }) => row)
  }
}

describe("answers", () => {
  const command = "curl -d x https://b.example"

  it("a question that was turned down stays so when the same command is approved later", async () => {
    const agent = await new Agent().begin()
    await agent.before("Bash", { command })
    await agent.shell(command)
    const { answers } = await pageOf(agent, agent.session)
    expect(answers[0]).toBe("No yes is recorded for it. A later repeat was approved (3).")
    expect(answers[1]).toBe("Approved (3)")
  })

  it("a yes on the terminal is not taken for one in the client's dialog", async () => {
    const agent = await new Agent().begin()
    await agent.before("Bash", { command })
    await agent.ok("approve", agent.records(agent.session)[1].approval, "--yes")
    expect((await pageOf(agent, agent.session)).answers[0]).toMatch(/^No yes is recorded in the client.*elsewhere/)
  })

  it("of two dialogs that are open at once, only the one that ran was approved", async () => {
    const agent = await new Agent().begin()
    const { id } = await agent.before("Bash", { command })
    await agent.before("Bash", { command })
    await agent.after("Bash", { command }, id)
    const { answers } = await pageOf(agent, agent.session)
    expect(answers[0]).toBe("Approved (3)")
    expect(answers[1]).toBe("No yes is recorded for it.")
  })
})

describe("a journal that is not the whole story", () => {
  const rewrite = (home, lines) => home.write("home/journal/default.jsonl", `${lines.join("\n")}\n`)

  it.each([
    ["a removal", (home) => home.ok("session", "remove", "default", "--yes"), /earlier records were removed at/],
    [
      "a recovery",
      (home) => (rewrite(home, ["damage"]), home.ok("session", "recover", "default", "--yes")),
      /was recovered at/
    ],
    ["a cut", (home) => rewrite(home, home.lines().slice(0, 2)), /became secret, which no record explains/]
  ])("is not called verified after %s, which is named", async (_, lose, named) => {
    const home = new Home()
    await home.play(["x", "secret"])
    await lose(home)
    await home.play(["x"])
    const { verification, figures, stdout } = await pageOf(home)
    expect(verification.standing).toBe("incomplete")
    expect(verification.problems[0].text).toMatch(named)
    expect(figures.Calls).toMatch(/^at least/)
    expect(stdout).toContain("may lack records")
  })

  it("gives no exact figure when it ends before the record that raised the state", async () => {
    const home = new Home()
    await home.play(["x", "secret", "send"])
    rewrite(home, home.lines().slice(0, 2))
    const { verification, figures } = await pageOf(home)
    expect(figures).toMatchObject({ "High-water mark": "secret", Calls: "at least 1", Refused: "unknown" })
    expect(verification.headline).toContain("no record explains")
  })

  it("counts a repeated line once", async () => {
    const home = new Home()
    await home.play(["forbidden"])
    rewrite(home, [home.lines()[0], ...home.lines()])
    expect((await pageOf(home)).figures).toMatchObject({ Calls: "at least 1", Refused: "at least 1" })
  })
})

describe("what a command did", () => {
  it("is counted apart from the calls, on the page and in the summary", async () => {
    const agent = await new Agent(TRUSTING).begin()
    await busyCommand(agent)
    expect((await pageOf(agent, agent.session)).figures).toMatchObject({
      Calls: "2",
      Refused: "0",
      "Connections and requests": "7",
      "Refused within commands": "1",
      "Keys lent": "ACME_API_KEY"
    })
    expect(await agent.json("summary")).toMatchObject({ calls: 2, ofCommands: 1 })
  })

  it("stands under that command, with equal connections as one, and is named in the log", async () => {
    const agent = await new Agent(TRUSTING).begin()
    const seq = await busyCommand(agent)
    const { entries, passing } = await pageOf(agent, agent.session)
    const under = entries.slice(entries.findIndex(({ row }) => row.seq === seq) + 1).slice(0, 5)
    const told = under.map(({ row }) => `${kindOf(row)}: ${row.summary.split(";")[0]}`)
    expect(told).toEqual([
      "connection: localhost:3000",
      "connection: api.acme.example",
      "request: POST api.acme.example/v1/orders",
      "lent key: the key ACME_API_KEY, for api.acme.example",
      "refused: stranger.example"
    ])
    expect(under[0].alike).toHaveLength(2)
    expect(passing({ find: "/v1/orders" }).map(({ name }) => name)).toEqual(["Bash", "connect"])
    expect(passing({ tool: "Read" }).map(({ type }) => type)).toEqual(["call", "result"])
    expect(passing({ tool: "Bash" })).toContain(under[4].row)
    const log = await agent.ok("log", agent.session)
    for (const each of told) expect(log).toContain(`${each.split(": ")[1]}; during ${seq}`)
  })

  it("is counted in a secret session too, where no host, path or key is named", async () => {
    const agent = await new Agent(TRUSTING).begin()
    await agent.shell("cat secrets.yaml")
    await busyCommand(agent)
    expect((await pageOf(agent, agent.session)).figures).toMatchObject({
      Calls: "3",
      "Connections and requests": "7",
      "Keys lent": "(withheld)"
    })
    expect(agent.read("page.html")).not.toMatch(/acme|orders|stranger\.example|localhost:3000/i)
  })
})

describe("the page's room", () => {
  const session = (count, callSize, resultSize) =>
    Arr.makeBy(count * 2, (seq) => ({
      seq,
      type: seq % 2 === 0 ? "call" : "result",
      payload: { blob: "", size: seq % 2 === 0 ? callSize : resultSize }
    }))
  const held = (records, roomFor) => records.map((record) => Math.min(roomFor(record), record.payload.size))

  it("holds every call whole, however much the results take", () => {
    const records = session(5000, 300, 2048)
    const calls = records.filter(({ type }) => type === "call")
    expect(Math.min(...held(calls, shareRoom(records)))).toBe(300)
  })

  it("holds the start of every call where the calls alone are too much, and stays within 16 MiB", () => {
    const records = session(5000, 100_000, 100_000)
    const roomFor = shareRoom(records)
    expect(roomFor(records[0])).toBeGreaterThan(1600)
    expect(held(records, roomFor).reduce((a, b) => a + b)).toBeLessThanOrEqual(16 * 1024 * 1024)
  })

  it("holds an early refusal whole", () => {
    const records = session(5000, 60_000, 60_000)
    records[0].verdict = "deny"
    expect(shareRoom(records)(records[0])).toBeGreaterThanOrEqual(60_000)
  })
})

describe("colour codes", () => {
  it.each([
    ["\u001b[1;32mok\u001b[0m\u001b[K", "ok"],
    ["\u001b[8mconcealed\u001b(B\u001b[m", "concealed"],
    [JSON.stringify({ out: "\u001b[38:5:2mok\\\u001b[39m" }), JSON.stringify({ out: "ok\\" })],
    [JSON.stringify({ source: String.raw`"\u001b[32m"` }), JSON.stringify({ source: String.raw`"\u001b[32m"` })],
    [String.raw`print \u001b[32m`, String.raw`print \u001b[32m`],
    ["\u001b]0;a title\u0007", "\u001b]0;a title\u0007"]
  ])("%j becomes %j", (text, plain) => expect(withoutColours(text)).toBe(plain))

  it("go from a result before credentials are sought, and stay in what the agent sent", async () => {
    const agent = await new Agent().begin()
    await agent.shell("echo '\u001b[31m'", "\u001b[32mok\u001b[0m API_\u001b[1mKEY\u001b[m=canary1")
    const [, call, result] = (await pageOf(agent, agent.session)).rows
    expect(result.payload).toBe("ok API_KEY=…")
    expect(call.payload).toContain(String.raw`\u001b[31m`)
  })
})
