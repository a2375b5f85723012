/**
 * The resident's ways to the disk. Each notes the paths that a remembered answer reads, before it reads them. And each
 * blocks only where the whole way to a path is on a local disk, since one slow disk must not stall every conversation.
 */

import type { PlatformError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { DirectFileSystem } from "highwater/state"
import { isWithin } from "../../classify/path.js"
import type { FindNow } from "../consult.js"
import { onDisk, type Symlinks } from "../Symlinks.js"
import { type Depth, type Input, type Inputs, UNWATCHED } from "./Inputs.js"
import { blockingReads, findNow, isLasting } from "./localDisk.js"
import { doNotRemember, Reads } from "./Workspace.js"

/** Every hook reads these, to find its client among the processes above it. */
const OF_A_PROCESS = /^\/proc\/\d+\/(status|stat|cmdline)$/

/** Watching more paths than this for one caller would push all the others out. */
const MOST_AT_ONCE = 10_000

/** It notes the path, and says whether a read of it may block. */
const note = (disk: Inputs, path: string, depth: Depth, reads: Set<Input> | undefined): boolean =>
  disk.track(path, reads === undefined ? "entry" : depth, reads) || OF_A_PROCESS.test(path)

/** `run` is the folder of the resident's own notes, which are small, and are written without waiting too. */
export const trackedFileSystem = (fs: FileSystem.FileSystem, disk: Inputs, run?: string): FileSystem.FileSystem => {
  const [blocking, direct] = [blockingReads(fs), DirectFileSystem.overNode(fs)]
  const tracked = <A, R>(
    path: string,
    depth: Depth,
    read: (fs: FileSystem.FileSystem) => Effect.Effect<A, PlatformError, R>
  ): Effect.Effect<A, PlatformError, R> =>
    Effect.flatMap(Reads, (reads) => {
      const reading = read(note(disk, path, depth, reads) ? blocking : fs)
      return reads === undefined
        ? reading
        : Effect.tapError(reading, ({ cause }) => (isLasting(cause) ? Effect.void : doNotRemember))
    })
  const writer = (path: string): FileSystem.FileSystem => (run !== undefined && isWithin(path, run) ? direct : fs)
  return FileSystem.make({
    ...fs,
    access: (path, options) => tracked(path, "file", ({ access }) => access(path, options)),
    open: (path, options) => tracked(path, "file", ({ open }) => open(path, options)),
    readDirectory: (path, options) => tracked(path, "names", ({ readDirectory }) => readDirectory(path, options)),
    readFile: (path) => tracked(path, "file", ({ readFile }) => readFile(path)),
    readLink: (path) => tracked(path, "entry", ({ readLink }) => readLink(path)),
    realPath: (path) => tracked(path, "entry", ({ realPath }) => realPath(path)),
    stat: (path) => tracked(path, "file", ({ stat }) => stat(path)),
    rename: (from, to) => writer(to).rename(from, to),
    writeFile: (path, bytes, options) => writer(path).writeFile(path, bytes, options)
  })
}

export const trackedFindNow =
  (disk: Inputs): FindNow =>
  (question, path, reads) => {
    const depth = question === "names" ? "names" : question === "type" || question === "link" ? "entry" : "file"
    return note(disk, path, depth, reads) ? findNow(question, path) : undefined
  }

export const trackedSymlinks = (symlinks: Symlinks, disk: Inputs): Symlinks => {
  const { entries, names } = symlinks
  // These two do not say when they have failed.
  const once = <A>(read: Effect.Effect<A>): Effect.Effect<A> => Effect.zipRight(doNotRemember, read)
  return {
    resolve: (paths) =>
      Effect.flatMap(Reads, (reads) => {
        const mayBlock = paths.length <= MOST_AT_ONCE && paths.every((path) => disk.track(path, "entry", reads))
        if (!mayBlock) reads?.add(UNWATCHED)
        return (mayBlock ? onDisk : symlinks).resolve(paths)
      }),
    ...(names && { names: (folder) => once(names(folder)) }),
    ...(entries && { entries: (folders) => once(entries(folders)) })
  }
}
