/** A `FileSystem` and a `Symlinks` that note each path which a remembered answer reads, before they read it. */

import type { PlatformError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { onDisk, type Symlinks } from "../gate/Symlinks.js"
import { type Depth, type Inputs, UNWATCHED } from "./Inputs.js"
import { doNotRemember, Reads } from "./Workspace.js"

/** Whether the same disk would give the same failure again, which a lack of descriptors or of memory need not. */
const isLasting = (error: PlatformError): boolean =>
  error._tag === "SystemError" &&
  (/^(NotFound|BadResource|PermissionDenied)$/.test(error.reason) || /^E(INVAL|ROFS)/.test(error.description ?? ""))

export const trackedFileSystem = (fs: FileSystem.FileSystem, disk: Inputs): FileSystem.FileSystem => {
  const tracked =
    <Rest extends Array<unknown>, A, R>(
      depth: Depth,
      read: (path: string, ...rest: Rest) => Effect.Effect<A, PlatformError, R>
    ) =>
    (path: string, ...rest: Rest): Effect.Effect<A, PlatformError, R> =>
      Effect.flatMap(Reads, (reads) => {
        if (reads === undefined) return read(path, ...rest)
        disk.track(path, depth, reads)
        return Effect.tapError(read(path, ...rest), (error) => (isLasting(error) ? Effect.void : doNotRemember))
      })
  return FileSystem.make({
    ...fs,
    access: tracked("file", fs.access),
    open: tracked("file", fs.open),
    readDirectory: tracked("names", fs.readDirectory),
    readFile: tracked("file", fs.readFile),
    readLink: tracked("entry", fs.readLink),
    realPath: tracked("entry", fs.realPath),
    stat: tracked("file", fs.stat)
  })
}

export const trackedSymlinks = (symlinks: Symlinks, disk: Inputs): Symlinks => {
  const { entries, names } = symlinks
  const tracked = <A>(paths: ReadonlyArray<string>, depth: Depth, read: (isLocal: boolean) => Effect.Effect<A>) =>
    Effect.flatMap(Reads, (reads) => {
      if (reads === undefined) return read(false)
      // These two do not say when they have failed.
      if (depth === "names") reads.add(UNWATCHED)
      return read(paths.filter((path) => !disk.track(path, depth, reads)).length === 0)
    })
  return {
    resolve: (paths) => tracked(paths, "entry", (isLocal) => (isLocal ? onDisk : symlinks).resolve(paths)),
    ...(names && { names: (folder) => tracked([], "names", () => names(folder)) }),
    ...(entries && { entries: (folders) => tracked([], "names", () => entries(folders)) })
  }
}
