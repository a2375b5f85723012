/** The paths that remembered answers were made from. Each is watched, with every folder and link on the way to it. */

import { accessSync, constants, lstatSync, readlinkSync } from "node:fs"
import * as Path from "node:path"
import * as Either from "effect/Either"
import { follow } from "../followLinks.js"
import type { Watch, Watcher } from "./Watcher.js"

/** One fact about the disk, which holds until it is marked. */
export interface Input {
  readonly hasChanged: boolean
}

/** For a fact that cannot be watched. An answer that was made from it is never used again. */
export const UNWATCHED: Input = { hasChanged: true }

/** What a reader learns of a path: where it leads and whether that is there, also a file's content, or also a folder's names. */
export type Depth = "entry" | "file" | "names"

/** As an input, it stands for what is at its path: nothing, one link, one folder or one file. */
interface Entry {
  hasChanged: boolean
  readonly path: string
  /** A link's target, or whether anything is there. */
  readonly found: string | boolean
  readonly type: "folder" | "file" | "other"
  watch?: Watch
  content?: { hasChanged: boolean } | undefined
  children?: Map<string, Entry>
}

const MOST_ENTRIES = 50_000

const newRoot = (): Entry => ({ path: "/", found: true, type: "folder", hasChanged: false })

/** Undefined if the disk gave no clear answer. */
const entryAt = (path: string): Entry | undefined => {
  const look = (): Entry => {
    const stats = lstatSync(path, { throwIfNoEntry: false })
    const type = stats?.isDirectory() ? "folder" : stats?.isFile() ? "file" : "other"
    return { path, type, found: stats?.isSymbolicLink() ? readlinkSync(path) : stats !== undefined, hasChanged: false }
  }
  const entry = Either.getOrUndefined(Either.try(look))
  return String(entry?.found).includes("\uFFFD") ? undefined : entry
}

const canEnter = (folder: string): boolean => Either.isRight(Either.try(() => accessSync(folder, constants.X_OK)))

export class Inputs {
  #root = newRoot()
  #losses: number
  readonly #entries = new Map<string, Entry>([["/", this.#root]])

  constructor(readonly watcher: Watcher) {
    this.#losses = watcher.losses
  }

  /** Afterwards, each input that has changed before now is marked. */
  async catchUp(): Promise<void> {
    await this.watcher.catchUp()
    if (this.#losses === this.watcher.losses && this.#entries.size < MOST_ENTRIES) return
    this.#drop(this.#root)
    this.#losses = this.watcher.losses
    this.#entries.set("/", (this.#root = newRoot()))
  }

  /** Call it before the path is read. It adds the inputs, and says whether all of them are watched. */
  track(path: string, depth: Depth, inputs?: Set<Input>): boolean {
    let isWatched = Path.isAbsolute(path)
    const probe = (next: string): string | boolean => {
      const entry = isWatched ? (this.#entries.get(next) ?? this.#add(next)) : undefined
      if (entry === undefined) return (isWatched = false)
      inputs?.add(entry)
      return entry.found
    }
    const real = follow(path, probe)
    const end = this.#entries.get(real ?? "")
    if (isWatched && end && (end.type === "file" ? depth !== "entry" : end.type === "folder" && depth === "names")) {
      // A file has a watch of its own, since it may be written under another of its names.
      isWatched = this.#watch(end) !== "unwatched"
      end.content ??= { hasChanged: false }
      inputs?.add(end.content)
    }
    if (!isWatched) inputs?.add(UNWATCHED)
    return isWatched
  }

  #add(path: string): Entry | undefined {
    const parent = this.#entries.get(Path.dirname(path))
    if (parent === undefined || !(this.watcher.isLocal(path) || this.watcher.isKernels(path))) return undefined
    const watch = parent.type === "folder" ? this.#watch(parent) : "denied"
    const isShut = watch === "denied" && (parent.type !== "folder" || !canEnter(parent.path))
    const nothing: Entry = { path, found: false, type: "other", hasChanged: false }
    const entry = isShut ? nothing : typeof watch === "object" ? entryAt(path) : undefined
    if (entry === undefined) return undefined
    ;(parent.children ??= new Map()).set(Path.basename(path), entry)
    this.#entries.set(path, entry)
    return entry
  }

  #watch(entry: Entry): Watch {
    if (typeof entry.watch === "object") return entry.watch
    return (entry.watch = this.watcher.watch(entry.path, (event, name) => {
      const child = entry.children?.get(name)
      if (event === "rename" || entry.type === "file") this.#markContent(entry)
      if (child !== undefined && (event === "rename" || child.type === "folder")) this.#drop(child)
      else if (child !== undefined) this.#markContent(child)
    }))
  }

  #markContent(entry: Entry): void {
    if (entry.content !== undefined) entry.content.hasChanged = true
    entry.content = undefined
  }

  #drop(entry: Entry): void {
    for (const child of entry.children?.values() ?? []) this.#drop(child)
    entry.hasChanged = true
    this.#markContent(entry)
    if (typeof entry.watch === "object") entry.watch.stop()
    this.#entries.delete(entry.path)
    this.#entries.get(Path.dirname(entry.path))?.children?.delete(Path.basename(entry.path))
  }
}
