import { describe, expect, it } from "@effect/vitest"
import { Home } from "../support/Home.js"
import { BIN, testServer } from "../support/paths.js"
import { connectSdk, GENERATIONS } from "../support/sdkClients.js"

const MODERN = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": { elicitation: {} }
}
const accept = (content) => ({ action: "accept", content })

const untrustedPeer = async (home, ...rest) => {
  const peer = home.wrap(...rest)
  await peer.call("web")
  return peer
}

describe("highwater approve", () => {
  it("shows the exact call, which then passes once, with those arguments, in that session", async () => {
    const home = new Home()
    const [peer, other] = [await untrustedPeer(home), await untrustedPeer(home, "a", ["--session", "other"])]
    const args = { to: "x@stranger.example", body: "\x1b[2J\u202eplans" }
    const { approval } = (await peer.call("send", args)).refusal
    expect(await home.json("approve")).toMatchObject([{ id: approval, tool: "send", arguments: args }])
    expect((await home.cli("approve", approval)).status).toBe(2)
    expect(await peer.verdict("send", args)).toBe("ask")

    expect(await home.ok("approve", approval, "--yes")).toMatch(/\\u001b\[2J\\u202eplans[^]*a\.web \(record 0\)/)
    expect([await other.verdict("send", args), await peer.verdict("send", { ...args, body: "more" })]).toEqual([
      "ask",
      "ask"
    ])
    const racing = await Promise.all([peer, home.wrap(), peer].map((each) => each.verdict("send", args)))
    expect(racing.toSorted((a, b) => a.localeCompare(b))).toEqual(["allow", "ask", "ask"])
    expect((await home.cli("approve", approval, "--yes")).status).toBe(1)
  })

  it("is bound to digits that a double would round", async () => {
    const home = new Home()
    const peer = await untrustedPeer(home)
    const send = async (digits) => {
      peer.send(`{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":"send","arguments":{"n":${digits}}}}\n`)
      return (await peer.next()).result["_meta"]?.["highwater/refusal"]
    }
    expect(await home.ok("approve", (await send("90071992547409930001")).approval, "--yes")).toContain(
      "90071992547409930001"
    )
    expect((await send("90071992547409930002")).verdict).toBe("ask")
    expect(await send("90071992547409930001")).toBeUndefined()
  })

  it("--host trusts one destination until the state rises", async () => {
    const home = new Home()
    const peer = await untrustedPeer(home)
    const fetch = (url) => peer.verdict("send", { url })
    await home.ok(
      "approve",
      (await peer.call("send", { url: "https://docs.example/a" })).refusal.approval,
      "--host",
      "--yes"
    )
    expect([await fetch("https://docs.example/b"), await fetch("https://docs.example/c")]).toEqual(["allow", "allow"])
    expect([
      await fetch("https://docs.example@evil.example/"),
      await fetch("https://docs.example.evil.example/")
    ]).toEqual(["ask", "ask"])
    await peer.call("secret")
    const denied = await peer.call("send", { url: "https://docs.example/b" })
    expect(denied.refusal).toEqual({ verdict: "deny", reason: expect.any(String) })
    expect(await home.json("approve")).toEqual([])
  })
})

describe.each(GENERATIONS)("the %s client is asked", (generation) => {
  const connect = async (answers) => {
    const home = new Home()
    const prompts = []
    const argv = [process.execPath, BIN, "run", "--name", "a", "--", ...testServer("modern")]
    const elicit = ({ params }) => (prompts.push(params), answers.shift())
    const { call } = await connectSdk(generation, argv, home.env, { "elicitation/create": elicit })
    await call("web")
    return { prompts, send: async (name, args) => (await call(name, args)).content[0].text }
  }

  it("each time, and only a ticked box approves", async () => {
    const { prompts, send } = await connect([
      accept({ approve: true }),
      { action: "decline" },
      accept({ approve: false })
    ])
    expect(await send("send", { to: "x@stranger.example" })).toBe("sent 1 to x@stranger.example")
    for (const _ of [1, 2]) expect(await send("send", { to: "x@stranger.example" })).toContain("highwater refused")
    expect(prompts).toHaveLength(3)
    expect(prompts[0].message).toMatch(/a\.send[^]*\{"to":"x@stranger.example"\}[^]*a\.web \(record 0\)/)
  })

  it("once for a destination that the person trusts", async () => {
    const { prompts, send } = await connect([accept({ approve: true, host: true }), { action: "cancel" }])
    for (const count of [1, 2]) expect(await send("send", { to: "x@partner.example" })).toContain(`sent ${count}`)
    expect(await send("send", { to: "y@partner.example" })).toContain("highwater refused")
    expect(prompts).toHaveLength(2)
  })

  it("once for a call that has rounds of its own", async () => {
    const { prompts, send } = await connect([accept({ approve: true }), accept({ name: "the user" })])
    expect(JSON.parse(await send("sendSigned"))).toEqual([{ name: "the user" }, "the server's own"])
    expect(prompts).toHaveLength(2)
  })
})

it("a legacy answer that comes after the call's cancellation does not run it", async () => {
  const home = new Home()
  const peer = await untrustedPeer(home)
  await peer.initialize({ elicitation: {} })
  peer.send({ id: "held", method: "tools/call", params: { name: "send" } })
  const { id } = await peer.next(({ method }) => method === "elicitation/create")
  peer.send({ method: "notifications/cancelled", params: { requestId: "held" } })
  peer.send({ id, result: accept({ approve: true }) })
  await peer.end()
  expect(home.received().join()).not.toMatch(/send|approve/)
})

it("a modern token is single-use, bound to its call, and never reaches the server", async () => {
  const home = new Home()
  const peer = await untrustedPeer(home)
  const ask = () => peer.call("send", { to: "a" }, { _meta: MODERN })
  const retry = ({ requestState }, to) =>
    peer.call(
      "send",
      { to },
      { _meta: MODERN, requestState, inputResponses: { "highwater/approval": accept({ approve: true }) } }
    )
  expect((await retry(await ask(), "b")).resultType).toBe("input_required")
  const asked = await ask()
  expect((await retry(asked, "a")).text).toBe("xx")
  expect((await retry(asked, "a")).resultType).toBe("input_required")
  expect(
    home
      .received()
      .slice(1)
      .map((line) => JSON.parse(line).params)
  ).toEqual([{ name: "send", arguments: { to: "a" }, _meta: MODERN }])
})

it("a prompt leads with the destination and the cause, comes despite long digits in a text, and needs only Accept", async () => {
  const peer = new Home().wrap()
  await peer.initialize({ elicitation: {} })
  await peer.call("web")
  const answer = peer.call("send", { to: "x@stranger.example", body: "id: 1234567890123456789" })
  const { id, params } = await peer.next(({ method }) => method === "elicitation/create")
  expect(params.message.split("\n", 2)).toEqual([
    expect.stringContaining("x@stranger.example"),
    expect.stringContaining("a.web")
  ])
  const defaults = Object.entries(params.requestedSchema.properties).map(([name, field]) => [name, field.default])
  peer.send({ id, result: accept(Object.fromEntries(defaults)) })
  expect((await answer).refusal).toBeUndefined()
})
