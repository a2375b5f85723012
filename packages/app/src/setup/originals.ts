/** What each file held before init changed it, so that an undo gives back its very bytes. */

import { hash } from "node:crypto"
import * as Path from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import { DurableFile } from "highwater/state"
import { readNote } from "../host/notes.js"
import { jsonReaderOf } from "../model/json.js"
import type { FileChange } from "./survey.js"

const readKept = jsonReaderOf(Schema.Struct({ left: Schema.String, original: Schema.optional(Schema.String) }))

const pathOf = (home: string, file: string): string =>
  Path.join(home, "originals", `${hash("sha256", file).slice(0, 32)}.json`)

/** The original, if the file is still as init left it. Otherwise the person's later edits must stay. */
const originalOf = (
  fs: FileSystem.FileSystem,
  home: string,
  { file, before }: FileChange
): Effect.Effect<{ readonly text: string | undefined } | undefined> =>
  Effect.map(Effect.map(readNote(fs, pathOf(home, file)), readKept), (kept) =>
    kept?.left === hash("sha256", before ?? "") ? { text: kept.original } : undefined
  )

export const keepOriginal = (
  fs: FileSystem.FileSystem,
  home: string,
  change: FileChange
): Effect.Effect<void, PlatformError> =>
  Effect.flatMap(originalOf(fs, home, change), (earlier) => {
    const original = earlier === undefined ? change.before : earlier.text
    // A text that is guarded in part is no original.
    if (/highwater\.cjs|# highwater:/.test(original ?? "")) return dropOriginal(fs, home, change.file)
    return DurableFile.replace(
      fs,
      pathOf(home, change.file),
      Buffer.from(JSON.stringify({ file: change.file, original, left: hash("sha256", change.after ?? "") }))
    )
  })

export const dropOriginal = (fs: FileSystem.FileSystem, home: string, file: string): Effect.Effect<void> =>
  Effect.ignore(fs.remove(pathOf(home, file)))

export const restoring = (fs: FileSystem.FileSystem, home: string, change: FileChange): Effect.Effect<FileChange> =>
  Effect.map(originalOf(fs, home, change), (original) =>
    original === undefined ? change : { ...change, after: original.text }
  )
