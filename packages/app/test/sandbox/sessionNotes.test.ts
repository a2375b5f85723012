import { existsSync, readdirSync, utimesSync } from "node:fs"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { SystemError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Schema from "@effect/schema/Schema"
import { expect, it } from "@effect/vitest"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import { MemoryFileSystem } from "highwater/state"
import { onTestFinished } from "vitest"
import { dueOrders } from "../../src/exec/orders.js"
import { leaveNote } from "../../src/host/notes.js"
import { notesOf } from "../../src/sandbox/sessionNotes.js"
import { LiveAgent } from "../support/Agent.js"
import { until } from "../support/Peer.js"

const numbers = notesOf("numbers", Schema.Array(Schema.Int))

it("the resident removes the notes of a session that has left none for a month, and keeps those of a long one", async () => {
  const agent = new LiveAgent()
  onTestFinished(() => agent.killResidents())
  const notes = (name) => agent.file(`home/run/sessions/${name}`)
  for (const session of ["long", "over"]) {
    agent.write(`home/run/sessions/${session}/numbers/a`, "[]")
    utimesSync(notes(session), 0, 0)
  }
  await Effect.runPromise(
    Effect.provide(numbers.write({ home: agent.path, session: "long" }, "a", [1]), NodeFileSystem.layer)
  )
  await agent.begin()
  await until(() => !existsSync(notes("over")))
  // A start makes the masks in the background, and their notes are every session's.
  const sessions = readdirSync(notes("")).filter((name) => name !== "_all")
  expect(sessions.toSorted()).toEqual([agent.session, "long"])
})

const desk = { home: "/home", session: "s" }

/** Every other fiber gets a turn before a read, and between a file's opening and its writing. */
const interleaving = (fs = MemoryFileSystem.make()) => ({
  ...fs,
  readFileString: (path) => Effect.zipRight(Effect.yieldNow(), fs.readFileString(path)),
  writeFile: (path, bytes) =>
    Effect.all([fs.writeFile(path, new Uint8Array()), Effect.yieldNow(), Effect.yieldNow(), fs.writeFile(path, bytes)])
})

it.effect("changes to one note at once all count, and a reader beside them always finds a whole one", () =>
  Effect.gen(function* () {
    const all = Arr.range(1, 20)
    yield* numbers.write(desk, "a", [])
    const [, seen] = yield* Effect.all(
      [
        Effect.forEach(all, (n) => numbers.update(desk, "a", (before) => [...before, n]), { concurrency: "unbounded" }),
        Effect.replicateEffect(numbers.all(desk), 60)
      ],
      { concurrency: 2 }
    )
    expect((yield* numbers.read(desk, "a")).toSorted((a, b) => a - b)).toEqual(all)
    expect(new Set(seen.map((notes) => notes.map(([name]) => name).join()))).toEqual(new Set(["a"]))
  }).pipe(Effect.provideService(FileSystem.FileSystem, interleaving()))
)

it.effect.each(["readFileString", "readDirectory"])("a note or an order is not absent because %s fails", (method) =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    yield* numbers.write(desk, "a", [1])
    yield* leaveNote(fs, "/home/run/orders/c.1.id", { session: "s", seq: 1 })
    const error = new SystemError({ module: "FileSystem", method, reason: "Unknown", description: "EMFILE" })
    for (const look of [numbers.all(desk), dueOrders("/home", "c")]) {
      expect(yield* look).toHaveLength(1)
      expect(
        yield* Effect.flip(Effect.provideService(look, FileSystem.FileSystem, { ...fs, [method]: () => error }))
      ).toBe(error)
    }
  }).pipe(Effect.provide(MemoryFileSystem.layer))
)
