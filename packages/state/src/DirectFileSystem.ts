/**
 * A `FileSystem` whose calls block instead of passing through Node's thread pool. That hop costs more than a small
 * read or write does, so this suits a process that does nothing else while it waits for the disk.
 */

import * as NodeFs from "node:fs"
import * as Path from "node:path"
import { SystemError, type SystemErrorReason } from "@effect/platform/Error"
import type { PlatformError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"

export interface Stats {
  readonly ino: number
  readonly mode: number
  readonly size: number
  readonly mtimeMs: number
}

/** The system calls underneath. Each throws as Node's does, with a `code`. */
export interface Syscalls {
  readonly open: (path: string, flag: string, mode: number) => number
  readonly close: (fd: number) => void
  readonly read: (fd: number, buffer: Uint8Array, position: number) => number
  readonly write: (fd: number, bytes: Uint8Array, position: number | null) => number
  readonly fsync: (fd: number) => void
  readonly fstat: (fd: number) => Stats
  readonly ftruncate: (fd: number, length: number) => void
  readonly readFile: (path: string) => Uint8Array
  readonly stat: (path: string) => Stats
  readonly mkdir: (path: string, mode: number) => void
  readonly readdir: (path: string) => Array<string>
  readonly rename: (from: string, to: string) => void
  readonly link: (from: string, to: string) => void
  readonly unlink: (path: string) => void
  /** Answers without the cost of an error, and false if in doubt. */
  readonly isAbsent?: (path: string) => boolean
}

const REASONS: Partial<Record<string, SystemErrorReason>> = {
  ENOENT: "NotFound",
  EACCES: "PermissionDenied",
  EEXIST: "AlreadyExists",
  EISDIR: "BadResource",
  ENOTDIR: "BadResource",
  ELOOP: "BadResource",
  EBUSY: "Busy"
}

const MOST_ABSENT = 64

const attempt = <A>(method: string, path: string, call: () => A): Effect.Effect<A, PlatformError> =>
  Effect.try({
    try: call,
    catch: (cause) =>
      new SystemError({
        module: "FileSystem",
        method,
        pathOrDescriptor: path,
        reason: REASONS[String(Predicate.hasProperty(cause, "code") && cause.code)] ?? "Unknown",
        description: cause instanceof Error ? cause.message : String(cause),
        cause
      })
  })

const { S_IFMT, S_IFDIR, S_IFREG } = NodeFs.constants
const none = Option.none()

const toInfo = ({ ino, mode, size, mtimeMs }: Stats): FileSystem.File.Info => ({
  type: (mode & S_IFMT) === S_IFDIR ? "Directory" : (mode & S_IFMT) === S_IFREG ? "File" : "Unknown",
  ino: Option.some(ino),
  mode,
  size: FileSystem.Size(size),
  mtime: Option.some(new Date(mtimeMs)),
  dev: 0,
  atime: none,
  birthtime: none,
  nlink: none,
  uid: none,
  gid: none,
  rdev: none,
  blksize: none,
  blocks: none
})

const makeFile = (sys: Syscalls, path: string, fd: number, append: boolean): FileSystem.File => {
  let position = 0
  const advance = (count: number): number => {
    position += count
    return count
  }
  const write = (bytes: Uint8Array): number =>
    append ? sys.write(fd, bytes, null) : advance(sys.write(fd, bytes, position))
  return {
    [FileSystem.FileTypeId]: FileSystem.FileTypeId,
    fd: FileSystem.FileDescriptor(fd),
    stat: attempt("stat", path, () => toInfo(sys.fstat(fd))),
    sync: attempt("sync", path, () => sys.fsync(fd)),
    seek: (offset, from) =>
      Effect.sync(() => {
        position = Number(offset) + (from === "start" ? 0 : position)
      }),
    read: (buffer) => attempt("read", path, () => FileSystem.Size(advance(sys.read(fd, buffer, position)))),
    readAlloc: (size) =>
      attempt("readAlloc", path, () => {
        const buffer = Buffer.allocUnsafe(Number(size))
        const count = advance(sys.read(fd, buffer, position))
        return count === 0 ? none : Option.some(buffer.subarray(0, count))
      }),
    truncate: (length) => attempt("truncate", path, () => sys.ftruncate(fd, Number(length ?? 0))),
    write: (bytes) => attempt("write", path, () => FileSystem.Size(write(bytes))),
    writeAll: (bytes) =>
      attempt("writeAll", path, () => {
        for (let done = 0; done < bytes.length;) {
          const count = write(bytes.subarray(done))
          if (count === 0) throw new Error("the write made no progress")
          done += count
        }
      })
  }
}

/** The operations that highwater uses run on `sys`; `rest` supplies the others. */
export const make = (sys: Syscalls, rest: FileSystem.FileSystem): FileSystem.FileSystem => {
  const open: FileSystem.FileSystem["open"] = (path, { flag = "r", mode = 0o666 } = {}) =>
    Effect.acquireRelease(
      attempt("open", path, () => makeFile(sys, path, sys.open(path, flag, mode), flag.startsWith("a"))),
      // Whatever had to be durable was synced, so a failed close loses nothing.
      (file) => Effect.ignore(attempt("close", path, () => sys.close(file.fd)))
    )
  // Throwing costs more than reading a small file, and some files are looked for at every call and are never there.
  const lastAbsent = new Map<string, Effect.Effect<never, PlatformError>>()
  const readOptional = <A>(method: string, path: string, call: () => A): Effect.Effect<A, PlatformError> =>
    Effect.suspend(() => {
      const failure = lastAbsent.get(path)
      if (failure !== undefined && sys.isAbsent?.(path)) return failure
      if (failure !== undefined || lastAbsent.size > MOST_ABSENT) lastAbsent.clear()
      return Effect.catchAll(attempt(method, path, call), (error) => {
        if (error._tag === "SystemError" && error.reason === "NotFound") lastAbsent.set(path, Exit.fail(error))
        return Effect.fail(error)
      })
    })
  return FileSystem.make({
    ...rest,
    open,
    access: (path, options) =>
      options === undefined ? attempt("access", path, () => void sys.stat(path)) : rest.access(path, options),
    link: (from, to) => attempt("link", from, () => sys.link(from, to)),
    makeDirectory: (path, options) =>
      options?.recursive
        ? rest.makeDirectory(path, options)
        : attempt("makeDirectory", path, () => sys.mkdir(path, options?.mode ?? 0o777)),
    readDirectory: (path, options) =>
      options?.recursive
        ? rest.readDirectory(path, options)
        : readOptional("readDirectory", path, () => sys.readdir(path)),
    readFile: (path) => readOptional("readFile", path, () => sys.readFile(path)),
    remove: (path, options) =>
      options === undefined ? attempt("remove", path, () => sys.unlink(path)) : rest.remove(path, options),
    rename: (from, to) => attempt("rename", from, () => sys.rename(from, to)),
    stat: (path) => attempt("stat", path, () => toInfo(sys.stat(path))),
    truncate: (path, length) =>
      Effect.scoped(Effect.flatMap(open(path, { flag: "r+" }), (file) => file.truncate(length))),
    writeFile: (path, bytes, options) =>
      Effect.scoped(Effect.flatMap(open(path, { flag: "w", ...options }), (file) => file.writeAll(bytes)))
  })
}

const isFolderOrAbsent = (path: string): boolean =>
  NodeFs.statSync(path, { throwIfNoEntry: false })?.isDirectory() ??
  (Path.dirname(path) !== path && isFolderOrAbsent(Path.dirname(path)))

const node: Syscalls = {
  open: NodeFs.openSync,
  close: NodeFs.closeSync,
  read: (fd, buffer, position) => NodeFs.readSync(fd, buffer, 0, buffer.length, position),
  write: (fd, bytes, position) => NodeFs.writeSync(fd, bytes, 0, bytes.length, position),
  fsync: NodeFs.fsyncSync,
  fstat: NodeFs.fstatSync,
  ftruncate: NodeFs.ftruncateSync,
  readFile: NodeFs.readFileSync,
  stat: NodeFs.statSync,
  mkdir: NodeFs.mkdirSync,
  readdir: NodeFs.readdirSync,
  rename: NodeFs.renameSync,
  link: NodeFs.linkSync,
  unlink: NodeFs.unlinkSync,
  // Node also gives no entry where a file stands in a folder's place, and that is damage.
  isAbsent: (path) => {
    try {
      return NodeFs.statSync(path, { throwIfNoEntry: false }) === undefined && isFolderOrAbsent(Path.dirname(path))
    } catch {
      return false
    }
  }
}

/** On the real disk. */
export const overNode = (rest: FileSystem.FileSystem): FileSystem.FileSystem => make(node, rest)

/** Provide it with `NodeFileSystem.layer`, which serves the remaining operations. */
export const layer: Layer.Layer<FileSystem.FileSystem, never, FileSystem.FileSystem> = Layer.effect(
  FileSystem.FileSystem,
  Effect.map(FileSystem.FileSystem, overNode)
)
