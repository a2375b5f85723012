import { once } from "node:events"
import { existsSync } from "node:fs"
import * as Net from "node:net"
import { dirname } from "node:path"
import { expect, it } from "@effect/vitest"
import { Home } from "../../support/Home.js"
import { testServer } from "../../support/paths.js"
import { isRunning, until } from "../../support/Peer.js"

const withServant = (home, behaviour, flags = ["--require-servant"]) =>
  home.wrap("a", flags, testServer("servant", behaviour))
const framesOf = (home) =>
  home
    .read("servant.frames")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))

it("a servant is acked with the true mode, may raise the session, and is told of an orderly end", async () => {
  const home = new Home()
  const peer = withServant(home, "raise", ["--require-servant", "--mode", "observe"])
  const { env } = JSON.parse((await peer.call("x", { about: true })).text)
  await until(() => framesOf(home).some(({ type }) => type === "label.raised"))
  expect(await peer.end()).toBe(0)
  const frames = framesOf(home)
  expect(frames[0].payload).toMatchObject({
    mode: "observe",
    effective_config: { protected_paths: [home.path], heartbeat_interval_ms: 2000 }
  })
  expect(frames.find(({ re }) => re === "r").payload).toEqual({ taint: "secret", untrusted: false })
  expect(frames.slice(-2).map(({ type }) => type)).toEqual(["audit.anchor", "shutdown"])
  await home.ok("verify", "--head", frames.at(-2).payload.head)
  expect(home.lines()[0] + peer.stderr).not.toContain(env.AGENTWEAVE_CONTROL_TOKEN)
  expect(existsSync(dirname(env.AGENTWEAVE_CONTROL_PIPE))).toBe(false)
})

it.each([
  ["wrong-token", "hello.failed", "token is wrong"],
  ["garble", "channel.broken", "malformed"],
  ["hang-up", "channel.broken", "lived on"]
])("%s kills the child, is recorded, and ends the run with status 1", async (behaviour, event, cause) => {
  const home = new Home()
  const peer = withServant(home, behaviour, [])
  expect(await peer.exited).toBe(1)
  expect(peer.stderr).toContain(cause)
  expect(home.records().some((record) => record.event === event)).toBe(true)
  expect(isRunning(home.read("servant.pid"))).toBe(false)
})

it("with --require-servant, nothing reaches a server whose hello failed", async () => {
  const home = new Home()
  expect((await withServant(home, "wrong-token").call("x")).error.message).toContain("control channel failed")
  expect(home.received()).toEqual([])
})

it("a servant that exits soon after its channel gives its own status", async () => {
  expect(await withServant(new Home(), "hang-up-and-exit").exited).toBe(7)
})

it("the token is dead before a tool's result can show it", async () => {
  const { env } = JSON.parse((await new Home().wrap().call("x", { about: true })).text)
  await expect(once(Net.connect(env.AGENTWEAVE_CONTROL_PIPE), "connect")).rejects.toThrow(/ENOENT|ECONNREFUSED/)
})

it("require lets a call pass only if every signal passes in time; missed heartbeats are recorded", async () => {
  const rules = ["good", "bad", "slow"].map((id) => `{ tool: ${id}, require: [fine, ${id}] }`)
  const home = new Home(`version: 1\nservers: { a: { rules: [${rules.join()}, { sends: none }] } }`)
  const peer = withServant(home, "plain")
  expect(await peer.verdict("good")).toBe("allow")
  expect((await peer.call("bad")).text).toContain("bad gave fail")
  expect((await peer.call("slow")).text).toContain("did not answer in 5 s")
  expect(await home.wrap().verdict("good")).toBe("deny")
  expect(home.received()).toHaveLength(1)
  await until(() => home.records().some(({ event }) => event === "heartbeat.missed"))
})
