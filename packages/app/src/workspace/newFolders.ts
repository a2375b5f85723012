/** A folder that a conversation has made in plain sight is a place of work for it, as a new checkout there is. */

import { hash } from "node:crypto"
import * as Path from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { isWritablePlace, mayBeProject, type Places } from "../classify/guarded.js"
import { ancestry, isWithin } from "../classify/path.js"
import { lookAround } from "../host/consult.js"
import { leaveNote, namesIn, runFolder } from "../host/notes.js"
import { remember } from "../host/watch/Workspace.js"
import type { System } from "../model/Machine.js"

/** Each folder has a note here, under its path's hash. */
const notesIn = (home: string, session: string): string => runFolder(home, "sessions", session, "made")

/** Whether what a conversation makes at this real path is in plain sight, near its work. */
export const mayBeNewPlace = (path: string, { userHome, projects, guarded }: Places, system: System): boolean =>
  mayBeProject(path, system) &&
  !guarded.some((each) => isWithin(each, path)) &&
  [userHome, ...projects.map((each) => Path.dirname(each))].some((near) => isWithin(path, near))

/**
 * Where the user's own folder is the project, a sandbox has a mount for each of its entries. These are the entries that the
 * real paths would lie in, and that are not there yet.
 */
export const newInHome = (
  paths: ReadonlyArray<string>,
  places: Places
): Effect.Effect<Array<string>, never, FileSystem.FileSystem> =>
  places.projects.some((project) => isWithin(places.userHome, project))
    ? lookAround(({ disk }) =>
        paths
          .flatMap(ancestry)
          .filter(
            (path) => Path.dirname(path) === places.userHome && isWritablePlace(path, places) && !disk.exists(path)
          )
      )
    : Effect.succeed([])

/** For the real paths that a plain mkdir is about to make. It gives the new places among them. */
export const noteNewFolders = (
  { home, session }: { readonly home: string; readonly session: string },
  paths: ReadonlyArray<string>,
  places: Places
): Effect.Effect<Array<string>, PlatformError, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const folders = yield* lookAround(({ machine, disk }) =>
      paths
        .flatMap((path) => ancestry(path).filter((folder) => !disk.exists(folder) && disk.exists(Path.dirname(folder))))
        .filter((folder) => !isWritablePlace(folder, places) && mayBeNewPlace(folder, places, machine))
    )
    for (const folder of folders)
      yield* leaveNote(yield* FileSystem.FileSystem, Path.join(notesIn(home, session), hash("sha256", folder)), folder)
    return folders
  })

/** Those of a conversation's that hold one of these real paths. */
export const newFoldersAround = (
  fs: FileSystem.FileSystem,
  home: string,
  session: string,
  realPaths: Effect.Effect<ReadonlyArray<string>>
): Effect.Effect<Array<string>> =>
  Effect.gen(function* () {
    const names = yield* remember(["made", home, session], namesIn(fs, notesIn(home, session)))
    const folders = names.length === 0 ? [] : (yield* realPaths).flatMap(ancestry)
    return [...new Set(folders)].filter((folder) => names.includes(hash("sha256", folder)))
  })
