/** Small files that a conversation's hooks and sandboxes leave for each other, in `<home>/run/sessions/<session>`. */

import * as Path from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import { isDaysOld, leaveNote, namesIn, readNote, runFolder } from "../gate/notes.js"
import { jsonReaderOf } from "../model/json.js"

/** A home and one of its sessions. */
export interface Desk {
  readonly home: string
  readonly session: string
}

/** For the notes that are the same for every session of a home. */
export const everySession = (home: string): Desk => ({ home, session: "_all" })

type Step<A, E = never> = Effect.Effect<A, E, FileSystem.FileSystem>

export interface Notes<A> {
  readonly write: (desk: Desk, name: string, value: A) => Step<void, PlatformError>
  readonly read: (desk: Desk, name: string) => Step<A | undefined>
  readonly remove: (desk: Desk, name: string) => Step<void>
  readonly all: (desk: Desk) => Step<Array<readonly [name: string, value: A]>>
}

/** The notes of one kind. One that cannot be read counts as absent. */
export const notesOf = <A, I>(kind: string, schema: Schema.Schema<A, I>): Notes<A> => {
  const decode = jsonReaderOf(schema)
  const pathOf = ({ home, session }: Desk, name = ""): string => runFolder(home, "sessions", session, kind, name)
  const read: Notes<A>["read"] = (desk, name) =>
    Effect.flatMap(FileSystem.FileSystem, (fs) => Effect.map(readNote(fs, pathOf(desk, name)), decode))
  return {
    read,
    write: (desk, name, value) =>
      Effect.flatMap(FileSystem.FileSystem, (fs) => leaveNote(fs, pathOf(desk, name), value)),
    remove: (desk, name) => Effect.flatMap(FileSystem.FileSystem, (fs) => Effect.ignore(fs.remove(pathOf(desk, name)))),
    all: Effect.fnUntraced(function* (desk) {
      const names = yield* namesIn(yield* FileSystem.FileSystem, pathOf(desk))
      const values = yield* Effect.forEach(names, (name) => read(desk, name))
      return names.flatMap((name, at) => (values[at] === undefined ? [] : [[name, values[at]] as const]))
    })
  }
}

const KEPT_DAYS = 30

/** Removes the notes of each session that has left none for a month. It looks at every session, so no hook waits for it. */
export const sweepSessionNotes = (home: string): Step<void> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const isOld = (path: string) => isDaysOld(fs, path, KEPT_DAYS)
    for (const session of yield* namesIn(fs, runFolder(home, "sessions"))) {
      const folder = runFolder(home, "sessions", session)
      // A new note changes only the folder of its kind.
      const kinds = (yield* isOld(folder)) ? yield* namesIn(fs, folder) : undefined
      if (kinds && (yield* Effect.every(kinds, (kind) => isOld(Path.join(folder, kind)))))
        yield* fs.remove(folder, { recursive: true })
    }
  }).pipe(Effect.ignore)
