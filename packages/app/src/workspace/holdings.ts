/** What a folder holds that has a label, for a call that reads or copies all of it. */

import * as Path from "node:path"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import { needsLook } from "../classify/files.js"
import { comparablePath, isWithin } from "../classify/path.js"
import { UNTRACEABLE } from "../host/followLinks.js"
import type { LedgerError } from "../ledger/Error.js"
import type { Below } from "../model/Action.js"
import { textTest } from "../policy/globs.js"
import { isSecretFile } from "../policy/lists.js"
import type { Question, Sources } from "./lookUp.js"
import { MOST_FOLDERS, walk } from "./walk.js"

/**
 * The files below a real path that may have a label, as they are reached from it. If not all of it can be looked through, or it
 * holds highwater's home, the folder itself is among them. Without `isWalked`, only the labels of files are looked at.
 */
export const holdingsOf = (
  { symlinks, labels }: Sources,
  { policy, protectedPaths, directories }: Question,
  root: string,
  { hidden, names }: Below,
  isWalked: boolean
): Effect.Effect<Array<string>, LedgerError> =>
  Effect.gen(function* () {
    const where = { policy, facts: { directories, disk: {} } }
    const [ofNames, ofPaths] = Arr.partition(names ?? [], (name) => name.startsWith("!/"))
    const [byName, byPath] = [textTest(ofNames), textTest(ofPaths)]
    const isWanted = (path: string): boolean => byName(Path.basename(path)) && byPath(path.slice(root.length))
    const isLabelled = (path: string): boolean => isSecretFile(path, where) || needsLook(path)
    const index = yield* labels.read
    const found = index.within(root).filter((path) => path !== root && isWanted(path))
    if (!isWalked) return found
    /** Where each folder that a link leads to is reached. */
    const reached = new Map<string, string>()
    const asReached = (path: string): string => {
      const [target, link] = isWithin(path, root) ? [] : ([...reached].find(([each]) => isWithin(path, each)) ?? [])
      return target === undefined ? path : link + path.slice(target.length)
    }
    let [holdsHome, isTraced, linkCount] = [false, true, 0]
    const { isTooLarge, closed } = yield* walk(symlinks, root, {
      skips: (path) => !hidden && Path.basename(path).startsWith("."),
      visit: (folder, entries) => {
        const links: Array<string> = []
        for (const { name, type } of entries.filter((each) => hidden || !each.name.startsWith("."))) {
          const path = Path.join(folder, name)
          holdsHome ||= protectedPaths.includes(comparablePath(path, policy.platform))
          if (type === "link") links.push(path)
          if (type !== "folder" && isLabelled(path) && isWanted(asReached(path))) found.push(asReached(path))
        }
        linkCount += links.length
        // A link costs as much as a folder, so past the limit none is followed.
        if (links.length === 0 || linkCount > MOST_FOLDERS) return undefined
        // Many programs can follow links, and what one leads to is judged under the link's name.
        return Effect.map(symlinks.resolve(links), (targets) =>
          links.flatMap((link, at) => {
            const target = targets[at] ?? root
            isTraced &&= target !== UNTRACEABLE
            if (isLabelled(target) || index.at(target) !== undefined) found.push(asReached(link))
            if (isWithin(target, root) || reached.has(target)) return []
            reached.set(target, asReached(link))
            return [target]
          })
        )
      }
    })
    const isWhole = isTraced && !isTooLarge && closed.length === 0 && linkCount <= MOST_FOLDERS
    return isWhole && !holdsHome ? found : [...found, root]
  })
