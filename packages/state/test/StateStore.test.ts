import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as FileSystem from "@effect/platform/FileSystem"
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { Label, RUNBOOK, SessionId, SessionState, StateStore } from "highwater/state"
import { scratch, withoutAccessTo } from "./support/scratch.js"
import { SimulatedDisk } from "./support/SimulatedDisk.js"

const id = SessionId("s")
const live = (directory) => Effect.provide(StateStore.make(directory), NodeFileSystem.layer)
const on = (disk, directory = "/a/b") =>
  Effect.provideService(StateStore.make(directory), FileSystem.FileSystem, disk.fs)
const read = (directory) => Effect.flatMap(live(directory), (store) => store.read(id))
const readContent = (content) => {
  const directory = scratch()
  writeFileSync(`${directory}/s.json`, content)
  return read(directory)
}

describe("read", () => {
  it.live("creates nothing, and neither does building the store", () =>
    Effect.gen(function* () {
      const disk = new SimulatedDisk()
      const store = yield* on(disk)
      expect(disk.trace).toEqual([])
      expect(yield* store.read(id)).toEqual(SessionState.initial)
      expect(disk.trace).toEqual(["readFile /a/b/s.json"])
    })
  )

  for (const [name, content, detail] of [
    ["empty", "", "empty"],
    ["cut short", '{"taint":"secret","untr', "JSON"],
    ["an unknown field", '{"taint":"secret","untrusted":true,"x":1}', "x"],
    ["a __proto__ field", '{"taint":"secret","untrusted":true,"__proto__":1}', ""],
    ["a missing field", '{"taint":"secret"}', "untrusted"],
    ["a repeated field", '{"taint":"secret","untrusted":true,"t\\u0061int":"private"}', "repeated"],
    ["a wrong type", '{"taint":"secret","untrusted":"no"}', "untrusted"],
    ["null", "null", "null"],
    ["text after the object", '{"taint":"secret","untrusted":true}\n{}', "JSON"],
    ["not UTF-8", Buffer.from([0x7b, 0xff, 0x7d]), "UTF-8"],
    ["public", '{"taint":"public","untrusted":false}', "a session's taint is never below private"]
  ]) {
    it.live(`a file that is ${String(name)} is Unreadable`, () =>
      Effect.map(Effect.flip(readContent(content)), (error) => {
        expect(error).toMatchObject({ _tag: "Unreadable", detail: expect.stringContaining(detail) })
        expect(error.message).toBe(`cannot read the session state ${error.path}: ${error.detail}; ${RUNBOOK}`)
      })
    )
  }

  it.live("a directory, a file for a parent, and no permission are Unreadable", () =>
    Effect.gen(function* () {
      const root = scratch()
      mkdirSync(`${root}/s.json`)
      mkdirSync(`${root}/closed`)
      writeFileSync(`${root}/file`, "")
      expect((yield* Effect.flip(read(root))).detail).toContain("EISDIR")
      expect((yield* Effect.flip(read(`${root}/file`))).detail).toContain("ENOTDIR")
      const denied = yield* withoutAccessTo(`${root}/closed`)(Effect.flip(read(`${root}/closed`)))
      expect(denied).toMatchObject({ _tag: "Unreadable", detail: expect.stringContaining("EACCES") })
    })
  )

  it.live("the final newline is optional, and an editor's BOM and CRLF change nothing", () =>
    Effect.gen(function* () {
      const json = '{"taint":"secret","untrusted":true}'
      for (const content of [json, `${json}\n`, `\uFEFF${json}\r\n`]) {
        expect(yield* readContent(content)).toEqual({ taint: "secret", untrusted: true })
      }
    })
  )
})

describe("raise", () => {
  it.live("writes the exact bytes with private modes, over a crash's leftover", () =>
    Effect.gen(function* () {
      const directory = `${scratch()}/a/b`
      const store = yield* live(directory)
      yield* store.raise(id, SessionState.initial, Label.lowest)
      const modes = [`${directory}/..`, directory, store.path(id)].map((path) => statSync(path).mode & 0o777)
      expect(modes).toEqual([0o700, 0o700, 0o600])
      writeFileSync(`${directory}/s.json.tmp`, "x".repeat(500))
      yield* store.raise(id, SessionState.initial, Label.lowest)
      expect(readFileSync(store.path(id), "utf8")).toBe('{"taint":"private","untrusted":false}\n')
      expect(readdirSync(directory)).toEqual(["s.json"])
    })
  )

  it.live("takes its steps in order, without reading, even when nothing changes", () =>
    Effect.gen(function* () {
      const disk = new SimulatedDisk()
      yield* (yield* on(disk)).raise(id, SessionState.initial, Label.lowest)
      expect(disk.trace.filter((step) => !/^(open|close)/.test(step)).slice(1)).toEqual([
        "mkdir /a",
        "fsync /",
        "mkdir /a/b",
        "fsync /a",
        "write /a/b/s.json.tmp",
        "fsync /a/b/s.json.tmp",
        "rename /a/b/s.json.tmp",
        "fsync /a/b"
      ])
    })
  )

  it.live("a failure of any step is Write, and before the rename the old file is whole", () =>
    Effect.gen(function* () {
      const failed = []
      for (let step = 0; step < 9; step++) {
        const disk = new SimulatedDisk()
        const store = yield* on(disk)
        const old = yield* store.raise(id, SessionState.initial, { class: "secret", untrusted: false })
        const start = disk.trace.length
        disk.failAt(step)
        const result = yield* Effect.either(store.raise(id, old, Label.highest))
        if (Either.isRight(result)) continue
        failed.push(disk.trace[start + step].split(" ")[0])
        expect(result.left._tag).toBe("Write")
        expect(result.left.message).toMatch(/^cannot write the session state \/a\/b\/s.json: .*EIO.*; see docs/)
        if (step <= 5) expect(yield* store.read(id)).toEqual(old)
      }
      expect(failed).toEqual(["mkdir", "open", "write", "fsync", "rename", "open", "fsync"])
    })
  )

  it.live("a directory with no permission is Write", () =>
    Effect.gen(function* () {
      const directory = scratch()
      const store = yield* live(directory)
      const error = yield* withoutAccessTo(directory)(Effect.flip(store.raise(id, SessionState.initial, Label.highest)))
      expect(error).toMatchObject({ _tag: "Write", path: store.path(id), cause: { reason: "PermissionDenied" } })
    })
  )
})
