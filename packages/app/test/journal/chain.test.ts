import { generateKeyPairSync } from "node:crypto"
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as ManagedRuntime from "effect/ManagedRuntime"
import { SessionId, SessionState } from "highwater/state"
import { onTestFinished } from "vitest"
import { SimulatedDisk } from "../../../state/test/support/SimulatedDisk.js"
import * as Line from "../../src/journal/Line.js"
import { LedgerStore } from "../../src/ledger/LedgerStore.js"
import * as Pointers from "../../src/ledger/pointers.js"
import { seal } from "../../src/ledger/seals.js"
import { bootOn, guarded, inspected, SESSION } from "../support/onDisk.js"
import { seeded } from "../support/seeded.js"

const key = generateKeyPairSync("ed25519").privateKey

const journalOf = async (session) => {
  const disk = new SimulatedDisk()
  const write = Effect.gen(function* () {
    yield* Pointers.point(yield* LedgerStore, SESSION, session)
    yield* guarded("web")
    yield* seal(session, key)
    yield* guarded("x")
  })
  await Effect.runPromise(Effect.provide(write, bootOn(disk)))
  return { disk, path: `/users/home/journal/${session}.jsonl` }
}

const findingsIn = async ({ disk, path }, bytes) => {
  disk.write(path, bytes)
  return (await Effect.runPromise(Effect.provide(inspected(), bootOn(disk)))).findings
}

it("any one changed byte is found, and its record named", async () => {
  const journal = await journalOf(SESSION)
  const sound = Buffer.from(journal.disk.text(journal.path))
  expect(await findingsIn(journal, sound)).toEqual([])
  const random = seeded("chain")
  // One process's services see every alteration, so a cache that hid one would show too.
  const runtime = ManagedRuntime.make(bootOn(journal.disk))
  onTestFinished(() => runtime.dispose())
  for (let at = 0, seq = 0; at < sound.length; seq += sound[at++] === 0x0a ? 1 : 0) {
    const altered = Buffer.from(sound)
    altered[at] = (sound[at] + 1 + random(255)) % 256
    // A zero in place of the very last newline is what a crash leaves.
    if (at === sound.length - 1) altered[at] ||= 1
    journal.disk.write(journal.path, altered)
    expect((await runtime.runPromise(inspected())).findings[0]?.seq, `byte ${at}`).toBe(seq)
  }
})

const rehashed = (record) => Line.encode(record).bytes.toString()
const rebuilt = (lines, change) => {
  let prev = Line.GENESIS
  return lines.map((line) => {
    const { bytes, hash } = Line.encode({ ...change(JSON.parse(line).record), prev })
    prev = hash
    return bytes.toString()
  })
}

it.each([
  [
    "a changed record with a fresh hash",
    (lines) => lines.with(0, rehashed({ ...JSON.parse(lines[0]).record, tool: "other" })),
    "record 0 is altered"
  ],
  ["a dropped record", (lines) => lines.toSpliced(1, 1), "record 1 is missing"],
  ["a dropped first record", (lines) => lines.slice(1), "record 0 is missing"],
  ["a repeated record", (lines) => lines.toSpliced(1, 0, lines[1]), "record 1 is repeated"],
  ["two records reordered", (lines) => [lines[1], lines[0], ...lines.slice(2)], "record 0 is repeated or out of order"],
  ["a record of another session", (lines, foreign) => lines.with(1, foreign[1]), "record 1 belongs to another session"],
  [
    "a chain rebuilt without the key",
    (lines) => rebuilt(lines, (record) => ({ ...record, server: "other" })),
    "record 2 is a forged seal"
  ],
  [
    "a state lowered in the chain",
    (lines) => rebuilt(lines, (record) => (record.seq > 2 ? { ...record, state: SessionState.initial } : record)),
    "record 3 lowers the state"
  ]
])("%s is found and named", async (_, tamper, message) => {
  const [journal, other] = [await journalOf(SESSION), await journalOf(SessionId("other"))]
  const linesOf = ({ disk, path }) => disk.text(path).trim().split("\n")
  const findings = await findingsIn(journal, `${tamper(linesOf(journal), linesOf(other)).join("\n")}\n`)
  expect(findings.map((finding) => finding.message).join()).toContain(message)
})
