/** Which of the secrets that a survey found get a stand-in, and with what text. */

import { createHash } from "node:crypto"
import * as Path from "node:path"
import type * as FileSystem from "@effect/platform/FileSystem"
import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import { DurableFile } from "highwater/state"
import { isWithin } from "../classify/path.js"
import { examplesFor, isDotenv, STAND_IN, standInText } from "../classify/standIns.js"
import { checkoutAt, indexOf } from "../gate/checkouts.js"
import { consult, readPart } from "../gate/consult.js"
import { Secret, without } from "../gate/survey.js"
import { type Desk, notesOf, type Noting } from "./sessionNotes.js"

export const blobNames = (content: Uint8Array): Array<Buffer> =>
  ["sha1", "sha256"].map((kind) => createHash(kind).update(`blob ${content.length}\0`).update(content).digest())

const LONGEST_READ = 1024 * 1024
const NOTHING_SHOWN = `# ${STAND_IN}\n`

type IndexAt = (folder: string) => Effect.Effect<Buffer | undefined>

const indexAround =
  (fs: FileSystem.FileSystem): IndexAt =>
  (folder) =>
    Effect.flatMap(checkoutAt(fs, folder), (checkout) =>
      checkout === undefined ? Effect.succeed(undefined) : indexOf(fs, checkout)
    )

/** Any command can put a name into git's index. Only one that could read the file can put the hash of its content there. */
const isStored = (path: string, content: Buffer, indexAt: IndexAt): Effect.Effect<boolean> =>
  Effect.map(indexAt(Path.dirname(path)), (index) => blobNames(content).some((name) => index?.includes(name)))

/** An example that git does not store may be a copy of the file itself, or a link to it. */
const examplesOf = (fs: FileSystem.FileSystem, path: string, indexAt: IndexAt): Effect.Effect<Array<string>> =>
  consult(fs, (disk) => (isDotenv(path) ? examplesFor(path) : []).map((each) => disk.part(each, LONGEST_READ))).pipe(
    Effect.flatMap(
      Effect.filter((content) => (content.length === 0 ? Effect.succeed(false) : isStored(path, content, indexAt)))
    ),
    Effect.map((stored) => stored.map(String))
  )

/** Undefined if it is too long, or cannot be read now. Its owner could make it readable at any time. */
const contentOf = (fs: FileSystem.FileSystem, path: string): Effect.Effect<Buffer | undefined> =>
  Effect.match(readPart(fs, path, LONGEST_READ), {
    onFailure: (error) => (DurableFile.isNotFound(error) ? Buffer.alloc(0) : undefined),
    onSuccess: (content) => (content.length === LONGEST_READ ? undefined : content)
  })

/** What `highwater peek` prints. Undefined if the file has nothing to hide. */
export const standInOf = (fs: FileSystem.FileSystem, path: string): Effect.Effect<string | undefined> =>
  Effect.zipWith(contentOf(fs, path), examplesOf(fs, path, indexAround(fs)), (content, examples) =>
    content === undefined ? NOTHING_SHOWN : standInText(path, content.toString(), examples)
  )

export interface Cover extends Secret {
  /** Absent for a folder, which is hidden whole. */
  readonly text?: string | undefined
}

/** In `projects`, a file that git tracks is left alone, and so is a value that a tracked example gives. */
export const coversFor = (
  fs: FileSystem.FileSystem,
  secrets: ReadonlyArray<Secret>,
  projects: ReadonlyArray<string>
): Effect.Effect<Array<Cover>> =>
  Effect.gen(function* () {
    const indexAt = yield* Effect.cachedFunction(indexAround(fs))
    const coverFor = Effect.fnUntraced(function* (secret: Secret): Effect.fn.Return<Array<Cover>> {
      const { path, real, by } = secret
      const type = yield* Effect.match(fs.stat(real), {
        onFailure: (error) =>
          error._tag === "SystemError" && error.reason === "PermissionDenied" ? "File" : undefined,
        onSuccess: (info) => info.type
      })
      if (type === "Directory") return by === "name" ? [] : [secret]
      if (type !== "File") return []
      const content = yield* contentOf(fs, real)
      if (content === undefined) return [{ ...secret, text: NOTHING_SHOWN }]
      const isInProject = projects.some((project) => isWithin(real, project))
      const text = standInText(path, content.toString(), isInProject ? yield* examplesOf(fs, path, indexAt) : [])
      const isLeft = text === undefined || (by === "name" && isInProject && (yield* isStored(real, content, indexAt)))
      return isLeft ? [] : [{ ...secret, text }]
    })
    return (yield* Effect.forEach(secrets, coverFor, { concurrency: 8 })).flat()
  })

const covered = notesOf("covered", Schema.Array(Secret))

/** The files that have had a stand-in in the session. */
export const coveredEarlier = (desk: Desk): Noting<ReadonlyArray<Secret>> =>
  Effect.map(covered.read(desk, "files"), (files) => files ?? [])

export const noteCovered = (desk: Desk, covers: ReadonlyArray<Cover>): Noting<void> =>
  covered.update(desk, "files", (earlier = []) => {
    const files = covers.flatMap(({ text, ...secret }) => (text === undefined ? [] : [secret]))
    const added = without(files, earlier)
    return added.length === 0 ? undefined : [...earlier, ...added]
  })
