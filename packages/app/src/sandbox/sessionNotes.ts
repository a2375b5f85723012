/** Small files that a conversation's hooks and sandboxes leave for each other, in `<home>/run/sessions/<session>`. */

import { randomUUID } from "node:crypto"
import type { PlatformError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import { DurableFile } from "highwater/state"
import { ifThere, inItsFolder, isDaysOld, leaveNote, namesIn, runFolder } from "../host/notes.js"
import { remember } from "../host/watch/Workspace.js"
import { jsonReaderOf } from "../model/json.js"

/** A home and one of its sessions. */
export interface Desk {
  readonly home: string
  readonly session: string
}

/** For the notes that are the same for every session of a home. */
export const everySession = (home: string): Desk => ({ home, session: "_all" })

export type Noting<A> = Effect.Effect<A, PlatformError, FileSystem.FileSystem>

export interface Notes<A> {
  /** A reader finds the old note or the new one, even if the writer is killed. */
  readonly write: (desk: Desk, name: string, value: A) => Noting<void>
  readonly read: (desk: Desk, name: string) => Noting<A | undefined>
  /** It gives the note as it was. Where `change` gives undefined, nothing is written. */
  readonly update: (desk: Desk, name: string, change: (before: A | undefined) => A | undefined) => Noting<A | undefined>
  readonly remove: (desk: Desk, name: string) => Effect.Effect<void, never, FileSystem.FileSystem>
  readonly all: (desk: Desk) => Noting<Array<readonly [name: string, value: A]>>
}

/**
 * The notes of one kind. A failure to read one is an error, since a check may depend on it. One that a power cut left
 * garbled counts as absent: no sandbox outlives that.
 */
export const notesOf = <A, I>(kind: string, schema: Schema.Schema<A, I>): Notes<A> => {
  const decode = jsonReaderOf(schema)
  // One resident answers all of a conversation's commands, so it is enough that its own changes take turns.
  const inTurn = Effect.unsafeMakeSemaphore(1).withPermits(1)
  const pathOf = ({ home, session }: Desk, name = ""): string => runFolder(home, "sessions", session, kind, name)
  const read: Notes<A>["read"] = (desk, name) =>
    Effect.flatMap(FileSystem.FileSystem, (fs) => Effect.map(ifThere(fs.readFileString(pathOf(desk, name))), decode))
  const write: Notes<A>["write"] = Effect.fnUntraced(function* (desk, name, value) {
    const [fs, path] = [yield* FileSystem.FileSystem, pathOf(desk, name)]
    const draft = runFolder(desk.home, "sessions", desk.session, `${randomUUID()}.tmp`)
    yield* leaveNote(fs, draft, value).pipe(
      Effect.zipRight(inItsFolder(fs, path, DurableFile.rename(fs, draft, path))),
      Effect.onError(() => Effect.ignore(fs.remove(draft)))
    )
  })
  return {
    read,
    write,
    update: (desk, name, change) =>
      inTurn(
        Effect.tap(read(desk, name), (before) => {
          const after = change(before)
          return after === undefined ? Effect.void : write(desk, name, after)
        })
      ),
    remove: (desk, name) =>
      inTurn(Effect.flatMap(FileSystem.FileSystem, (fs) => Effect.ignore(fs.remove(pathOf(desk, name))))),
    all: Effect.fnUntraced(function* (desk) {
      const names = (yield* ifThere((yield* FileSystem.FileSystem).readDirectory(pathOf(desk)))) ?? []
      const values = yield* Effect.forEach(names, (name) => remember(["note", pathOf(desk, name)], read(desk, name)))
      return names.flatMap((name, at) => (values[at] === undefined ? [] : [[name, values[at]] as const]))
    })
  }
}

const KEPT_DAYS = 30

/** Removes the notes of each session that has left none for a month. It looks at every session, so no hook waits for it. */
export const sweepSessionNotes = (home: string): Effect.Effect<void, never, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    for (const session of yield* namesIn(fs, runFolder(home, "sessions"))) {
      // Each note is drafted in this folder, which gives it the time of the latest.
      const folder = runFolder(home, "sessions", session)
      if (yield* isDaysOld(fs, folder, KEPT_DAYS)) yield* fs.remove(folder, { recursive: true })
    }
  }).pipe(Effect.ignore)
