/** Gives a credential file another content in one step, with its rights and its time. */

import { randomUUID } from "node:crypto"
import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { Noting } from "../sessionNotes.js"

export const replaceFile = (path: string, content: Buffer): Noting<void> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const { mode, mtime } = yield* fs.stat(path)
    // If this is left behind, its name still marks it as a credential.
    const draft = Path.join(Path.dirname(path), `.${randomUUID()}.key`)
    const file = yield* fs.open(draft, { flag: "wx", mode: 0o600 })
    yield* Effect.all([
      file.writeAll(content),
      file.sync,
      fs.chmod(draft, mode & 0o777),
      Option.isSome(mtime) ? fs.utimes(draft, mtime.value, mtime.value) : Effect.void,
      fs.rename(draft, path)
    ]).pipe(Effect.onError(() => Effect.ignore(fs.remove(draft))))
  }).pipe(Effect.scoped)
