import { lstatSync } from "node:fs"
import * as Either from "effect/Either"

/** It goes by the inode's own time, which no program can set back, and which the FileSystem service does not give. */
export const isUnchangedSince = (path: string, millis: number): boolean =>
  Either.getOrElse(
    Either.try(() => lstatSync(path).ctimeMs < millis),
    () => false
  )
