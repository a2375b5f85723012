/** The paths that a call's texts may name. Servers resolve a path in different ways, so every way counts. */

import { homedir } from "node:os"
import * as Path from "node:path"
import { fileURLToPath } from "node:url"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import { forEachValue } from "../model/json.js"
import { comparablePath } from "../policy/matchers.js"
import type { Symlinks } from "./Symlinks.js"

/** By text. A text that cannot be read as a path has no forms. */
export type Forms = ReadonlyMap<string, ReadonlyArray<string> | undefined>

const onWindows = process.platform === "win32"
const LONGEST_PATH = onWindows ? 32_767 : 4096

export const expandHome = (text: string): string => text.replace(/^~(?=$|[/\\])/, () => homedir())

export const fromFileUrl = (text: string): string | undefined =>
  // The host is dropped, as many servers drop it.
  Either.getOrUndefined(Either.try(() => fileURLToPath(`file://${new URL(text).pathname}`)))

/** Windows ignores a device prefix, a stream's name, and dots and spaces at the end of a name. */
const asWindowsReadsIt = (text: string): string =>
  text
    .replace(/^[\\/]{2}[?.][\\/](?=[a-z]:)/i, "")
    .replace(/(?<=..):[^\\/]*/g, "")
    .replace(/(?<=[^.\\/ ])[. ]+(?=$|[\\/])/g, "")

/** Padding such as "a/../" makes a long text a short path. Anything else that long is content. */
const withoutPadding = (text: string): string => {
  const path = (/^file:/i.test(text) ? fromFileUrl(text) : undefined) ?? text
  return /\.\/|\/\/|\\/.test(path) ? Path.normalize(expandHome(path)) : path
}

/** Most texts have one spelling, and are not worth looking at four ways. */
const isPlain = (text: string): boolean =>
  !onWindows && /^[\w./-][ -~]{0,1000}$/.test(text) && !/^file:|[ "']$/i.test(text)

const spellings = (written: string): ReadonlyArray<string> => {
  if (isPlain(written)) return [written]
  const text = written.length > LONGEST_PATH ? withoutPadding(written.trim()) : written
  if (text.length > LONGEST_PATH || text.includes("\0")) return []
  const bare = text.trim().replace(/^["']|["']$/g, "")
  return [...new Set([text, bare, text.normalize("NFC"), text.normalize("NFD")])]
    .filter((each) => each !== "")
    .flatMap((each) =>
      /^file:/i.test(each) ? (fromFileUrl(each) ?? []) : expandHome(onWindows ? asWindowsReadsIt(each) : each)
    )
}

const textsIn = (value: unknown): Set<string> => {
  const texts = new Set<string>()
  forEachValue(value, (each, key) => {
    if (typeof each === "string" && each !== "") texts.add(each)
    if (key !== undefined && /[/\\]/.test(key)) texts.add(key)
  })
  return texts
}

const absolutePaths = (text: string, bases: ReadonlyArray<string>): Array<string> => {
  const paths = new Set<string>()
  for (const spelling of spellings(text)) {
    for (const path of Path.isAbsolute(spelling) ? [spelling] : bases.map((base) => `${base}${Path.sep}${spelling}`)) {
      paths.add(path)
      // Some servers take out ".." before the kernel sees the path and some do not. Past a link, the two differ.
      if (path.includes("..")) paths.add(Path.resolve(path))
    }
  }
  return [...paths]
}

export const pathForms = (symlinks: Symlinks, value: unknown, bases: ReadonlyArray<string>): Effect.Effect<Forms> => {
  const written = new Map<string, Array<string>>()
  const all: Array<string> = []
  for (const text of textsIn(value)) {
    const paths = absolutePaths(text, bases)
    written.set(text, paths)
    all.push(...paths)
  }
  return Effect.map(symlinks.resolve(all), (resolved) => {
    const forms = new Map<string, ReadonlyArray<string> | undefined>()
    let next = 0
    for (const [text, paths] of written) {
      const real = resolved.slice(next, (next += paths.length)).filter(Predicate.isString)
      const readable = paths.length > 0 && real.length === paths.length
      forms.set(text, readable ? [...new Set(paths.concat(real))].map((path) => Path.resolve(path)) : undefined)
    }
    return forms
  })
}

export const allPaths = (forms: Forms): Array<string> =>
  [...forms.values()].flatMap((paths) => paths ?? []).map((path) => comparablePath(path, process.platform))

/** Whether some form is one of these paths, which come from `allPaths`, or lies below one. */
export const reaches = (forms: Forms, places: ReadonlyArray<string>): boolean => {
  const isBelow = (path: string): boolean =>
    places.some((place) => path.startsWith(place) && (path[place.length] ?? "/") === "/")
  return [...forms.values()].some((paths) => paths?.some((path) => isBelow(comparablePath(path, process.platform))))
}
