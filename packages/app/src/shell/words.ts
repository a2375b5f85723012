/** Expands a word as bash would, as far as that can be known without running anything. */

import type { ParameterExpansionPart, ParsedScript, Word, WordPart } from "unbash"
import type { Opacity } from "../model/Action.js"
import { FOUND, isComputed, UNKNOWN, UNKNOWN_WORDS } from "./Run.js"

export interface Expander {
  readonly variable: (name: string) => string | undefined
  /** Reads a substitution's script, and gives the words that it prints if they are known. */
  readonly substitute: (script: ParsedScript | undefined, isInput: boolean) => ReadonlyArray<string> | undefined
  /** The names in a folder, as the word writes it, or undefined if the working directory is not known. */
  readonly list: (folder: string) => ReadonlyArray<string> | undefined
  /** The shell will look through this folder, which the word gives in full or by `..`, to match a pattern. */
  readonly globs: (folder: string) => void
  readonly showsVariable: (name: string) => void
  readonly opaque: (cause: Opacity, why: string) => void
}

const MOST_WORDS = 2000
/** Unquoted characters that mean something to globbing or splitting, while a word is being put together. */
const [STAR, ONE, GAP] = ["\uE010", "\uE011", "\uE012"]

/** zsh's glob qualifiers that only pick and sort files. Others run code, as does an index that is no number. */
const QUALIFIERS = String.raw`\((?:[ND./@^-]|[oO][nLmac]|[mL][-+]?\d+|\[-?\d+(?:,-?\d+)?\])+\)`
const QUALIFIED = new RegExp(String.raw`(?<=\*[\w./?-]{0,255})${QUALIFIERS}(?=[\s;|&)]|$)`, "g")

/** Puts stars, whose matches are not predicted, in the place of those qualifiers. Every word keeps its position. */
export const withoutQualifiers = (text: string): string => text.replace(QUALIFIED, ({ length }) => "*".repeat(length))

const unquoted = (text: string): string =>
  text
    .replace(/[ \t\n]+/g, GAP)
    .replaceAll("*", STAR)
    .replaceAll("?", ONE)
    .replace(/\[/, UNKNOWN_WORDS)

/** bash evaluates a variable's value in arithmetic, where an index can run a command. */
export const isPlainArithmetic = (text: string, { variable }: Pick<Expander, "variable">): boolean =>
  /^[\d\s+\-*/%()<>=!&|?:,"]*$/.test(
    text.replace(/\$[?#$!]|\$?\{?([a-z_]\w*)\}?/gi, (whole, name?: string) =>
      name === undefined || /^-?\d+$/.test(variable(name) ?? "") ? "0" : whole
    )
  )

const parameter = (part: ParameterExpansionPart, expander: Expander): string | undefined => {
  const { parameter: name, prefix, index, operation } = part
  const inner = [index, ...Object.values(operation ?? {})].filter(
    (each): each is Word => typeof each === "object" && each !== null
  )
  for (const word of inner) expandWord(word, expander, "whole")
  const operator = operation?.operator ?? ""
  const offsets = operation?.type === "Slice" ? inner : index === undefined || /^[@*]$/.test(index.text) ? [] : [index]
  if (
    prefix === "!" ||
    !/^(\w+|[?#$!@*-])$/.test(name) ||
    /^(Transform|Unknown)$/.test(operation?.type ?? "") ||
    operator.endsWith("=") ||
    !offsets.every(({ text }) => isPlainArithmetic(text, expander))
  )
    expander.opaque("syntax", `the expansion of ${name} may set a variable or run a command`)
  if (prefix !== "#" && !operator.endsWith("+") && expander.variable(name) === undefined) expander.showsVariable(name)
  return prefix === undefined && index === undefined && operation === undefined ? expander.variable(name) : undefined
}

const braces = (text: string): Array<string> | undefined => {
  const [, from, to] = /^\{([1-9]\d{0,2}|0)\.\.([1-9]\d{0,2})\}$/.exec(text) ?? []
  if (from !== undefined && Number(from) <= Number(to))
    return Array.from({ length: Number(to) - Number(from) + 1 }, (_, index) => String(Number(from) + index))
  return /^\{[\w./,*?+@%:=-]*\}$/.test(text) && text.includes(",")
    ? text.slice(1, -1).split(",").map(unquoted)
    : undefined
}

/** The texts that a part may give. Only braces give more than one. */
const expandPart = (part: WordPart, expander: Expander, isQuoted: boolean): Array<string> => {
  const computed = (value: string | undefined): Array<string> => [
    value === undefined ? (isQuoted ? UNKNOWN : UNKNOWN_WORDS) : isQuoted ? value : unquoted(value)
  ]
  switch (part.type) {
    case "Literal":
    case "SingleQuoted":
    case "AnsiCQuoted":
      return [part.value.includes("\0") ? UNKNOWN : part.value]
    case "DoubleQuoted":
    case "LocaleString":
      return [part.parts.map((each) => expandPart(each, expander, true).join("")).join("")]
    case "SimpleExpansion": {
      const name = part.text.slice(1)
      if (name === "@") return [UNKNOWN_WORDS]
      if (/^[?#$!]$/.test(name)) return [UNKNOWN]
      if (expander.variable(name) === undefined) expander.showsVariable(name)
      return computed(expander.variable(name))
    }
    case "ParameterExpansion": {
      const value = parameter(part, expander)
      return part.text.includes("@") ? [UNKNOWN_WORDS] : computed(value)
    }
    case "CommandExpansion": {
      const words = expander.substitute(part.script, false)
      return words?.length === 1 && words[0]?.startsWith(FOUND) && !isQuoted
        ? [words[0]]
        : computed(words?.some(isComputed) ? undefined : isQuoted && words?.length !== 1 ? undefined : words?.join(" "))
    }
    case "ProcessSubstitution":
      expander.substitute(part.script, part.operator === ">")
      return ["/dev/stdin"]
    case "ArithmeticExpansion":
      if (!isPlainArithmetic(part.text.slice(1), expander))
        expander.opaque("syntax", "its arithmetic may run a command")
      return [UNKNOWN]
    case "Glob":
      for (const inner of part.parts ?? []) if (inner.type !== "Literal") expandPart(inner, expander, true)
      // A set of characters is taken for any one, which can only find more files. With no match, bash keeps the text.
      return isQuoted
        ? [part.text]
        : part.kind === "bracket"
          ? part.parts.every(({ type }) => type === "Literal")
            ? [ONE, part.value]
            : [UNKNOWN_WORDS]
          : [part.kind === "star" ? STAR : ONE]
    default:
      for (const inner of part.parts ?? []) expandPart(inner, expander, true)
      if (part.type === "ExtendedGlob") {
        if (/[^*]/.test(withoutQualifiers(part.text))) expander.opaque("syntax", "it uses an extended glob")
        return [isQuoted ? UNKNOWN_WORDS : STAR + STAR]
      }
      return (part.type === "BraceExpansion" && (isQuoted ? [part.text] : braces(part.text))) || [UNKNOWN_WORDS]
  }
}

const literal = (word: string): string => word.replaceAll(STAR, "*").replaceAll(ONE, "?")

const matchGlob = (word: string, { list, globs }: Expander): Array<string> => {
  const folder = word.slice(0, word.lastIndexOf("/", word.search(/[\uE001-\uE011]/)) + 1)
  if (/^\/.|(^|\/)\.\.\//.test(folder)) globs(folder)
  if (word.includes(STAR + STAR) || word.split(STAR).length > 5 || isComputed(word)) return [UNKNOWN_WORDS]
  let found = [""]
  for (const name of word.split(/(?<=\/)/)) {
    const [pattern = "", slash = ""] = name.split(/(\/)$/)
    if (literal(pattern) === pattern) found = found.map((start) => start + name)
    else {
      const regex = new RegExp(
        `^${pattern.startsWith(".") ? "" : "(?!\\.)"}${pattern
          .replace(/[.*+?^${}()|[\]\\]/g, "\\$&")
          .replaceAll(STAR, ".*")
          .replaceAll(ONE, ".")}$`,
        "su"
      )
      const listings = found.map((start) =>
        list(start || ".")
          ?.filter((each) => regex.test(each))
          .map((each) => start + each + slash)
      )
      if (listings.includes(undefined)) return [UNKNOWN_WORDS]
      found = listings.flatMap((each) => each ?? [])
    }
    if (found.length > MOST_WORDS) return [UNKNOWN_WORDS]
  }
  return found.length === 0 ? [literal(word)] : found.sort()
}

/** "whole" is for an assignment's value and the like, which bash neither splits nor globs. */
export const expandWord = (
  word: Pick<Word, "text" | "parts"> & { readonly value?: string },
  expander: Expander,
  mode: "fields" | "whole" = "fields"
): Array<string> => {
  let texts = word.parts === undefined ? [word.value ?? ""] : [""]
  for (const part of word.parts ?? []) {
    const ends = expandPart(part, expander, mode === "whole")
    texts =
      texts.length * ends.length > MOST_WORDS
        ? [UNKNOWN_WORDS]
        : texts.flatMap((start) => ends.map((end) => start + end))
  }
  if (word.text.startsWith("~"))
    texts = texts.map((text) =>
      /^~(\/|$)/.test(word.text) ? `${expander.variable("HOME") ?? UNKNOWN}${text.slice(1)}` : `${UNKNOWN}/${text}`
    )
  if (texts.some((text) => text.length > 65_536))
    return [mode === "whole" || /^["']/.test(word.text) ? UNKNOWN : UNKNOWN_WORDS]
  if (mode === "whole") return texts
  const hasQuotes = /["']/.test(word.text)
  return texts
    .flatMap((text) => text.split(GAP).filter((field, _, all) => field !== "" || (hasQuotes && all.length === 1)))
    .flatMap((field) => (literal(field) === field ? [field] : matchGlob(field, expander)))
}
