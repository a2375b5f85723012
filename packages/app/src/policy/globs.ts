/** Lists of globs, as a person means them. */

import picomatch from "picomatch/posix.js"
import { absolutePaths, comparablePath, isWithin } from "../classify/path.js"
import type { Facts } from "../model/Facts.js"
import type { System } from "../model/Machine.js"
import type { Listing } from "./Policy.js"

type Test = (text: string) => boolean

/** Compiled at first use, since most rules of a ready policy never meet a call. */
const glob = (pattern: string): Test => {
  if (/^[\w./-]*$/.test(pattern)) return (text) => text === pattern
  let regex: RegExp | undefined
  return (text) => (regex ??= picomatch.makeRe(pattern, { dot: true, flags: "s", fastpaths: false })).test(text)
}

/** A pattern that starts with "!" takes out. */
const listing = <A extends ReadonlyArray<unknown>>(
  patterns: ReadonlyArray<string>,
  compile: (pattern: string) => (...subject: A) => boolean
): Listing<A> => {
  const include = patterns.filter((pattern) => !pattern.startsWith("!")).map(compile)
  const exclude = patterns.filter((pattern) => pattern.startsWith("!")).map((pattern) => compile(pattern.slice(1)))
  return (...subject) =>
    exclude.some((test) => test(...subject)) ? false : include.some((test) => test(...subject)) || undefined
}

/** In a rule, a list that only takes out matches all the rest. */
export const whenSilent = (patterns: ReadonlyArray<string>): boolean => patterns.every((each) => each.startsWith("!"))

/** Hides slashes and a leading dot from picomatch, which would take the text for a path. */
const asWord = (text: string): string => `x${text.replaceAll("/", "\uE000")}`

export const textListing = (patterns: ReadonlyArray<string>): Listing<[string]> => {
  const test = listing(patterns, (pattern) => glob(asWord(pattern)))
  return (text) => test(asWord(text))
}

export const textTest = (patterns: ReadonlyArray<string>): Test => {
  const [test, otherwise] = [textListing(patterns), whenSilent(patterns)]
  return (text) => test(text) ?? otherwise
}

const NAMES_REMEMBERED = 256

/** For tools and methods, of which a server has few. */
export const nameTest = (patterns: ReadonlyArray<string>): Test => {
  const test = textTest(patterns)
  const known = new Map<string, boolean>()
  return (name) => {
    const matches = known.get(name) ?? test(name)
    if (known.size < NAMES_REMEMBERED && name.length <= 128) known.set(name, matches)
    return matches
  }
}

const USER_HOME = /^(~|\$HOME|\$\{HOME\}|%USERPROFILE%)(?=$|[/\\])/i

export const isAnchored = (written: string): boolean => {
  const pattern = written.replace(/^!/, "")
  return USER_HOME.test(pattern) || /^([/\\]|\*\*([/\\]|$)|[a-z]:[/\\])/i.test(pattern)
}

/** A variable or another user's home at the start, which would match nothing. */
export const unknownVariable = (written: string): string | undefined =>
  isAnchored(written) ? undefined : /^!?(\$\{?\w+\}?|%\w+%|~\w+)(?=$|[/\\])/.exec(written)?.[1]

const WILD = /[*?[{\\]|[+@!]\(|\([^)]*\|/
const escaped = (text: string): string => text.replace(/[*?[\]{}()!+@|$^]/g, "\\$&")

/** A pattern as the folder that it surely starts in, and the glob for what follows. */
const split = (written: string, { userHome, platform }: System): { start: string; anchor: string; rest: string } => {
  const text = comparablePath(written.replace(USER_HOME, "~"), platform).replace(/^\.\//, "")
  const anywhere = !isAnchored(text) || text.startsWith("**/")
  const names = text
    .replace(/^\*\*\//, "")
    .replace(/(.)\/$/, "$1/**")
    .split("/")
  const wild = names.findIndex((name) => WILD.test(name))
  const anchor = names.slice(0, wild < 0 ? undefined : wild).join("/")
  const after =
    wild < 0 ? [] : names.slice(wild).map((name) => name.replace(/(?<![?*+@!\\])\(([^()|]*)\)/g, "\\($1\\)"))
  // A name with no wildcard at the end may be a folder, and then means what is in it.
  const rest = [...after, ...(WILD.test(names.at(-1) ?? "") ? [] : ["**"])].join("/")
  const home = comparablePath(userHome, platform).replace(/\/$/, "")
  return { start: anywhere ? "**/" : "", anchor: anywhere ? anchor : anchor.replace(/^~/, () => home), rest }
}

export const anchorsOf = (patterns: ReadonlyArray<string>, system: System): Array<string> =>
  patterns.map((pattern) => split(pattern.replace(/^!/, ""), system).anchor).filter(Boolean)

/** A path matches under its own name, or under the name that it has through a symlink at the glob's start. */
export const pathListing = (patterns: ReadonlyArray<string>, system: System): Listing<[string, Facts]> =>
  listing(patterns, (written) => {
    const { start, anchor, rest } = split(written, system)
    const matches = glob(`${start}${escaped(anchor)}${anchor === "" && start !== "" ? "" : "/"}${rest}`)
    return (form: string, { directories, disk: { symlinks } }: Facts) => {
      const path = comparablePath(form, system.platform)
      const throughLink = (link: string): boolean => {
        const real = comparablePath(symlinks?.[link] ?? "", system.platform)
        return (
          real !== "" &&
          isWithin(path, real) &&
          matches(comparablePath(link, system.platform) + path.slice(real.length))
        )
      }
      return matches(path) || (symlinks !== undefined && absolutePaths(anchor, directories, system).some(throughLink))
    }
  })
