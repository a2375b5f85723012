/**
 * Reads that block, for a disk that answers at once. The hop through Node's thread pool costs many times what such a read
 * does. Each throws as Node's own calls do.
 */

import * as NodeFs from "node:fs"
import { SystemError, type SystemErrorReason } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import type { Found } from "../consult.js"

const LONGEST_BLOCKING_READ = 1024 * 1024

const REASONS: Partial<Record<string, SystemErrorReason>> = {
  ENOENT: "NotFound",
  EACCES: "PermissionDenied",
  EISDIR: "BadResource",
  ENOTDIR: "BadResource",
  ELOOP: "BadResource"
}

const codeOf = (error: unknown): string => (Predicate.hasProperty(error, "code") ? String(error.code) : "")

/** Whether the same disk would give the same failure again, which a lack of descriptors or of memory need not. */
export const isLasting = (error: unknown): boolean => codeOf(error) in REASONS || /^E(INVAL|ROFS)$/.test(codeOf(error))

const { S_IFMT, S_IFREG, S_IFDIR, S_IFIFO, S_IFSOCK, S_IFCHR, S_IFBLK, O_RDONLY, O_NONBLOCK } = NodeFs.constants

const TYPES: Partial<Record<number, FileSystem.File.Type>> = {
  [S_IFREG]: "File",
  [S_IFDIR]: "Directory",
  [S_IFIFO]: "FIFO",
  [S_IFSOCK]: "Socket",
  [S_IFCHR]: "CharacterDevice",
  [S_IFBLK]: "BlockDevice"
}

const typeOf = ({ mode }: NodeFs.Stats): FileSystem.File.Type => TYPES[mode & S_IFMT] ?? "Unknown"

const infoOf = (stats: NodeFs.Stats): FileSystem.File.Info => ({
  type: typeOf(stats),
  dev: stats.dev,
  mode: stats.mode,
  size: FileSystem.Size(stats.size),
  mtime: Option.some(stats.mtime),
  atime: Option.some(stats.atime),
  birthtime: Option.some(stats.birthtime),
  ino: Option.some(stats.ino),
  nlink: Option.some(stats.nlink),
  uid: Option.some(stats.uid),
  gid: Option.some(stats.gid),
  rdev: Option.some(stats.rdev),
  blksize: Option.some(FileSystem.Size(stats.blksize)),
  blocks: Option.some(stats.blocks)
})

/** Undefined for a longer file, and for what is no plain file. A pipe that has just taken its place must not block. */
const readShort = (path: string, most = LONGEST_BLOCKING_READ): Buffer | undefined => {
  const stats = NodeFs.statSync(path)
  if (!stats.isFile() || stats.size > Math.min(most, LONGEST_BLOCKING_READ)) return undefined
  const fd = NodeFs.openSync(path, O_RDONLY | O_NONBLOCK)
  try {
    return NodeFs.readFileSync(fd)
  } finally {
    NodeFs.closeSync(fd)
  }
}

const attempt = <A>(method: string, path: string, call: (path: string) => A): Effect.Effect<A, SystemError> =>
  Effect.try({
    try: () => call(path),
    catch: (cause) => {
      const [reason, description] = [REASONS[codeOf(cause)] ?? "Unknown", cause instanceof Error ? cause.message : ""]
      return new SystemError({ module: "FileSystem", method, pathOrDescriptor: path, reason, description, cause }, true)
    }
  })

/** `waiting` serves what could take long. */
export const blockingReads = (waiting: FileSystem.FileSystem): FileSystem.FileSystem => ({
  ...waiting,
  access: (path, options) => (options ? waiting.access(path, options) : attempt("access", path, NodeFs.accessSync)),
  readDirectory: (path, options) =>
    options ? waiting.readDirectory(path, options) : attempt("readDirectory", path, () => NodeFs.readdirSync(path)),
  readFile: (path) =>
    Effect.flatMap(attempt("readFile", path, readShort), (bytes) =>
      bytes === undefined ? waiting.readFile(path) : Effect.succeed(bytes)
    ),
  readLink: (path) => attempt("readLink", path, () => NodeFs.readlinkSync(path)),
  realPath: (path) => attempt("realPath", path, () => NodeFs.realpathSync.native(path)),
  stat: (path) => attempt("stat", path, () => infoOf(NodeFs.statSync(path)))
})

/** The answer to one of `consult`'s questions, or undefined if it has to wait. */
export const findNow = (question: string, path: string): Found | undefined => {
  try {
    // Most of these paths are not there, and an error costs more than the look.
    const stats = (question === "link" ? NodeFs.lstatSync : NodeFs.statSync)(path, { throwIfNoEntry: false })
    if (stats === undefined) return {}
    if (question === "type") return { type: typeOf(stats) }
    if (question === "link") return stats.isSymbolicLink() ? { link: NodeFs.readlinkSync(path) } : {}
    if (question === "names") return { names: NodeFs.readdirSync(path) }
    const bytes = stats.isFile() ? readShort(path, Math.abs(Number(question))) : Buffer.alloc(0)
    return bytes && { bytes }
  } catch (error) {
    return isLasting(error) ? {} : undefined
  }
}
