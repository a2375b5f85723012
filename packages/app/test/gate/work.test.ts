/** These count the steps that the gate takes, where their number once grew with the square of the load. */

import * as FileSystem from "@effect/platform/FileSystem"
import { expect, it } from "@effect/vitest"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { FileStore, Gate, Ledger, LedgerStore, PolicySource, Symlinks } from "highwater"
import { BlobStore } from "highwater/blobs"
import { Label, MemoryFileSystem } from "highwater/state"
import { POLICY } from "../support/Home.js"

const counting = (service, names, counts) => ({
  ...service,
  ...Object.fromEntries(names.map((name) => [name, (...args) => (counts.steps++, service[name](...args))]))
})

const gateOn = (store, fs, options) =>
  Layer.effect(Gate.Gate, Gate.make(options)).pipe(
    Layer.provide([Ledger.layer(), PolicySource.layerText(POLICY), Symlinks.layerMemory()]),
    Layer.provide([Layer.succeed(LedgerStore, store), BlobStore.layerMemory, Layer.succeed(FileSystem.FileSystem, fs)])
  )

it.effect("a result in a named session does not read the journal again from its call on", () =>
  Effect.gen(function* () {
    const counts = { steps: 0 }
    const store = counting(yield* LedgerStore, ["lines", "lineAt"], counts)
    yield* Effect.gen(function* () {
      const gate = yield* Gate.Gate
      const tickets = yield* Effect.forEach(Arr.range(1, 32), () => gate.admit({ server: "a", tool: "x" }))
      counts.steps = 0
      for (const ticket of tickets) yield* gate.settle(ticket, Buffer.from("text"))
    }).pipe(Effect.provide(gateOn(store, MemoryFileSystem.make(), { session: "named" })))
    expect(counts.steps).toBe(0)
  }).pipe(Effect.provide(FileStore.layerMemory))
)

/** The steps that one call and its result take on a disk with so many labelled files. */
const stepsAmong = (labelled, actions) =>
  Effect.gen(function* () {
    const [store, counts] = [yield* LedgerStore, { steps: 0 }]
    const entry = { label: { class: "public", untrusted: true }, since: 0, seen: true }
    const labels = Arr.makeBy(labelled, (index) => [`/app/pages/${index}`, entry])
    yield* store.documents.write("labels.json", JSON.stringify(Object.fromEntries(labels)))
    const fs = counting({ ...MemoryFileSystem.make(), exists: () => Effect.succeed(true) }, ["exists", "stat"], counts)
    const documents = counting(store.documents, ["read", "write"], counts)
    yield* Effect.gen(function* () {
      const { conversations } = yield* Gate.Gate
      yield* conversations.enter({ server: "builtin", tool: "x", session: "s", id: "t", cwd: "/app", actions })
      yield* conversations.conclude("s", { id: "t", payload: Buffer.from("done"), label: Label.lowest })
    }).pipe(Effect.provide(gateOn({ ...store, documents }, fs)))
    return { steps: counts.steps, labels: Object.keys(JSON.parse(yield* store.documents.read("labels.json"))).length }
  }).pipe(Effect.provide(FileStore.layerMemory))

it.effect("the labels of other files cost a call nothing", () =>
  Effect.gen(function* () {
    const write = [{ kind: "write", path: "/app/a.ts" }]
    expect((yield* stepsAmong(10_000, write)).steps).toBe((yield* stepsAmong(1, write)).steps)
  })
)

it.effect("copying ten times the labelled files labels each copy, in at most ten times the steps", () =>
  Effect.gen(function* () {
    const copy = [{ kind: "copy", from: "/app/pages", path: "/app/copy" }]
    const [few, many] = [yield* stepsAmong(1000, copy), yield* stepsAmong(10_000, copy)]
    expect(many.labels).toBeGreaterThanOrEqual(20_000)
    expect(many.steps).toBeLessThanOrEqual(10 * few.steps)
  })
)
