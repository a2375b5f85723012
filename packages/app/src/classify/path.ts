/** The paths that a text may name. Servers resolve a path in different ways, so every way counts. */

import * as Path from "node:path"
import { fileURLToPath } from "node:url"
import * as Either from "effect/Either"
import type { Facts } from "../model/Facts.js"
import type { System } from "../model/Machine.js"

const onWindows = Path.sep === "\\"
const LONGEST_PATH = onWindows ? 32_767 : 4096

export const expandHome = (text: string, userHome: string): string => text.replace(/^~(?=$|[/\\])/, () => userHome)

export const fromFileUrl = (text: string): string | undefined =>
  // The host is dropped, as many servers drop it.
  Either.getOrUndefined(Either.try(() => fileURLToPath(`file://${new URL(text).pathname}`)))

/** A path as this platform's disks usually compare it. */
export const comparablePath = (path: string, platform: NodeJS.Platform): string => {
  const slashed = platform === "win32" ? path.replaceAll("\\", "/") : path
  return (platform === "win32" || platform === "darwin" ? slashed.toLowerCase() : slashed).normalize("NFC")
}

/**
 * macOS has further names for an entry that is no link: another letter case, and the way through the data volume. Each
 * counts as a link. A way by a file's number cannot be followed, so it counts as a loop.
 */
export const macAliasOf = (path: string, real: string): string | true => {
  if (/^\/\.(vol|file|nofollow|resolve)$/i.test(path)) return path
  if (real !== path && comparablePath(real, "darwin") === comparablePath(path, "darwin")) return real
  return /^\/System\/Volumes\/Data(\/[^/]+)$/.exec(path)?.[1] ?? true
}

/** Whether a path is that place or lies below it. Both are absolute and comparable. */
export const isWithin = (path: string, place: string): boolean =>
  path.startsWith(place) && (place.endsWith("/") || (path[place.length] ?? "/") === "/")

/** The share of a UNC path. Windows connects to its host as soon as the path is looked up. */
export const shareOf = (path: string, platform: NodeJS.Platform): string | undefined =>
  platform === "win32" && !/^[\\/]{2}[?.][\\/][a-z]:/i.test(path)
    ? /^[\\/](?:[\\/]|\?\?[\\/])[^\\/]*[\\/]*[^\\/]*/.exec(path)?.[0].replaceAll("\\", "/").toLowerCase()
    : undefined

/** Windows ignores a device prefix, a stream's name, and dots and spaces at the end of a name. */
const asWindowsReadsIt = (text: string): string =>
  text
    .replace(/^[\\/]{2}[?.][\\/](?=[a-z]:)/i, "")
    .replace(/(?<=..):[^\\/]*/g, "")
    .replace(/(?<=[^.\\/ ])[. ]+(?=$|[\\/])/g, "")

/** Padding such as "a/../" makes a long text a short path. Node's `normalize` takes quadratic time on such a text. */
const withoutPadding = (text: string, userHome: string): string => {
  const path = expandHome((/^file:/i.test(text) ? fromFileUrl(text) : undefined) ?? text, userHome)
  if (!/\.\/|\/\/|\\/.test(path)) return path
  const { root } = Path.parse(path.slice(0, 1024))
  const names: Array<string> = []
  for (const name of path.slice(root.length).split(onWindows ? /[\\/]/ : "/")) {
    if (name === ".." && (names.at(-1) ?? "..") !== "..") names.pop()
    // More steps up than any tree is deep change nothing.
    else if (name === ".." ? root === "" && names.length < 1024 : name !== "" && name !== ".") names.push(name)
  }
  return root + names.join(Path.sep)
}

/** Most texts have one spelling, and are not worth looking at four ways. */
const isPlain = (text: string): boolean =>
  !onWindows && /^[\w./-][ -~]{0,1000}$/.test(text) && !/^file:|[ "']$/i.test(text)

export const spellings = (written: string, { userHome }: System): ReadonlyArray<string> => {
  if (isPlain(written)) return [written]
  const text = written.length > LONGEST_PATH ? withoutPadding(written.trim(), userHome) : written
  if (text.length > LONGEST_PATH || text.includes("\0")) return []
  const bare = text.trim().replace(/^["']|["']$/g, "")
  return [...new Set([text, bare, text.normalize("NFC"), text.normalize("NFD")])]
    .filter((each) => each !== "")
    .flatMap((each) =>
      /^file:/i.test(each) ? (fromFileUrl(each) ?? []) : expandHome(onWindows ? asWindowsReadsIt(each) : each, userHome)
    )
}

/** As the kernel would be given them, before any symlink is followed. */
export const absolutePaths = (text: string, directories: ReadonlyArray<string>, system: System): Array<string> => {
  const paths = new Set<string>()
  for (const spelling of spellings(text, system)) {
    for (const path of Path.isAbsolute(spelling)
      ? [spelling]
      : directories.map((each) => `${each}${Path.sep}${spelling}`)) {
      paths.add(path)
      // Some servers take out ".." before the kernel sees the path and some do not. Past a link, the two differ.
      if (path.includes("..")) paths.add(Path.resolve(path))
    }
  }
  return [...paths]
}

export const tidy = (path: string): string => (onWindows || /\/\.{0,2}(\/|$)/.test(path) ? Path.resolve(path) : path)

/** Every path that a text may name, or undefined if it cannot be read as one. */
export const formsOf = (
  text: string,
  { directories, disk }: Facts,
  system: System
): ReadonlyArray<string> | undefined => {
  if (disk.symlinks?.[text] === null) return undefined
  const forms = new Set<string>()
  for (const path of absolutePaths(text, directories, system)) {
    const real = disk.symlinks?.[path]
    if (real === null) return undefined
    forms.add(tidy(path))
    if (real !== undefined) forms.add(real)
  }
  return forms.size === 0 ? undefined : [...forms]
}

/** A path and each folder above it, the nearest first. */
export const ancestry = (path: string): Array<string> => {
  const paths = [path]
  for (let above = Path.dirname(path); above !== paths.at(-1); above = Path.dirname(above)) paths.push(above)
  return paths
}

/** A path that a tool was given in a directory. It is not resolved, since `link/..` is not what it looks like. */
export const pathFrom = (directory: string, written: string, { userHome }: System): string => {
  const path = expandHome(written, userHome)
  return Path.isAbsolute(path) ? path : `${directory}${Path.sep}${path}`
}
