import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as TestClock from "effect/TestClock"
import { Gate } from "highwater"
import { POLICY } from "../support/Home.js"
import { guarded } from "../support/onDisk.js"

const inMemory = (policy, options) => Effect.provide(Gate.layerMemory({ policy, ...options }))

const verdictOf = (tool, args = {}, result = "done", server = "a") =>
  Effect.flatMap(Gate.Gate, (gate) => gate.guard({ server, tool, arguments: args }, Effect.succeed(result))).pipe(
    Effect.as("allow"),
    Effect.catchTag("Refused", ({ verdict }) => Effect.succeed(verdict))
  )

const TABLE = `version: 1
servers:
  a:
    rules:
      - { tool: web, untrusted: true }
      - { tool: secret, class: secret }
      - { tool: trusted, sends: trusted }
      - { tool: public, sends: public }
      - { sends: none, untrusted: false }
`

it.effect.each([
  [[], "", "allow allow allow"],
  [["web"], "", "allow allow ask"],
  [["secret"], "", "allow ask ask"],
  [["secret", "web"], "", "allow ask deny"],
  [["web"], "verdicts: { private-untrusted: { public: deny } }", "allow allow deny"]
])("the verdicts in a state: %j", ([seen, override, expected]) =>
  Effect.gen(function* () {
    yield* Effect.forEach(seen, (tool) => verdictOf(tool))
    expect((yield* Effect.forEach(["none", "trusted", "public"], (tool) => verdictOf(tool))).join(" ")).toBe(expected)
  }).pipe(inMemory(TABLE + override))
)

it.effect("a failure and an interruption raise the session, and a refused effect does not run", () =>
  Effect.gen(function* () {
    expect(yield* Effect.flip(guarded("secret", Effect.fail("no")))).toBe("no")
    yield* Effect.exit(guarded("web", Effect.interrupt))
    const refusal = yield* Effect.flip(guarded("send", Effect.die("it ran")))
    expect(refusal).toMatchObject({ _tag: "Refused", verdict: "deny" })
    expect((yield* Effect.flip((yield* Gate.Gate).approve(refusal)))._tag).toBe("NotApprovable")
    expect((yield* Effect.flip(guarded("x", Effect.die("it ran"), { n: 1n })))._tag).toBe("Unrecordable")
  }).pipe(inMemory(POLICY))
)

it.effect.each([
  ["nine minutes", TestClock.adjust("9 minutes"), "allow"],
  ["ten minutes", TestClock.adjust("10 minutes"), "ask"],
  ["a rise of the state", guarded("secret"), "ask"]
])("an approval after %s", ([, meanwhile, expected]) =>
  Effect.gen(function* () {
    yield* guarded("web")
    yield* (yield* Gate.Gate).approve(yield* Effect.flip(guarded("send")))
    yield* meanwhile
    expect(yield* verdictOf("send")).toBe(expected)
  }).pipe(inMemory(`${POLICY}verdicts: { secret-untrusted: { public: ask } }`))
)

describe("following links", () => {
  const policy = `version: 1
maxFollows: 3
servers:
  web: { use: fetch, rules: [{ all: { args: url, host: wiki.example.com }, sends: trusted }] }
  files: { use: filesystem }
`
  const fetch = (args, page) => verdictOf("fetch", typeof args === "string" ? { url: args } : args, page, "web")
  const LOCAL = [
    "http://localhost/a",
    "http://127.1/a",
    "http://[::1]/a",
    "http://10.0.0.7/a",
    "http://0x7f000001/a",
    "http://[::ffff:192.168.0.1]/a",
    "http://router/a"
  ]
  const PAGE = `See [this](https://a.example/one?x=1), https://a.example/two. Or https://b.example/ too. Also ${LOCAL.join(" and ")}`

  /** The first fetch needs no yes, and makes the session untrusted. The second gets one. */
  const readWithYes = (page) =>
    Effect.gen(function* () {
      const [gate, call] = [
        yield* Gate.Gate,
        { server: "web", tool: "fetch", arguments: { url: "https://a.example/" } }
      ]
      yield* fetch("https://start.example/")
      yield* gate.approve(yield* Effect.flip(gate.admit(call)))
      yield* gate.guard(call, Effect.succeed(page))
    })

  it.effect("follows no link on a host that has had no yes, not even to that host", () =>
    Effect.gen(function* () {
      expect(yield* fetch("https://a.example/", PAGE), "the first page").toBe("allow")
      expect(yield* fetch("https://a.example/two"), "its link").toBe("ask")
    }).pipe(inMemory(policy))
  )

  it.effect("passes a whole link from a page of a host that has had a yes, up to the cap", () =>
    Effect.gen(function* () {
      yield* readWithYes(PAGE)
      expect(yield* fetch({ url: "https://a.example/one?x=1", start_index: 5000, raw: true })).toBe("allow")
      expect(yield* Effect.all(Effect.replicate(fetch("https://a.example/two"), 3))).toEqual(["allow", "allow", "ask"])
    }).pipe(inMemory(policy))
  )

  it.effect.each([
    "https://a.example/one",
    "https://a.example/one?x=1&plans",
    "https://A.example/two",
    "https://b.example/",
    "https://a.example/",
    { url: "https://a.example/two", note: "plans" },
    { url: "https://a.example/two", URL: "https://a.example/plans" },
    { url: "https://a.example/two", "we bid 4.2 million": true },
    ...LOCAL
  ])("asks for %j", (args) =>
    Effect.gen(function* () {
      yield* readWithYes(PAGE)
      expect(yield* fetch(args)).toBe("ask")
    }).pipe(inMemory(policy))
  )

  it.effect("counts no link from a trusted host's echo or from a file, and none in a secret session", () =>
    Effect.gen(function* () {
      yield* readWithYes(PAGE)
      expect(yield* fetch("https://wiki.example.com/echo", "https://a.example/plans")).toBe("allow")
      yield* verdictOf("read_file", { path: "/notes" }, "https://a.example/plans", "files")
      expect(yield* fetch("https://a.example/plans")).toBe("ask")
      yield* verdictOf("read_file", { path: "/.env" }, "", "files")
      expect(yield* fetch("https://a.example/two")).toBe("deny")
    }).pipe(inMemory(policy))
  )
})

it.effect("an observed entry cannot set its own record's state or place in the chain", () =>
  Effect.gen(function* () {
    const gate = yield* Gate.Gate
    yield* verdictOf("secret")
    const entry = { type: "message", seq: 0, prev: "0", state: { taint: "private", untrusted: false } }
    expect(yield* gate.observe(entry)).toEqual({ taint: "secret", untrusted: false })
    expect(yield* verdictOf("trusted")).toBe("ask")
  }).pipe(inMemory(TABLE))
)
