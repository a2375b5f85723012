/** Where a path leads, step by step. */

import * as Path from "node:path"
import { shareOf } from "../classify/path.js"
import type { Disk } from "../model/Disk.js"
import { forDisk } from "./rawNames.js"

const { platform } = process
const MOST_HOPS = 40
const LONGEST_NAME = 255
const LONGEST_PATH = platform === "win32" ? Infinity : platform === "darwin" ? 1024 : 4096
const SEPARATOR = Path.sep === "\\" ? /[\\/]/ : "/"

/** Stands for the end of a way that another process can follow, and this one cannot. Nothing can be at this path. */
export const UNTRACEABLE = "/dev/null/untraceable"

/** Reached as /proc/self, these lead elsewhere for the program that opens the path. */
const OF_THIS_PROCESS = new RegExp(String.raw`^/proc/${process.pid}/(task/\d+/)?(cwd|fd/\d+)$`)

/** Through links, the kernel reaches folders whose whole path it refuses. Any other failure stops it too. */
export const afterFailure = (path: string): string | false => Buffer.byteLength(path) >= LONGEST_PATH && UNTRACEABLE

/** A link's target, true for any other entry, and false for none that can be seen. */
export type Probe = (path: string) => string | boolean

/** The names come last first, to be taken from the end. */
const split = (path: string): { root: string; names: Array<string> } => {
  const root = Path.sep === "/" ? (path.startsWith("/") ? "/" : "") : Path.parse(path).root
  return { root, names: path.slice(root.length).split(SEPARATOR).reverse() }
}

/** Walks as the kernel does, so `link/..` is the target's parent. Unlike realpath, it follows a dangling link. */
export const follow = (path: string, probe: Probe): string | undefined => {
  const { names, ...start } = split(path.toWellFormed())
  const reached = [Path.normalize(start.root)]
  /** How deep the walk was when it met a name that is not there. Nothing below that needs a look. */
  let absentAt = Infinity
  for (let hops = 0, name; (name = names.pop()) !== undefined;) {
    if (name === ".." && reached.length > 1) reached.pop()
    if (reached.length <= absentAt) absentAt = Infinity
    if (name === "" || name === "." || name === "..") continue
    const next = `${reached.at(-1)}${reached.length > 1 ? Path.sep : ""}${name}`
    const entry = absentAt === Infinity && name.length <= LONGEST_NAME && probe(next)
    if (entry === UNTRACEABLE || (names.length > 0 && OF_THIS_PROCESS.test(next))) return UNTRACEABLE
    if (entry === false) absentAt = Math.min(absentAt, reached.length)
    if (typeof entry !== "string") reached.push(next)
    else if (++hops > MOST_HOPS || (shareOf(entry, platform) ?? shareOf(path, platform)) !== shareOf(path, platform))
      return undefined
    else {
      const target = split(entry)
      if (target.root !== "") reached.splice(0, Infinity, Path.resolve(reached[0] ?? "", target.root))
      names.push(...target.names)
    }
  }
  const end = reached.at(-1) ?? ""
  return forDisk(end).toString()
}

/** The links that are passed on the way to where a path leads. */
export const linksAlong = (path: string, disk: Disk): Array<string> => {
  const links: Array<string> = []
  follow(path, (each) => {
    const target = disk.link(each)
    if (target !== undefined) links.push(each)
    return target ?? true
  })
  return links
}
