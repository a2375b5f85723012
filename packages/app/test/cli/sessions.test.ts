import { readdirSync, rmSync, statSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { Home, LiveHome, POLICY } from "../support/Home.js"
import { until } from "../support/Peer.js"

const STATE = "home/broker/sessions/default.json"
const JOURNAL = "home/journal/default.jsonl"

it("what one wrapper reads stops another from sending, and still does after both are killed", async () => {
  const home = new LiveHome()
  const [reader, sender] = [home.wrap("a"), home.wrap("b")]
  expect(await sender.verdict("send")).toBe("allow")
  await reader.call("web")
  expect(await sender.verdict("send")).toBe("ask")
  await reader.call("secret")
  for (const peer of [reader, sender]) peer.child.kill("SIGKILL")
  await Promise.all([reader.exited, sender.exited])
  expect([await home.wrap("b").verdict("send"), await home.wrap("a").verdict("send")]).toEqual(["deny", "deny"])
  expect(home.received("b")).toHaveLength(1)
  await home.ok("verify")
})

it("keeps its files to their owner, and secrets out of the journal", async () => {
  const home = new Home(null)
  const policy = home.write("policy.yaml", `${POLICY}keep: { secrets: true }\n`)
  await home.play([["secret", { text: "hunter2" }]], ["--policy", policy])
  for (const name of ["", ...readdirSync(home.path, { recursive: true })]) {
    const stats = statSync(join(home.path, name))
    expect([name, stats.mode & 0o777]).toEqual([name, stats.isFile() ? 0o600 : 0o700])
  }
  expect(home.read(STATE)).toBe('{"taint":"secret","untrusted":false}\n')
  expect(home.read(JOURNAL)).not.toContain("hunter2")
  expect(await home.ok("blob", "get", home.records()[1].payload.blob)).toContain("hunter2")
})

it("a new session takes effect at the next call, and a result in flight raises both", async () => {
  const home = new Home()
  const peer = home.wrap("a", ["--client", "Desk"])
  await peer.call("web")
  const late = peer.call("secret", { awaitFile: home.file("go") })
  await until(() => home.received().length === 2)
  expect(await home.ok("session", "new", "Fresh", "--yes")).toBe("fresh\n")
  expect(await peer.verdict("send")).toBe("allow")
  home.write("go", "")
  await late
  expect([await home.state("desk"), await home.state()]).toEqual(["secret, untrusted", "secret"])
  expect((await home.cli("session", "new", "desk", "--yes")).stderr).toContain("exists")
  await home.ok("session", "use", "desk", "--yes")
  expect(await peer.verdict("send")).toBe("deny")
  expect(await home.json("session", "list")).toMatchObject([
    { id: "desk", current: ["desk"] },
    { id: "fresh", current: [] }
  ])
})

it("--session comes before HIGHWATER_SESSION, which comes before the client's", async () => {
  const home = new Home()
  home.env.HIGHWATER_SESSION = "Outer"
  await home.play(["web"])
  await home.play(["secret"], ["--session", "inner"])
  expect([await home.state(), await home.state("inner"), await home.state("default")]).toEqual([
    "private, untrusted",
    "secret",
    "private"
  ])
})

describe.each([
  ["an empty state", (home) => home.write(STATE, ""), "broker-state-damaged"],
  ["a deleted state", (home) => rmSync(home.file(STATE)), "broker-state-damaged"],
  [
    "a state edited down",
    (home) => home.write(STATE, '{"taint":"private","untrusted":false}\n'),
    "broker-state-damaged"
  ],
  [
    "an altered last record",
    (home) => home.write(JOURNAL, home.read(JOURNAL).replace(/"secret"(?=[^\n]*\n$)/, '"Secret"')),
    "journal-damaged"
  ]
])("%s", (_, damage, heading) => {
  it("refuses calls in both modes, spares other sessions, and recovers to the top", async () => {
    const home = new Home()
    await home.play(["secret"])
    damage(home)
    const before = home.snapshot()
    for (const mode of ["enforce", "observe"]) {
      expect((await home.play(["x"], ["--mode", mode]))[0].text).toContain(`docs/runbook.md#${heading}`)
    }
    expect(await home.cli("session", "show")).toMatchObject({
      status: 1,
      stdout: "",
      stderr: expect.stringContaining(heading)
    })
    expect((await home.cli("verify")).status).toBe(1)
    expect((await home.cli("session", "remove", "default", "--yes")).status).toBe(1)
    expect(home.snapshot()).toEqual(before)
    expect(home.received()).toHaveLength(1)
    expect((await home.play(["x"], ["--session", "other"]))[0].refusal).toBeUndefined()

    const running = home.wrap()
    await home.ok("session", "recover", "default", "--yes")
    expect([await running.verdict("x"), await running.verdict("send")]).toEqual(["allow", "deny"])
    expect(Object.values(home.snapshot()).some((text) => text.startsWith(before["journal/default.jsonl"]))).toBe(true)
    expect(home.records().some(({ type }) => type === "recovery")).toBe(true)
    await home.ok("verify")
  })
})

it("withholds a result that meets damage", async () => {
  const home = new Home()
  const peer = home.wrap()
  const answer = peer.call("secret", { awaitFile: home.file("go"), text: "hunter2" })
  await until(() => home.received().length === 1)
  home.write(STATE, "{")
  home.write("go", "")
  expect((await answer).text).toMatch(/withheld.*broker-state-damaged/)
  expect(peer.lines.join()).not.toContain("hunter2")
})

it.each([
  ["deleted", (home) => rmSync(home.file("home/current/default"))],
  ["emptied", (home) => home.write("home/current/default", "")]
])("a pointer that was %s is damage until the person points again", async (_, damage) => {
  const home = new Home()
  await home.play(["secret"])
  damage(home)
  const peer = home.wrap()
  expect((await peer.call("x")).text).toContain("pointer-damaged")
  await home.ok("session", "use", "default", "--yes")
  expect(await peer.verdict("send")).toBe("ask")
})

it("a running wrapper notices that its journal was cut", async () => {
  const home = new Home()
  const peer = home.wrap()
  await peer.call("x")
  home.write(JOURNAL, `${home.lines()[0]}\n`)
  expect((await peer.call("x")).text).toContain("journal-damaged")
})

it.each([
  ["half a record", (text) => `${text}{"hash":"12`, "cut"],
  ["a whole record with no newline", (text) => text.slice(0, -1), "kept"]
])("%s is a torn append: no tampering, and the next writer repairs it", async (_, tear, event) => {
  const home = new Home()
  await home.play(["x"])
  const whole = home.read(JOURNAL)
  home.write(JOURNAL, tear(whole))
  expect(await home.ok("verify")).toContain("torn append")
  await home.play(["x"])
  expect(home.read(JOURNAL).startsWith(whole)).toBe(true)
  expect(home.records()[3]).toMatchObject({ type: "repair", event })
  expect(await home.ok("verify")).not.toContain("torn")
})
