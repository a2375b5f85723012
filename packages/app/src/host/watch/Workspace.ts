/**
 * What is known of the disk: the scans of a project's folders, and the answers that were made from its files. The resident
 * keeps both current (see `watching.ts`). Any other program reads the disk each time, and watches nothing.
 */

import * as Path from "node:path"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import { ancestry } from "../../classify/path.js"
import { type FolderEntry, type FolderReader, foldersOnDisk } from "../listings.js"
import { type Input, UNWATCHED } from "./Inputs.js"
import { Recent } from "./Recent.js"
import { type Scan, type ScanRule, Tree } from "./Tree.js"

/** All that an answer depends on besides the disk. Objects are told apart by their identity. */
export type Key = ReadonlyArray<string | number | boolean | object | undefined>

export interface WorkspaceService {
  /** What is of note below a real path now. The key names the rule. */
  readonly scan: <A>(root: string, key: Key, rule: ScanRule<A>) => Effect.Effect<Scan<A>>
  /**
   * The effect's result, or its last one under this key if no path that it read has changed since. It must read the disk
   * through `FileSystem` and `Symlinks` alone, and running it again on the same disk must change nothing.
   */
  readonly remember: <A, E, R>(key: Key, effect: Effect.Effect<A, E, R>) => Effect.Effect<A, E, R>
  /** Reports each time that this entry comes or goes, however briefly. It is a hint, and may miss one. */
  readonly onEntry: (path: string, notify: () => void) => Effect.Effect<void, never, Scope.Scope>
  /** The scanned folders in these roots where something has been written since then, apart from git's. It is a hint too. */
  readonly changedFolders: (roots: ReadonlyArray<string>, since: number) => Effect.Effect<Array<string>>
  /** Starts work whose only use is to be remembered. */
  readonly prefetch: <E, R>(effect: Effect.Effect<unknown, E, R>) => Effect.Effect<void, never, R>
}

const make = (reader: FolderReader): WorkspaceService => ({
  scan: (root, _, rule) => Effect.promise(() => new Tree(root, rule, reader).current(true)),
  remember: (_, effect) => effect,
  onEntry: () => Effect.void,
  changedFolders: () => Effect.succeed([]),
  prefetch: () => Effect.void
})

const unwatched = make(foldersOnDisk)

export class Workspace extends Context.Reference<Workspace>()("highwater/Workspace", {
  defaultValue: () => unwatched
}) {}

/** A disk that holds only these entries, by their absolute paths, and the folders above them. */
export const layerMemory = (entries: Readonly<Record<string, FolderEntry["type"]>> = {}): Layer.Layer<never> => {
  const typeOf = (path: string): FolderEntry["type"] => entries[path] ?? "folder"
  const read: FolderReader["read"] = async (folder) => ({
    identity: folder,
    listing: [...new Set(Object.keys(entries).flatMap(ancestry))]
      .filter((path) => path !== folder && Path.dirname(path) === folder)
      .map((path) => ({ name: Path.basename(path), type: typeOf(path) }))
  })
  return Layer.succeed(
    Workspace,
    make({ read, versionOf: async () => undefined, typeOf: async (path) => typeOf(path) })
  )
}

export const remember: WorkspaceService["remember"] = (key, effect) =>
  Effect.flatMap(Workspace, (workspace) => workspace.remember(key, effect))

/** For a step that writes what it has read. A write through `mmap` gives no event, so nothing remembered will do there. */
export const afresh = <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  Effect.provideService(effect, Workspace, unwatched)

/** What the answer that is being made has read so far. */
export class Reads extends Context.Reference<Reads>()("highwater/Reads", {
  defaultValue: (): Set<Input> | undefined => undefined
}) {}

export const addReads = (inputs: Iterable<Input>): Effect.Effect<void> =>
  Effect.map(Reads, (reads) => {
    if (reads !== undefined) for (const input of inputs) reads.add(input)
  })

/** Keeps the answer that is being made from being used again. */
export const doNotRemember: Effect.Effect<void> = addReads([UNWATCHED])

/** As `Effect.cachedFunction`, but what the one run has read counts for each caller. */
export const sharedFunction = <A>(
  run: (argument: string) => Effect.Effect<A>
): Effect.Effect<(argument: string) => Effect.Effect<A>> =>
  Effect.map(
    Effect.cachedFunction((argument: string) =>
      Effect.flatMap(Reads, (outer) => {
        const reads = new Set(outer === undefined ? [UNWATCHED] : [])
        return Effect.map(Effect.provideService(run(argument), Reads, outer && reads), (value) => ({ value, reads }))
      })
    ),
    (cached) => (argument) => Effect.flatMap(cached(argument), ({ value, reads }) => Effect.as(addReads(reads), value))
  )

const MOST_CHARACTERS = 8_000_000
const values = new Recent<unknown>(MOST_CHARACTERS)

/** One object for all plain data that is equal, so that a caller can tell by identity that nothing has changed. */
export const interned = <A extends object>(value: A): A => {
  const text = JSON.stringify(value)
  return (values.get(text) ?? values.set(text, value, text.length + 100)) as A
}
