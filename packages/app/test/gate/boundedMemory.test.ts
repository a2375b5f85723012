import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import * as TestClock from "effect/TestClock"
import { BlobStore } from "highwater/blobs"
import { layerBounded } from "../../src/gate/boundedMemory.js"
import { Gate } from "../../src/gate/Gate.js"
import { LedgerStore } from "../../src/ledger/LedgerStore.js"
import { POLICY } from "../support/Home.js"

const MIB = 1024 * 1024
const chat = (id) => Effect.flatMap(Gate, (gate) => gate.conversation(id))
const use = (own, tool, result) => own.guard({ server: "a", tool, arguments: {} }, Effect.succeed(result))
const hasRecords = (own) =>
  Effect.gen(function* () {
    return (yield* (yield* LedgerStore).tail(yield* own.session)).last !== undefined
  })

it.effect("keeps only the latest payloads", () =>
  Effect.gen(function* () {
    const own = yield* chat("c")
    for (let index = 0; index < 10; index++) yield* use(own, "x", String(index).repeat(5 * MIB))
    expect(yield* Stream.runCount((yield* BlobStore.BlobStore).list)).toBe(6)
  }).pipe(Effect.provide(layerBounded({ policy: POLICY })))
)

it.effect(
  "drops the records of the conversation that has rested longest, and neither its state nor a late result",
  () =>
    Effect.gen(function* () {
      const first = yield* chat("first")
      yield* use(first, "web", "a page")
      const ticket = yield* first.admit({ server: "a", tool: "secret", arguments: {} })
      // A label's source goes into its record, so a few fill the room.
      for (let index = 0; index < 40; index++) yield* (yield* chat(`c${index}`)).label("", {}, "x".repeat(MIB / 2))
      expect(yield* hasRecords(first)).toBe(false)
      expect(yield* hasRecords(yield* chat("c39"))).toBe(true)
      expect((yield* first.check({ server: "a", tool: "send" })).verdict).toBe("ask")
      expect(yield* first.settle(ticket, Buffer.from("a key"))).toEqual({ taint: "secret", untrusted: true })
    }).pipe(Effect.provide(layerBounded({ policy: POLICY })))
)

it.effect("follows keep.days", () =>
  Effect.gen(function* () {
    const own = yield* chat("c")
    yield* use(own, "secret", "a key")
    yield* TestClock.adjust("23 hours")
    expect(yield* hasRecords(own)).toBe(true)
    yield* TestClock.adjust("3 hours")
    expect(yield* hasRecords(own)).toBe(false)
    expect((yield* own.state).taint).toBe("secret")
  }).pipe(Effect.provide(layerBounded({ policy: `${POLICY}keep: { days: 1 }\n` })))
)
