import { lstatSync, readdirSync, readlinkSync, realpathSync } from "node:fs"
import { access, constants, lstat, readdir, readlink, realpath, stat } from "node:fs/promises"
import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import { macAliasOf, shareOf } from "../classify/path.js"
import { withLookUps } from "./consult.js"
import { forDisk, fromBytes } from "./rawNames.js"

export interface FolderEntry {
  readonly name: string
  readonly type: "folder" | "link" | "socket" | "file"
}

/** "closed" is for a folder that cannot be looked into now, though a command of this user's could get in. */
export type Listing = ReadonlyArray<FolderEntry> | "closed"

export interface Symlinks {
  /** Where each absolute path leads, or undefined for a loop. The part that does not exist yet stays as written. */
  readonly resolve: (paths: ReadonlyArray<string>) => Effect.Effect<ReadonlyArray<string | undefined>>
  /** The names in a folder, if they can be listed. It saves a look at each of very many texts. */
  readonly names?: (directory: string) => Effect.Effect<ReadonlyArray<string> | undefined>
  /** The entries of each folder, for a look through a tree. While a folder is unchanged, it gives the same array. */
  readonly entries?: (folders: ReadonlyArray<string>) => Effect.Effect<ReadonlyArray<Listing>>
}

export const Symlinks: Context.Tag<Symlinks, Symlinks> = Context.GenericTag("highwater/Symlinks")

const { platform } = process
const MOST_HOPS = 40
const LONGEST_NAME = 255
const LONGEST_PATH = platform === "win32" ? Infinity : platform === "darwin" ? 1024 : 4096
const SEPARATOR = Path.sep === "\\" ? /[\\/]/ : "/"

/** Stands for the end of a way that another process can follow, and this one cannot. Nothing can be at this path. */
export const UNTRACEABLE = "/dev/null/untraceable"

/** Reached as /proc/self, these lead elsewhere for the program that opens the path. */
const OF_THIS_PROCESS = new RegExp(String.raw`^/proc/${process.pid}/(task/\d+/)?(cwd|fd/\d+)$`)

/** Through links, the kernel reaches folders whose whole path it refuses. Any other failure stops it too. */
const afterFailure = (path: string): string | false => Buffer.byteLength(path) >= LONGEST_PATH && UNTRACEABLE

/** A link's target, true for any other entry, and false for none that can be seen. */
type Probe = (path: string) => string | boolean

/** The names come last first, to be taken from the end. */
const split = (path: string): { root: string; names: Array<string> } => {
  const root = Path.sep === "/" ? (path.startsWith("/") ? "/" : "") : Path.parse(path).root
  return { root, names: path.slice(root.length).split(SEPARATOR).reverse() }
}

/** Walks as the kernel does, so `link/..` is the target's parent. Unlike realpath, it follows a dangling link. */
const walk = (path: string, probe: Probe): string | undefined => {
  const { names, ...start } = split(path.toWellFormed())
  const reached = [Path.normalize(start.root)]
  /** How deep the walk was when it met a name that is not there. Nothing below that needs a look. */
  let absentAt = Infinity
  for (let hops = 0, name; (name = names.pop()) !== undefined;) {
    if (name === ".." && reached.length > 1) reached.pop()
    if (reached.length <= absentAt) absentAt = Infinity
    if (name === "" || name === "." || name === "..") continue
    const next = `${reached.at(-1)}${reached.length > 1 ? Path.sep : ""}${name}`
    const entry = absentAt === Infinity && name.length <= LONGEST_NAME && probe(next)
    if (entry === UNTRACEABLE || (names.length > 0 && OF_THIS_PROCESS.test(next))) return UNTRACEABLE
    if (entry === false) absentAt = Math.min(absentAt, reached.length)
    if (typeof entry !== "string") reached.push(next)
    else if (++hops > MOST_HOPS || (shareOf(entry, platform) ?? shareOf(path, platform)) !== shareOf(path, platform))
      return undefined
    else {
      const target = split(entry)
      if (target.root !== "") reached.splice(0, Infinity, Path.resolve(reached[0] ?? "", target.root))
      names.push(...target.names)
    }
  }
  const end = reached.at(-1) ?? ""
  return forDisk(end).toString()
}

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
      return paths.map((path) => walk(path, once))
    })
})

const MOST_REMEMBERED = 100_000
/** A change in the same tick of the disk's clock would leave the time as it is. */
const SETTLED_MILLIS = 2000
const listings = new Map<string, { readonly version: string; readonly entries: ReadonlyArray<FolderEntry> }>()

/** These leave nothing in the folder for a command to find, either. */
const isOutOfReach = (error: unknown): boolean =>
  Predicate.hasProperty(error, "code") && /^E(NOENT|NOTDIR|ACCES|PERM|NOTCONN)$/.test(String(error.code))

const listFolder = async (folder: string): Promise<Listing> => {
  const stats = await stat(folder)
  const { ino, ctimeMs, uid, mode } = stats
  if (!stats.isDirectory()) return []
  // Its owner can give the rights back at any time.
  if (uid === process.getuid?.() && (mode & 0o500) !== 0o500) return "closed"
  const [version, known] = [`${ino} ${ctimeMs}`, listings.get(folder)]
  if (known?.version === version) return known.entries
  await access(folder, constants.X_OK)
  const entries = (await readdir(folder, { withFileTypes: true })).map((entry): FolderEntry => ({
    name: entry.name,
    type: entry.isDirectory() ? "folder" : entry.isSymbolicLink() ? "link" : entry.isSocket() ? "socket" : "file"
  }))
  if (listings.size >= MOST_REMEMBERED) listings.clear()
  if (Date.now() - ctimeMs > SETTLED_MILLIS) listings.set(folder, { version, entries })
  return entries
}

const entries: NonNullable<Symlinks["entries"]> = (folders) =>
  Effect.promise(() =>
    Promise.all(
      folders.map((folder) =>
        listFolder(folder).catch((error: unknown): Listing => (isOutOfReach(error) ? [] : "closed"))
      )
    )
  )

/** @internal */
export const onDisk: Symlinks = {
  ...make(probeDisk),
  entries,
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
      withLookUps((lookUp) => paths.map((path) => walk(path, (each) => lookUp(each) ?? true)), probeWaiting),
    entries,
    names: (directory) => Effect.orElseSucceed(fs.readDirectory(directory), () => undefined)
  }))
)

/** A disk that holds only these links, each from its absolute path to its target. */
export const layerMemory = (links: Readonly<Record<string, string>> = {}): Layer.Layer<Symlinks> =>
  Layer.succeed(
    Symlinks,
    make((path) => links[path] ?? true)
  )
