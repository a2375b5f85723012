import type { Machine } from "./Machine.js"

/** What pure code may ask of the disk. A file that cannot be read says nothing. */
export interface Disk {
  /** Up to so many bytes from a file's start or, if negative, from its end. */
  readonly part: (path: string, bytes: number) => Buffer
  /** The first 4 MiB of a file. */
  readonly text: (path: string) => string
  readonly names: (folder: string) => ReadonlyArray<string>
  readonly exists: (path: string) => boolean
  readonly isDirectory: (path: string) => boolean
  /** The text of a symlink. */
  readonly link: (path: string) => string | undefined
}

export interface Surroundings {
  readonly machine: Machine
  readonly disk: Disk
}
