import { existsSync, rmSync, symlinkSync } from "node:fs"
import { describe, expect, it } from "@effect/vitest"
import { Home, LiveHome, POLICY } from "../../support/Home.js"
import { testServer } from "../../support/paths.js"
import { isRunning, until } from "../../support/Peer.js"

const callLine = (id, name, args = {}) => ({ id, method: "tools/call", params: { name, arguments: args } })

describe("forwarding", () => {
  it("passes each message's bytes unchanged, and records them", async () => {
    const home = new Home()
    const peer = home.wrap()
    const answer = '{ "result" : {"n":12345678901234567890, "s":"\\u00e9"},  "id":0,"jsonrpc":"2.0" }'
    const call = `{ "id":0, "params":{"name":"x","arguments":{"n":1.0e3,"silent":true,"first":[${JSON.stringify(`${answer}\n`)}]}}, "method":"tools/call","jsonrpc":"2.0"}`
    const answered = peer.next()
    peer.send(`${call}\n`)
    await answered
    expect([home.received(), peer.lines]).toEqual([[call], [answer]])
    expect(home.records().map(({ payload }) => payload.text)).toEqual([call, answer])
  })

  it("leaves the session trusted after the handshake, the lists and a ping", async () => {
    const home = new Home(null)
    const peer = home.wrap()
    await peer.initialize()
    for (const method of ["tools/list", "prompts/list", "resources/list", "ping"])
      expect((await peer.request(method)).result).toBeDefined()
    expect(await home.state()).toBe("private")
  })

  it("decides every other method as a call, and drops a call with no id", async () => {
    const home = new Home()
    const peer = home.wrap()
    await peer.call("web")
    peer.send({ method: "tools/call", params: { name: "send" } })
    for (const method of ["resources/read", "prompts/get", "completion/complete", "skills/new"]) {
      expect((await peer.request(method, {})).error).toMatchObject({ code: -31001, data: { verdict: "ask" } })
    }
    expect(home.received()).toHaveLength(1)
  })

  it.each([
    ["text", "hello", -32700],
    ["a batch", JSON.stringify([{ jsonrpc: "2.0", ...callLine(1, "send") }]), -32600],
    ["a repeated key", '{"jsonrpc":"2.0","id":1,"method":"tools/call","method":"ping"}', -32600],
    ["a key in another case", '{"jsonrpc":"2.0","id":1,"method":"ping","Method":"tools/call"}', -32600],
    ["no tool's name", '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":["send"]}}', -32600]
  ])("answers %s with an error, forwards nothing, and goes on", async (_, line, code) => {
    const home = new Home()
    const peer = home.wrap()
    peer.send(`${line}\n`)
    expect((await peer.next()).error).toMatchObject({ code, message: expect.stringContaining("did not forward") })
    expect(await peer.verdict("x")).toBe("allow")
    expect(home.received()).toHaveLength(1)
  })

  it("sends a server's stray lines to stderr, escaped", async () => {
    const peer = new Home().wrap()
    await peer.call("x", { first: ["starting \x1b[2J\n"] })
    await peer.end()
    expect(peer.lines).toHaveLength(1)
    expect(peer.stderr).toContain("starting \\u001b[2J")
  })

  it("hands the child its whole environment", async () => {
    const home = new Home()
    home.env.ODD = "a b"
    expect(JSON.parse((await home.wrap().call("x", { about: true })).text).env).toMatchObject(home.env)
  })
})

describe("what the server says raises the session", () => {
  const progress = { method: "notifications/progress", params: { progressToken: 1, progress: 1 } }
  it.each([
    ["an error", "secret", { error: "no" }, "secret"],
    ["progress, by the call in flight", "secret", { first: [progress], silent: true }, "secret"],
    [
      "a sampling request",
      "x",
      { first: [{ id: 1, method: "sampling/createMessage" }], silent: true },
      "private, untrusted"
    ],
    ["an unknown notification", "secret", { first: [{ method: "odd" }], silent: true }, "secret, untrusted"],
    ["a response to nothing", "x", { first: [{ id: 99, result: {} }], silent: true }, "private, untrusted"],
    ['a response under "1" for 1', "secret", { first: [{ id: "1", result: {} }], silent: true }, "secret, untrusted"],
    [
      "the draft's label",
      "x",
      { result: { _meta: { "io.modelcontextprotocol/trust-annotations": { sensitive: true } } } },
      "secret"
    ],
    ["GitHub's label", "x", { result: { _meta: { ifc: { integrity: "untrusted" } } } }, "private, untrusted"],
    [
      "a label that would lower",
      "web",
      { result: { _meta: { ifc: { integrity: "trusted", confidentiality: "public" } } } },
      "private, untrusted"
    ],
    [
      "not a list-changed notice",
      "secret",
      { first: [{ method: "notifications/tools/list_changed" }], silent: true },
      "private"
    ]
  ])("%s", async (_, tool, args, state) => {
    const home = new Home()
    const peer = home.wrap()
    peer.send(callLine(1, tool, args))
    await peer.next()
    expect(await home.state()).toBe(state)
  })

  it("a late answer to a cancelled call", async () => {
    const home = new Home()
    const peer = home.wrap()
    const answer = peer.call("secret", { delay: 200 })
    peer.send({ method: "notifications/cancelled", params: { requestId: 1 } })
    await answer
    expect(await home.state()).toBe("secret")
  })

  it("a task's result, by the call that made it, in a later session too", async () => {
    const home = new Home()
    const peer = home.wrap()
    await peer.call("secret", { result: { task: { taskId: "t" } } })
    await home.ok("session", "new", "next", "--yes")
    await peer.request("tasks/result", { taskId: "t" })
    expect(await home.state("next")).toBe("secret")
  })

  it("and the model's answer to sampling is decided when it leaves", async () => {
    const home = new Home()
    const peer = home.wrap()
    await peer.call("x", { first: [{ id: "s", method: "sampling/createMessage" }] })
    peer.send({ id: "s", result: { role: "assistant", content: { type: "text", text: "the plans" } } })
    await until(() => home.received().length === 2)
    expect(JSON.parse(home.received()[1]).error.code).toBe(-31001)
    expect(home.received()[1]).not.toContain("the plans")
  })

  it("and the person can allow such answers, until the state rises", async () => {
    const home = new Home()
    const peer = home.wrap()
    const sample = async (id, tool = "x") => {
      await peer.call(tool, { first: [{ id, method: "sampling/createMessage" }] })
      peer.send({ id, result: { role: "assistant", content: { type: "text", text: `answer ${id}` } } })
      const arrived = () =>
        home
          .received()
          .map((line) => JSON.parse(line))
          .find((message) => message.id === id)
      await until(arrived)
      return arrived()
    }
    await home.ok("approve", (await sample("a")).error.data.approval, "--yes")
    expect((await sample("b")).result.content.text).toBe("answer b")
    expect((await sample("c")).result.content.text).toBe("answer c")
    expect((await sample("d", "secret")).error.data.verdict).toBe("deny")
  })
})

describe("refusals", () => {
  it("name the call, the cause and the person's remedy", async () => {
    const home = new Home()
    const [, refused] = await home.play(["web", "send"])
    expect(refused).toMatchObject({ isError: true, resultType: "complete", refusal: { verdict: "ask" } })
    expect(refused.text).toMatch(/refused a\.send.*a\.web \(record 0\).*highwater approve \w{12}/)
    expect(refused.text).not.toContain("--yes")
    expect(home.records()[2]).toMatchObject({
      type: "call",
      verdict: "ask",
      forwarded: false,
      sends: "public",
      rule: "a#4"
    })
  })

  it("are only recorded in observe mode, but for a path into the home", async () => {
    const home = new Home()
    symlinkSync(home.path, home.file("link"))
    const paths = [
      home.path,
      "home/policy.yaml",
      "~/home/journal",
      "link/seal.key",
      `file://${home.path}/x`,
      "other/../home"
    ]
    const results = await home.play(
      ["secret", "web", "send", ...paths.map((path) => ["x", { deep: [{ path }] }])],
      ["--mode", "observe"]
    )
    expect(results.map(({ refusal }) => refusal?.verdict)).toEqual([
      undefined,
      undefined,
      undefined,
      ...paths.map(() => "deny")
    ])
    expect(home.records()[4]).toMatchObject({ verdict: "deny", forwarded: true })
  })

  it("follow an edit of the policy at the next call, and last while it is broken or gone", async () => {
    const home = new Home()
    const peer = home.wrap()
    expect(await peer.verdict("x")).toBe("allow")
    home.write("home/policy.yaml", "version: 1\nserver: {}")
    expect((await peer.call("x")).text).toMatch(/line 2.*did you mean "servers"/)
    rmSync(home.file("home/policy.yaml"))
    expect(await peer.verdict("x")).toBe("deny")
    home.write("home/policy.yaml", POLICY.replace("forbidden", "y"))
    expect([await peer.verdict("x"), await peer.verdict("y")]).toEqual(["allow", "deny"])
  })
})

describe("the end of a run", () => {
  it("delivers the results in flight after the client closes stdin", async () => {
    const peer = new LiveHome().wrap()
    const answer = peer.call("x", { delay: 300, text: "late" })
    expect(await peer.end()).toBe(0)
    expect((await answer).text).toBe("late")
  })

  it("answers what is in flight when the server dies, and takes its status", async () => {
    const home = new LiveHome()
    const peer = home.wrap()
    const answers = await Promise.all([peer.call("x", { silent: true }), peer.call("x", { exit: 3 })])
    for (const { error } of answers) expect(error.message).toContain("exited with status 3")
    expect(await peer.exited).toBe(3)
    expect(home.records().map(({ type }) => type)).toEqual(["call", "call", "unanswered", "unanswered", "seal"])
  })

  it.each([
    ["EOF", 0],
    ["SIGTERM", 143],
    ["SIGINT", 130],
    ["SIGHUP", 129]
  ])("on %s ends a stubborn server and what it started, and seals", async (how, status) => {
    const home = new LiveHome()
    const peer = home.wrap()
    const { pid, helper } = JSON.parse((await peer.call("x", { stay: true, helper: true, about: true })).text)
    if (how === "EOF") peer.child.stdin.end()
    else peer.child.kill(how)
    expect(await peer.exited).toBe(status)
    await until(() => !isRunning(pid) && !isRunning(helper))
    expect(home.records().at(-1).type).toBe("seal")
  })
})

it("a server's own --home is not taken for ours", async () => {
  const home = new LiveHome()
  const peer = home.wrap("a", [], [...testServer("scripted"), "hook", "--home", home.file("theirs")])
  expect([await peer.verdict("x"), await peer.end()]).toEqual(["allow", 0])
  expect([home.records()[0].tool, existsSync(home.file("theirs"))]).toEqual(["x", false])
})
