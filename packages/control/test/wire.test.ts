import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as fc from "effect/FastCheck"
import { Lines, Payload, Wire } from "highwater/control"

it("frames come out the same for any split of their bytes", () => {
  fc.assert(
    fc.property(fc.array(fc.fullUnicodeString()), fc.array(fc.nat(), { maxLength: 40 }), (texts, cuts) => {
      const lines = texts.map((text) => Either.getOrThrow(Wire.encode({ v: 1, type: "t", payload: `${text}\u2028\n` })))
      const bytes = Buffer.from(lines.join(""))
      const ends = [...cuts.map((cut) => cut % (bytes.length + 1)), bytes.length].sort((a, b) => a - b)
      const chunks = ends.map((end, index) => bytes.subarray(ends[index - 1] ?? 0, end))
      const read = Lines.reader(
        Effect.sync(() => chunks.shift()),
        Wire.MAX_FRAME_BYTES
      )
      const payloads = []
      for (let batch; (batch = Effect.runSync(read)).length > 0;) {
        payloads.push(...batch.map((line) => Either.getOrThrow(Wire.decode(line)).payload))
      }
      expect(payloads).toEqual(texts.map((text) => `${text}\u2028\n`))
    }),
    { seed: 2 }
  )
})

it("null and absent fields read as zero values", () => {
  const decoded = (type, payload) => Either.getOrThrow(Payload.decode(type, payload))
  expect(decoded("signal.result", { results: null })).toEqual({ results: [] })
  expect(decoded("heartbeat", { seq: 2 ** 64, more: 1 })).toEqual({
    seq: 2 ** 64,
    desktop_alive: false,
    recorder_state: ""
  })
  expect(decoded("shutdown", undefined)).toEqual({ reason: "", graceful: false })
  expect(decoded("actuate.result", { rung: "r", observed: null })).toMatchObject({ ok: false, observed: [] })
  expect(decoded("credential.event", { kind: "k" })).toEqual({ kind: "k", ids: [] })
  expect(decoded("egress.state", { tier: "t" })).toEqual({ tier: "t", rules_present: false, recovered: false })
})

it("a label must be whole, since a default could understate it", () => {
  expect(Payload.decode("label.raise", { class: "secret" })).toMatchObject({ left: { _tag: "Malformed" } })
})
