import * as FileSystem from "@effect/platform/FileSystem"
import { expect, it } from "@effect/vitest"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { Digest } from "highwater/blobs"
import { Payload, Wire } from "highwater/control"
import { SessionState, StateStore } from "highwater/state"
import { SimulatedDisk } from "../../../state/test/support/SimulatedDisk.js"
import * as Message from "../../src/adapters/mcp/Message.js"
import { Chain } from "../../src/journal/Chain.js"
import * as Line from "../../src/journal/Line.js"
import { decided, load } from "../support/deciding.js"
import { POLICY } from "../support/Home.js"
import { SESSION } from "../support/onDisk.js"
import { inRounds, scaled, seeded } from "../support/seeded.js"

const ROUNDS = scaled(1500, 20_000)
const PIECES = [
  '"',
  "{",
  "}",
  "[",
  "]",
  ":",
  ",",
  "\\",
  "\n",
  "\r",
  "\0",
  "null",
  "-1e999",
  "\ud800",
  "__proto__",
  "*a",
  "&a ",
  "- ",
  "!",
  "(",
  "<<: "
]

/** Our own samples, cut, spliced and sprinkled. */
const mutants = (name, sample) => {
  const random = seeded(name)
  return Arr.makeBy(ROUNDS, () => {
    let bytes = Buffer.from(sample)
    for (let edits = 1 + random(3); edits > 0; edits--) {
      const [at, from] = [random(bytes.length + 1), random(bytes.length + 1)]
      const insert = [
        Buffer.alloc(0),
        Buffer.from([random(256)]),
        Buffer.from(PIECES[random(PIECES.length)]),
        bytes.subarray(from, from + 12)
      ][random(4)]
      bytes = Buffer.concat([bytes.subarray(0, at), insert, bytes.subarray(at + random(6))])
    }
    return bytes
  })
}

/** A throw fails the test. Both outcomes must occur, or the mutants would be testing little. */
const expectTyped = (outcomes, isError) => {
  const [errors, values] = Arr.separate(outcomes)
  expect(errors.filter((error) => !isError(error))).toEqual([])
  expect(Math.min(errors.length, values.length)).toBeGreaterThan(0)
}

it("control frames", () => {
  const frame = '{"v":1,"type":"signal.result","re":"h1","payload":{"results":[{"id":"a","status":"pass"}]}}'
  const decode = (bytes) =>
    Either.flatMap(Wire.decode(bytes), ({ payload }) => Payload.decode("signal.result", payload))
  expectTyped(mutants("frames", frame).map(decode), (error) => error._tag === "Malformed")
})

it("MCP lines", () => {
  const line = '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","arguments":{"b":[1,"\\"c"]}}}'
  for (const from of ["client", "server"])
    expectTyped(
      mutants(from, line).map((bytes) => Message.parse(bytes, from)),
      ({ code }) => code < 0
    )
})

it("journal records, under a hash that matches", () => {
  const record = JSON.stringify({
    v: 1,
    seq: 0,
    prev: Line.GENESIS,
    session: "s",
    ts: "t",
    type: "seal",
    state: SessionState.initial,
    publicKey: "AA==",
    signature: "AA=="
  })
  const lines = mutants("journal", record).map((bytes) =>
    Buffer.concat([Buffer.from(`{"hash":"${Digest.of(bytes)}","record":`), bytes, Buffer.from("}")])
  )
  const chain = new Chain("s", { required: [] }, () => {})
  for (const line of lines) chain.add(line)
  expect(chain.seals).toBe(0)
  expectTyped(lines.map(Line.decode), (error) => typeof error === "string")
})

it("states, none of which reads as lower", () => {
  const disk = new SimulatedDisk()
  const store = Effect.runSync(Effect.provideService(StateStore.make("/"), FileSystem.FileSystem, disk.fs))
  const outcomes = mutants("state", '{"taint":"secret","untrusted":true}\n').map((bytes) => {
    disk.write("/default.json", bytes)
    return Effect.runSync(Effect.either(store.read(SESSION)))
  })
  expectTyped(outcomes, (error) => error._tag === "Unreadable")
  expect(new Set(Arr.getRights(outcomes).map(SessionState.describe))).toEqual(new Set(["secret, untrusted"]))
})

it("policies, and calls under them", async () => {
  const text = `${POLICY}  c: { rules: [{ tool: "{t,u}*", any: [{ args: a.b, path: "**/x[0-9]" }, { args: c, email: "*@é.example" }], all: { args: d, host: "*.é.example" }, class: secret }] }`
  const call = { server: "c", tool: "t", arguments: { a: { b: "/x1" }, c: "a@é.example", d: "https://a.example" } }
  const decide = (bytes) => Either.map(load(bytes.toString()), (policy) => decided(policy, call))
  const [texts, outcomes] = [mutants("policy", text), []]
  await inRounds(ROUNDS, () => outcomes.push(decide(texts.pop())))
  expectTyped(outcomes, (error) => error._tag === "PolicyError")
})
