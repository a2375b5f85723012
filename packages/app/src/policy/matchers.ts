import { domainToASCII } from "node:url"
import picomatch from "picomatch/posix.js"
import { hostOf, readEmails, readUrl } from "../classify/email.js"
import type { Matcher } from "./Policy.js"

export const MATCHERS = ["path", "host", "email", "glob"] as const

export interface Machine {
  readonly userHome: string
  readonly platform: NodeJS.Platform
}

type Test = (text: string) => boolean

/** A value matches a list if it matches some pattern, and none of those that start with "!". */
const listed = (patterns: ReadonlyArray<string>, compile: (pattern: string) => Test): Test => {
  const include = patterns.filter((pattern) => !pattern.startsWith("!")).map(compile)
  const exclude = patterns.filter((pattern) => pattern.startsWith("!")).map((pattern) => compile(pattern.slice(1)))
  return (text) => (include.length === 0 || include.some((test) => test(text))) && !exclude.some((test) => test(text))
}

/** Compiled at first use, since most rules of a ready policy never meet a call. */
const glob = (pattern: string): Test => {
  let regex: RegExp | undefined
  return (text) => (regex ??= picomatch.makeRe(pattern, { dot: true, flags: "s", fastpaths: false })).test(text)
}

/** Hides slashes and a leading dot from picomatch, which would take the text for a path. */
const asWord = (text: string): string => `x${text.replaceAll("/", "\uE000")}`

const textTest = (patterns: ReadonlyArray<string>): Test => {
  const test = listed(patterns, (pattern) => glob(asWord(pattern)))
  return (text) => test(asWord(text))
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

/** A path as this platform's disks usually compare it. */
export const comparablePath = (path: string, platform: NodeJS.Platform): string => {
  const slashed = platform === "win32" ? path.replaceAll("\\", "/") : path
  return (platform === "win32" || platform === "darwin" ? slashed.toLowerCase() : slashed).normalize("NFC")
}

export const isAnchored = (pattern: string): boolean => /^!?([/\\]|~([/\\]|$)|\*\*([/\\]|$)|[a-z]:[/\\])/i.test(pattern)

const pathMatcher = (patterns: ReadonlyArray<string>, { userHome, platform }: Machine): Matcher => {
  const home = comparablePath(userHome, platform)
    .replace(/\/$/, "")
    .replace(/[*?[\]{}()!+@|]/g, "\\$&")
  const test = listed(patterns, (written) => {
    const pattern = comparablePath(written, platform).replace(/(.)\/$/, "$1/**")
    return glob(isAnchored(pattern) ? pattern.replace(/^~/, () => home) : `**/${pattern.replace(/^\.\//, "")}`)
  })
  return (value, pathForms) => pathForms(value)?.map((form) => test(comparablePath(form, platform)))
}

const hostPattern = (pattern: string): string =>
  pattern
    .toLowerCase()
    .replace(/\.$/, "")
    .replace(/[^.!*]*\P{ASCII}[^.*]*/gu, (label) => domainToASCII(label))
    .replace(/^(!?)\[(.*:.*)\]$/, "$1\\[$2\\]")

export const makeMatcher = (
  kind: (typeof MATCHERS)[number],
  patterns: ReadonlyArray<string>,
  machine: Machine
): Matcher => {
  switch (kind) {
    case "path":
      return pathMatcher(patterns, machine)
    case "host": {
      const test = textTest(patterns.map(hostPattern))
      return (value) => {
        const url = readUrl(value)
        return url && [test(hostOf(url))]
      }
    }
    case "email": {
      const test = textTest(patterns.map((pattern) => pattern.toLowerCase()))
      return (value) => readEmails(value)?.map(test)
    }
    case "glob": {
      const test = textTest(patterns)
      return (value) => [test(value)]
    }
  }
}
