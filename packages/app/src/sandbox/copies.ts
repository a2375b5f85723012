/**
 * pre-commit opens every tracked file to write, and takes unstaged edits away while it runs. So where it may run, a sandbox gets
 * a copy of the project's protected files. What it changes there is reported, and never reaches the real ones.
 */

import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import { inItsFolder, runFolder } from "../host/notes.js"
import { mapOf } from "../model/json.js"
import { blobNames } from "../workspace/credentialFiles.js"
import { type Desk, notesOf, type Noting } from "./sessionNotes.js"

/** What holds more stays read-only. */
const [MOST_ENTRIES, MOST_BYTES] = [500, 16 * 1024 * 1024]

export interface Copy {
  readonly path: string
  readonly from: string
  readonly isFolder: boolean
}

type Entry =
  | { readonly kind: "folder" }
  | { readonly kind: "link"; readonly target: string }
  | { readonly kind: "file"; readonly content: Uint8Array; readonly mode: number }

/** By the path below `root`. Undefined if it is too large, or cannot all be read. The folders in `apart` are left empty. */
const entriesOf = (
  root: string,
  apart: ReadonlyArray<string>
): Effect.Effect<Map<string, Entry> | undefined, never, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const [fs, entries, pending] = [yield* FileSystem.FileSystem, new Map<string, Entry>(), [""]]
    let bytes = 0
    for (const name of pending) {
      const path = Path.join(root, name)
      const target = yield* Effect.orElseSucceed(fs.readLink(path), () => undefined)
      const info = target === undefined ? yield* fs.stat(path) : undefined
      if (pending.length > MOST_ENTRIES || (bytes += Number(info?.size ?? 0)) > MOST_BYTES) return undefined
      if (target !== undefined) entries.set(name, { kind: "link", target })
      if (info?.type === "File") entries.set(name, { kind: "file", content: yield* fs.readFile(path), mode: info.mode })
      if (info?.type !== "Directory") continue
      entries.set(name, { kind: "folder" })
      if (!apart.includes(path)) pending.push(...(yield* fs.readDirectory(path)).map((each) => Path.join(name, each)))
    }
    return entries
  }).pipe(Effect.orElseSucceed(() => undefined))

const digestsOf = (entries: ReadonlyMap<string, Entry>): Record<string, string> =>
  Object.fromEntries(
    [...entries].flatMap(([name, entry]) =>
      entry.kind === "folder"
        ? []
        : [
            [
              name,
              entry.kind === "link"
                ? entry.target
                : `${blobNames(entry.content)[0]?.toString("hex")} ${entry.mode & 0o100}`
            ]
          ]
    )
  )

const lent = notesOf(
  "copies",
  Schema.Array(Schema.Struct({ path: Schema.String, from: Schema.String, digests: mapOf(Schema.String) }))
)

/** `apart` are the folders in them that get mounts of their own. */
export const makeCopies = (
  desk: Desk,
  job: string,
  paths: ReadonlyArray<string>,
  apart: ReadonlyArray<string>
): Noting<Array<Copy>> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const made: Array<Copy & { readonly digests: Record<string, string> }> = []
    yield* Effect.ignore(fs.remove(runFolder(desk.home, "copies", job), { recursive: true }))
    for (const path of paths) {
      const [entries, from] = [yield* entriesOf(path, apart), runFolder(desk.home, "copies", job, String(made.length))]
      if (entries === undefined || Object.keys(digestsOf(entries)).length === 0) continue
      for (const [name, entry] of entries) {
        const to = Path.join(from, name)
        yield* inItsFolder(
          fs,
          to,
          entry.kind === "folder"
            ? fs.makeDirectory(to)
            : entry.kind === "link"
              ? fs.symlink(entry.target, to)
              : fs.writeFile(to, entry.content, { mode: entry.mode })
        )
      }
      made.push({ path, from, isFolder: entries.get("")?.kind === "folder", digests: digestsOf(entries) })
    }
    if (made.length > 0) yield* lent.write(desk, job, made)
    return made
  })

/** Removes an ended sandbox's copies, and gives the real paths of what it had changed in them. */
export const takeCopiesBack = (desk: Desk, job: string): Noting<Array<string>> =>
  Effect.gen(function* () {
    const copies = yield* lent.read(desk, job)
    if (copies === undefined) return []
    const changed = yield* Effect.forEach(copies, ({ path, from, digests }) =>
      Effect.map(entriesOf(from, []), (entries) => {
        const now = entries && digestsOf(entries)
        const names = Object.keys({ ...digests, ...now }).filter((name) => digests[name] !== now?.[name])
        return now === undefined ? [path] : names.map((name) => (name in digests ? Path.join(path, name) : path))
      })
    )
    yield* Effect.ignore(
      (yield* FileSystem.FileSystem).remove(runFolder(desk.home, "copies", job), { recursive: true })
    )
    yield* lent.remove(desk, job)
    return [...new Set(changed.flat())]
  })
