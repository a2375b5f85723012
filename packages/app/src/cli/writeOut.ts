import { randomUUID } from "node:crypto"
import * as Path from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { DurableFile } from "highwater/state"
import { causeText, type Failure } from "../model/causes.js"
import { CannotDo } from "./Error.js"

/** Writes a file for its owner alone, whole or not at all. */
export const writeOut = <R>(
  path: string,
  bytes: Stream.Stream<Uint8Array, Failure, R>
): Effect.Effect<void, Failure, R | FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const draft = `${path}.${randomUUID().slice(0, 8)}.tmp`
    const onDisk = <A, S>(step: Effect.Effect<A, PlatformError, S>) =>
      Effect.mapError(step, (error) => new CannotDo({ message: `cannot write ${path}: ${causeText(error)}` }))
    const fill = Effect.flatMap(onDisk(fs.open(draft, { flag: "wx", mode: 0o600 })), (file) =>
      Effect.zipRight(
        Stream.runForEach(bytes, (chunk) => onDisk(file.writeAll(chunk))),
        onDisk(file.sync)
      )
    )
    yield* Effect.scoped(fill).pipe(
      Effect.zipRight(onDisk(DurableFile.rename(fs, draft, path))),
      Effect.onError(() => Effect.ignore(fs.remove(draft)))
    )
    yield* onDisk(DurableFile.syncDirectory(fs, Path.dirname(path)))
  })
