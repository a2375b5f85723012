/** Notes between running processes, in `<home>/run`. They outlive the process that wrote them, but not a power cut. */

import * as Path from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { DurableFile } from "highwater/state"

export const runFolder = (home: string, ...names: ReadonlyArray<string>): string => Path.join(home, "run", ...names)

export const leaveNote = (
  fs: FileSystem.FileSystem,
  path: string,
  value: unknown
): Effect.Effect<void, PlatformError> => {
  const write = fs.writeFile(path, Buffer.from(JSON.stringify(value)), { mode: 0o600 })
  return Effect.catchIf(write, DurableFile.isNotFound, () =>
    Effect.zipRight(DurableFile.makeDirectory(fs, Path.dirname(path)), write)
  )
}

export const namesIn = (fs: FileSystem.FileSystem, folder: string): Effect.Effect<Array<string>> =>
  Effect.orElseSucceed(fs.readDirectory(folder), () => [])

export const readNote = (fs: FileSystem.FileSystem, path: string): Effect.Effect<string | undefined> =>
  Effect.orElseSucceed(fs.readFileString(path), () => undefined)
