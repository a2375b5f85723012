/** A look through a tree of folders. */

import * as Path from "node:path"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import { type FolderEntry, isSearched } from "../host/listings.js"
import type { Symlinks } from "../host/Symlinks.js"

export const MOST_FOLDERS = 50_000
const AT_ONCE = 256

export interface Walk {
  /** Is given each listing. It may add folders to go into, such as the targets of links. */
  readonly visit: (folder: string, entries: ReadonlyArray<FolderEntry>) => Effect.Effect<ReadonlyArray<string>> | void
  /** Set to go into dependencies and git's own store too. */
  readonly isWhole?: boolean
  readonly skips?: (path: string) => boolean
}

/** What a walk did not see. */
export interface Unseen {
  /** Set if the tree has too many folders, so that some were not looked at. */
  readonly isTooLarge: boolean
  readonly closed: ReadonlyArray<string>
}

export const walk = (
  { entries: list }: Symlinks,
  root: string,
  { visit, isWhole, skips }: Walk
): Effect.Effect<Unseen> =>
  Effect.gen(function* () {
    const [seen, closed]: [Set<string>, Array<string>] = [new Set([root]), []]
    for (let folders = [root]; list !== undefined && folders.length > 0;) {
      const next: Array<string> = []
      for (const chunk of Arr.chunksOf(folders, AT_ONCE))
        for (const [folder, entries] of Arr.zip(chunk, yield* list(chunk))) {
          if (entries === "closed") {
            closed.push(folder)
            continue
          }
          const visiting = visit(folder, entries)
          const more = visiting === undefined ? [] : yield* visiting
          const own = entries.filter(({ type }) => type === "folder")
          for (const path of [...own.map(({ name }) => Path.join(folder, name)), ...more])
            if (
              (isWhole || isSearched(path) || more.includes(path)) &&
              !skips?.(path) &&
              !seen.has(path) &&
              seen.add(path)
            )
              next.push(path)
          if (seen.size > MOST_FOLDERS) return { isTooLarge: true, closed }
        }
      folders = next
    }
    return { isTooLarge: false, closed }
  })
