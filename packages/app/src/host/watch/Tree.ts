/**
 * What is of note in a tree of folders, kept current. Of the rest it keeps only each folder's path and time. A folder with a
 * watch is read again where it reports a change, and any other whenever its time has changed.
 */

import * as Path from "node:path"
import { type FolderEntry, type FolderReader, isSearched } from "../listings.js"
import type { Watch, Watcher } from "./Watcher.js"

export interface ScanRule<A> {
  /** How many levels of folders below the root are read. */
  readonly depth: number
  /** Gives what to keep of each of a folder's entries, if anything. */
  readonly noteIn: (folder: string) => (entry: FolderEntry) => A | undefined
  /** Whether to leave a folder unread. Dependencies and git's own store always are. */
  readonly skips: (folder: string, note: A | undefined) => boolean
}

export interface Scan<A> {
  /** In the order of their paths. */
  readonly notes: ReadonlyArray<A>
  /** The folders that could not be read, and that a command could open. */
  readonly closed: ReadonlyArray<string>
}

interface Folder {
  readonly path: string
  readonly level: number
  readonly parent: Folder | undefined
  identity?: string | undefined
  version?: string | undefined
  watch?: Watch | undefined
  children?: Map<string, Folder> | undefined
  isDropped?: true
}

const AT_ONCE = 16
/** With more changed names than this, it is quicker to list the folder. */
const MOST_NAMES = 128
/** The rest is for the files that remembered answers were made from. */
const SHARE_OF_WATCHES = 3 / 4

export class Tree<A> {
  /** How many folders it keeps. */
  size = 1
  readonly #root: Folder
  #updates = 0
  #isScanned = false
  #losses: number | undefined
  #scan: Scan<A> | undefined
  #turn: Promise<unknown> = Promise.resolve()
  readonly #notes = new Map<Folder, Map<string, A>>()
  readonly #closed = new Set<Folder>()
  /** When each last reported a change, or was found new or changed after the first scan. */
  readonly #changed = new Map<Folder, number>()
  /** Their times are checked at each look. */
  readonly #unwatched = new Set<Folder>()
  /** The names that each folder has reported since it was last read. */
  #reported = new Map<Folder, Set<string>>()

  constructor(
    root: string,
    readonly rule: ScanRule<A>,
    readonly reader: FolderReader,
    readonly watcher?: Watcher
  ) {
    this.#root = { path: root, level: 0, parent: undefined }
  }

  /**
   * It gives the same object for as long as nothing of note changes. The watcher must have caught up. `mayHaveMoved` is for
   * a root that may be another folder by now, since its own watch does not report a move of a folder above it.
   */
  current(mayHaveMoved: boolean): Promise<Scan<A>> {
    this.#updates++
    const scan = this.#turn.then(() => this.#update(mayHaveMoved)).finally(() => this.#updates--)
    // An update that failed has left changes unread.
    this.#turn = scan.catch(() => this.#empty(this.#root))
    return scan
  }

  /** Whether that scan still holds, as far as can be told without a look at the disk. */
  holds(scan: Scan<A> | undefined): boolean {
    const isQuiet = this.#updates + this.#reported.size + this.#unwatched.size === 0
    return isQuiet && scan === this.#scan && this.#losses === this.watcher?.losses && this.#root.identity !== undefined
  }

  changedSince(since: number): Array<string> {
    return [...this.#changed].flatMap(([{ path }, at]) => (at >= since ? path : []))
  }

  close(): void {
    this.#turn = this.#turn.then(() => this.#empty(this.#root))
  }

  async #update(mayHaveMoved: boolean): Promise<Scan<A>> {
    const [reported, losses] = [this.#reported, this.watcher?.losses]
    const doubted = new Set(losses === this.#losses ? this.#unwatched : this.#below(this.#root))
    this.#reported = new Map()
    this.#losses = losses
    if (mayHaveMoved || this.#root.identity === undefined) doubted.add(this.#root)
    for (const folder of this.watcher?.isOverLimit ? this.#below(this.#root) : []) {
      if (typeof folder.watch === "object") folder.watch.stop()
      Object.assign(folder, { watch: "unwatched", version: undefined })
      doubted.add(folder)
    }
    const named: Array<readonly [Folder, string]> = []
    for (const [folder, names] of reported) {
      // Under its own name, a folder reports that it has moved or gone, or has other rights.
      const isItself = names.has(Path.basename(folder.path))
      if (isItself) for (const each of this.#below(folder)) doubted.add(each)
      if (isItself || names.size > MOST_NAMES || [...names].join().includes("\uFFFD")) {
        folder.version = undefined
        doubted.add(folder)
      } else for (const name of names) named.push([folder, name])
    }
    const fresh = await this.#each(named, ([folder, name]) => this.#readEntry(folder, name))
    for (let folders = [...doubted, ...fresh]; folders.length > 0;)
      folders = await this.#each(folders, (folder) => this.#read(folder))
    this.#isScanned = true
    return (this.#scan ??= {
      notes: [...this.#notes]
        .flatMap(([{ path }, notes]) => [...notes].map(([name, note]) => [`${path}/${name}`, note] as const))
        .sort(([a], [b]) => (a < b ? -1 : 1))
        .map(([, note]) => note),
      closed: [...this.#closed].map(({ path }) => path).sort()
    })
  }

  /** Each step gives the folders that it has newly found. */
  async #each<Item>(items: ReadonlyArray<Item>, step: (item: Item) => Promise<Array<Folder>>): Promise<Array<Folder>> {
    const [queue, found]: [Iterable<Item>, Array<Array<Folder>>] = [items.values(), []]
    const work = async (): Promise<void> => {
      for (const item of queue) found.push(await step(item))
    }
    await Promise.all(Array.from({ length: Math.min(AT_ONCE, items.length) }, work))
    return found.flat()
  }

  async #read(folder: Folder): Promise<Array<Folder>> {
    // Its turn for a watch may have come.
    const isOffered = folder.watch === "unwatched" && this.watcher?.canWatch(folder.path, SHARE_OF_WATCHES)
    const version = isOffered ? undefined : folder.version
    if ((version !== undefined && version === (await this.reader.versionOf(folder.path))) || folder.isDropped) return []
    // The watch comes first, so that no change falls between it and the listing.
    const watch = this.#watch(folder)
    const { identity, listing, ...state } = await this.reader.read(folder.path)
    if (folder.identity !== identity && !folder.isDropped) this.#empty(folder)
    if (typeof folder.watch === "object") folder.watch.stop()
    if (folder.isDropped) return typeof watch === "object" ? (watch.stop(), []) : []
    Object.assign(folder, { identity, version: state.version, watch })
    if (this.#isScanned) this.#changed.set(folder, Date.now())
    const isClosed = listing === "closed"
    if (isClosed !== this.#closed.has(folder)) this.#scan = undefined
    this.#closed[isClosed ? "add" : "delete"](folder)
    // A change of its rights shows in the folder above. For a root, the caller watches that, and so also sees it appear.
    const isReported =
      typeof (watch === "denied" ? folder.parent?.watch : watch) === "object" ||
      (folder === this.#root && identity === "")
    this.#unwatched[isReported && !isClosed ? "delete" : "add"](folder)
    const entries = isClosed ? [] : listing
    const names = new Set(entries.map(({ name }) => name))
    for (const name of [...(folder.children?.keys() ?? []), ...(this.#notes.get(folder)?.keys() ?? [])])
      if (!names.has(name)) this.#forget(folder, name)
    const noteOf = this.rule.noteIn(folder.path)
    return entries.flatMap((entry) => this.#keep(folder, entry, noteOf(entry)))
  }

  async #readEntry(folder: Folder, name: string): Promise<Array<Folder>> {
    const type = await this.reader.typeOf(Path.join(folder.path, name))
    if (folder.isDropped || folder.identity === undefined) return []
    if (type === "unknown") {
      folder.version = undefined
      return [folder]
    }
    // A folder of that name may be another one now.
    this.#dropChild(folder, name)
    if (type !== undefined) return this.#keep(folder, { name, type }, this.rule.noteIn(folder.path)({ name, type }))
    this.#forget(folder, name)
    return []
  }

  #watch(folder: Folder): Watch {
    const report = (event: string, name: string): void => {
      this.#changed.set(folder, Date.now())
      if (event !== "rename" && name !== Path.basename(folder.path) && !folder.children?.has(name)) return
      const names = this.#reported.get(folder) ?? new Set()
      if (names.size <= MOST_NAMES || name === Path.basename(folder.path)) this.#reported.set(folder, names.add(name))
    }
    return this.watcher?.watch(folder.path, report, SHARE_OF_WATCHES) ?? "unwatched"
  }

  /** It gives the entry's folder, if that has yet to be read. */
  #keep(folder: Folder, { name, type }: FolderEntry, note: A | undefined): Array<Folder> {
    this.#setNote(folder, name, note)
    const path = type === "folder" && folder.level < this.rule.depth ? Path.join(folder.path, name) : undefined
    if (path === undefined || !isSearched(path) || this.rule.skips(path, note)) this.#dropChild(folder, name)
    else if (!folder.children?.has(name)) {
      const child = { path, level: folder.level + 1, parent: folder }
      ;(folder.children ??= new Map()).set(name, child)
      this.size++
      return [child]
    }
    return []
  }

  #setNote(folder: Folder, name: string, note: A | undefined): void {
    const notes = this.#notes.get(folder)
    const before = notes?.get(name)
    if (before === note || JSON.stringify(before) === JSON.stringify(note)) return
    this.#scan = undefined
    if (note !== undefined) this.#notes.set(folder, (notes ?? new Map<string, A>()).set(name, note))
    else if (notes?.delete(name) && notes.size === 0) this.#notes.delete(folder)
  }

  #forget(folder: Folder, name: string): void {
    this.#setNote(folder, name, undefined)
    this.#dropChild(folder, name)
  }

  #dropChild(folder: Folder, name: string): void {
    const child = folder.children?.get(name)
    if (child === undefined) return
    this.#empty(child)
    child.isDropped = true
    this.size--
    folder.children?.delete(name)
  }

  /** Forgets all that is known of a folder but its path. */
  #empty(folder: Folder): void {
    for (const name of folder.children?.keys() ?? []) this.#dropChild(folder, name)
    if (typeof folder.watch === "object") folder.watch.stop()
    if ([this.#notes.delete(folder), this.#closed.delete(folder)].includes(true)) this.#scan = undefined
    this.#unwatched.delete(folder)
    this.#changed.delete(folder)
    folder.identity = folder.version = folder.watch = folder.children = undefined
  }

  #below(root: Folder): Array<Folder> {
    const all = [root]
    for (const folder of all) for (const child of folder.children?.values() ?? []) all.push(child)
    return all
  }
}
