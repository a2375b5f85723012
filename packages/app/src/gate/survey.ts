/** What a sandbox has to cover: the credentials, the protected files and the sockets in and around its places. */

import * as Path from "node:path"
import * as Schema from "@effect/schema/Schema"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import { DEPENDENCIES, isCredential, needsLook } from "../classify/files.js"
import { CACHES, isGuardedLink, isGuardedName, type Places } from "../classify/guarded.js"
import { absolutePaths, ancestry, isWithin, tidy } from "../classify/path.js"
import { isDotenv } from "../classify/secrets/index.js"
import type { LedgerError } from "../ledger/Error.js"
import type { Facts } from "../model/Facts.js"
import { isSecretFile } from "../policy/lists.js"
import type { Policy } from "../policy/Policy.js"
import type { FolderEntry } from "./listings.js"
import { lookAtFiles, type Sources } from "./lookUp.js"
import { walk, type Walk } from "./walk.js"

/** An entry under its name, and where it really is. */
const Spot = Schema.Struct({ path: Schema.String, real: Schema.String })
type Spot = typeof Spot.Type

export const Secret = Schema.Struct({
  ...Spot.fields,
  /** "name" is for a file of the ready lists, which stays one wherever it is moved, and "path" for one that does not. */
  by: Schema.Literal("name", "path", "policy", "label", "folder")
})
export type Secret = typeof Secret.Type

const keyOf = ({ path, real }: Spot): string => `${path}\0${real}`

export const without = (secrets: ReadonlyArray<Secret>, others: ReadonlyArray<Secret>): Array<Secret> => {
  const keys = new Set(others.map(keyOf))
  return secrets.filter((each) => !keys.has(keyOf(each)))
}

export interface Survey {
  readonly secrets: ReadonlyArray<Secret>
  readonly guarded: ReadonlyArray<Spot>
  readonly sockets: ReadonlyArray<string>
  /** The folders that were too large to look through. */
  readonly tooLarge: ReadonlyArray<string>
  /** The folders that could not be looked into, and that a command could open. */
  readonly closed: ReadonlyArray<string>
}

/** Outside the places of work and what the command names, the look goes this many folders deep. */
const DEPTH_ELSEWHERE = 3

interface Notable extends FolderEntry {
  readonly path: string
  readonly isSecret: boolean
  readonly isGuarded: boolean
}

/** Most listings have nothing of note, and do not change from one command to the next. */
const known = new WeakMap<ReadonlyArray<FolderEntry>, { readonly policy: Policy; readonly notable: Array<Notable> }>()

const notableIn = (folder: string, entries: ReadonlyArray<FolderEntry>, where: { policy: Policy; facts: Facts }) => {
  const { policy } = where
  const earlier = known.get(entries)
  if (earlier?.policy === policy) return earlier.notable
  const isInGuarded = isGuardedName(`${folder}/x`, policy)
  const notable = entries.flatMap(({ name, type }): Array<Notable> => {
    const path = Path.join(folder, name)
    const isSecret =
      type === "folder"
        ? isSecretFile(`${path}/x`, where)
        : isSecretFile(path, where) || (needsLook(path) && policy.secretPaths(path, where.facts) !== false)
    // git has to write its own folder, and only some of the files there are protected.
    const isGuarded =
      !isInGuarded &&
      !(name === ".git" && type === "folder") &&
      (type === "link" ? isGuardedLink(path, policy) : isGuardedName(path, policy))
    return isSecret || isGuarded || type === "socket" ? [{ name, type, path, isSecret, isGuarded }] : []
  })
  known.set(entries, { policy, notable })
  return notable
}

export interface Sought {
  /** The files and folders that the command reads. */
  readonly named: ReadonlyArray<string>
  /** highwater's own, which no sandbox sees. */
  readonly own: ReadonlyArray<string>
  /** What was covered before. It stays a secret though a command has removed a link to it, or barred the way. */
  readonly earlier?: ReadonlyArray<Secret>
}

export const survey = (
  sources: Sources,
  policy: Policy,
  places: Places,
  { named, own, earlier = [] }: Sought
): Effect.Effect<Survey, LedgerError> =>
  Effect.gen(function* () {
    const { symlinks, fs } = sources
    const { projects, repositories, temporary, userHome } = places
    const realOf = (paths: ReadonlyArray<string>) =>
      Effect.map(symlinks.resolve(paths), (real) => paths.map((path, at) => real[at] ?? path))
    const anchors = policy.anchors.flatMap((anchor) => absolutePaths(anchor, projects, policy))
    const realAnchors = yield* realOf(anchors)
    const links = Object.fromEntries(
      anchors.flatMap((path, at) => (realAnchors[at] === path ? [] : [[path, realAnchors[at] ?? path]]))
    )
    const where = { policy, facts: { directories: projects, disk: { symlinks: links } } }
    const [found, tooLarge, closed]: [Map<string, Notable>, Array<string>, Array<string>] = [new Map(), [], []]
    const skipped = new Set([...own, "/proc", "/sys", "/dev", ...CACHES.map((name) => Path.join(userHome, name))])
    const isHidden = (path: string): boolean => skipped.has(path) || found.get(path)?.isSecret === true

    const asked = yield* realOf(named)
    const wanted = new Set([...projects, ...repositories, ...policy.writable, ...realAnchors, ...asked])
    const isReached = (path: string): boolean => {
      const [self, ...above] = ancestry(path)
      const at = above.findIndex((folder) => wanted.has(folder))
      return at >= 0 && ![self ?? "", ...above.slice(0, at)].some((each) => DEPENDENCIES.has(Path.basename(each)))
    }
    const whole = [...wanted].filter((root) => !isReached(root))
    const note = (folder: string, entries: ReadonlyArray<FolderEntry>): void => {
      for (const each of notableIn(folder, entries, where)) found.set(each.path, each)
    }
    // A root may itself be a secret, in a folder that is not looked through.
    const parents = [...new Set(whole.map((each) => Path.dirname(each)))]
    for (const [at, entries] of (yield* symlinks.entries?.(parents) ?? Effect.succeed([])).entries())
      for (const each of notableIn(parents[at] ?? "", entries === "closed" ? [] : entries, where))
        if (wanted.has(each.path) && !projects.includes(each.path)) found.set(each.path, each)
    const lookThrough = (root: string, how: Walk): Effect.Effect<boolean> =>
      Effect.map(walk(symlinks, root, how), (unseen) => {
        closed.push(...unseen.closed)
        return !unseen.isTooLarge
      })
    for (const root of whole.filter((each) => !isHidden(each)))
      if (!(yield* lookThrough(root, { visit: note, skips: isHidden }))) tooLarge.push(root)
    const elsewhere = { depth: DEPTH_ELSEWHERE, skips: (path: string) => isHidden(path) || wanted.has(path) }
    if (
      !whole.some((root) => isWithin(userHome, root)) &&
      !(yield* lookThrough(userHome, { ...elsewhere, visit: note }))
    )
      tooLarge.push(userHome)
    const sockets = [...found.values()].flatMap(({ type, path }) => (type === "socket" ? [path] : []))
    for (const root of temporary.filter((each) => each !== userHome))
      yield* lookThrough(root, {
        ...elsewhere,
        visit: (folder, entries) =>
          void sockets.push(
            ...entries.flatMap(({ name, type }) => (type === "socket" ? [Path.join(folder, name)] : []))
          )
      })

    const notable = [...found.values()].filter(({ type }) => type !== "socket")
    const linked = notable.filter(({ type }) => type === "link").map(({ path }) => path)
    const targets = new Map((yield* realOf(linked)).map((real, at) => [linked[at], real]))
    const spot = (path: string): Spot => ({ path, real: targets.get(path) ?? path })
    const candidates = notable.filter(({ isSecret }) => isSecret)
    const looked = yield* lookAtFiles(
      sources,
      candidates.map(({ path }) => path)
    )
    const judged = { policy, facts: { directories: projects, disk: { ...looked, symlinks: links } } }
    // A copy of a `.env` file has a lower label, since its name says the rest.
    const { entries: stored } = yield* sources.labels.read
    const isLabelled = (path: string): boolean => stored.get(path)?.label.class === "secret"
    const labelled = [...stored.keys()].filter((path) => isLabelled(path) || isSecretFile(path, where))
    const present =
      fs === undefined
        ? []
        : yield* Effect.filter(labelled, (path) => Effect.orElseSucceed(fs.exists(path), () => false))
    const kindOf = (path: string): Secret["by"] => {
      if (isLabelled(path)) return "label"
      if (policy.secretPaths(path, where.facts) === true || isCredential(`${Path.dirname(path)}/x`)) return "policy"
      return isCredential(`/${Path.basename(path)}`) ? "name" : "path"
    }
    const secrets = [
      ...candidates
        .filter(({ type, path }) => type === "folder" || isSecretFile(path, judged))
        .map(({ type, path }): Secret => ({ ...spot(path), by: type === "folder" ? "folder" : kindOf(path) })),
      // The gate counts on a stand-in for these, even in a folder that cannot be listed.
      ...Arr.zipWith(named, asked, (path, real) => ({ path: isDotenv(real) ? real : tidy(path), real }))
        .filter(({ path }) => isDotenv(path) && isSecretFile(path, where))
        .map((each): Secret => ({ ...each, by: kindOf(each.path) })),
      ...Arr.zipWith(present, yield* realOf(present), (path, real): Secret => ({ path, real, by: kindOf(path) }))
    ]
    const still = earlier.filter(({ path }) => isSecretFile(path, judged) || labelled.includes(path))
    return {
      secrets: [...new Map([...still, ...secrets].map((each) => [keyOf(each), each])).values()],
      guarded: notable.filter(({ isGuarded }) => isGuarded).map(({ path }) => spot(path)),
      sockets: [...new Set(sockets)],
      tooLarge,
      // Hiding a folder above a project would hide the project.
      closed: [...new Set(closed)].filter((folder) => !projects.some((each) => isWithin(Path.dirname(each), folder)))
    }
  })
