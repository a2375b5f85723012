/** Work whose every acknowledgement adds a promise: a check that must hold on the disk from then on, power or no power. */

import * as FileSystem from "@effect/platform/FileSystem"
import { expect } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Stream from "effect/Stream"
import { Gate } from "highwater"
import { BlobStore, Digest } from "highwater/blobs"
import { SessionId, SessionState } from "highwater/state"
import { SimulatedDisk } from "../../../state/test/support/SimulatedDisk.js"
import { writeOut } from "../../src/cli/writeOut.js"
import { findGarbage } from "../../src/evidence/garbage.js"
import { putKept } from "../../src/evidence/keptBlobs.js"
import { LedgerStore } from "../../src/ledger/LedgerStore.js"
import * as Pointers from "../../src/ledger/pointers.js"
import { recover } from "../../src/ledger/recover.js"
import { retire } from "../../src/ledger/retire.js"
import { bootOn, guarded, inspected, KEY, SESSION } from "./onDisk.js"

const TOP = { taint: "secret", untrusted: true }

const hasRecord = (type, tool) =>
  Effect.map(inspected(), ({ records }) => expect(records).toContainEqual(expect.objectContaining({ type, tool })))

const stateCovers = (least) =>
  Effect.map(inspected(), ({ state }) => expect(SessionState.covers(state, least)).toBe(true))

const call = (tool, least) => (promise) =>
  guarded(
    tool,
    Effect.sync(() => (promise(hasRecord("call", tool)), "a result"))
  ).pipe(Effect.map(() => promise(Effect.zipRight(hasRecord("result", tool), stateCovers(least)))))

/** A state with no record yet is the one finding that a crash may leave: the state is written first. */
const sound = Effect.map(inspected(), ({ findings, records, state }) => {
  expect(state).toBeDefined()
  expect(findings.filter(({ kind }) => kind !== "missing" || records.length > 0)).toEqual([])
})

const neverLower = Effect.map(inspected(), ({ state }) => expect([undefined, TOP]).toContainEqual(state))

const recovery = (damage) => ({
  prepare: (disk) => Effect.map(Effect.all([guarded("web"), guarded("secret")]), () => damage(disk)),
  always: neverLower,
  run: (promise) =>
    Effect.map(recover(SESSION), () =>
      promise(
        Effect.gen(function* () {
          expect(yield* inspected()).toMatchObject({ ok: true, state: TOP })
          expect(yield* (yield* FileSystem.FileSystem).readDirectory("/users/home/aside")).not.toEqual([])
        })
      )
    )
})

const BYTES = Buffer.from("kept by hand")
const STATE = "/users/home/broker/sessions/default.json"
const JOURNAL = "/users/home/journal/default.jsonl"

export const SCENARIOS = {
  "a first call": { always: sound, run: call("x", SessionState.initial) },
  "a raise to secret, with its blob": { prepare: () => guarded("web"), always: sound, run: call("secret", TOP) },
  "a call after a torn append": {
    prepare: (disk) => Effect.map(guarded("web"), () => disk.write(JOURNAL, `${disk.text(JOURNAL)}{"hash":"0`)),
    always: Effect.zipRight(sound, hasRecord("result", "web")),
    run: call("x", SessionState.initial)
  },
  "a switch of session": {
    prepare: () => guarded("x"),
    always: sound,
    run: (promise) =>
      Effect.map(
        Effect.flatMap(LedgerStore, (store) => Pointers.point(store, SESSION, SessionId("next"))),
        () =>
          promise(
            Effect.map(
              Effect.flatMap(Gate.Gate, (gate) => gate.session),
              (id) => expect(id).toBe("next")
            )
          )
      )
  },
  "a blob put": {
    always: Effect.flatMap(BlobStore.BlobStore, (blobs) =>
      Effect.catchTag(blobs.get(Digest.of(BYTES)), "NotFound", () => Effect.void)
    ),
    run: (promise) =>
      Effect.map(putKept(Stream.make(BYTES)), (digest) =>
        promise(
          Effect.gen(function* () {
            expect(Buffer.from(yield* (yield* BlobStore.BlobStore).get(digest))).toEqual(BYTES)
            expect((yield* findGarbage).digests).toEqual([])
          })
        )
      )
  },
  "a blob's removal": {
    prepare: () => putKept(Stream.make(BYTES)),
    always: sound,
    run: (promise) =>
      Effect.map(
        Effect.flatMap(BlobStore.BlobStore, (blobs) => blobs.remove(Digest.of(BYTES))),
        () =>
          promise(
            Effect.map(
              Effect.flatMap(BlobStore.BlobStore, (blobs) => blobs.has(Digest.of(BYTES))),
              (has) => expect(has).toBe(false)
            )
          )
      )
  },
  "a recovery of the state": recovery((disk) => disk.write(STATE, "{")),
  "a recovery of the journal": recovery((disk) => disk.write(JOURNAL, `${disk.text(JOURNAL)}damage\n`)),
  "a session's removal": {
    prepare: () => Effect.all([guarded("web"), guarded("secret")]),
    always: stateCovers(TOP),
    run: (promise) =>
      Effect.map(
        Effect.flatMap(LedgerStore, (store) => retire(store, SESSION, KEY)),
        () => promise(Effect.map(inspected(), (report) => expect(report).toMatchObject({ ok: true, records: [] })))
      )
  },
  "a file written out": {
    always: Effect.flatMap(FileSystem.FileSystem, (fs) =>
      Effect.map(Effect.option(fs.readFileString("/out")), (text) =>
        expect(Option.getOrElse(text, () => "whole")).toBe("whole")
      )
    ),
    run: (promise) =>
      Effect.map(writeOut("/out", Stream.make(Buffer.from("whole"))), () =>
        promise(Effect.flatMap(FileSystem.FileSystem, (fs) => fs.readFile("/out")))
      )
  }
}

/** A disk that holds what a scenario starts from, all of it synced. */
export const preparedDisk = ({ prepare }) =>
  Effect.suspend(() => {
    const disk = new SimulatedDisk()
    return Effect.map(Effect.provide(prepare?.(disk) ?? Effect.void, bootOn(disk)), () => disk.afterPowerLoss())
  })

/** Both extremes of what a reboot may find. */
export const rebooted = (disk) => [disk.afterPowerLoss(), disk.afterPowerLoss({ keepEntries: true })]

/** Disks that hold the same are checked once. */
export const holdsOn = (disks, checks) =>
  Effect.forEach(new Map(disks.map((disk) => [disk.contents(), disk])).values(), (disk) =>
    Effect.provide(Effect.all(checks), bootOn(disk))
  )
