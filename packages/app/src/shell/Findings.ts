/** What has been read of one command so far. */

import * as Path from "node:path"
import { isCredential } from "../classify/files.js"
import { expandHome } from "../classify/path.js"
import { type Action, type Below, isChange, type Opacity } from "../model/Action.js"
import type { Disk } from "../model/Disk.js"
import { jsonReaderOf } from "../model/json.js"
import { FOUND, Found, type GitUse, type Install, isComputed, type Need, type Remotes, type Role } from "./Run.js"

/** What one program of a line does, with the programs that it starts. The shell itself has one too. */
export interface Doings {
  readonly actions: Array<Action>
  readonly git: Array<GitUse>
  readonly installs: Array<Install>
  readonly needs: Set<Need>
  /** The names of the programs. */
  readonly programs: Set<string>
  /** Each program's words, in each folder where it may run. */
  readonly calls: Array<{ readonly directory: string; readonly words: ReadonlyArray<string> }>
}

/** A program in the command's own text, which can be started apart from the shell. */
export interface Part extends Doings {
  /** Where it starts in the text. */
  readonly at: number
  readonly hasAssignments: boolean
  /** Whether a pipe or a redirection of its own feeds it. */
  readonly isFed: boolean
}

export const noDoings = (): Doings => ({
  actions: [],
  git: [],
  installs: [],
  needs: new Set(),
  programs: new Set(),
  calls: []
})

/** Where the shell may be. Undefined once that is not known. */
export type Directories = ReadonlyArray<string> | undefined

export type Folders = Pick<Disk, "names" | "exists" | "isDirectory">

/** Stands for the folder of a path of which only the end is known. */
export const UNKNOWN_FOLDER = "/…/"

const readFound = jsonReaderOf(Found)

const DEVICE = /^(-|\/dev\/(null|zero|u?random|tty|std(in|out|err)|fd\/\d+))$/

export class Findings {
  readonly actions: Array<Action> = []
  readonly parts = new Map<number, Part>()
  /** Redirections, builtins, and programs that cannot be started apart. */
  readonly shell = noDoings()
  /** Whose doings are being read. */
  current = this.shell
  readonly remotes: Remotes = { changed: false, besides: [] }
  wantsUnconfined = false
  pages = 0
  programs = 0
  readonly #made = new Set<string>()
  readonly #folders = new Set<string>()
  readonly #disk: Folders
  #hasRunOpaque = false
  #hasRemoved = false

  constructor(
    disk: Folders,
    readonly userHome: string,
    /** The programs that the person lets run outside the sandbox. */
    readonly trustedPrograms: ReadonlyArray<string>
  ) {
    this.#disk = disk
  }

  act(action: Action): void {
    this.actions.push(action)
    this.current.actions.push(action)
    const writes = isChange(action)
    this.#hasRunOpaque ||= action.kind === "opaque"
    this.#hasRemoved ||= action.kind === "remove"
    if (action.kind === "write" && action.makes !== undefined) this.#folders.add(Path.resolve(action.path))
    if (writes && action.kind !== "remove") this.#made.add(Path.resolve(action.path))
    if (writes && /(^|\/)\.git(\/|$)/.test(action.path) && !(action.kind === "remove" && action.path.endsWith(".lock")))
      this.remotes.changed = true
  }

  opaque(cause: Opacity, why: string): void {
    this.act({ kind: "opaque", cause, why })
  }

  /** Not resolved, since `link/..` is not what it looks like. */
  paths(word: string, directories: Directories): Array<string> {
    if (word.startsWith("/") && !isComputed(word)) return [word]
    if (directories !== undefined && !isComputed(word))
      return directories.map((directory) => `${directory.replace(/\/$/, "")}/${word}`)
    this.opaque(
      "computed",
      isComputed(word) ? "it uses a file whose name is computed" : "its working directory is computed"
    )
    // Its last name may still tell what it is.
    const name = word.replace(/^.*[\uE001-\uE003][^/]*/s, "")
    return name === "" || word.startsWith(FOUND) ? [] : [`${UNKNOWN_FOLDER}${name.replace(/^\//, "")}`]
  }

  use(role: Role, word: string, directories: Directories, below?: Below): void {
    if (
      role === "text" ||
      word === "" ||
      DEVICE.test(word) ||
      (role === "list" && (isComputed(word) || directories === undefined))
    )
      return
    if (/^\/dev\/(tcp|udp)\//.test(word)) return this.act({ kind: "connect", to: { service: "anyone" } })
    if (/^\/(proc\/[^/]+\/(cwd|root|fd)|dev\/fd)\//.test(word))
      this.opaque("unbounded", "it reaches a file through /proc")
    if (/^\/\.(vol|file)\//i.test(word)) this.opaque("unbounded", "it reaches a file by its number")
    const search = (path: string, within: Below | undefined, isUnnamed: boolean): void =>
      this.act({ kind: "search", path, below: within, isUnnamed: isUnnamed || undefined })
    const shows = role === "read" || role === "search" || role === "scan"
    if (word.startsWith(FOUND) && shows) {
      const found = readFound(word.slice(1))
      const { roots = [], hidden = false, names = [] } = found ?? {}
      for (const root of roots) {
        search(root, { hidden, names: names.length === 0 || below ? undefined : names }, true)
        for (const name of names) this.act({ kind: "read", path: `${root}/${name.replace(/\*$/, "")}` })
      }
      return found === undefined ? this.opaque("computed", "it uses a file whose name is computed") : undefined
    }
    for (const path of this.paths(word, directories)) {
      if (!shows) this.act({ kind: role, path })
      else if (role === "read" || (below !== undefined && this.#isFile(path))) this.act({ kind: "read", path, below })
      else search(path, below, role === "scan")
      // A glob that matches nothing now may do so by the time that it runs.
      if (role === "read" && path.endsWith("*")) this.act({ kind: "read", path: path.replace(/\.?\*$/, "") })
    }
  }

  /** A word such as `process.env` or `.metadata.key` only looks like a credential's name, unless such a file is there. */
  mention(word: string, directories: Directories): void {
    if (isComputed(word) || !/[./]/.test(word) || /^-|:\/\/|[\n*(){}]/.test(word) || word.length > 1024) return
    const name = expandHome(word, this.userHome)
    if (!isCredential(`/${name}`)) return this.use("list", name, directories)
    for (const path of this.paths(name, directories))
      if (name.includes("/") || !/.\.(key|env)$/.test(name) || this.#disk.exists(path))
        this.act({ kind: "read", path, isGuess: true })
  }

  /** Whether it is a file, and will still be one. */
  #isFile(path: string): boolean {
    return this.#disk.exists(path) && !this.isDirectory(path) && !this.#hasRemoved && !this.#hasRunOpaque
  }

  isDirectory(path: string): boolean {
    return this.#folders.has(Path.resolve(path)) || this.#disk.isDirectory(path)
  }

  /** Whether `cd` to it cannot fail. */
  staysDirectory(path: string): boolean {
    return !this.#hasRemoved && !this.#hasRunOpaque && this.#disk.isDirectory(path)
  }

  /** With what earlier steps put there. */
  list(folder: string): Array<string> {
    const prefix = Path.join(Path.resolve(folder), "/")
    const made = [...this.#made].flatMap((path) =>
      path.startsWith(prefix) ? path.slice(prefix.length).split("/", 1) : []
    )
    return [...new Set([...this.#disk.names(folder), ...made])]
  }
}
