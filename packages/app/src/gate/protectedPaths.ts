/** Whether a call names highwater's own files. Any text may be a path, so this looks at all of them, in linear time. */

import * as Path from "node:path"
import * as Effect from "effect/Effect"
import { comparablePath, expandHome, isWithin } from "../classify/path.js"
import type { Objection } from "../model/Facts.js"
import { forEachValue } from "../model/json.js"
import type { Symlinks } from "./Symlinks.js"

export const PROTECTED: Objection = {
  rule: "protected",
  reason: "an argument is a path into highwater's home or to its policy",
  remedy: "Only the person can read or change those files, outside the agent.",
  always: true
}

/** Past this many texts, listing the folders where they start is quicker than a look at each. */
const MANY = 256

const fold = (name: string): string =>
  /[^ -@[-~]/.test(name) ? name.normalize("NFC").toUpperCase().toLowerCase() : name

/** Each path as it is written and as it really is, ready for `isWithin`. */
export const placesOf = (symlinks: Symlinks, paths: ReadonlyArray<string>): Effect.Effect<Array<string>> => {
  const absolute = paths.map((path) => Path.resolve(expandHome(path)))
  return Effect.map(symlinks.resolve(absolute), (real) => [
    ...new Set([...absolute, ...real].flatMap((path) => (path ? [comparablePath(path)] : [])))
  ])
}

export const textsIn = (value: unknown): Array<string> => {
  const texts: Array<string> = []
  forEachValue(value, (each, key) => {
    if (typeof each === "string" && each !== "") texts.push(each)
    if (key !== undefined && /[/\\]/.test(key)) texts.push(key)
  })
  return texts
}

/** Leaves out the texts whose first name is not there, since those lead nowhere. */
export const mayReach = (
  symlinks: Symlinks,
  texts: ReadonlyArray<string>,
  directories: ReadonlyArray<string>,
  places: ReadonlyArray<string>
): Effect.Effect<ReadonlyArray<string>> => {
  const { names } = symlinks
  if (texts.length <= MANY) return Effect.succeed(texts)
  if (names === undefined || process.platform === "win32") return Effect.succeed([...new Set(texts)])
  return Effect.zipWith(
    Effect.forEach([...directories, "/"], names),
    placesOf(symlinks, directories),
    (listings, real) => {
      const inside = real.some((directory) => places.some((place) => isWithin(directory, place)))
      if (inside || listings.includes(undefined)) return [...new Set(texts)]
      const there = new Set(
        [...listings.flatMap((each) => each ?? []), ...places.flatMap((place) => place.split("/")), "", ".", "~"].map(
          fold
        )
      )
      const leads = (text: string): boolean => {
        const start = text.startsWith("/") ? 1 : 0
        const end = text.indexOf("/", start)
        return (
          there.has(fold(text.slice(start, end < 0 ? 256 : end))) ||
          text.includes("..") ||
          /^(file:|[\s"'])|[\s"']$/i.test(text)
        )
      }
      return [...new Set(texts.filter(leads))]
    }
  )
}
