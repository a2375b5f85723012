import { deepStrictEqual, strictEqual } from "node:assert"
import { generateKeyPairSync } from "node:crypto"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Stream from "effect/Stream"
import { Gate, Ledger, LedgerStore, PolicySource, Symlinks } from "highwater"
import { Label, SessionId, SessionState } from "highwater/state"
import { storedEvidence, verifyEvidence } from "../../src/evidence/verify.js"
import { recover } from "../../src/ledger/recover.js"
import { retire } from "../../src/ledger/retire.js"

const id = SessionId("default")
const policy = "version: 1\nservers: { a: { rules: [{ tool: web, sends: none }, { tool: send, untrusted: false }] } }"

const append = (entry, options) =>
  Effect.flatMap(Ledger.Ledger, (ledger) => ledger.transact(id, (turn) => turn.append(entry, options)))
const allLines = Effect.flatMap(LedgerStore, (store) =>
  Effect.map(Stream.runCollect(Stream.flattenIterables(store.lines(id))), (lines) => [...lines])
)
const verified = Effect.flatMap(storedEvidence(id), (evidence) => verifyEvidence(evidence, { trust: { required: [] } }))
/** As another process would: with nothing remembered. */
const afresh = (effect) => Effect.provide(effect, Layer.fresh(Ledger.layer()))

/** What a Ledger must do on any store. Each check needs an empty one. */
export const checks = {
  "an unknown session is new, and looking creates nothing": Effect.gen(function* () {
    const { state, head } = yield* (yield* Ledger.Ledger).view(id)
    deepStrictEqual([state, head, yield* (yield* LedgerStore).sessions], [SessionState.initial, undefined, []])
  }),

  "lines come back byte for byte, from any seq": Effect.gen(function* () {
    const store = yield* LedgerStore
    const written = yield* Effect.all(
      Arr.makeBy(600, (n) => append({ type: "message" }, { payload: Buffer.from(`é\0'${n}`) })),
      { concurrency: "unbounded" }
    )
    deepStrictEqual(
      yield* allLines,
      written.map(({ bytes }) => bytes)
    )
    deepStrictEqual([yield* store.lineAt(id, 317), yield* store.lineAt(id, 600)], [written[317].bytes, undefined])
    strictEqual(yield* Stream.runCount(Stream.flattenIterables(store.lines(id, 590))), 10)
  }),

  "writers that race make one gapless chain, and the state only rises": Effect.gen(function* () {
    const labels = [Label.lowest, { class: "secret", untrusted: false }, { class: "public", untrusted: true }]
    const write = (label) =>
      afresh(Effect.all(Effect.replicate(append({ type: "message" }, { label, payload: Buffer.from("x") }), 10)))
    yield* Effect.forEach(labels, write, { concurrency: "unbounded" })
    const { findings, records } = yield* verified
    deepStrictEqual(
      [findings, records, yield* (yield* LedgerStore).readState(id)],
      [[], 30, { taint: "secret", untrusted: true }]
    )
  }),

  "a job that fails, or whose record is too large, leaves nothing": Effect.gen(function* () {
    const ledger = yield* Ledger.Ledger
    strictEqual(
      yield* Effect.flip(
        ledger.transact(id, (turn) => Effect.zipRight(turn.append({ type: "message" }), Effect.fail("no")))
      ),
      "no"
    )
    strictEqual((yield* Effect.flip(append({ type: "message", reason: "x".repeat(1 << 20) })))._tag, "RecordTooLarge")
    deepStrictEqual(yield* allLines, [])
  }),

  "a long payload and a secret one go to blobs": Effect.gen(function* () {
    const places = [
      [65_536, Label.lowest],
      [65_537, Label.lowest],
      [1, Label.highest]
    ]
    const lines = yield* Effect.forEach(places, ([size, label]) =>
      append({ type: "message" }, { label, payload: Buffer.alloc(size, "x") })
    )
    deepStrictEqual(
      lines.map(({ record }) => "blob" in record.payload),
      [false, true, true]
    )
    strictEqual((yield* (yield* Ledger.Ledger).read(lines[1].record.payload)).length, 65_537)
  }),

  "an approval is spent once, by one of those that race for it": Effect.gen(function* () {
    const gate = yield* Gate.Gate
    const guard = (tool) => Effect.flatMap(Gate.Gate, (gate) => gate.guard({ server: "a", tool }, Effect.void))
    yield* guard("web")
    yield* gate.approve(yield* Effect.flip(guard("send")))
    const racers = Effect.replicate(
      afresh(Effect.provideServiceEffect(Effect.isSuccess(guard("send")), Gate.Gate, Gate.make())),
      4
    )
    strictEqual((yield* Effect.all(racers, { concurrency: "unbounded" })).filter(Boolean).length, 1)
  }).pipe(
    Effect.provideServiceEffect(Gate.Gate, Gate.make()),
    Effect.provide([PolicySource.layerText(policy), Symlinks.layerMemory()])
  ),

  "a damaged last record refuses appends until recovery, which keeps the journal aside": Effect.gen(function* () {
    const store = yield* LedgerStore
    const { bytes } = yield* append({ type: "message" }, { label: Label.lowest })
    const damaged = Buffer.from(bytes.toString().replace('"seq":0', '"seq":1'))
    yield* store.locked(id)(Effect.zipRight(store.tail(id), store.append(id, [damaged], "cut")))
    strictEqual((yield* Effect.flip(append({ type: "message" })))._tag, "Damaged")
    yield* recover(id)
    deepStrictEqual((yield* append({ type: "message" })).record.state, { taint: "secret", untrusted: true })
    const [aside] = yield* store.asideJournals
    deepStrictEqual([...(yield* Stream.runCollect(Stream.flattenIterables(aside.lines)))].slice(0, 2), [bytes, damaged])
    deepStrictEqual([aside.session, (yield* verified).findings], [id, []])
  }),

  "a removed session keeps its state": Effect.gen(function* () {
    const store = yield* LedgerStore
    yield* append({ type: "message" }, { label: Label.highest })
    yield* retire(store, id, generateKeyPairSync("ed25519").privateKey)
    deepStrictEqual([yield* allLines, yield* store.sessions, (yield* verified).removed], [[], [id], true])
    strictEqual((yield* afresh(append({ type: "message" }))).record.state.taint, "secret")
  }),

  "documents are replaced and listed by folder": Effect.gen(function* () {
    const { documents } = yield* LedgerStore
    for (const [name, text] of [
      ["pins/a%b", "1"],
      ["pins/a%b", "2'"],
      ["pinsx/c", "3"]
    ])
      yield* documents.locked(documents.write(name, text))
    deepStrictEqual(
      [yield* documents.list("pins"), yield* documents.read("pins/a%b"), yield* documents.read("pins/none")],
      [["a%b"], "2'", undefined]
    )
  }),

  "a writer of blobs keeps out whoever would remove them": Effect.gen(function* () {
    const store = yield* LedgerStore
    const remove = Effect.timeoutOption(store.withoutBlobWriters(Effect.void), 200)
    strictEqual((yield* Effect.scoped(Effect.zipRight(store.holdBlobs, remove)))._tag, "None")
    yield* store.withoutBlobWriters(Effect.void)
  })
}
