/**
 * git follows a link in its own folder, prints a line that it cannot read, and writes its logs wherever they lead. Any command
 * can put a link there, and so turn git's grants on a credential or a protected file.
 */

import * as Path from "node:path"
import * as Effect from "effect/Effect"
import { consult } from "../host/consult.js"
import { UNTRACEABLE } from "../host/followLinks.js"
import type { FolderEntry } from "../host/listings.js"
import type { Sources } from "./lookUp.js"
import { walk } from "./walk.js"

/** git shows nothing of these, and its hooks get no grants. */
const isHarmless = (path: string): boolean =>
  /\/(objects\/[0-9a-f]{2}|lfs\/objects|annex|hooks)$/.test(path) && !path.includes("/refs/")

/** Tools that share one repository among several work trees link each entry to its like. */
const isShared = (link: string, target: string): boolean =>
  target.includes(".git/") && Path.basename(link) === Path.basename(target)

/** The first link in these folders of git's that leads elsewhere, or a folder there that cannot be looked through. */
export const strayLinkIn = (
  { symlinks, fs }: Sources,
  folders: ReadonlyArray<string>
): Effect.Effect<string | undefined> =>
  Effect.gen(function* () {
    const strays: Array<string> = []
    /** git reads the stores that `alternates` names as it does its own. */
    const borrowed = (info: string) =>
      consult(fs, (disk) => disk.text(Path.join(info, "alternates")).split("\n").filter(Boolean)).pipe(
        Effect.tap(
          (lines) => lines.some((line) => /^"|[\0\uFFFD]/.test(line)) && strays.push(Path.join(info, "alternates"))
        ),
        Effect.flatMap((lines) =>
          symlinks.resolve(lines.map((line) => (Path.isAbsolute(line) ? line : `${info}/../${line}`)))
        )
      )
    const visit = Effect.fnUntraced(function* (folder: string, entries: ReadonlyArray<FolderEntry>) {
      const links = entries
        .flatMap(({ name, type }) => (type === "link" ? Path.join(folder, name) : []))
        .filter((link) => !isHarmless(link))
      const targets = yield* symlinks.resolve(links)
      strays.push(...links.filter((link, at) => !isShared(link, targets[at] ?? "")))
      const stores = entries.some(({ name }) => name === "alternates") ? yield* borrowed(folder) : []
      const onward = [...targets, ...stores].flatMap((path) => path ?? [])
      // The walk would pass over a store with one of those names.
      strays.push(...onward.filter(isHarmless))
      const inside = entries.map(({ name }) => Path.join(folder, name))
      strays.push(...[...inside, ...onward].filter((path) => path.includes("\uFFFD") || path === UNTRACEABLE))
      return strays.length === 0 ? onward : []
    })
    for (const root of new Set(folders)) {
      const { isTooLarge, closed } = yield* walk(symlinks, root, { visit, isWhole: true, skips: isHarmless })
      strays.push(...closed, ...(isTooLarge ? [root] : []))
    }
    return strays[0]
  })
