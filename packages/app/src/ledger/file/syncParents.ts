import * as Path from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { DurableFile } from "highwater/state"
import { ancestry } from "../../classify/path.js"

/**
 * For a home that another process may just have made: a record is only as durable as the folders above it. A folder
 * that we may not write holds nothing that we made.
 */
export const syncParents = (home: string): Effect.Effect<void, PlatformError, FileSystem.FileSystem> =>
  Effect.flatMap(FileSystem.FileSystem, (fs) =>
    Effect.forEach(
      ancestry(Path.dirname(home)),
      (folder) =>
        Effect.whenEffect(
          DurableFile.syncDirectory(fs, folder),
          Effect.isSuccess(fs.access(folder, { readable: true, writable: true }))
        ),
      { discard: true }
    )
  )
