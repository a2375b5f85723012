/** Which of the secrets that a survey found get a stand-in, and with what text. */

import { createHash } from "node:crypto"
import * as Path from "node:path"
import type * as FileSystem from "@effect/platform/FileSystem"
import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import { isWithin } from "../classify/path.js"
import { examplesFor, isDotenv, STAND_IN, standInText } from "../classify/standIns.js"
import { checkoutAt, indexOf } from "../gate/checkouts.js"
import { consult } from "../gate/consult.js"
import { Secret } from "../gate/survey.js"
import { type Desk, notesOf, type Noting } from "./sessionNotes.js"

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

/** In `projects`, a file that git tracks is left alone. */
export const coversFor = (
  fs: FileSystem.FileSystem,
  secrets: ReadonlyArray<Secret>,
  projects: ReadonlyArray<string>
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
      const isInProject = projects.some((project) => isWithin(real, project))
      const isLeft = text === undefined || (by === "name" && isInProject && (yield* isStored(fs, real, indexAt)))
      return isLeft ? [] : [{ ...secret, text }]
    })
    return (yield* Effect.forEach(secrets, coverFor, { concurrency: 8 })).flat()
  })

const covered = notesOf("covered", Schema.Array(Secret))

/** The files that had a stand-in earlier in the session, and have none among these. One may be in the middle of a save. */
export const lapsedBeside = (desk: Desk, covers: ReadonlyArray<Cover>): Noting<Array<Secret>> => {
  const now = covers.flatMap(({ path, real, by, text }) => (text === undefined ? [] : [{ path, real, by }]))
  const paths = new Set(now.map(({ path }) => path))
  const lapsedOf = (earlier: ReadonlyArray<Secret> = []) => earlier.filter(({ path }) => !paths.has(path))
  const withNew = (earlier: ReadonlyArray<Secret> = []) => {
    const all = [...lapsedOf(earlier), ...now]
    return all.length > earlier.length ? all : undefined
  }
  return Effect.map(covered.update(desk, "files", withNew), lapsedOf)
}
