/**
 * Hides what looks like a credential in a text. The text may be JSON, so a quote may come escaped,
 * and no value runs over one. Each pattern starts only where a word does, or is bounded, so the time is linear.
 */

import { namesCredential } from "./shell/variables.js"
import { TOKEN_FORM } from "./standIns.js"

const HIDDEN = "…"

const QUOTE = String.raw`\\{0,7}["']`
/** Not the quote that ends a string of JSON. */
const OPENING = String.raw`(?:\\(?:\\\\){0,3}["']|'|"(?![,:}\]]))`
/** A line break or a tab as JSON writes it, which ends a word though it ends in a letter. */
const WORD_START = String.raw`(?:(?<![\w\\-])|(?<=\\[nrt])|(?<=\\)(?![nrtubf]))`
const NAME = String.raw`${WORD_START}[\w-]{1,80}`
const BARE_VALUE = /[^\s"'\\&;|<>`]+/y
const QUOTED_VALUE = /(?:[^"'\\\n]|\\\\(?![\\"'])|\\[^\\"'\n]){1,8192}/y
const REST_OF_LINE = /[^"'\\\r\n]+/y

const isCredential = (name: string): boolean =>
  !/stdin$|^--(no|with)-/i.test(name) &&
  namesCredential(
    name
      .replace(/([a-z])([A-Z])/g, "$1_$2")
      .replace(/^-+/, "")
      .replaceAll("-", "_")
      .toUpperCase()
  )

const isOfHeaders = (name: string): boolean => /^((proxy-)?authorization|(set-)?cookie)$/i.test(name)

/** What stands before a credential. The value is quoted if this ends in a quote. */
interface Lead {
  readonly pattern: RegExp
  /** Judges the pattern's first group. */
  readonly names?: (name: string) => boolean
  readonly value?: RegExp
}

const lead = (source: string, more: Omit<Lead, "pattern"> = {}): Lead => ({
  pattern: new RegExp(source, "gi"),
  ...more
})

const LEADS: ReadonlyArray<Lead> = [
  // A header.
  lead(String.raw`(${NAME}):[ \t]{0,8}(?:(?:bearer|basic|token) )?(?=[^\s/])`, {
    names: (name) => isOfHeaders(name) || (/\w-\w/.test(name) && isCredential(name)),
    value: REST_OF_LINE
  }),
  // A field of JSON, or a quoted setting.
  lead(String.raw`(${NAME})(?:${QUOTE} ?:|:| =) ?${OPENING}(?:(?:bearer|basic|token) )?`, {
    names: (name) => isOfHeaders(name) || isCredential(name),
    value: QUOTED_VALUE
  }),
  // A variable, an option or a URL's parameter.
  lead(String.raw`(${NAME})=(?!=)${OPENING}?`, { names: isCredential }),
  lead(String.raw`[?&](?:key|auth|sig|(?:x-\w{1,8}-)?signature)=`),
  lead(String.raw`(?=--)(${NAME})(?: {1,8}${OPENING}?|${QUOTE}, ?${QUOTE})(?!-)`, { names: isCredential }),
  lead(String.raw`\bbearer (?=[\w.~+/=-]{16})`),
  lead(String.raw`\bcurl\b[^\n|;]{0,400}? (?:-u ?|--(?:proxy-)?user[ =])${OPENING}?[^\s:"'\\]{0,200}:`),
  lead(String.raw`\b(?:(?:mysql\w{0,8}|mariadb)\b[^\n|;]{0,200}? -p|sshpass -p ?)${OPENING}?`)
]

const hideAfter = (text: string, { pattern, names, value }: Lead): string => {
  let [kept, from] = ["", 0]
  pattern.lastIndex = 0
  for (let found = pattern.exec(text); found !== null; found = pattern.exec(text)) {
    if (names?.(found[1] ?? "") === false) continue
    const [start, reader] = [pattern.lastIndex, value ?? (/["']$/.test(found[0]) ? QUOTED_VALUE : BARE_VALUE)]
    reader.lastIndex = start
    // A variable's name is no secret.
    if (/^\$[{(A-Z_]/.test(text.slice(start, start + 2)) || !reader.test(text)) continue
    kept += text.slice(from, start) + HIDDEN
    from = pattern.lastIndex = reader.lastIndex
  }
  return kept + text.slice(from)
}

const PRIVATE_KEY = /(BEGIN [A-Z ]{0,20}PRIVATE KEY-----)(?:[\w+/=\s]|\\{1,4}[nr/]){1,16384}/g
/** A password, or a name so long that it is a token. */
const IN_URL = /(:\/\/[^/\s@:"'\\]{0,200}:)[^/\s"'\\]{1,2000}@|(:\/\/)[\w-]{20,2000}@/g
const LONG_WORD = new RegExp(String.raw`${WORD_START}[\w-]{11}[\w-]*(?:\.eyJ[\w-]*\.[\w-]*)?`, "g")
const TOKEN = new RegExp(`^${TOKEN_FORM.source}`)

export const withoutCredentials = (text: string): string =>
  LEADS.reduce(hideAfter, text)
    .replace(PRIVATE_KEY, `$1${HIDDEN}`)
    .replace(IN_URL, `$1$2${HIDDEN}@`)
    .replace(LONG_WORD, (word) => (TOKEN.test(word) ? HIDDEN : word))

export const showsCredential = (text: string): boolean => withoutCredentials(text) !== text
