/** What the description of a program is given, and how it reports what the program does. */

import * as Schema from "@effect/schema/Schema"
import type { Action, Destination, Opacity } from "../../model/Action.js"
import { Texts } from "../../model/json.js"

/** These stand in a word for what only running would tell. The second may split into further words. */
export const UNKNOWN = "\uE001"
export const UNKNOWN_WORDS = "\uE002"
/** Starts a word that stands for the files that `find` or the like gives. The rest is a `Found`, as JSON. */
export const FOUND = "\uE003"

export const isComputed = (word: string): boolean => /[\uE001-\uE003]/.test(word)

export const Found = Schema.Struct({
  roots: Texts,
  hidden: Schema.Boolean,
  /** Globs, of which each file's name matches one. */
  names: Schema.optional(Texts)
})
export type Found = typeof Found.Type

export type Below = Omit<Found, "roots">

export type Role = "text" | "read" | "search" | "list" | "write" | "remove" | "download"

/** What the steps so far may have done to the remotes that a later step uses. */
export interface Remotes {
  /** In a way that cannot be followed. */
  changed: boolean
  /** An address that was set, or a repository that got a new worktree. */
  readonly besides: Array<Destination>
}

export interface Run {
  readonly name: string
  readonly args: ReadonlyArray<string>
  readonly userHome: string
  /** Whether each line of its output reaches the model whole, and nothing else. */
  readonly isShown: boolean
  /** Whether a pipe or a redirection feeds it. */
  readonly hasInput: boolean
  /** The words on its standard input, if they are known. */
  readonly input: ReadonlyArray<string> | undefined
  /** Each path that a word may name. A computed word gives none, and makes the command opaque. */
  readonly paths: (word: string) => Array<string>
  readonly use: (role: Role, word: string, below?: Below) => void
  readonly copy: (from: string, to: string) => void
  /** Writes what has flowed through the pipeline so far, whose label the file then keeps. */
  readonly save: (word: string) => void
  readonly isDirectory: (word: string) => boolean
  readonly act: (action: Action) => void
  readonly opaque: (cause: Opacity, why: string) => void
  /** Says which words it prints, for `xargs` or a substitution. */
  readonly prints: (words: ReadonlyArray<string> | undefined) => void
  /** Follows another program that it starts. */
  readonly start: (words: ReadonlyArray<string>, directory?: string) => void
  readonly startScript: (text: string) => void
  /** The same run from another folder. */
  readonly within: (directory: string) => Run
  /** Notes that git works here, and may run these hooks. */
  readonly usesGit: (hooks: RegExp) => void
  readonly remotes: Remotes
  /** Says that its output is the page that it fetched, and nothing more. */
  readonly givesPage: () => void
}

export type Describe = (run: Run) => void
