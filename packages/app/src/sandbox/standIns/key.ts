/** The key under which stand-ins are sealed. It lies in the home, which no sandbox can see. */

import { randomBytes } from "node:crypto"
import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { remember } from "../../host/watch/Workspace.js"
import { createOnce, KeyError, keyError } from "../../journal/signingKey.js"

const KEY_BYTES = 32

/** It is made at first use. One that is damaged is not replaced, since stand-ins that only it opens may be all that is left. */
export const standInKey = (home: string): Effect.Effect<Uint8Array, KeyError, FileSystem.FileSystem> =>
  remember(
    ["stand-in key", home],
    Effect.gen(function* () {
      const [fs, path] = [yield* FileSystem.FileSystem, Path.join(home, "stand-ins.key")]
      const key = yield* Effect.unlessEffect(createOnce(fs, path, randomBytes(KEY_BYTES)), fs.exists(path)).pipe(
        Effect.zipRight(fs.readFile(path)),
        Effect.mapError(keyError(path))
      )
      return key.length === KEY_BYTES
        ? key
        : yield* new KeyError({
            path,
            detail: "it is damaged, so put it back from a backup, or remove it to get a new one"
          })
    })
  )
