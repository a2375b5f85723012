/** File operations that have reached the disk when they succeed. */

import * as Path from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"

type Step = Effect.Effect<void, PlatformError>

const onWindows = process.platform === "win32"

export const isNotFound = (error: PlatformError): boolean => error._tag === "SystemError" && error.reason === "NotFound"

/** Windows cannot sync a directory; NTFS journals its entries. */
export const syncDirectory = (fs: FileSystem.FileSystem, directory: string): Step =>
  onWindows ? Effect.void : Effect.scoped(Effect.flatMap(fs.open(directory, { flag: "r" }), (handle) => handle.sync))

/** Directories that this process made and could not sync into their parents. They exist, and are not yet durable. */
const unsynced = new Set<string>()

/** Makes a directory and its missing parents, mode 0700, and syncs the parent of each one it made. */
export const makeDirectory = (fs: FileSystem.FileSystem, directory: string): Step => {
  const parent = Path.dirname(directory)
  const syncIntoParent = Effect.suspend(() => {
    unsynced.add(directory)
    return Effect.map(syncDirectory(fs, parent), () => void unsynced.delete(directory))
  })
  const makeOne = Effect.matchEffect(fs.makeDirectory(directory, { mode: 0o700 }), {
    onSuccess: () => syncIntoParent,
    onFailure: (error): Step => {
      if (error._tag !== "SystemError" || error.reason !== "AlreadyExists") return error
      return unsynced.has(directory) ? syncIntoParent : Effect.void
    }
  })
  const withParents = Effect.suspend(() => Effect.zipRight(makeDirectory(fs, parent), makeOne))
  if (parent === directory) return Effect.void
  return Effect.suspend(() =>
    unsynced.has(parent) ? withParents : Effect.catchIf(makeOne, isNotFound, () => withParents)
  )
}

/** Windows refuses to rename over a file while a reader or a virus scanner has it open. */
export const rename = (fs: FileSystem.FileSystem, from: string, to: string): Step =>
  onWindows
    ? Effect.retry(fs.rename(from, to), { times: 40, schedule: Schedule.spaced(25), while: (e) => !isNotFound(e) })
    : fs.rename(from, to)

/** Replaces a file in one step, through `<path>.tmp`. Callers that may race hold a lock. */
export const replace = (fs: FileSystem.FileSystem, path: string, bytes: Uint8Array, mode = 0o600): Step =>
  Effect.gen(function* () {
    const temporary = `${path}.tmp`
    yield* makeDirectory(fs, Path.dirname(path))
    yield* Effect.scoped(
      Effect.flatMap(fs.open(temporary, { flag: "w", mode }), (file) =>
        Effect.zipRight(file.writeAll(bytes), file.sync)
      )
    )
    yield* rename(fs, temporary, path)
    yield* syncDirectory(fs, Path.dirname(path))
  }).pipe(Effect.uninterruptible)
