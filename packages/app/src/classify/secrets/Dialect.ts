/** How one kind of file writes its settings. A file is read as Latin-1, so that a character is a byte and none is lost. */

import type { Span } from "./spans.js"

export const QUOTES = ["", '"', "'", "`"] as const
export type Quote = (typeof QUOTES)[number]

export const quoteOf = (character: string | undefined): Quote => QUOTES.find((quote) => quote === character) ?? ""

/** The span is the value's, without its quotes. */
export interface Setting extends Span {
  readonly name: string
  readonly quote: Quote
  /** The host or server that the file gives this setting for. */
  readonly host?: string | undefined
  readonly isCommentedOut?: boolean
  /** Where the value ends for the parser that reads the most, if that is after `end`. */
  readonly furthest?: number | undefined
}

export interface Dialect {
  /** In order, and apart. */
  readonly settings: (text: string) => Array<Setting>
  /** The value that a program gets. */
  readonly decode: (written: string, quote: Quote) => string
  /** One way to write a value. */
  readonly encode: (value: string) => { readonly written: string; readonly quote: Quote }
  /** Matches a reference to a variable, or a command, in a value. */
  readonly reference: RegExp
}

/** Whether it means the same in every dialect, with any quotes or none. */
export const isPlain = (value: string): boolean => /^[\w.,:/+=@%-]*$/.test(value)
