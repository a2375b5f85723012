/** Reads the assignments of an `.envrc`, which is a shell script. */

import { type Dialect, isPlain, quoteOf, type Setting } from "./Dialect.js"
import { dotenv } from "./dotenv.js"
import { shifted } from "./spans.js"

/** A comment, an assignment, or a quoted argument, inside which neither counts. */
const PIECE = /(?<![^ \t\r\n;&|(])(?:(#[^\r\n]*)|([A-Za-z_]\w{0,200})\+?=)|"[^"\n]*"|'[^'\n]*'/g

const CLOSERS: Readonly<Record<string, string>> = { '"': '"', "'": "'", "`": "`", "(": ")", "{": "}" }

/** Where the shell's word ends. If a quote is never closed, that is the end of the text. */
const wordEnd = (text: string, start: number): number => {
  const open: Array<string> = []
  for (let at = start; at < text.length; at++) {
    const [character, closer] = [text.charAt(at), open.at(-1)]
    if (character === closer) open.pop()
    else if (closer === "'") continue
    else if (character === "\\") at++
    else if (closer === undefined && /[ \t\r\n;&|)]/.test(character)) return at
    else if (closer !== '"' || character === "`" || (text[at - 1] === "$" && /[({]/.test(character))) {
      const opened = character === "{" && text[at - 1] !== "$" ? undefined : CLOSERS[character]
      if (opened !== undefined) open.push(opened)
    }
  }
  return text.length
}

const settings = (text: string): Array<Setting> => {
  const found: Array<Setting> = []
  const piece = new RegExp(PIECE)
  for (let match = piece.exec(text); match !== null; match = piece.exec(text)) {
    const { 1: comment, 2: name } = match
    if (comment !== undefined) found.push(...shifted(dotenv.settings(comment), match.index))
    if (name === undefined) continue
    const start = piece.lastIndex
    const end = (piece.lastIndex = wordEnd(text, start))
    const quote = /^(?:"(?:[^"\\]|\\[^])*"|'[^']*')$/.test(text.slice(start, end)) ? quoteOf(text[start]) : ""
    found.push({ name, quote, start: start + quote.length, end: end - quote.length })
  }
  return found
}

export const envrc: Dialect = {
  settings,
  decode: (written, quote) => {
    if (quote === "'") return written
    return quote === '"'
      ? written.replace(/\\(["\\$`])/g, "$1")
      : written.replace(/\\(.)|'([^']*)'|"([^"]*)"/g, "$1$2$3")
  },
  encode: (value) =>
    isPlain(value) ? { written: value, quote: "" } : { written: value.replace(/["\\$`]/g, "\\$&"), quote: '"' },
  reference: /"?(?:\$\{[A-Za-z_][^{}$]*\}|(?<!\\)\$[A-Za-z_]\w*|\$\((?:[^()]|\([^()]*\))*\)|`[^`]*`)"?/g
}
