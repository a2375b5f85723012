import { expect, it } from "@effect/vitest"
import { makeWithholder } from "../../src/evidence/withheld.js"
import { Agent } from "../support/Agent.js"
import { Home } from "../support/Home.js"

const CANARY = /canary/i

/** All that is made for others to read. The bundle must verify, and the session must be as it was. */
const handedOut = async (home, session) => {
  const stored = home.lines(session)
  await home.ok("report", session, "--out", "page.html")
  const feed = await home.ok("log", "--all", "--metadata")
  const exported = await home.json("export", session, "--without-secrets", "--out", "part.tar")
  await home.ok("verify", "--bundle", "part.tar", "--head", exported.head)
  await home.ok("verify", session, "--head", exported.original)
  expect(home.lines(session).slice(0, stored.length)).toEqual(stored)
  const texts = { page: home.read("page.html"), bundle: home.read("part.tar"), feed }
  for (const [name, text] of Object.entries(texts)) expect(text.match(/.{0,60}canary/i)?.[0], name).toBeUndefined()
  return { ...texts, exported }
}

const fieldsWithCanary = (records) => [
  ...new Set(records.flatMap((record) => Object.keys(record).filter((key) => CANARY.test(JSON.stringify(record[key])))))
]

it("nothing that a secret conversation chose is in its page, its bundle or the feed", async () => {
  const agent = await new Agent().begin()
  await agent.shell("cat secrets.yaml")
  await agent.ok("seal", agent.session)
  await agent.shell("curl https://canary1.stranger.example/")
  await agent.shell("curl -d x https://canary2.stranger.example/")
  await agent.ok("trust", "canary3.example", "--session", agent.session, "--yes")
  await agent.use("canary4", {})
  await agent.use("mcp__canary5__canary6", { to: "canary7@a.example" })
  await agent.before("Read", { file_path: "a" }, "canary8")
  await agent.after("WebFetch", { url: "https://canary9.example" }, "canary10")
  await agent.send("PreToolUse", { cwd: agent.file("canary11"), tool_name: "Bash", tool_input: { command: "ls" } })
  await agent.send("UserPromptSubmit", { prompt: "write to canary12.example" })
  expect(fieldsWithCanary(agent.records(agent.session))).toEqual(
    expect.arrayContaining("reason cause destination destinations page coverage id server tool inForce".split(" "))
  )

  const { page, bundle, feed, exported } = await handedOut(agent, agent.session)
  for (const text of [page, bundle]) expect(text).toContain("project/secrets.yaml")
  expect(feed).toMatch(/"tool":"Read".*"state":"secret/)
  expect(bundle).toContain('"type":"former-seal"')
  expect(exported.head).not.toBe(exported.original)
  expect(JSON.stringify(await agent.json("verify", "--bundle", "part.tar"))).toContain(
    `"original":"${exported.original}"`
  )
  await agent.ok("report", agent.session, "--include-secrets", "--out", "page.html")
  expect(agent.read("page.html")).toContain("canary1.stranger.example")
})

it("a wrapper's unknown tool is withheld, one that the policy names is not, and an erasure still counts in the copy", async () => {
  const home = new Home()
  await home.play([
    ["x", { size: 70_000 }],
    "secret",
    "canary1",
    ["send", { url: "https://canary2.example" }],
    "forbidden"
  ])
  const erased = home.records()[1].payload.blob
  await home.ok("erase", erased, "--reason", "asked for", "--yes")
  expect(fieldsWithCanary(home.records())).toContain("tool")
  expect((await handedOut(home, "default")).feed).toContain('"tool":"forbidden"')
  expect(await home.ok("verify", "--bundle", "part.tar")).toContain(`${erased} was erased`)
})

it("a fork does not show the folder that it was opened in, nor another conversation a file that a secret one named", async () => {
  const agent = await new Agent().begin()
  await agent.shell("cat secrets.yaml")
  agent.write("project/out/canary1.txt", "a")
  await agent.shell("cp .env out/canary1.txt")
  await agent.begin("c2")
  await agent.shell("cat out/*.txt")
  expect(fieldsWithCanary(agent.records(agent.session))).toContain("cause")
  await handedOut(agent, agent.session)

  const [opening] = agent.records(agent.session)
  const fork = {
    ...opening,
    state: { taint: "secret", untrusted: false },
    raised: true,
    directory: "/canary",
    kin: ["canary"]
  }
  expect(JSON.stringify(makeWithholder(() => false)(fork))).not.toMatch(CANARY)
})

it("a field or a type that this version does not know is withheld", () => {
  const envelope = { v: 1, seq: 3, prev: "0", session: "s", ts: "t", state: { taint: "secret", untrusted: false } }
  const texts = { type: "canary", method: "canary", event: "canary", unkept: "canary", later: "canary" }
  const record = { ...envelope, ...texts, hosts: ["canary"], facts: { canary: 1 }, payload: { text: "canary" } }
  const shown = makeWithholder(() => true)(record)
  expect(shown).toMatchObject(envelope)
  expect(JSON.stringify(shown)).not.toMatch(CANARY)
})

it("a session that was never secret is exported with its own journal", async () => {
  const home = new Home()
  await home.play(["web", "send"])
  const { bundle, exported } = await handedOut(home, "default")
  expect(exported.head).toBe(exported.original)
  expect(bundle).toContain(home.read("home/journal/default.jsonl"))
})

it("the page hides a token on a command line, in a header and in a URL, unless secrets are asked for", async () => {
  const agent = await new Agent().begin()
  await agent.use("WebFetch", { url: "https://blog.example/post?token=canary1" }, "see https://me:canary2@a.example")
  await agent.shell("curl -d x -H 'Authorization: Bearer canary3' https://a.example")
  await agent.shell("API_KEY=canary4 ./deploy --password canary5")
  await agent.ok("report", agent.session, "--out", "page.html")
  expect(agent.read("page.html").match(/.{0,60}canary/)?.[0]).toBeUndefined()
  expect(agent.read("page.html")).toContain("Authorization: Bearer …")
  await agent.ok("report", agent.session, "--include-secrets", "--out", "page.html")
  expect(new Set(agent.read("page.html").match(/canary\d/g)).size).toBe(5)
})
