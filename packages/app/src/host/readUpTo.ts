import { createReadStream } from "node:fs"
import { type PlatformError, SystemError } from "@effect/platform/Error"
import type * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { asError } from "../model/causes.js"

/**
 * A file that a person has named, cut one byte past the limit. It may be a pipe or a device with no end, which FileSystem
 * cannot read, since it reads at a position.
 */
export const readUpTo = (
  fs: FileSystem.FileSystem,
  path: string,
  mostBytes: number
): Effect.Effect<Uint8Array, PlatformError> =>
  Effect.flatMap(fs.stat(path), ({ type, size }) =>
    type === "Directory" || (type === "File" && size <= mostBytes)
      ? fs.readFile(path)
      : Effect.tryPromise({
          try: async () => Buffer.concat(await createReadStream(path, { end: mostBytes }).toArray()),
          catch: (cause) =>
            new SystemError({
              module: "FileSystem",
              method: "readFile",
              reason: "Unknown",
              pathOrDescriptor: path,
              description: asError(cause).message
            })
        })
  )
