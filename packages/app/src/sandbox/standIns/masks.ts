/**
 * The files that are mounted over credential files. All sandboxes share one mask for a file, so that each sees the others'
 * edits, and it lies in `<home>/run/masks` only while a sandbox has it.
 */

import { hash } from "node:crypto"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { ifThere, inItsFolder, runFolder } from "../../host/notes.js"
import { remember } from "../../host/watch/Workspace.js"
import { layersOf, type Policy } from "../../policy/Policy.js"
import { Secret } from "../../workspace/scan.js"
import { everySession, notesOf, type Noting } from "../sessionNotes.js"
import { type Cover, isByValue } from "./covers.js"
import { keyedDigest, sealed } from "./sealing.js"

const Editable = Schema.Struct({
  ...Secret.fields,
  /** A keyed digest of the real content that the mask stands for. */
  base: Schema.String,
  /** The mask as it was when it last agreed with the real file. */
  version: Schema.String
})
export type Editable = typeof Editable.Type

/** The masks that a command may write, by their names. */
export const editables = notesOf("masks", Editable)

export interface Masked extends Cover {
  /** The path of its mask. Absent for what is closed to a sandbox. */
  readonly mask?: string | undefined
  readonly isEditable?: boolean | undefined
}

export const maskPath = (home: string, name: string): string => runFolder(home, "masks", name)

export interface MaskFile {
  readonly content: Buffer
  readonly mode: number
  readonly version: string
}

const RIGHTS = 0o777

const versionOf = (content: Uint8Array, mode: number, mtime: Option.Option<Date>): string =>
  `${hash("sha256", content)} ${mode & RIGHTS} ${Math.round((Option.getOrNull(mtime)?.getTime() ?? 0) / 1000)}`

export const readMask = (home: string, name: string): Noting<MaskFile | undefined> =>
  Effect.gen(function* () {
    const [fs, path] = [yield* FileSystem.FileSystem, maskPath(home, name)]
    const { mode, mtime } = yield* fs.stat(path)
    // A command may have taken its owner's right to read away.
    if ((mode & 0o400) === 0) yield* fs.chmod(path, mode | 0o400)
    const content = Buffer.from(yield* fs.readFile(path))
    return { content, mode: (mode & RIGHTS) | 0o400, version: versionOf(content, mode | 0o400, mtime) }
  }).pipe(ifThere)

/** A mask has its file's rights and time, so that a build finds the file unchanged. */
const makeMask = Effect.fnUntraced(function* (home: string, key: Uint8Array, policy: Policy, cover: Cover) {
  const [fs, desk, { path, real, by, file }] = [yield* FileSystem.FileSystem, everySession(home), cover]
  const info = typeof file === "object" ? yield* ifThere(fs.stat(real)) : undefined
  if (typeof file !== "object" || info === undefined) return cover
  // A session under a looser policy must not write the mask that a stricter one shows.
  const name = hash("sha256", JSON.stringify([path, real, by, layersOf(policy).map((layer) => layer.hash)]))
  const [at, content, mode] = [
    maskPath(home, name),
    yield* sealed(home, key, cover, file),
    (info.mode & RIGHTS) | 0o400
  ]
  const isEditable = isByValue(cover) && (yield* Effect.isSuccess(fs.access(real, { writable: true })))
  const [version, found] = [versionOf(content, mode, info.mtime), yield* readMask(home, name)]
  const known = found && (yield* editables.read(desk, name))
  const hasEdit = known !== undefined && known.version !== found?.version
  if (found?.version !== version && !hasEdit) {
    if (found !== undefined) yield* fs.chmod(at, 0o600)
    yield* inItsFolder(fs, at, fs.writeFile(at, content, { mode: 0o600 }))
    yield* fs.chmod(at, mode)
    if (Option.isSome(info.mtime)) yield* fs.utimes(at, info.mtime.value, info.mtime.value)
  }
  const base = keyedDigest(key, file.content)
  if (isEditable && !hasEdit && (known?.version !== version || known.base !== base))
    yield* editables.write(desk, name, { path, real, by, base, version })
  return { ...cover, mask: at, isEditable }
})

/** Two commands that start together must not both write one mask. */
const inTurn = Effect.unsafeMakeSemaphore(1).withPermits(1)

/** A mask follows its real file in place, so a sandbox that has it mounted sees the change. */
export const masksFor = (
  home: string,
  key: Uint8Array,
  policy: Policy,
  covers: ReadonlyArray<Cover>
): Noting<Array<Masked>> =>
  remember(
    ["masks", home, key, policy, covers],
    inTurn(
      Effect.forEach(
        covers,
        (cover): Noting<Masked> => {
          const { path, real, by, names, file } = cover
          return remember(
            ["mask", home, key, policy, JSON.stringify([path, real, by, names]), file],
            makeMask(home, key, policy, cover)
          )
        },
        { concurrency: 8 }
      )
    )
  )

export const masksBut = (home: string, used: ReadonlySet<string>): Noting<Array<string>> =>
  Effect.gen(function* () {
    const [fs, folder] = [yield* FileSystem.FileSystem, runFolder(home, "masks")]
    const names = yield* remember(["mask names", home], ifThere(fs.readDirectory(folder)))
    return (names ?? []).filter((name) => !used.has(`${folder}/${name}`))
  })

export const removeMasksBut = (home: string, used: ReadonlySet<string>): Noting<void> =>
  Effect.gen(function* () {
    for (const name of yield* masksBut(home, used)) {
      yield* editables.remove(everySession(home), name)
      yield* ifThere((yield* FileSystem.FileSystem).remove(maskPath(home, name)))
    }
  })
