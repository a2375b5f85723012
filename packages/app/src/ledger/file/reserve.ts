/** Removing a session begins with a signed note of that. So a home holds a little space back, for when its disk is full. */

import { randomBytes, randomUUID } from "node:crypto"
import * as Path from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { causeText } from "../../model/causes.js"

const RESERVE_BYTES = 256 * 1024

type Step<A, E = never> = Effect.Effect<A, E, FileSystem.FileSystem>

const reserveIn = (home: string): string => Path.join(home, "reserve")

/** Writes a file that no file system can compress, and takes it away again unless `keep` has moved it. */
const withFile = (
  folder: string,
  bytes: number,
  keep: (fs: FileSystem.FileSystem, path: string) => Effect.Effect<void, PlatformError> = () => Effect.void
): Step<void, PlatformError> =>
  Effect.flatMap(FileSystem.FileSystem, (fs) => {
    const path = Path.join(folder, `tmp-${randomUUID()}`)
    return Effect.flatMap(fs.open(path, { flag: "wx", mode: 0o600 }), (file) =>
      Effect.zipRight(file.writeAll(randomBytes(bytes)), file.sync)
    ).pipe(Effect.scoped, Effect.zipRight(keep(fs, path)), Effect.ensuring(Effect.ignore(fs.remove(path))))
  })

/** Why a folder does not take the few files of a call, if it does not. */
export const whyUnwritable = (folder: string): Step<{ readonly cause: string; readonly isFull: boolean } | undefined> =>
  Effect.match(withFile(folder, 64 * 1024), {
    onSuccess: () => undefined,
    onFailure: (error) => ({ cause: causeText(error), isFull: /ENOSPC|EDQUOT|-122/.test(causeText(error)) })
  })

/** It is made only where much more would fit, so that it never takes what a removal has just freed. */
export const keepReserve = (home: string): Step<void> =>
  Effect.flatMap(FileSystem.FileSystem, ({ exists }) =>
    Effect.unlessEffect(
      withFile(home, 4 * RESERVE_BYTES, (fs, path) =>
        Effect.zipRight(fs.truncate(path, RESERVE_BYTES), fs.rename(path, reserveIn(home)))
      ),
      exists(reserveIn(home))
    )
  ).pipe(Effect.ignore)

export const spendReserveIfFull = (home: string): Step<void> =>
  Effect.gen(function* () {
    if ((yield* whyUnwritable(home))?.isFull)
      yield* Effect.ignore((yield* FileSystem.FileSystem).remove(reserveIn(home)))
  })
