/** The entries of folders on the real disk, and what tells whether they have changed. */

import { type Dirent, lstatSync, readdirSync, type Stats } from "node:fs"
import { access, constants, lstat, readdir, stat } from "node:fs/promises"
import * as Path from "node:path"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { DEPENDENCIES } from "../classify/files.js"

export interface FolderEntry {
  readonly name: string
  readonly type: "folder" | "link" | "socket" | "file"
}

/** "closed" is for a folder that cannot be looked into now, though a command of this user's could get in. */
export type Listing = ReadonlyArray<FolderEntry> | "closed"

export interface FolderState {
  /** It tells the folder from another that has taken its place. It is empty if the folder cannot be reached. */
  readonly identity: string
  /** It differs after any change of the listing. Absent while that cannot be promised. */
  readonly version?: string | undefined
  readonly listing: Listing
}

export interface FolderReader {
  readonly read: (folder: string) => Promise<FolderState>
  readonly versionOf: (folder: string) => Promise<string | undefined>
  /** Undefined if nothing is there. */
  readonly typeOf: (path: string) => Promise<FolderEntry["type"] | "unknown" | undefined>
}

/** git's own store is large, and holds no file under its real name. */
const GIT_STORE = /\.git\/(modules\/.*\/)?(objects|refs|logs|lfs|rr-cache)$/

/** Whether a search for credentials and guarded files goes into this folder. */
export const isSearched = (folder: string): boolean =>
  !DEPENDENCIES.has(Path.basename(folder)) && !GIT_STORE.test(folder)

/** A change in the same tick of the disk's clock would leave the time as it is. */
const SETTLED_MILLIS = 2000

const codeOf = (error: unknown): string => (Predicate.hasProperty(error, "code") ? String(error.code) : "")

/** These leave nothing in the folder for a command to find, either. */
const isOutOfReach = (error: unknown): boolean => /^E(NOENT|NOTDIR|ACCES|PERM|NOTCONN)$/.test(codeOf(error))

const typeOf = (entry: Dirent | Stats): FolderEntry["type"] =>
  entry.isDirectory() ? "folder" : entry.isSymbolicLink() ? "link" : entry.isSocket() ? "socket" : "file"

const versionIn = ({ dev, ino, ctimeMs }: Stats): string | undefined =>
  Date.now() - ctimeMs > SETTLED_MILLIS ? [dev, ino, ctimeMs].join() : undefined

const read = async (folder: string): Promise<FolderState> => {
  try {
    const stats = await stat(folder)
    const { dev, ino, birthtimeMs, uid, mode } = stats
    const state = { identity: [dev, ino, birthtimeMs].join(), version: versionIn(stats) }
    if (!stats.isDirectory()) return { ...state, listing: [] }
    // Its owner can give the rights back at any time.
    if (uid !== process.getuid?.()) await access(folder, constants.X_OK)
    else if ((mode & 0o500) !== 0o500) return { ...state, listing: "closed" }
    const entries = await readdir(folder, { withFileTypes: true })
    return { ...state, listing: entries.map((entry) => ({ name: entry.name, type: typeOf(entry) })) }
  } catch (error) {
    return { identity: "", listing: isOutOfReach(error) ? [] : "closed" }
  }
}

export const foldersOnDisk: FolderReader = {
  read,
  versionOf: (folder) => stat(folder).then(versionIn, () => undefined),
  typeOf: (path) => lstat(path).then(typeOf, (error) => (codeOf(error) === "ENOENT" ? undefined : "unknown"))
}

export const listingsOf = (folders: ReadonlyArray<string>): Effect.Effect<Array<Listing>> =>
  Effect.promise(() => Promise.all(folders.map(async (folder) => (await read(folder)).listing)))

/** What cannot be read, or goes meanwhile, counts as empty. */
const orZero = (measure: () => number): number => {
  try {
    return measure()
  } catch {
    return 0
  }
}

const bytesBelow = (folder: string): number =>
  readdirSync(folder, { withFileTypes: true }).reduce((sum, entry) => {
    const path = `${folder}${Path.sep}${entry.name}`
    return sum + orZero(() => (entry.isDirectory() ? bytesBelow(path) : entry.isFile() ? lstatSync(path).size : 0))
  }, 0)

/** It follows no link. `FileSystem` cannot tell a link in a listing, and asking about each entry takes ten times as long. */
export const folderSize = (folder: string): Effect.Effect<number> => Effect.sync(() => orZero(() => bytesBelow(folder)))
