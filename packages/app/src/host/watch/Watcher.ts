/**
 * The kernel's events for folders and files, and the word when some may have been lost. Only inotify queues an event in the
 * system call that makes the change, so nothing is watched elsewhere than on Linux.
 *
 * All of a process's watches share one queue, so nothing else in the process may use `fs.watch`.
 */

import { type FSWatcher, readFileSync, watch } from "node:fs"
import { setImmediate as nextTurn } from "node:timers/promises"
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import { isWithin } from "../../classify/path.js"

export interface Limits {
  /** How many watches this process may hold. */
  readonly watches: number
  /** How many events the kernel queues before it drops the rest. */
  readonly queue: number
}

/** "rename" is for an entry that came, went or moved. A watched path reports its own name. */
export type Listener = (event: "rename" | "change", name: string) => void

/** "denied" is for what this user may not read, and "unwatched" for the limit and for a file system with no events. */
export type Watch = { readonly stop: () => void } | "denied" | "unwatched"

const LOCAL = /^(ext[234]|xfs|btrfs|zfs|f2fs|bcachefs|tmpfs|ramfs|overlay|ecryptfs|squashfs|erofs)$/
/** The rest is left to the person's editor, and to the residents of other homes. */
const SHARE_OF_WATCHES = 1 / 4
const MOST_WATCHES = 65_536
/** No machine queues more events than this in a millisecond. */
const EVENTS_PER_MILLI = 2000
const CLOSED_AT_ONCE = 100
/** Less time than a caller takes to start and ask. */
const MOUNTS_HOLD_MILLIS = 2

const textOf = (path: string): string =>
  Either.getOrElse(
    Either.try(() => readFileSync(path, "utf8")),
    () => ""
  )

export const machineLimits = (): Limits => ({
  watches: Math.min(MOST_WATCHES, Number(textOf("/proc/sys/fs/inotify/max_user_watches")) * SHARE_OF_WATCHES),
  queue: Number(textOf("/proc/sys/fs/inotify/max_queued_events"))
})

/** The mount that holds a path is the first that it lies within. */
const mountsIn = (table: string): Array<{ readonly path: string; readonly type: string }> =>
  [...table.matchAll(/^\S* (\S+) (\S+)/gm)]
    .map(([, path = "", type = ""]) => ({
      path: path.replace(/\\([0-7]{3})/g, (_, code: string) => String.fromCharCode(Number.parseInt(code, 8))),
      type
    }))
    .reverse()
    .sort((a, b) => b.path.length - a.path.length)

export class Watcher {
  /** It rises whenever a change may have gone unreported. */
  losses = 0
  #most: number
  #table = ""
  #mounts = mountsIn("")
  #mountsReadAt = -Infinity
  #burst = 0
  readonly #open = new Set<FSWatcher>()
  /** Stopped, but still open, since the events of a closed watch fill the queue without being counted. */
  readonly #stopped: Array<FSWatcher> = []

  constructor(
    readonly limits: Limits,
    readonly mountTable: () => string = () => textOf("/proc/self/mounts")
  ) {
    this.#most = limits.watches
    this.#checkMounts()
  }

  get count(): number {
    return this.#open.size
  }

  /** Whether a real path is on a disk that only this kernel changes. Such a disk also answers at once. */
  isLocal(path: string): boolean {
    return LOCAL.test(this.#mounts.find((mount) => isWithin(path, mount.path))?.type ?? "")
  }

  /** Whether it is the top of a file system such as /sys. What lies in that gives no events, but the top itself stays. */
  isKernels(path: string): boolean {
    return this.#mounts.some((mount) => mount.path === path && /^(sysfs|proc|devtmpfs)$/.test(mount.type))
  }

  /** `share` is how much of the limit may be in use, so that some is left for other callers. */
  canWatch(path: string, share = 1): boolean {
    return this.#open.size < this.#most * share && this.isLocal(path)
  }

  watch(path: string, listener: Listener, share = 1): Watch {
    return this.canWatch(path, share) ? this.listen(path, listener) : "unwatched"
  }

  /** On any disk and platform, so an event may come late or never. */
  listen(path: string, listener: Listener): Watch {
    let listening: Listener | undefined = listener
    try {
      const handle = watch(path, { persistent: false }, (event, name) => {
        this.#countEvent()
        listening?.(event, name ?? "")
      }).on("error", () => this.losses++)
      this.#open.add(handle)
      return {
        stop: () => {
          if (listening !== undefined) this.#stopped.push(handle)
          listening = undefined
        }
      }
    } catch (error) {
      const code = Predicate.hasProperty(error, "code") && error.code
      // The person's programs have used up the machine's limit, so half of ours goes back to them.
      if (code === "ENOSPC" && this.#open.size > 0) {
        this.#most = this.#open.size >> 1
        this.losses++
      }
      return code === "EACCES" ? "denied" : "unwatched"
    }
  }

  /** Whether it holds more than it may, so that its callers should stop their watches and ask again. */
  get isOverLimit(): boolean {
    return this.#open.size - this.#stopped.length > this.#most
  }

  /**
   * Waits until each change that was made before now has been reported, or counted as a loss. Between two turns, the event
   * loop polls the queue and reads it to its end.
   */
  async catchUp(): Promise<void> {
    this.#checkMounts()
    await nextTurn()
    const polled = performance.now()
    await nextTurn()
    // What is queued for a watch between the poll and its closing is not counted, so that time has to be short.
    const couldFill = (share: number) => (performance.now() - polled) * EVENTS_PER_MILLI > this.limits.queue * share
    const isDue = this.#stopped.length >= (this.#open.size > this.#most / 2 ? 1 : CLOSED_AT_ONCE)
    if (!isDue || couldFill(1 / 8)) return
    for (const handle of this.#stopped.splice(this.#open.size > this.#most ? 0 : -CLOSED_AT_ONCE)) {
      handle.close()
      this.#open.delete(handle)
    }
    if (couldFill(1 / 2)) this.losses++
  }

  close(): void {
    for (const handle of this.#open) handle.close()
    this.#open.clear()
    this.#most = 0
    this.losses++
  }

  /** A mount changes what a path means, and gives no event. */
  #checkMounts(): void {
    if (performance.now() - this.#mountsReadAt < MOUNTS_HOLD_MILLIS) return
    this.#mountsReadAt = performance.now()
    const table = this.mountTable()
    if (table === this.#table) return
    this.#table = table
    this.#mounts = mountsIn(table)
    this.losses++
  }

  /** libuv drops the kernel's notice of an overflow. But a full queue is read in one turn, so its length shows it. */
  #countEvent(): void {
    if (this.#burst++ === 0) setImmediate(() => (this.#burst = 0))
    if (this.#burst === Math.max(1, (this.limits.queue >> 1) - CLOSED_AT_ONCE)) this.losses++
  }
}
