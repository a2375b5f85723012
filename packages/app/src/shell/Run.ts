/** What the description of a program is given, and how it reports what the program does. */

import * as Schema from "@effect/schema/Schema"
import type { Action, Below, Destination, Opacity } from "../model/Action.js"
import { Texts } from "../model/json.js"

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

/** A "scan" is a search whose lines do not reach the model under their files' names. */
export type Role = "text" | "read" | "search" | "scan" | "list" | "write" | "remove" | "download"

/** What a program needs that a sandbox withholds: this machine's processes, or credentials that it uses and does not show. */
export type Need = "processes" | "git" | "gh" | "ssh" | "npm" | "python" | "cargo" | "jvm" | "gem"

export interface Install {
  readonly directory: string
  readonly manager: Need
  readonly registry: string | undefined
}

/** One command of git's, in the folder where it works. */
export interface GitUse {
  readonly directory: string
  readonly command: string
  /** The hooks that it may run. */
  readonly hooks: RegExp
  /** Set if it changes nothing. */
  readonly onlyLooks?: boolean | undefined
  /** Set if it fetches a stranger's commit and checks it out in one step, so that nothing can judge that beforehand. */
  readonly isBlind?: boolean | undefined
  readonly writesConfig?: boolean | undefined
  /** Set if it may remove files that git does not track, and shows nothing of them. */
  readonly removes?: boolean | undefined
  /** Whether it signs: surely, or if the config says so. */
  readonly signs?: "surely" | "by config" | undefined
  /** Set if it changes the work tree: the revisions that it takes content from, besides HEAD and the index. */
  readonly sources?: ReadonlyArray<string> | undefined
  /** Set for a push: the remote as it is written, and the revisions that it sends. With none, git's config chooses. */
  readonly pushes?: { readonly remote: string | undefined; readonly revisions: ReadonlyArray<string> } | undefined
  /** Set if it may copy files of the work tree into git's store: changed ones, and perhaps more, below these paths. */
  readonly stores?:
    | { readonly upTo: "changed" | "untracked" | "ignored"; readonly paths: ReadonlyArray<string> }
    | undefined
}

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
  /** Notes a word that an opaque program may take for a file's name. */
  readonly mention: (word: string) => void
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
  readonly usesGit: (use: Omit<GitUse, "directory">) => void
  readonly needs: (need: Need) => void
  /** Notes that a package manager fetches here, from this address if the command gives one. */
  readonly installs: (manager: Need, registry: string | undefined) => void
  readonly remotes: Remotes
  /** Says that its output is the page that it fetched, and nothing more. */
  readonly givesPage: () => void
}

export type Describe = (run: Run) => void

export const ENVIRONMENT: Action = { kind: "credential", what: "the environment", isIncidental: true }

/** A program in any other folder may be the agent's own, whatever it is called. */
export const programName = (word: string): string =>
  word.replace(/^\/(usr\/(local\/)?|opt\/homebrew\/)?s?bin\/(?=[\w.+[-]+$)/, "")
