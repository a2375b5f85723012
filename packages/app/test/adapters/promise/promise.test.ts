import { readdirSync } from "node:fs"
import { expect, it } from "@effect/vitest"
import * as Arr from "effect/Array"
import { openGuard, Refused } from "highwater/promise"
import { SessionId } from "highwater/state"
import { onTestFinished } from "vitest"
import { Home, POLICY } from "../../support/Home.js"

const open = async (options = { policy: POLICY }) => {
  const guard = await openGuard(options)
  onTestFinished(() => guard.close())
  return guard
}
const tool = (chat, name, run = () => "done", options) => chat.wrap({ server: "a", tool: name }, run, options)
const refusalOf = (call) =>
  call.then(
    () => expect.unreachable(),
    (error) => error
  )

it("a refused call waits, passes once when approved, and is sealed on close", async () => {
  const home = new Home()
  const guard = await open({ home: home.path })
  const chat = guard.conversation("auth0|123")
  const send = () => tool(chat, "send")({ to: "x" })
  await tool(chat, "web")({})
  const refusal = await refusalOf(send())
  expect(refusal).toBeInstanceOf(Refused)
  expect(refusal).toMatchObject({ verdict: "ask", call: "a.send", message: expect.not.stringContaining("terminal") })
  expect(await guard.pending()).toMatchObject([{ id: refusal.approval, call: { arguments: { to: "x" } } }])

  await guard.approve(refusal.approval, { by: "the operator" })
  const before = home.lines(chat.session)
  for (const _ of [1, 2])
    expect((await chat.check({ server: "a", tool: "send", arguments: { to: "x" } })).verdict).toBe("allow")
  expect(home.lines(chat.session)).toEqual(before)
  expect(await send()).toBe("done")
  await guard.decline((await refusalOf(send())).approval)
  expect(await guard.pending()).toEqual([])
  await expect(guard.approve("nothing")).rejects.toThrow("cannot approve nothing")

  await guard.close()
  await expect(send()).rejects.toThrow("closed")
  expect(await home.ok("log", chat.session)).toMatch(/by the operator[^]*declines[^]*seal/)
  expect(await home.ok("verify", "--public-key", home.file("home/seal.pub"))).toContain("0 records after")
})

it("an earlier yes passes a call that asks, and never one that is denied", async () => {
  const chat = (await open()).conversation("c")
  const send = tool(chat, "send", undefined, { approvedBy: "the operator" })
  await chat.label("a customer's mail", { untrusted: true })
  expect(await send({})).toBe("done")
  await tool(chat, "secret")({})
  expect(await refusalOf(send({}))).toMatchObject({ verdict: "deny", approval: undefined })
})

it("a tool's own error comes back as it is, and still raises the session", async () => {
  const [chat, error] = [(await open()).conversation("c"), new RangeError("the key is 1")]
  expect(await refusalOf(tool(chat, "secret", () => Promise.reject(error))({}))).toBe(error)
  expect((await chat.state()).taint).toBe("secret")
})

it("the session rises before a stream's first chunk, and a refused stream never starts", async () => {
  const chat = (await open({ policy: POLICY, wording: ({ call }) => `no ${call}` })).conversation("c")
  let started = 0
  const stream = (name) =>
    chat.wrapStream({ server: "a", tool: name }, async function* () {
      started++
      yield* [1, 2]
    })({})
  const seen = []
  for await (const chunk of stream("web")) seen.push([chunk, (await chat.state()).untrusted])
  expect(seen).toEqual([
    [1, true],
    [2, true]
  ])
  await expect(stream("send").next()).rejects.toThrow("no a.send")
  expect(started).toBe(1)
})

it("arguments are bound to their approval in any form, or refused", async () => {
  const guard = await open()
  const chat = guard.conversation("c")
  const send = tool(chat, "send")
  await tool(chat, "web")({})
  for (const form of [(text) => new Map([["q", text]]), (text) => new URLSearchParams({ q: text })]) {
    await guard.approve((await refusalOf(send(form("harmless")))).approval)
    expect(await refusalOf(send(form("private")))).toBeInstanceOf(Refused)
    expect(await send(form("harmless"))).toBe("done")
  }
  expect(await refusalOf(send({ body: new ReadableStream() }))).toMatchObject({ _tag: "Unrecordable" })
})

it("a result that cannot be kept is recorded as such", async () => {
  const home = new Home()
  const chat = (await open({ home: home.path })).conversation("c")
  await tool(chat, "x", () => new Response("body"))({})
  expect(home.records(chat.session).at(-1).unkept).toContain("Response")
})

it("wrong options and a missing id are errors with a message", async () => {
  const guard = await open()
  for (const id of [undefined, "", 7]) expect(() => guard.conversation(id)).toThrow("needs an id")
  await expect(openGuard({})).rejects.toThrow("either")
  await expect(openGuard({ policy: "version: 2" })).rejects.toThrow("version")
  expect(() => SessionId("A b")).toThrow("a session's id must be")
})

it.runIf(process.platform === "linux")("1,000 conversations do not mix, and leave no descriptor open", async () => {
  const home = new Home()
  const descriptors = () => readdirSync("/proc/self/fd").length
  const before = descriptors()
  const guard = await open({ home: home.path })
  const chats = Arr.makeBy(1000, (index) =>
    guard.conversation(`${["user", "User", "USER/..", "üser "][index % 4]}${index >> 2}`)
  )
  for (const batch of Arr.chunksOf([...chats.entries()], 100))
    await Promise.all(batch.map(([index, chat]) => tool(chat, index % 3 === 0 ? "web" : "x")({})))
  const verdicts = await Promise.all(
    chats.map(async (chat) => (await chat.check({ server: "a", tool: "send" })).verdict)
  )
  expect(verdicts).toEqual(chats.map((_, index) => (index % 3 === 0 ? "ask" : "allow")))
  await guard.close()
  expect(descriptors()).toBeLessThanOrEqual(before)
})
