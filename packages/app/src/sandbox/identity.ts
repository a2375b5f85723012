/** What tells a file from another that has taken its place. */

import type * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"

export const identityIn = ({ ino, birthtime }: FileSystem.File.Info): string =>
  `${Option.getOrNull(ino)} ${Option.getOrNull(birthtime)?.getTime()}`

/** By path. A file that is not there is left out. */
export const identities = (
  fs: FileSystem.FileSystem,
  paths: ReadonlyArray<string>
): Effect.Effect<Record<string, string>> =>
  Effect.map(
    Effect.forEach(
      paths,
      (path) =>
        Effect.match(fs.stat(path), { onFailure: () => [], onSuccess: (info) => [[path, identityIn(info)] as const] }),
      { concurrency: 8 }
    ),
    (pairs) => Object.fromEntries(pairs.flat())
  )
