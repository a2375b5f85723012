/** Reads a `.env` file as Node's dotenv, python-dotenv and Compose do. Where they differ, the longest value counts. */

import { type Dialect, isPlain, type Quote, quoteOf, type Setting } from "./Dialect.js"
import { marksCredential } from "./names.js"

const NAME = String.raw`[^ \t\r\n=:#"'\x60]+`
/** What stands before a value, at the start of a line. The line may be commented out, or start with a byte-order mark. */
const LEAD = new RegExp(
  String.raw`^(?:\xEF\xBB\xBF)?[ \t]*(#[# \t]*)?(?:(?:export|set)[ \t]+)?(["']?)(${NAME})\2(?:[ \t]*([?:+]?=)|:(?!//))[ \t]*`,
  "gm"
)

const matchAt = (pattern: RegExp, text: string, at: number): string | undefined => {
  pattern.lastIndex = at
  return pattern.exec(text)?.[0]
}

export const lineEnd = (text: string, at: number): number => at + (matchAt(/[^\r\n]*/y, text, at)?.length ?? 0)

/** A "#" starts a comment only after a space, as in python-dotenv and Compose. */
const bareEnd = (text: string, start: number): number => {
  const line = text.slice(start - 1, lineEnd(text, start))
  let end = line.search(/[ \t]#|$/)
  while (end > 1 && /[ \t]/.test(line.charAt(end - 1))) end--
  return start + Math.max(end - 1, 0)
}

/** Where each parser closes a quote: a backslash escapes nothing, or any character, or only the quote. */
const closings = (text: string, start: number, quote: Quote): Array<number> => {
  const found: Array<number> = []
  for (let at = text.indexOf(quote, start); at >= 0; at = text.indexOf(quote, at + 1)) {
    let backslashes = 0
    while (text[at - backslashes - 1] === "\\") backslashes++
    if (found.length === 0 || backslashes % 2 === 0) found.push(at)
    if (backslashes === 0) break
  }
  return found
}

const valueAt = (text: string, start: number): Omit<Setting, "name"> => {
  const quote = quoteOf(text[start])
  const ends = quote === "" ? [] : closings(text, start + 1, quote)
  const end = ends.filter((at) => matchAt(/[ \t]*(?:[#\r\n]|$)/y, text, at + 1) !== undefined).at(-1)
  if (end !== undefined) return { start: start + 1, end, quote }
  const closing = ends.at(-1)
  return { start, end: bareEnd(text, start), quote: "", furthest: closing && bareEnd(text, closing + 1) }
}

/** Words that only a sentence has, as in `# Password: ask the team`. */
const SENTENCE = /(?:^| )(?:a|an|the|to|of|for|from|in|is|are|be|if|or|and|by|with|your|this|see|used?|must|only|not) /i

/** The setting that a comment holds, which ends with its line. A heading such as `# Example:` starts none. */
const commentedAt = (
  text: string,
  start: number,
  name: string,
  hasEquals: boolean
): Omit<Setting, "name"> | undefined => {
  if (!hasEquals && /^[A-Z]?[a-z]+$/.test(name) && !marksCredential(name)) return undefined
  const line = text.slice(start - 1, lineEnd(text, start))
  const value = valueAt(line, 1)
  if (!hasEquals && value.quote === "" && SENTENCE.test(line.slice(value.start, value.end))) return undefined
  return { start: value.start + start - 1, end: value.end + start - 1, quote: value.quote, isCommentedOut: true }
}

const settings = (text: string): Array<Setting> => {
  const found: Array<Setting> = []
  const lead = new RegExp(LEAD)
  for (let match = lead.exec(text); match !== null; match = lead.exec(text)) {
    const { 1: comment, 3: name = "", 4: equals } = match
    const start = lead.lastIndex
    const value = comment === undefined ? valueAt(text, start) : commentedAt(text, start, name, equals !== undefined)
    // A line of base64 may end in "=", and so look like a name with no value.
    if (value === undefined || /^=?$/.test(text.slice(value.start, value.end))) continue
    found.push({ name, ...value })
    lead.lastIndex = value.end
  }
  return found
}

const ESCAPES: Readonly<Record<string, string>> = { n: "\n", r: "\r", t: "\t" }

export const dotenv: Dialect = {
  settings,
  decode: (written, quote) =>
    quote === '"' ? written.replace(/\\([nrt"\\$])/g, (_, letter: string) => ESCAPES[letter] ?? letter) : written,
  encode: (value) => {
    if (isPlain(value)) return { written: value, quote: "" }
    if (!/['\r]/.test(value)) return { written: value, quote: "'" }
    return { written: value.replace(/["\\]/g, "\\$&").replaceAll("\r", "\\r"), quote: '"' }
  },
  // Node's dotenv expands nothing, so `$ecret` is more likely a password than a variable.
  reference: /\$\{[A-Za-z_][^{}$]*\}|\$[A-Z_][A-Z\d_]*(?![a-z\d])|\$\([a-z][\w-]* [^()]*\)/g
}
