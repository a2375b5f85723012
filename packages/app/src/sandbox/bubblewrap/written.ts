/** What commands have written in a private folder. */

import { lstat, readdir } from "node:fs/promises"
import * as Path from "node:path"

/** Deep enough for `.local/share/TOOL/bin/PROGRAM`. */
const DEEPEST = 5
const MOST_IN_FOLDER = 200

/** A mount point or a link that we made has the time 0. A folder counts only while it is empty, and otherwise its entries do. */
export const changedBelow = async (root: string, name: string, since: number): Promise<Array<string>> => {
  const entry = await lstat(Path.join(root, name)).catch(() => undefined)
  if (entry === undefined) return []
  const isChanged = name !== "" && entry.ctimeMs >= since && entry.mtimeMs !== 0
  const depth = name.split("/").length
  const names = entry.isDirectory() && depth < DEEPEST ? await readdir(Path.join(root, name)).catch(() => []) : []
  if (names.length === 0 || (depth > 2 && names.length > MOST_IN_FOLDER)) return isChanged ? [name] : []
  return (await Promise.all(names.map((each) => changedBelow(root, Path.join(name, each), since)))).flat()
}
