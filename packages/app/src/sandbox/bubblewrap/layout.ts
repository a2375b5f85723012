/** The mounts of a view on this machine. What they are made from is put into a folder of the view's own. */

import { realpath, stat } from "node:fs/promises"
import * as Path from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { cacheAt, PROGRAM_CACHES } from "../../classify/guarded.js"
import { lookAround, withLookUps } from "../../host/consult.js"
import { CurrentMachine } from "../../host/CurrentMachine.js"
import type { View } from "../SandboxPolicy.js"
import { barredAbove } from "./barred.js"
import { makeMountPoints, type MountPointError } from "./mountPoints.js"
import { type Extras as Known, type Layout, type Mounting, mountsFor } from "./mounts.js"

const SSH_INCLUDES = "/etc/ssh/ssh_config.d"

type Found = ReturnType<Known["find"]>

const findOnDisk = (path: string): Effect.Effect<Found> =>
  Effect.promise(() =>
    Promise.all([realpath(path), stat(path)]).then(
      ([real, entry]) => ({ real, isFolder: entry.isDirectory() }),
      () => undefined
    )
  )

export interface Extras {
  /** The sockets that are served outside, each with what takes its place. */
  readonly sockets: ReadonlyArray<{ readonly path: string; readonly from: string }>
  /** Folders of such sockets that are hidden whole. */
  readonly socketFolders: ReadonlyArray<string>
  /** The system's files about the network, each with ours that takes its place. */
  readonly ofNetwork: ReadonlyArray<{ readonly path: string; readonly from: string }>
}

export const layOut = (
  home: string,
  folder: string,
  view: View,
  { sockets, socketFolders, ofNetwork }: Extras
): Effect.Effect<Array<Mounting>, PlatformError | MountPointError, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const [fs, machine] = [yield* FileSystem.FileSystem, yield* CurrentMachine]
    const own = PROGRAM_CACHES.map((name) => ({ name, from: Path.join(home, "cache", "confined", name) }))
    for (const { from } of [...own, ...view.private]) yield* fs.makeDirectory(from, { recursive: true, mode: 0o700 })
    // root's files belong to nobody in a sandbox, and ssh refuses to include such a one.
    const includes = yield* lookAround(({ disk }) =>
      disk
        .names(SSH_INCLUDES)
        .map((name) => Path.join(SSH_INCLUDES, name))
        .map((path) => ({ path, text: disk.text(path) }))
    )
    const copies = [...includes, ...view.redacted].map((each, at) => ({
      ...each,
      from: Path.join(folder, `text${at}`)
    }))
    for (const { from, text } of copies) yield* fs.writeFileString(from, text, { mode: 0o600 })
    const closed = Path.join(folder, "closed")
    if (view.standIns.some(({ mask }) => mask === undefined)) yield* fs.writeFileString(closed, "", { mode: 0 })
    const covered = [...sockets, ...view.standIns].map(({ path }) => path)
    const barred = yield* barredAbove([...covered, ...socketFolders, ...view.hidden, ...view.readOnly], view.writable)
    const { mounts, points } = yield* withLookUps<Layout, Found>((find) => {
      const realOf = (name: string): string =>
        Path.join(find(cacheAt(name.replace(/\/.*/, ""), machine))?.real ?? "/", name.replace(/^[^/]*/, ""))
      return mountsFor(
        { ...view, hidden: [...view.hidden, ...socketFolders, ...barred] },
        {
          runtime: find(machine.environment.XDG_RUNTIME_DIR || "/run")?.real,
          find,
          sockets,
          own: own.map(({ name, from }) => ({ path: realOf(name), from })),
          replaced: [
            ...view.standIns.map(({ path, mask = closed, isWritable }) => ({
              path: find(path)?.real ?? path,
              from: mask,
              isWritable
            })),
            ...[...copies, ...ofNetwork].map(({ path, from }) => ({ path: find(path)?.real ?? path, from }))
          ]
        }
      )
    }, findOnDisk)
    yield* makeMountPoints(points)
    return mounts
  })
