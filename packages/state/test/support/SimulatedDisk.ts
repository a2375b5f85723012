import { constants } from "node:fs"
import { join } from "node:path"
import { MemoryFileSystem } from "highwater/state"

const isDirectory = (stats) => (stats.mode & constants.S_IFMT) === constants.S_IFDIR

/**
 * A disk in memory that knows what was synced. It can fail its Nth system call, and `afterPowerLoss` gives the disk
 * that a reboot would find. As on Linux, bytes whose fsync failed stay readable and never reach the disk.
 */
export class SimulatedDisk {
  /** Every call so far, as "name path". */
  trace = []
  /** Called before each system call. */
  onStep = () => {}
  fault
  faultsHit = 0
  #cache = MemoryFileSystem.syscalls()
  #paths = new Map()
  #syncedBytes = new Map()
  #syncedEntries = new Map()
  #lostRanges = new Map()

  syscalls = Object.fromEntries(Object.keys(this.#cache).map((name) => [name, (...args) => this.#call(name, args)]))
  fs = MemoryFileSystem.make(this.syscalls)

  /** Fails call number `at`, counted from now: once, or from then on. */
  failAt(at, kind = "EIO", forGood = false) {
    this.fault = { at: this.trace.length + at, kind, forGood }
  }

  #call(name, args) {
    const [target] = args
    this.onStep()
    const step = this.trace.push(`${name} ${this.#paths.get(target) ?? target}`) - 1
    const { fault } = this
    if (fault && (step === fault.at || (fault.forGood && step > fault.at))) {
      const applies = fault.kind === "EIO" || ["write", "fsync", "mkdir", "rename", "open", "link"].includes(name)
      if (applies) return this.#fail(name, args, step === fault.at && fault.kind === "short")
    }
    const result = this.#cache[name](...args)
    if (name === "open") this.#paths.set(result, target)
    if (name === "open" && args[1].startsWith("w")) this.#lostRanges.delete(this.#cache.fstat(result).ino)
    if (name === "fsync") this.#sync(target)
    if (name === "ftruncate") {
      const { ino } = this.#cache.fstat(target)
      this.#lostRanges.set(
        ino,
        (this.#lostRanges.get(ino) ?? []).filter(([start]) => start < args[1])
      )
    }
    return result
  }

  #fail(name, [fd, bytes, position], short) {
    this.faultsHit++
    if (short && name === "write")
      return this.#cache.write(fd, bytes.subarray(0, Math.ceil(bytes.length / 2)), position)
    if (name === "fsync") {
      const { ino, size } = this.#cache.fstat(fd)
      const range = [this.#syncedBytes.get(ino)?.length ?? 0, size]
      this.#lostRanges.set(ino, [...(this.#lostRanges.get(ino) ?? []), range])
    }
    const code = this.fault.kind === "EIO" ? "EIO" : "ENOSPC"
    throw Object.assign(new Error(`${code}: injected in ${name}`), { code })
  }

  #sync(fd) {
    const stats = this.#cache.fstat(fd)
    if (isDirectory(stats)) {
      const path = this.#paths.get(fd)
      const entries = this.#cache.readdir(path).map((name) => {
        const { ino, mode } = this.#cache.stat(join(path, name))
        return { name, ino, mode }
      })
      this.#syncedEntries.set(stats.ino, entries)
    } else {
      const bytes = new Uint8Array(stats.size)
      this.#cache.read(fd, bytes, 0)
      for (const [start, end] of this.#lostRanges.get(stats.ino) ?? []) bytes.fill(0, start, end)
      this.#syncedBytes.set(stats.ino, bytes)
    }
  }

  /** With `keepEntries`, every directory change had reached the disk and only unsynced file contents are lost. */
  afterPowerLoss({ keepEntries = false } = {}) {
    const next = new SimulatedDisk()
    const restore = (path, ino) => {
      const entries = keepEntries
        ? this.#cache.readdir(path).map((name) => ({ name, ...this.#cache.stat(join(path, name)) }))
        : (this.#syncedEntries.get(ino) ?? [])
      for (const entry of entries) {
        const child = join(path, entry.name)
        if (isDirectory(entry)) {
          next.syscalls.mkdir(child, entry.mode)
          restore(child, entry.ino)
        } else next.write(child, this.#syncedBytes.get(entry.ino) ?? new Uint8Array())
      }
      next.syscalls.fsync(next.syscalls.open(path, "r", 0))
    }
    restore("/", this.#cache.stat("/").ino)
    return next
  }

  write(path, bytes) {
    const fd = this.syscalls.open(path, "w", 0o600)
    this.syscalls.write(fd, Buffer.from(bytes), 0)
    this.syscalls.fsync(fd)
  }

  text(path) {
    return Buffer.from(this.#cache.readFile(path)).toString()
  }

  /** Every path with its bytes, as one text that is the same for equal disks. */
  contents(path = "/") {
    if (!isDirectory(this.#cache.stat(path))) return Buffer.from(this.#cache.readFile(path)).toString("base64")
    return `{${this.names(path)
      .sort()
      .map((name) => `${name}:${this.contents(join(path, name))}`)
      .join()}}`
  }

  names(path) {
    return this.#cache.readdir(path)
  }
}
