import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs"
import * as Path from "node:path"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as FileSystem from "@effect/platform/FileSystem"
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Stream from "effect/Stream"
import { BlobStore, Conformance, Digest, FileBackend, MemoryBackend } from "highwater/blobs"
import { scratch, withoutAccessTo } from "../../state/test/support/scratch.js"
import { SimulatedDisk } from "../../state/test/support/SimulatedDisk.js"

const files = (directory) => Effect.provide(FileBackend.make(directory), NodeFileSystem.layer)
const on = (disk) =>
  Effect.map(Effect.provideService(FileBackend.make("/a/blobs"), FileSystem.FileSystem, disk.fs), BlobStore.make)
const bytes = Buffer.from("some bytes")
const digest = Digest.of(bytes)

/** Each read comes in chunks of another size, as from a network. */
const ragged = () => {
  const backend = MemoryBackend.make()
  let size = 70_001
  const cut = (all) => {
    size += 13
    return Array.from({ length: Math.ceil(all.length / size) }, (_, i) => all.subarray(i * size, (i + 1) * size))
  }
  return { ...backend, readStream: (name) => Stream.fromIterableEffect(Effect.map(backend.read(name), cut)) }
}

describe.each([
  ["memory", () => Effect.succeed(MemoryBackend.make())],
  ["memory, in ragged chunks", () => Effect.succeed(ragged())],
  ["files", () => files(`${scratch()}/a/blobs`)]
])("%s", (_, backend) => {
  for (const check of Conformance.checks) it.live(check.name, () => Effect.flatMap(backend(), check.run))
})

for (const [change, apply] of Object.entries({
  altered: (all) => Buffer.from(all).fill(9, 2_500_000, 2_500_001),
  cut: (all) => all.subarray(0, 2_500_000),
  extended: (all) => Buffer.concat([all, bytes])
})) {
  it.live(`getStream emits no unchecked byte of a blob that is ${change} between its passes`, () =>
    Effect.gen(function* () {
      const objects = new Map()
      const backend = MemoryBackend.make(objects)
      const original = Buffer.alloc(3_000_000, "xyz")
      const readStream = (name) =>
        Stream.ensuring(
          backend.readStream(name),
          Effect.sync(() => objects.set(name, apply(original)))
        )
      const store = BlobStore.make({ ...backend, readStream })
      const seen = []
      const stream = store.getStream(yield* store.put(original))
      const error = yield* Effect.flip(Stream.runForEach(stream, (chunk) => Effect.sync(() => seen.push(chunk))))
      expect(error._tag).toBe("Corrupt")
      expect(original.indexOf(Buffer.concat(seen))).toBe(0)
    })
  )
}

describe("on files", () => {
  it.live("a blob is its raw bytes under its digest, with private modes", () =>
    Effect.gen(function* () {
      const root = `${scratch()}/blobs`
      const store = BlobStore.make(yield* files(root))
      yield* store.put(bytes)
      rmSync(root, { recursive: true })
      yield* store.put(bytes)
      const path = `${root}/${digest.slice(0, 2)}/${digest}`
      expect(readFileSync(path)).toEqual(bytes)
      expect([root, Path.dirname(path), path].map((each) => statSync(each).mode & 0o777)).toEqual([0o700, 0o700, 0o600])
    })
  )

  it.live("a store that cannot be reached is Backend, never false or NotFound", () =>
    Effect.gen(function* () {
      const root = scratch()
      const tags = (store) =>
        Effect.forEach([store.has(digest), store.get(digest), store.put(bytes)], (step) =>
          Effect.map(Effect.flip(step), (error) => error._tag)
        )
      writeFileSync(`${root}/file`, "")
      expect(yield* tags(BlobStore.make(yield* files(`${root}/file`)))).toEqual(["Backend", "Backend", "Backend"])
      const store = BlobStore.make(yield* files(root))
      expect(yield* withoutAccessTo(root)(tags(store))).toEqual(["Backend", "Backend", "Backend"])
    })
  )

  it.live("an interrupted put removes its temporary file", () =>
    Effect.gen(function* () {
      const root = scratch()
      const store = BlobStore.make(yield* files(root))
      yield* Effect.timeoutOption(store.putStream(Stream.concat(Stream.make(bytes), Stream.never)), 100)
      expect(readdirSync(root)).toEqual([])
    })
  )

  for (const kind of ["EIO", "ENOSPC", "short"]) {
    it.live(`with ${kind} at each step, a put fails clean or survives power loss, and works afterwards`, () =>
      Effect.gen(function* () {
        const clean = new SimulatedDisk()
        yield* (yield* on(clean)).put(bytes)
        for (const forGood of [false, true]) {
          for (let step = 0; step < clean.trace.length; step++) {
            const disk = new SimulatedDisk()
            const store = yield* on(disk)
            disk.failAt(step, kind, forGood)
            const result = yield* Effect.either(store.put(bytes))
            disk.fault = undefined
            if (Either.isLeft(result)) {
              expect(result.left._tag).toBe("Backend")
              if (yield* store.has(digest)) expect(yield* store.check(digest)).toBe(bytes.length)
              yield* store.put(bytes)
            }
            if (!forGood) expect(disk.names("/a/blobs")).toEqual([digest.slice(0, 2)])
            expect(disk.trace).not.toContain(`unlink /a/blobs/${digest.slice(0, 2)}/${digest}`)
            expect(yield* (yield* on(disk.afterPowerLoss())).check(digest)).toBe(bytes.length)
          }
        }
      })
    )
  }

  it.live("a removal survives power loss", () =>
    Effect.gen(function* () {
      const disk = new SimulatedDisk()
      const store = yield* on(disk)
      yield* store.remove(yield* store.put(bytes))
      expect(yield* (yield* on(disk.afterPowerLoss())).has(digest)).toBe(false)
    })
  )
})
