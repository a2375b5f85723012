/** Keeps the last file that was used open, since opening and closing in a Scope costs more than an append does. */

import type { PlatformError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import * as Scope from "effect/Scope"

export interface Lease {
  readonly path: string
  readonly file: FileSystem.File
  readonly ino: number | undefined
  readonly close: Effect.Effect<void>
}

export interface SpareFile {
  /**
   * Opens `path` to append, unless the spare is still the file of that name. Follow it with `keep` or `close`. A caller
   * that has just looked at the file gives its `ino`, and saves another look.
   */
  readonly take: (path: string, ino?: number) => Effect.Effect<Lease, PlatformError>
  readonly keep: (lease: Lease) => Effect.Effect<void>
}

/** On Windows, an open file would keep its name from being used again. */
const mayKeep = process.platform !== "win32"

export const make: Effect.Effect<SpareFile, never, FileSystem.FileSystem | Scope.Scope> = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  let spare: Lease | undefined
  let keeping = mayKeep
  yield* Effect.addFinalizer(() => {
    keeping = false
    return spare?.close ?? Effect.void
  })

  const open = (path: string): Effect.Effect<Lease, PlatformError> =>
    Effect.flatMap(Scope.make(), (scope) => {
      const close = Scope.close(scope, Exit.void)
      return Scope.extend(fs.open(path, { flag: "a+", mode: 0o600 }), scope).pipe(
        Effect.flatMap((file) =>
          Effect.map(file.stat, ({ ino }) => ({ path, file, ino: Option.getOrUndefined(ino), close }))
        ),
        Effect.onError(() => close)
      )
    })

  return {
    take: (path, seenIno) =>
      Effect.suspend(() => {
        const lease = spare
        if (!keeping || lease?.path !== path) return open(path)
        spare = undefined
        if (seenIno !== undefined && seenIno === lease.ino) return Effect.succeed(lease)
        const reopen = (): Effect.Effect<Lease, PlatformError> => Effect.zipRight(lease.close, open(path))
        return Effect.matchEffect(fs.stat(path), {
          onFailure: reopen,
          onSuccess: ({ ino }) => (Option.getOrNull(ino) === lease.ino ? Effect.succeed(lease) : reopen())
        })
      }),
    keep: (lease) =>
      Effect.suspend(() => {
        if (!keeping) return lease.close
        const before = spare
        spare = lease
        return before?.close ?? Effect.void
      })
  }
})
