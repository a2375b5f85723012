/** A client's config file as text that can be edited in place: comments, order and spacing stay as they are. */

import * as Data from "effect/Data"
import * as Either from "effect/Either"
import type { KeyPath, Parsed, Property, Range, Syntax } from "./Syntax.js"

export class ConfigError extends Data.TaggedError("ConfigError")<{
  readonly file: string
  readonly line?: number
  readonly detail: string
}> {
  override get message(): string {
    return `cannot use ${this.file}${this.line === undefined ? "" : `, line ${this.line}`}: ${this.detail}`
  }
}

export interface ConfigText extends Parsed {
  readonly file: string
  readonly text: string
  readonly syntax: Syntax
}

export type Edit = (config: ConfigText) => Either.Either<ConfigText, ConfigError>

type Value = string | ReadonlyArray<string> | Readonly<Record<string, string>>
type Splice = readonly [...Range, text: string]

const lineAt = (text: string, offset: number): number => text.slice(0, offset).split("\n").length

export const parseConfig = (file: string, text: string, syntax: Syntax): Either.Either<ConfigText, ConfigError> =>
  // A space for the byte order mark keeps every offset.
  Either.mapBoth(syntax.parse(text.replace(/^\uFEFF/, " ")), {
    onRight: (parsed) => ({ ...parsed, file, text, syntax }),
    onLeft: ({ offset, detail }) => new ConfigError({ file, line: lineAt(text, offset), detail })
  })

/** The last of a repeated key, as a client reads it. */
const find = ({ properties }: ConfigText, path: KeyPath): Property | undefined =>
  properties.findLast(
    (property) => property.path.length === path.length && property.path.every((key, index) => key === path[index])
  )

export const errorAt = (config: ConfigText, path: KeyPath, detail: string): ConfigError =>
  new ConfigError({ file: config.file, line: lineAt(config.text, find(config, path)?.whole[0] ?? 0), detail })

const editing =
  (path: KeyPath, splices: (property: Property, config: ConfigText) => ReadonlyArray<Splice>): Edit =>
  (config) => {
    const property = find(config, path)
    if (property === undefined)
      return Either.left(
        errorAt(config, path.slice(0, -1), `${path.join(".")} is written in a form that cannot be edited`)
      )
    const text = splices(property, config)
      .toSorted(([a], [b]) => b - a)
      .reduce((text, [start, end, insert]) => text.slice(0, start) + insert + text.slice(end), config.text)
    return parseConfig(config.file, text, config.syntax)
  }

const quoted = (texts: ReadonlyArray<string>, separator = ", "): string =>
  texts.map((text) => JSON.stringify(text)).join(separator)
const written = (value: Value, { assign }: Syntax): string => {
  if (typeof value === "string") return quoted([value])
  if (Array.isArray(value)) return `[${quoted(value)}]`
  return `{ ${Object.entries(value)
    .map((pair) => quoted(pair, assign))
    .join(", ")} }`
}

/** The line break and indent before an offset, if nothing else stands there. */
const breakBefore = (text: string, offset: number): string | undefined =>
  /\r?\n[ \t]*$/.exec(text.slice(Math.max(0, offset - 200), offset))?.[0]

export const setValue = (path: KeyPath, value: Value): Edit =>
  editing(path, ({ value: range }, { syntax }) => [[...range, written(value, syntax)]])

export const rename = (path: KeyPath, name: string): Edit =>
  editing(path, ({ key }, { syntax }) => [[...key, syntax.key(name)]])

export const insertAfter = (path: KeyPath, name: string, value: Value): Edit =>
  editing(path, ({ whole: [start, end], key, inBraces }, { text, syntax }) => {
    const property = `${text.slice(start, key[0])}${syntax.key(name)}${syntax.assign}${written(value, syntax)}`
    const gap = breakBefore(text, start)
    if (inBraces) return [[end, end, `,${gap ?? " "}${property}`]]
    const lineEnd = end + text.slice(end).search(/\r?\n|$/)
    return [[lineEnd, lineEnd, `${gap ?? "\n"}${property}`]]
  })

export const remove = (path: KeyPath): Edit =>
  editing(path, ({ whole: [start, end], inBraces }, { text, commas, properties }) => {
    const blankFrom = text.slice(0, start).trimEnd().length
    if (!inBraces) return [[start - (breakBefore(text, start)?.length ?? 0), end, ""]]
    const parentStart = properties.findLast(({ value }) => value[0] < start && value[1] > end)?.value[0] ?? 0
    const comma =
      commas.findLast((offset) => offset < start && offset > parentStart) ??
      commas.find((offset) => offset >= end) ??
      end
    // A comment before it must keep the line break that ends it.
    return [
      [blankFrom === comma + 1 ? blankFrom : start, end, ""],
      [comma, comma + 1, ""]
    ]
  })

export const prepend = (path: KeyPath, words: ReadonlyArray<string>): Edit =>
  editing(path, ({ value: [start], items: [first] }, { text }) => {
    if (first === undefined) return [[start + 1, start + 1, quoted(words)]]
    return [[first[0], first[0], `${quoted(words)},${breakBefore(text, first[0]) ?? " "}`]]
  })

export const dropFirst = (path: KeyPath, count: number): Edit =>
  editing(path, ({ value, items }, { text, commas }) => {
    const [start = 0, end = 0] = [items[0]?.[0], items[count - 1]?.[1]]
    const afterComma = (commas.find((offset) => offset >= end && offset < value[1]) ?? end - 1) + 1
    return [[start, afterComma + (count < items.length ? text.slice(afterComma).search(/\S/) : 0), ""]]
  })

export const applyAll = (config: ConfigText, edits: ReadonlyArray<Edit>): Either.Either<ConfigText, ConfigError> =>
  edits.reduce<Either.Either<ConfigText, ConfigError>>(
    (sofar, edit) => Either.flatMap(sofar, edit),
    Either.right(config)
  )

export const setItem = (path: KeyPath, index: number, word: string): Edit =>
  editing(path, ({ items }) => items.slice(index, index + 1).map((range) => [...range, quoted([word])]))
