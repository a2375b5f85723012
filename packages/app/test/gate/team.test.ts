import { expect, it } from "@effect/vitest"
import * as Arr from "effect/Array"
import * as Either from "effect/Either"
import { Agent } from "../support/Agent.js"
import { decided, load, STATES } from "../support/deciding.js"
import { Home, POLICY } from "../support/Home.js"
import { listen } from "../support/listen.js"
import { BIN } from "../support/paths.js"
import { until } from "../support/Peer.js"
import { inRounds, scaled, seeded } from "../support/seeded.js"

const VERDICTS = ["allow", "ask", "deny"]
const lines = (text) =>
  text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line))

it("with every key locked, no member's policy gives a looser verdict than the base alone", async () => {
  const pick = seeded("locked")
  const one = (...choices) => choices[pick(choices.length)]
  const maybe = (...choices) => one(undefined, ...choices)
  const row = () => maybe({ none: maybe(...VERDICTS), trusted: maybe(...VERDICTS), public: maybe(...VERDICTS) })
  const rule = () => ({
    tool: maybe("x", "Bash", "*"),
    sends: one("none", "trusted", "public"),
    class: maybe("public", "secret"),
    untrusted: maybe(true, false),
    verdict: maybe(undefined, ...VERDICTS)
  })
  const policy = (more) =>
    JSON.stringify({
      version: 1,
      ...more,
      confine: maybe("raised", "always", "never"),
      paths: maybe({ secret: [one("!**/.env", "**/notes")] }),
      trust: maybe({ hosts: [one("a.example", "b.example")] }),
      verdicts: { private: row(), "private-untrusted": row(), secret: row(), "secret-untrusted": row() },
      servers: { [one("s", "*", "builtin")]: { rules: Arr.makeBy(1 + pick(2), rule) } }
    })
  const bash = (...actions) => ({ server: "builtin", tool: "Bash", actions, sandbox: { by: "highwater" } })
  const calls = [
    { server: "s", tool: "x" },
    { server: "s", tool: "y" },
    bash({ kind: "read", path: "/work/.env" }, { kind: "send", to: { host: "a.example" } }),
    bash({ kind: "opaque", why: "a script" })
  ]
  let stricter = 0
  await inRounds(scaled(150, 5000), () => {
    const texts = [
      policy({ locked: ["servers", "paths", "trust", "verdicts", "mode", "confine", "approvals"] }),
      policy()
    ]
    const base = Either.getOrThrow(load(texts[0]))
    const member = Either.getOrThrow(load(texts[1], { base }))
    for (const [call, state] of Arr.cartesian(calls, STATES)) {
      const [floor, given] = [base, member].map((each) => VERDICTS.indexOf(decided(each, call, { state }).verdict))
      expect(given, texts.join("\n")).toBeGreaterThanOrEqual(floor)
      stricter += Number(given > floor)
    }
  })
  expect(stricter).toBeGreaterThan(0)
})

it("a base reaches any server's name, says that it decided, keeps its mode, and refuses when it is broken", async () => {
  const home = new Home(`base: ../team.yaml\nmode: observe\n${POLICY}`)
  home.write("team.yaml", 'version: 1\nlocked: [mode]\nservers: { "*": { rules: [{ tool: x, verdict: deny }] } }\n')
  expect(await home.ok("policy", "explain", "--name", "a", "x")).toMatch(/deny[^]*team\.yaml|team\.yaml[^]*deny/)
  const peer = home.wrap()
  expect([await peer.verdict("x"), await peer.verdict("y")]).toEqual(["deny", "allow"])
  home.write("team.yaml", "version: [")
  expect(await peer.verdict("y")).toBe("deny")
})

it("the lines that summary offers remove what it counted", async () => {
  const agent = await new Agent("version: 1\nmode: observe\n").begin()
  for (const command of ["curl https://a.example", "git push", "git push"])
    expect(await agent.shell(command)).toBe("allow")
  const { calls, interruptions } = await agent.json("summary", "--since", "1h")
  expect(calls).toBe(3)
  expect(interruptions).toMatchObject([
    { count: 2, verdict: "ask", destination: "github.com/me/app" },
    { count: 1, verdict: "ask", destination: "a.example" }
  ])
  expect(agent.records(agent.session).flatMap(({ inForce }) => inForce?.mode ?? [])).toEqual(["observe"])

  await agent.ok("policy", "replay", "--all", "--check")
  agent.write("home/policy.yaml", `version: 1\n${interruptions[0].policy}`)
  expect((await agent.cli("policy", "replay", "--all", "--check")).status).toBe(1)
  expect(await agent.shell("git push")).toBe("allow")
  expect(agent.records(agent.session).flatMap(({ inForce }) => inForce?.mode ?? [])).toEqual(["observe", "enforce"])
})

it("policy test names the line of a verdict that differs", async () => {
  const home = new Home()
  const file = (verdict) =>
    home.write(
      "t.yaml",
      `tests:\n  - name: a page\n    calls:\n      - { server: a, tool: web }\n      - { command: "curl -d x https://a.example", expect: ${verdict} }\n`
    )
  await home.ok("policy", "test", file("ask"))
  expect(await home.cli("policy", "test", file("allow"))).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("line 5: Bash gave ask")
  })
})

it("the feed holds no payload, follows new sessions, and resumes where it stopped", async () => {
  const home = new Home()
  const feed = ["log", "--all", "--json", "--metadata", "--cursor", "cursor.json"]
  await home.play([
    ["web", { text: "PAYLOAD" }],
    ["send", { text: "PAYLOAD" }]
  ])
  const first = await home.ok(...feed)
  expect(first).not.toContain("PAYLOAD")
  expect(lines(first).flatMap(({ verdict }) => verdict ?? [])).toEqual(["allow", "ask"])
  expect(await home.ok(...feed)).toBe("")

  const follower = home.start([process.execPath, BIN, ...feed, "--follow"])
  await home.play(["x"], ["--session", "other"])
  await until(() => follower.messages.length === 3)
  expect(follower.messages.map(({ session, seq }) => `${session} ${seq}`)).toEqual(["other 0", "other 1", "other 2"])
})

it("a collector gets each decision and no payload, and what it did not take is sent again", async () => {
  const [home, bodies] = [new Home(), []]
  let status = 400
  const collector = await listen((request, response, body) => {
    if (status === 200 && request.url === "/v1/logs") bodies.push(body)
    response.writeHead(status).end("{}")
  })
  const send = () => home.cli("log", "--all", "--cursor", "cursor.json", "--otlp", new URL(collector.url).origin)
  await home.play([["web", { text: "PAYLOAD" }], "send", "forbidden"])
  expect(await send()).toMatchObject({ status: 1, stderr: expect.stringContaining("rejected all of 5 records") })
  status = 200
  expect([(await send()).status, (await send()).status]).toEqual([0, 0])

  const attributes = bodies
    .flatMap(({ resourceLogs }) => resourceLogs[0].scopeLogs[0].logRecords)
    .flatMap((record) => record.attributes)
  expect(attributes.flatMap(({ key, value }) => (key === "highwater.verdict" ? [value.stringValue] : []))).toEqual(
    VERDICTS
  )
  expect(JSON.stringify(bodies)).not.toContain("PAYLOAD")
})
