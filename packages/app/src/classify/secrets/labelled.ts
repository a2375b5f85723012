/**
 * Finds the values in free text that follow a credential's name or option. The text may be JSON, so a quote may come
 * escaped, and no value runs over one. Each pattern starts only where a word does, or is bounded, so the time is linear.
 */

import { WORD_START } from "./forms.js"
import { marksCredential } from "./names.js"
import type { Span } from "./spans.js"
import { isCredentialByName } from "./values.js"

const QUOTE = String.raw`\\{0,7}["']`
/** Not the quote that ends a string of JSON. */
const OPENING = String.raw`(?:\\(?:\\\\){0,3}["']|'|"(?![,:}\]]))`
const NAME = String.raw`${WORD_START}[\w-]{1,80}`
const SCHEME = "(?:(?:bearer|basic|token) )?"
const BARE_VALUE = /[^ \t\r\n"'\\&;|<>`]+/y
const IN_DOUBLE_QUOTES = /(?:[^"\\\n]|\\\\(?![\\"])|\\[^\\"\n]){1,8192}/y
const IN_SINGLE_QUOTES = /(?:[^"'\\\n]|\\[^'\n]){1,8192}/y
const REST_OF_LINE = /[^"'\\\r\n]+/y
const ELEMENT_TEXT = /[^<"\\\r\n]+(?=<)/y

const isCredential = (name: string): boolean => !/^--(no|with)-/i.test(name) && marksCredential(name)

const isOfHeaders = (name: string): boolean => /^((proxy-)?authorization|(set-)?cookie)$/i.test(name)

/** What stands before a credential. The value is quoted if this ends in a quote. */
interface Label {
  readonly pattern: RegExp
  /** Judges the pattern's first group. */
  readonly names?: (name: string) => boolean
  readonly value?: RegExp
}

const label = (source: string, more: Omit<Label, "pattern"> = {}): Label => ({
  pattern: new RegExp(source, "gi"),
  ...more
})

const LABELS: ReadonlyArray<Label> = [
  // A header.
  label(String.raw`(${NAME}):[ \t]{0,8}${SCHEME}(?=[^\s/])`, {
    names: (name) => isOfHeaders(name) || (/\w-\w/.test(name) && isCredential(name)),
    value: REST_OF_LINE
  }),
  // A field of JSON, or a quoted setting.
  label(String.raw`(${NAME})(?:${QUOTE} ?:|:| =) ?${OPENING}${SCHEME}`, {
    names: (name) => isOfHeaders(name) || isCredential(name)
  }),
  // A setting of YAML or INI: one word that ends its line, unlike a sentence or a call in a program.
  label(String.raw`(${NAME})(?::[ \t]{1,40}|[ \t]{1,40}=[ \t]{0,40})`, {
    names: isCredential,
    value: /[^ \t\r\n"'\\(=|>][^ \t\r\n"'\\(]{0,8192}(?<![,;{[])(?=[ \t]{0,40}(?:$|[\r\n"']|\\+[nr"]|[ \t][#(]))/y
  }),
  label(String.raw`<([\w.-]{1,80})>`, { names: isCredential, value: ELEMENT_TEXT }),
  // A variable, an option or a URL's parameter.
  label(String.raw`(${NAME})=(?!=)(?:${OPENING})?`, { names: isCredential }),
  label(String.raw`[?&](?:sig|(?:x-\w{1,8}-)?signature)=`),
  label(String.raw`(?=--)(${NAME})(?: {1,8}(?:${OPENING})?|${QUOTE}, ?${QUOTE})(?!-)`, { names: isCredential }),
  // The login of a database's address that has no scheme, as Go's drivers write it.
  label(String.raw`(?<![^\s"'=])[\w.-]{1,80}:(?!//)`, {
    value: /[^ \t\r\n"]{1,200}(?=@(?:tcp\(|(?!sha\d)[a-z\d][\w.-]{0,200}:\d{2,5}\b))/y
  }),
  label(String.raw`\bbearer (?=[\w.~+/=-]{16})`),
  label(String.raw`\bcurl\b[^\n|;]{0,400}? (?:-u ?|--(?:proxy-)?user[ =])(?:${OPENING})?[^\s:"'\\]{0,200}:`),
  label(String.raw`\b(?:(?:mysql\w{0,8}|mariadb)\b[^\n|;]{0,200}? -p|sshpass -p ?)(?:${OPENING})?`)
]

export interface Labelled extends Span {
  /** Empty where the place, and no name, says that it is a credential. */
  readonly name: string
}

const endOf = (reader: RegExp, text: string, start: number): number => {
  reader.lastIndex = start
  return reader.test(text) ? reader.lastIndex : start
}

/**
 * A quote after a label opens a value only if it is closed, and does not itself close the label, as it does in
 * `grep "token=" src; rm -rf build`. Otherwise the rest of a command would be taken for the value.
 */
const valueEnd = (text: string, { index, 0: label }: RegExpExecArray): number => {
  const start = index + label.length
  const quote = /(\\*["'])(?:\w+ )?$/.exec(label)?.[1]
  if (quote === undefined || (label.endsWith(`=${quote}`) && text.endsWith(quote, index) && !label.includes(" ")))
    return endOf(BARE_VALUE, text, start)
  const end = endOf(quote.endsWith("'") ? IN_SINGLE_QUOTES : IN_DOUBLE_QUOTES, text, start)
  const isClosed = text.startsWith(quote, end) || text[end] === "\\"
  return isClosed ? end : endOf(BARE_VALUE, text, start)
}

const valuesAfter = (text: string, { pattern, names, value }: Label): Array<Labelled> => {
  const spans: Array<Labelled> = []
  pattern.lastIndex = 0
  for (let found = pattern.exec(text); found !== null; found = pattern.exec(text)) {
    const [name, start] = [found[1] ?? "", pattern.lastIndex]
    // A variable's name is no secret.
    if (names?.(name) === false || /^\$[{(A-Z_]/.test(text.slice(start, start + 2))) continue
    const end = (pattern.lastIndex = value === undefined ? valueEnd(text, found) : endOf(value, text, start))
    const isSecret = !marksCredential(name) || isCredentialByName(name, text.slice(start, end))
    if (end > start && isSecret) spans.push({ start, end, name })
  }
  return spans
}

export const labelledIn = (text: string): Array<Labelled> => LABELS.flatMap((each) => valuesAfter(text, each))
