import * as FileSystem from "@effect/platform/FileSystem"
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { MemoryFileSystem } from "highwater/state"
import { spendReserveIfFull } from "../../src/ledger/file/reserve.js"

const failingWith = (code) => () => {
  throw Object.assign(new Error(`${code}: injected`), { code })
}

it.effect.each([
  { title: "is kept while the disk has room", faults: {}, left: ["reserve"] },
  { title: "is kept when the disk fails in another way", faults: { write: failingWith("EIO") }, left: ["reserve"] },
  { title: "is spent when a write finds the disk full", faults: { write: failingWith("ENOSPC") }, left: [] },
  // A network file system may take every write, and refuse only when they are flushed.
  { title: "is spent when only the fsync finds the disk full", faults: { fsync: failingWith("ENOSPC") }, left: [] }
])("the reserve $title", ({ faults, left }) =>
  Effect.gen(function* () {
    const disk = MemoryFileSystem.syscalls()
    disk.mkdir("/home", 0o700)
    disk.open("/home/reserve", "w", 0o600)
    const fs = MemoryFileSystem.make({ ...disk, ...faults })
    yield* Effect.provideService(spendReserveIfFull("/home"), FileSystem.FileSystem, fs)
    expect(disk.readdir("/home")).toEqual(left)
  })
)
