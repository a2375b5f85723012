/** The entries of folders on the real disk, remembered while each is unchanged. */

import { access, constants, readdir, stat } from "node:fs/promises"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"

export interface FolderEntry {
  readonly name: string
  readonly type: "folder" | "link" | "socket" | "file"
}

/** "closed" is for a folder that cannot be looked into now, though a command of this user's could get in. */
export type Listing = ReadonlyArray<FolderEntry> | "closed"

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

export const listingsOf = (folders: ReadonlyArray<string>): Effect.Effect<Array<Listing>> =>
  Effect.promise(() =>
    Promise.all(
      folders.map((folder) =>
        listFolder(folder).catch((error: unknown): Listing => (isOutOfReach(error) ? [] : "closed"))
      )
    )
  )
