/** Files and directories in memory: the operations that highwater uses, with no links or permission checks. */

import { constants } from "node:fs"
import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as DirectFileSystem from "./DirectFileSystem.js"

interface Inode {
  readonly ino: number
  readonly mode: number
  /** Present in a directory only. */
  readonly entries?: Map<string, Inode>
  bytes: Uint8Array
  size: number
  mtimeMs: number
}

const fail = (code: string, subject: string | number): never => {
  throw Object.assign(new Error(`${code}: ${subject}`), { code })
}

/** A new, empty disk. Wrap it to inject faults, and give it to `make`. */
export const syscalls = (): DirectFileSystem.Syscalls => {
  let counter = 0
  const newInode = (mode: number): Inode => ({
    ino: ++counter,
    mode,
    bytes: new Uint8Array(),
    size: 0,
    mtimeMs: counter
  })
  const newDirectory = (mode: number): Inode => ({ ...newInode(mode | constants.S_IFDIR), entries: new Map() })
  const root = newDirectory(0o755)
  const descriptors = new Map<number, Inode>()

  const entriesOf = (node: Inode, path: string): Map<string, Inode> => node.entries ?? fail("ENOTDIR", path)
  const find = (path: string): Inode =>
    Path.resolve(path)
      .split(Path.sep)
      .slice(1)
      .filter((name) => name !== "")
      .reduce((node, name) => entriesOf(node, path).get(name) ?? fail("ENOENT", path), root)
  const siblings = (path: string): Map<string, Inode> => entriesOf(find(Path.dirname(path)), path)
  const existing = (path: string): Inode | undefined =>
    Path.dirname(path) === path ? root : siblings(path).get(Path.basename(path))
  const add = (path: string, node: Inode): Inode => {
    if (existing(path) !== undefined) fail("EEXIST", path)
    siblings(path).set(Path.basename(path), node)
    return node
  }
  const asFile = (node: Inode): Inode => (node.entries === undefined ? node : fail("EISDIR", node.ino))
  const opened = (fd: number): Inode => descriptors.get(fd) ?? fail("EBADF", fd)
  const content = (node: Inode): Uint8Array => asFile(node).bytes.subarray(0, node.size)
  const resize = (node: Inode, size: number): void => {
    if (size > node.bytes.length) {
      const grown = new Uint8Array(size * 2)
      grown.set(node.bytes)
      node.bytes = grown
    }
    node.bytes.fill(0, size, node.size)
    node.size = size
    node.mtimeMs = ++counter
  }

  return {
    open: (path, flag, mode) => {
      const mustCreate = flag.includes("x") || existing(path) === undefined
      const node = flag.startsWith("r") || !mustCreate ? find(path) : add(path, newInode(mode | constants.S_IFREG))
      if (flag !== "r") asFile(node)
      if (flag.startsWith("w")) resize(node, 0)
      descriptors.set(++counter, node)
      return counter
    },
    close: (fd) => void descriptors.delete(fd),
    read: (fd, buffer, position) => {
      const part = content(opened(fd)).subarray(position, position + buffer.length)
      buffer.set(part)
      return part.length
    },
    write: (fd, bytes, position) => {
      const node = opened(fd)
      const start = position ?? node.size
      resize(node, Math.max(node.size, start + bytes.length))
      node.bytes.set(bytes, start)
      return bytes.length
    },
    fsync: (fd) => void opened(fd),
    fstat: opened,
    ftruncate: (fd, length) => resize(opened(fd), length),
    readFile: (path) => content(find(path)).slice(),
    stat: find,
    mkdir: (path, mode) => void add(path, newDirectory(mode)),
    readdir: (path) => [...entriesOf(find(path), path).keys()],
    rename: (from, to) => {
      const node = find(from)
      asFile(existing(to) ?? newInode(0))
      siblings(from).delete(Path.basename(from))
      siblings(to).set(Path.basename(to), node)
    },
    link: (from, to) => void add(to, asFile(find(from))),
    unlink: (path) => {
      asFile(find(path))
      siblings(path).delete(Path.basename(path))
    }
  }
}

export const make = (disk: DirectFileSystem.Syscalls = syscalls()): FileSystem.FileSystem =>
  DirectFileSystem.make(disk, FileSystem.makeNoop({ remove: () => Effect.dieMessage("remove takes no options here") }))

export const layer: Layer.Layer<FileSystem.FileSystem> = Layer.sync(FileSystem.FileSystem, () => make())
