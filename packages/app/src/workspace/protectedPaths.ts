/** Whether a call names highwater's own files. Any text may be a path, so this looks at all of them, in linear time. */

import * as Path from "node:path"
import * as Effect from "effect/Effect"
import { comparablePath, expandHome, isWithin } from "../classify/path.js"
import type { Symlinks } from "../host/Symlinks.js"
import type { Objection } from "../model/Facts.js"
import type { Machine } from "../model/Machine.js"

export const PROTECTED: Objection = {
  rule: "protected",
  reason: "an argument is a path into highwater's home or to its policy",
  remedy: "Only the person can read or change those files, outside the agent.",
  always: true
}

export const MAY_BE_PROTECTED: Objection = {
  ...PROTECTED,
  reason: "an argument is a path whose links highwater cannot follow to their end",
  remedy: "Name the file by its own path."
}

/** Past this many texts, listing the folders where they start is quicker than a look at each. */
const MANY = 256

const fold = (name: string): string =>
  /[^ -@[-~]/.test(name) ? name.normalize("NFC").toUpperCase().toLowerCase() : name

/** Each path as it is written and as it really is, ready for `isWithin`. */
export const bothForms = (
  symlinks: Symlinks,
  paths: ReadonlyArray<string>,
  { cwd, userHome, platform }: Machine
): Effect.Effect<Array<string>> => {
  const absolute = paths.map((path) => Path.resolve(cwd, expandHome(path, userHome)))
  return Effect.map(symlinks.resolve(absolute), (real) => [
    ...new Set([...absolute, ...real].flatMap((path) => (path ? [comparablePath(path, platform)] : [])))
  ])
}

/** Leaves out the texts whose first name is not there, since those lead nowhere. */
export const mayReach = (
  symlinks: Symlinks,
  texts: ReadonlyArray<string>,
  directories: ReadonlyArray<string>,
  protectedPaths: ReadonlyArray<string>,
  machine: Machine
): Effect.Effect<ReadonlyArray<string>> => {
  const { names } = symlinks
  if (texts.length <= MANY) return Effect.succeed(texts)
  if (names === undefined || machine.platform === "win32") return Effect.succeed([...new Set(texts)])
  return Effect.zipWith(
    Effect.forEach([...directories, "/"], names),
    bothForms(symlinks, directories, machine),
    (listings, real) => {
      const inside = real.some((directory) => protectedPaths.some((guarded) => isWithin(directory, guarded)))
      if (inside || listings.includes(undefined)) return [...new Set(texts)]
      const there = new Set(
        [
          ...listings.flatMap((each) => each ?? []),
          ...protectedPaths.flatMap((guarded) => guarded.split("/")),
          "",
          ".",
          "~"
        ].map(fold)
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
