/**
 * Paths as Seatbelt's filters. Thousands of filters take seconds to compile, and may not fit. So folders that hold the
 * same names, as checkouts and a monorepo's packages do, share one regular expression.
 */

import * as Path from "node:path"
import * as Arr from "effect/Array"
import { ancestry } from "../../classify/path.js"

const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&")}"`
export const below = (path: string): string => `(subpath ${quoted(path)})`
export const exactly = (path: string): string => `(literal ${quoted(path)})`

/** Seatbelt reads no string of more than 1,025 bytes, and an expression has three lists of this length at most. */
const LONGEST_PART = 300
const FEWEST_FOLDED = 8

/** Only what needs no quoting is folded. */
const isFoldable = (path: string): boolean =>
  /^(\/[\w .@+-]+){2,}$/.test(path) && escaped(path).length < LONGEST_PART && Path.basename(path).length < 64

const escaped = (text: string): string => text.replace(/[.+]/g, "\\$&")

/** A name that does not exist yet can be made in any letter case. */
const inAnyCase = (name: string): string =>
  escaped(name).replace(/[a-z]/gi, (letter) => `[${letter.toLowerCase()}${letter.toUpperCase()}]`)

const alternatives = (texts: ReadonlyArray<string>): Array<string> => {
  const lists: Array<string> = []
  for (const text of texts) {
    const last = lists.at(-1)
    if (last !== undefined && last.length + text.length < LONGEST_PART) lists[lists.length - 1] = `${last}|${text}`
    else lists.push(text)
  }
  return lists
}

/** The expressions for each of these names in each of these folders, without their ends. */
const product = (folders: ReadonlyArray<string>, names: ReadonlyArray<string>): Array<string> => {
  const shared = ancestry(folders[0] ?? "/").find((top) => folders.every((each) => each.startsWith(`${top}/`))) ?? ""
  return alternatives(folders.map((folder) => escaped(folder.slice(shared.length + 1)))).flatMap((rest) =>
    alternatives(names.map(inAnyCase)).map((name) => `^${escaped(shared)}/(${rest})/(${name})`)
  )
}

const folded = (
  paths: ReadonlyArray<string>,
  single: (path: string) => string,
  many: (expression: string) => string
): Array<string> => {
  const [odd, plain] = Arr.partition([...new Set(paths)].sort(), isFoldable)
  const folders = Object.entries(Arr.groupBy(plain, (path) => Path.dirname(path))).map(([folder, all]) => ({
    folder,
    names: all.map((path) => Path.basename(path))
  }))
  // The slash keeps a name from being taken for a property of every object.
  const alike = Object.values(Arr.groupBy(folders, ({ names }) => `/${names.join("/")}`))
  return [
    ...odd.map(single),
    ...alike.flatMap((group) => {
      const [{ names }] = group
      const filters = group.flatMap(({ folder }) => names.map((name) => single(`${folder}/${name}`)))
      return filters.length < FEWEST_FOLDED
        ? filters
        : product(
            group.map(({ folder }) => folder),
            names
          ).map(many)
    })
  ]
}

/** For a rule that denies, since it may match in any letter case. A socket's filter has another keyword. */
export const belowAny = (paths: ReadonlyArray<string>, keyword: "regex" | "path-regex" = "regex"): Array<string> => {
  const all = new Set(paths)
  const outermost = paths.filter((path) => !ancestry(path).some((folder) => folder !== path && all.has(folder)))
  return folded(outermost, below, (expression) => `(${keyword} #"${expression}(/|$)")`)
}

export const exactlyAny = (paths: ReadonlyArray<string>): Array<string> =>
  folded(paths, exactly, (expression) => `(regex #"${expression}$")`)

export type Verdict = "allow" | "deny"

/**
 * Places inside each other, as the rules that say the same: the outermost first, and none that only repeats the verdict
 * around it. Of two verdicts for one path, the later counts.
 */
export const inLayers = (
  places: ReadonlyArray<readonly [path: string, verdict: Verdict]>,
  outside: Verdict
): Array<readonly [verdict: Verdict, paths: Array<string>]> => {
  const depths = new Map<string, number>()
  const layers: Array<readonly [Verdict, Array<string>]> = []
  for (const [path, verdict] of [...new Map(places)].sort(([a], [b]) => a.length - b.length)) {
    const around = ancestry(path).flatMap((folder) => depths.get(folder) ?? [])[0] ?? -1
    if (verdict === (layers[around]?.[0] ?? outside)) continue
    depths.set(path, around + 1)
    ;(layers[around + 1] ??= [verdict, []])[1].push(path)
  }
  return layers
}
