import { lstatSync, readdirSync, readlinkSync, realpathSync } from "node:fs"
import { lstat, readlink, realpath } from "node:fs/promises"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Layer from "effect/Layer"
import { macAliasOf } from "../classify/path.js"
import { withLookUps } from "./consult.js"
import { afterFailure, follow, type Probe } from "./followLinks.js"
import { type Listing, listingsOf } from "./listings.js"
import { forDisk, fromBytes } from "./rawNames.js"

export interface Symlinks {
  /** Where each absolute path leads, or undefined for a loop. The part that does not exist yet stays as written. */
  readonly resolve: (paths: ReadonlyArray<string>) => Effect.Effect<ReadonlyArray<string | undefined>>
  /** The names in a folder, if they can be listed. It saves a look at each of very many texts. */
  readonly names?: (directory: string) => Effect.Effect<ReadonlyArray<string> | undefined>
  /** The entries of each folder, for a look through a tree. */
  readonly entries?: (folders: ReadonlyArray<string>) => Effect.Effect<ReadonlyArray<Listing>>
}

export const Symlinks: Context.Tag<Symlinks, Symlinks> = Context.GenericTag("highwater/Symlinks")

const { platform } = process
const probeDisk: Probe = (path) => {
  const look = (): string | boolean => {
    const stats = lstatSync(forDisk(path), { throwIfNoEntry: false })
    if (stats === undefined) return false
    if (stats.isSymbolicLink()) return fromBytes(readlinkSync(forDisk(path), "buffer"))
    if (platform === "darwin") return macAliasOf(path, realpathSync.native(path))
    // A short name such as HIGHWA~1 is one more alias.
    const long = platform === "win32" && /~\d[^\\]*$/.test(path) ? realpathSync.native(path) : path
    return long === path || long
  }
  return Either.getOrElse(Either.try(look), () => afterFailure(path))
}

export const make = (probe: Probe): Symlinks => ({
  resolve: (paths) =>
    Effect.sync(() => {
      const known = new Map<string, string | boolean>()
      const once: Probe = (path) => {
        const entry = known.get(path) ?? probe(path)
        known.set(path, entry)
        return entry
      }
      return paths.map((path) => follow(path, once))
    })
})

/** @internal */
export const onDisk: Symlinks = {
  ...make(probeDisk),
  entries: listingsOf,
  names: (directory) => Effect.sync(() => Either.getOrUndefined(Either.try(() => readdirSync(directory))))
}

export const layerNode: Layer.Layer<Symlinks> = Layer.succeed(Symlinks, onDisk)

const probeWaiting = (path: string): Effect.Effect<string | boolean> =>
  Effect.promise(() =>
    lstat(forDisk(path))
      .then(async (stats) =>
        stats.isSymbolicLink()
          ? fromBytes(await readlink(forDisk(path), "buffer"))
          : platform !== "darwin" || macAliasOf(path, await realpath(path))
      )
      .catch(() => afterFailure(path))
  )

/** For a process that has other work to do while the disk is slow. */
export const layerWaiting: Layer.Layer<Symlinks, never, FileSystem.FileSystem> = Layer.effect(
  Symlinks,
  Effect.map(FileSystem.FileSystem, (fs) => ({
    resolve: (paths) =>
      withLookUps((lookUp) => paths.map((path) => follow(path, (each) => lookUp(each) ?? true)), probeWaiting),
    entries: listingsOf,
    names: (directory) => Effect.orElseSucceed(fs.readDirectory(directory), () => undefined)
  }))
)

/** A disk that holds only these links, each from its absolute path to its target. */
export const layerMemory = (links: Readonly<Record<string, string>> = {}): Layer.Layer<Symlinks> =>
  Layer.succeed(
    Symlinks,
    make((path) => links[path] ?? true)
  )
