/** Where things stand in a config file's text, so that an edit changes nothing around them. */

import * as Either from "effect/Either"

export type Range = readonly [start: number, end: number]
export type KeyPath = ReadonlyArray<string>

export interface Property {
  readonly path: KeyPath
  /** From the start of its key, which in TOML may be dotted, to the end of its value. */
  readonly whole: Range
  /** The last part of its key. */
  readonly key: Range
  readonly value: Range
  /** If the value is a list. */
  readonly items: ReadonlyArray<Range>
  /** Whether commas part it from its neighbours. Otherwise line breaks do. */
  readonly inBraces: boolean
}

export interface Parsed {
  readonly data: unknown
  readonly properties: ReadonlyArray<Property>
  /** The offsets of the commas outside texts and comments. */
  readonly commas: ReadonlyArray<number>
}

export interface Syntax {
  readonly parse: (text: string) => Either.Either<Parsed, { readonly offset: number; readonly detail: string }>
  readonly key: (name: string) => string
  /** What stands between a key and its value. */
  readonly assign: string
}
