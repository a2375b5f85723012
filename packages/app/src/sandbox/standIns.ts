/** Which of the secrets that a survey found get a stand-in, and with what text. */

import { createHash } from "node:crypto"
import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { examplesFor, isDotenv, STAND_IN, standInText } from "../classify/standIns.js"
import { checkoutAt, indexOf } from "../gate/checkouts.js"
import { consult } from "../gate/consult.js"
import type { Secret } from "../gate/survey.js"

export const blobNames = (content: Uint8Array): Array<Buffer> =>
  ["sha1", "sha256"].map((kind) => createHash(kind).update(`blob ${content.length}\0`).update(content).digest())

const LONGEST_READ = 1024 * 1024

/** What `highwater peek` prints, and a sandbox shows. Undefined if the file has nothing to hide. */
export const standInOf = (fs: FileSystem.FileSystem, path: string): Effect.Effect<string | undefined> =>
  consult(fs, (disk) => {
    const content = disk.part(path, LONGEST_READ)
    return content.length === LONGEST_READ
      ? `# ${STAND_IN}\n`
      : standInText(path, content.toString(), isDotenv(path) ? examplesFor(path).map(disk.text) : [])
  })

/** Any command can put a name into git's index. Only one that could read the file can put the hash of its content there. */
const isStored = (
  fs: FileSystem.FileSystem,
  path: string,
  indexAt: (folder: string) => Effect.Effect<Buffer | undefined>
) =>
  Effect.zipWith(
    indexAt(Path.dirname(path)),
    consult(fs, (disk) => disk.part(path, LONGEST_READ)),
    (index, content) => blobNames(content).some((name) => index?.includes(name))
  )

export interface Cover extends Secret {
  /** Absent for a folder, which is hidden whole. */
  readonly text?: string | undefined
}

/** `isInProject` says where a file that git tracks is left alone. */
export const coversFor = (
  fs: FileSystem.FileSystem,
  secrets: ReadonlyArray<Secret>,
  isInProject: (path: string) => boolean
): Effect.Effect<Array<Cover>> =>
  Effect.gen(function* () {
    const indexAt = yield* Effect.cachedFunction((folder: string) =>
      Effect.flatMap(checkoutAt(fs, folder), (checkout) =>
        checkout === undefined ? Effect.succeed(undefined) : indexOf(fs, checkout)
      )
    )
    const coverFor = Effect.fnUntraced(function* (secret: Secret): Effect.fn.Return<Array<Cover>> {
      const { path, real, by } = secret
      const type = yield* Effect.match(fs.stat(real), { onFailure: () => undefined, onSuccess: (info) => info.type })
      if (type === "Directory") return by === "name" ? [] : [secret]
      const text = type === "File" ? yield* standInOf(fs, path) : undefined
      const isLeft = text === undefined || (by === "name" && isInProject(real) && (yield* isStored(fs, real, indexAt)))
      return isLeft ? [] : [{ ...secret, text }]
    })
    return (yield* Effect.forEach(secrets, coverFor, { concurrency: 8 })).flat()
  })
