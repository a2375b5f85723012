/** Quick looks at a client's own files. One that cannot be read says nothing. */

import { closeSync, constants, fstatSync, openSync, readdirSync, readSync } from "node:fs"
import * as Either from "effect/Either"

/** Up to so many bytes from a file's start or, if negative, from its end. */
export const readPart = (path: string | undefined, bytes: number): Buffer =>
  Either.getOrElse(
    Either.try(() => {
      const file = openSync(path ?? "", constants.O_RDONLY | constants.O_NONBLOCK)
      try {
        const { size } = fstatSync(file)
        const buffer = Buffer.allocUnsafe(Math.min(size, Math.abs(bytes)))
        return buffer.subarray(0, readSync(file, buffer, 0, buffer.length, bytes < 0 ? size - buffer.length : 0))
      } finally {
        closeSync(file)
      }
    }),
    () => Buffer.alloc(0)
  )

export const readText = (path: string): string => readPart(path, 4 * 1024 * 1024).toString()

export const listFolder = (path: string): Array<string> =>
  Either.getOrElse(
    Either.try(() => readdirSync(path)),
    () => []
  )
