/** What has been read of one command so far. */

import * as Path from "node:path"
import { type Action, isChange, type Opacity } from "../../model/Action.js"
import type { Disk } from "../../model/Disk.js"
import { jsonReaderOf } from "../../model/json.js"
import type { Remotes } from "./Run.js"
import { type Below, FOUND, Found, isComputed, type Role } from "./Run.js"

/** One program in the command's own text, which could be confined alone. */
export interface Program {
  readonly at: number
  readonly actions: Array<Action>
  readonly git: Array<{ readonly directory: string; readonly hooks: RegExp }>
  /** How many programs it starts, through wrappers and scripts. */
  programs: number
}

/** Where the shell may be. Undefined once that is not known. */
export type Directories = ReadonlyArray<string> | undefined

export type Folders = Pick<Disk, "names" | "isDirectory">

const readFound = jsonReaderOf(Found)

const DEVICE = /^(-|\/dev\/(null|zero|u?random|tty|std(in|out|err)|fd\/\d+))$/

export class Findings {
  readonly actions: Array<Action> = []
  readonly steps = new Map<number, Program>()
  readonly git: Program["git"] = []
  readonly remotes: Remotes = { changed: false, besides: [] }
  /** The step that is being read, if it can be confined alone. */
  step: Program | undefined
  /** Cleared when something opaque belongs to no step, or a file is written after something opaque ran. */
  isSeparable = true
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
    readonly userHome: string
  ) {
    this.#disk = disk
  }

  act(action: Action): void {
    this.actions.push(action)
    this.step?.actions.push(action)
    const writes = isChange(action)
    // The opaque program could have left a symlink where the unconfined one writes.
    if (
      (action.kind === "opaque" && this.step === undefined) ||
      (writes &&
        this.#hasRunOpaque &&
        action.kind !== "remove" &&
        !this.step?.actions.some(({ kind }) => kind === "opaque"))
    )
      this.isSeparable = false
    this.#hasRunOpaque ||= action.kind === "opaque"
    this.#hasRemoved ||= action.kind === "remove"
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
    return name === "" || word.startsWith(FOUND) ? [] : [`/…/${name.replace(/^\//, "")}`]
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
    if (word.startsWith(FOUND) && (role === "read" || role === "search")) {
      const found = readFound(word.slice(1))
      const { roots = [], hidden = false, names = [] } = found ?? {}
      for (const root of roots) {
        this.act({
          kind: "read",
          path: root,
          below: { hidden, names: names.length === 0 || below ? undefined : names }
        })
        for (const name of names) this.act({ kind: "read", path: `${root}/${name.replace(/\*$/, "")}` })
      }
      return found === undefined ? this.opaque("computed", "it uses a file whose name is computed") : undefined
    }
    for (const path of this.paths(word, directories)) {
      this.act(role === "read" ? { kind: "read", path, below } : { kind: role, path })
      // A glob that matches nothing now may do so by the time that it runs.
      if (role === "read" && path.endsWith("*")) this.act({ kind: "read", path: path.replace(/\.?\*$/, "") })
    }
  }

  madeFolder(path: string): void {
    this.#folders.add(Path.resolve(path))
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
    const made = [...this.#made, ...this.#folders].flatMap((path) =>
      path.startsWith(prefix) ? path.slice(prefix.length).split("/", 1) : []
    )
    return [...new Set([...this.#disk.names(folder), ...made])]
  }
}
