/** What commands have written in a private folder. It lies in highwater's home, so it is read directly, after each command. */

import { lstatSync, readdirSync } from "node:fs"
import * as Path from "node:path"
import { setImmediate as nextTurn } from "node:timers/promises"
import * as Either from "effect/Either"

/** Deep enough for `.local/share/TOOL/bin/PROGRAM`. */
const DEEPEST = 5
const MOST_IN_FOLDER = 200
/** So that a crowded folder holds no other conversation up. */
const LOOKS_IN_TURN = 256

const ifReadable = <A>(look: () => A): A | undefined => Either.getOrUndefined(Either.try(look))

/** A mount point or a link that we made has the time 0. A folder counts only while it is empty, and otherwise its entries do. */
export const changedBelow = async (root: string, since: number): Promise<Array<string>> => {
  const [pending, changed]: [Array<string>, Array<string>] = [[""], []]
  for (const [at, name] of pending.entries()) {
    if (at % LOOKS_IN_TURN === LOOKS_IN_TURN - 1) await nextTurn()
    const [path, depth] = [Path.join(root, name), name.split("/").length]
    const entry = ifReadable(() => lstatSync(path))
    if (entry === undefined) continue
    const names = (entry.isDirectory() && depth < DEEPEST && ifReadable(() => readdirSync(path))) || []
    if (names.length > 0 && (depth <= 2 || names.length <= MOST_IN_FOLDER))
      for (const each of names) pending.push(Path.join(name, each))
    else if (name !== "" && entry.ctimeMs >= since && entry.mtimeMs !== 0) changed.push(name)
  }
  return changed.sort()
}
