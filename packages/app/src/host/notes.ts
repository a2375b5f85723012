/** Notes between running processes, in `<home>/run`. They outlive the process that wrote them, but not a power cut. */

import * as Path from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { DurableFile } from "highwater/state"

export const runFolder = (home: string, ...names: ReadonlyArray<string>): string => Path.join(home, "run", ...names)

type Step = Effect.Effect<void, PlatformError>

/** Runs a step that makes this file, and makes its folder if the step needs that. */
export const inItsFolder = (fs: FileSystem.FileSystem, path: string, step: Step): Step =>
  Effect.catchIf(step, DurableFile.isNotFound, () =>
    Effect.zipRight(DurableFile.makeDirectory(fs, Path.dirname(path)), step)
  )

export const leaveNote = (fs: FileSystem.FileSystem, path: string, value: unknown): Step =>
  inItsFolder(fs, path, fs.writeFile(path, Buffer.from(JSON.stringify(value)), { mode: 0o600 }))

/** For a look on which a guard depends. Only a file that is not there gives undefined. */
export const ifThere = <A, R>(
  look: Effect.Effect<A, PlatformError, R>
): Effect.Effect<A | undefined, PlatformError, R> =>
  Effect.catchIf(look, DurableFile.isNotFound, () => Effect.succeed(undefined))

export const namesIn = (fs: FileSystem.FileSystem, folder: string): Effect.Effect<Array<string>> =>
  Effect.orElseSucceed(fs.readDirectory(folder), () => [])

export const readNote = (fs: FileSystem.FileSystem, path: string): Effect.Effect<string | undefined> =>
  Effect.orElseSucceed(fs.readFileString(path), () => undefined)

const DAY_MILLIS = 24 * 60 * 60 * 1000

export const isDaysOld = (
  fs: FileSystem.FileSystem,
  path: string,
  days: number
): Effect.Effect<boolean, PlatformError> =>
  Effect.zipWith(Clock.currentTimeMillis, fs.stat(path), (now, { mtime }) =>
    Option.exists(mtime, (at) => now - at.getTime() > days * DAY_MILLIS)
  )

export const removeIfDayOld = (fs: FileSystem.FileSystem, path: string): Effect.Effect<void> =>
  Effect.ignore(Effect.whenEffect(fs.remove(path), isDaysOld(fs, path, 1)))
