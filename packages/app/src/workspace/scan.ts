/** What a sandbox has to cover: the credentials, the protected files and the sockets in and around its places. */

import * as Path from "node:path"
import * as Schema from "@effect/schema/Schema"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import { DEPENDENCIES, isCredential, needsLook } from "../classify/files.js"
import { CACHES, isGuardedLink, isGuardedName, type Places } from "../classify/guarded.js"
import { absolutePaths, ancestry, isWithin, tidy } from "../classify/path.js"
import { isDotenv } from "../classify/secrets/index.js"
import { consult } from "../host/consult.js"
import { machineKey } from "../host/CurrentMachine.js"
import type { FolderEntry } from "../host/listings.js"
import type { Scan, ScanRule } from "../host/watch/Tree.js"
import { interned, remember, Workspace } from "../host/watch/Workspace.js"
import type { LedgerError } from "../ledger/Error.js"
import type { Facts } from "../model/Facts.js"
import { isSecretFile } from "../policy/lists.js"
import type { Policy } from "../policy/Policy.js"
import { homeToScan } from "./allowList.js"
import type { LabelIndex } from "./fileLabels.js"
import { lookAtFiles, type Sources } from "./lookUp.js"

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
  /** The folders that could not be looked into, and that a command could open. */
  readonly closed: ReadonlyArray<string>
}

/** The look goes this many folders into a temporary one, and into the real home. */
const DEPTH_ELSEWHERE = 3

interface Notable extends Pick<FolderEntry, "type"> {
  readonly path: string
  readonly isSecret: boolean
  readonly isGuarded: boolean
}

interface Where {
  readonly policy: Policy
  readonly facts: Facts
}

const notableIn =
  (where: Where): ScanRule<Notable>["noteIn"] =>
  (folder) => {
    const { policy } = where
    const isInGuarded = isGuardedName(`${folder}/x`, policy)
    return ({ name, type }) => {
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
      return isSecret || isGuarded || type === "socket" ? { type, path, isSecret, isGuarded } : undefined
    }
  }

const socketIn: ScanRule<string>["noteIn"] =
  (folder) =>
  ({ name, type }) =>
    type === "socket" ? Path.join(folder, name) : undefined

export interface Sought {
  /** The files and folders that the command reads. */
  readonly named: ReadonlyArray<string>
  /** highwater's own, which no sandbox sees. */
  readonly own: ReadonlyArray<string>
  /** What was covered before. It stays a secret though a command has removed a link to it, or barred the way. */
  readonly earlier?: ReadonlyArray<Secret>
  /** Set for a line with a program that is shown the real home, to write or list something there. */
  readonly seesHome?: boolean
}

const realOf = ({ symlinks }: Sources, paths: ReadonlyArray<string>): Effect.Effect<Array<string>> =>
  Effect.map(symlinks.resolve(paths), (real) => paths.map((path, at) => real[at] ?? path))

/** Those that no scan of another one reaches. */
const outermost = (roots: ReadonlyArray<string>): Array<string> => {
  const wanted = new Set(roots)
  return [...wanted].filter((path) => {
    const way = ancestry(path)
    const at = way.findIndex((folder, index) => index > 0 && wanted.has(folder))
    return at < 0 || way.slice(0, at).some((each) => DEPENDENCIES.has(Path.basename(each)))
  })
}

const typeAt = ({ fs }: Sources, path: string): Effect.Effect<FolderEntry["type"] | undefined> =>
  fs === undefined
    ? Effect.succeed(undefined)
    : Effect.match(fs.stat(path), {
        onFailure: () => undefined,
        onSuccess: ({ type }) => (type === "Directory" ? "folder" : type === "Socket" ? "socket" : "file")
      })

const inOrder = <A extends Spot>(spots: ReadonlyArray<A>): Array<A> =>
  [...new Map(spots.map((each) => [keyOf(each), each]))].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, each]) => each)

/** `dotenvs` are those that the command names. The gate counts on a stand-in for each, even in a folder that cannot be listed. */
const judge = (
  sources: Sources,
  where: Where,
  { entries: stored }: LabelIndex,
  notable: ReadonlyArray<Notable>,
  dotenvs: ReadonlyArray<Spot>,
  earlier: ReadonlyArray<Secret>
): Effect.Effect<Pick<Survey, "secrets" | "guarded">, LedgerError> =>
  Effect.gen(function* () {
    const [{ fs }, { policy, facts }] = [sources, where]
    const paths = notable.map(({ path }) => path)
    const targets = new Map(Arr.zip(paths, yield* realOf(sources, paths)))
    const spot = (path: string): Spot => ({ path, real: targets.get(path) ?? path })
    const candidates = notable.filter(({ isSecret }) => isSecret)
    const looked = yield* lookAtFiles(
      sources,
      candidates.map(({ path }) => path)
    )
    const judged = { policy, facts: { ...facts, disk: { ...looked, ...facts.disk } } }
    // A copy of a `.env` file has a lower label, since its name says the rest.
    const isLabelled = (path: string): boolean => stored.get(path)?.label.class === "secret"
    const labelled = new Set([...stored.keys()].filter((path) => isLabelled(path) || isSecretFile(path, where)))
    const present =
      fs === undefined
        ? []
        : yield* Effect.filter(labelled, (path) => Effect.orElseSucceed(fs.exists(path), () => false))
    const kindOf = (path: string): Secret["by"] => {
      if (isLabelled(path)) return "label"
      if (policy.secretPaths(path, facts) === true || isCredential(`${Path.dirname(path)}/x`)) return "policy"
      return isCredential(`/${Path.basename(path)}`) ? "name" : "path"
    }
    const secrets = [
      ...earlier.filter(({ path }) => isSecretFile(path, judged) || labelled.has(path)),
      ...candidates
        .filter(({ type, path }) => type === "folder" || isSecretFile(path, judged))
        .map(({ type, path }): Secret => ({ ...spot(path), by: type === "folder" ? "folder" : kindOf(path) })),
      ...dotenvs.map((each): Secret => ({ ...each, by: kindOf(each.path) })),
      ...Arr.zipWith(present, yield* realOf(sources, present), (path, real) => ({ path, real, by: kindOf(path) }))
    ]
    const guarded = notable.filter(({ isGuarded }) => isGuarded).map(({ path }) => spot(path))
    return { secrets: interned(inOrder(secrets)), guarded: interned(inOrder(guarded)) }
  })

/** The home's own entries, and those parts of it that a sandbox can see. A depth below 0 is for an entry alone. */
const partsOfHome = (sources: Sources, places: Places) =>
  Effect.gen(function* () {
    const { fs, machine } = sources
    const parts = yield* consult(fs, (disk) => homeToScan(places, { machine, disk }))
    const reals = yield* realOf(
      sources,
      parts.map(({ path }) => path)
    )
    return [
      { path: places.userHome, real: places.userHome, depth: 0 },
      ...Arr.zipWith(parts, reals, ({ path, depth }, real) => ({ path, real, depth: depth === 0 ? -1 : depth }))
    ]
  })

const look = (
  sources: Sources,
  policy: Policy,
  places: Places,
  labels: LabelIndex,
  { named, own, earlier, seesHome }: Required<Sought>
): Effect.Effect<Survey, LedgerError> =>
  Effect.gen(function* () {
    const [workspace, { projects, repositories, temporary, userHome }] = [yield* Workspace, places]
    const anchors = policy.anchors.flatMap((anchor) => absolutePaths(anchor, projects, policy))
    const realAnchors = yield* realOf(sources, anchors)
    const links = Arr.zip(anchors, realAnchors).filter(([path, real]) => path !== real)
    // The projects matter only for where those links lie.
    const facts = interned({
      directories: links.length === 0 ? [] : projects,
      disk: links.length === 0 ? {} : { symlinks: Object.fromEntries(links) }
    })
    const [where, asked] = [{ policy, facts }, yield* realOf(sources, named)]
    const skipped = [...own, "/proc", "/sys", "/dev", ...CACHES.map((name) => Path.join(userHome, name))]
    const scan = <A>(root: string, depth: number, kind: string, rule: Omit<ScanRule<A>, "depth">) => {
      const inside = outermost(skipped.filter((path) => isWithin(path, root))).sort()
      const skips: ScanRule<A>["skips"] = (path, note) => inside.includes(path) || rule.skips(path, note)
      return workspace.scan(root, [kind, depth, ...inside, ...(kind === "sockets" ? [] : [policy, facts])], {
        noteIn: rule.noteIn,
        depth,
        skips
      })
    }
    const [roots, scans]: [Array<Notable>, Array<Scan<Notable>>] = [[], []]
    const lookAt = Effect.fnUntraced(function* (name: string, real: string, depth: number) {
      const type = projects.includes(name) ? "folder" : yield* typeAt(sources, real)
      if (type === undefined || skipped.includes(real)) return
      // A root may itself be a secret, in a folder that is not looked through.
      const note = projects.includes(name)
        ? undefined
        : notableIn(where)(Path.dirname(name))({ name: Path.basename(name), type })
      if (note !== undefined) roots.push(note)
      if (type !== "folder" || depth < 0 || note?.isSecret) return
      // A file such as `.m2/settings.xml` is known by the name of the link that leads to its folder.
      const noteIn: ScanRule<Notable>["noteIn"] = (folder) => notableIn(where)(name + folder.slice(real.length))
      scans.push(yield* scan(real, depth, name, { noteIn, skips: (_, each) => each?.isSecret === true }))
    })

    const listed = yield* realOf(sources, [...policy.writable, ...policy.readable])
    const whole = outermost([...projects, ...repositories, ...listed, ...realAnchors, ...asked])
    for (const root of whole) yield* lookAt(root, root, Infinity)
    for (const { path, real, depth } of yield* remember(
      ["home", places, machineKey(sources.machine)],
      partsOfHome(sources, places)
    ))
      if (path !== real || !whole.some((root) => isWithin(userHome, root))) yield* lookAt(path, real, depth)
    if (seesHome && !whole.some((root) => isWithin(userHome, root))) yield* lookAt(userHome, userHome, DEPTH_ELSEWHERE)
    const inTemporary = yield* Effect.forEach(
      temporary.filter((each) => each !== userHome),
      (root) => scan(root, DEPTH_ELSEWHERE, "sockets", { noteIn: socketIn, skips: () => false })
    )

    const dotenvs = Arr.zipWith(named, asked, (path, real) => ({
      path: isDotenv(real) ? real : tidy(path),
      real
    })).filter(({ path }) => isDotenv(path) && isSecretFile(path, where))
    const notable = (): Array<Notable> => [...roots, ...scans.flatMap(({ notes }) => notes)]
    const key = [JSON.stringify([roots, dotenvs]), ...scans]
    const files = yield* remember(
      ["secrets", policy, facts, labels, earlier, ...key],
      Effect.suspend(() =>
        judge(
          sources,
          where,
          labels,
          notable().filter(({ type }) => type !== "socket"),
          dotenvs,
          earlier
        )
      )
    )
    const combine = (): Survey => {
      const sockets = notable().flatMap(({ type, path }) => (type === "socket" ? path : []))
      // Hiding a folder above a project would hide the project.
      const closed = [...scans, ...inTemporary]
        .flatMap((each) => each.closed)
        .filter((folder) => !projects.some((each) => isWithin(Path.dirname(each), folder)))
      const sorted = (paths: ReadonlyArray<string>) => interned([...new Set(paths)].sort())
      return interned({
        ...files,
        sockets: sorted([...sockets, ...inTemporary.flatMap(({ notes }) => notes)]),
        closed: sorted(closed)
      })
    }
    return yield* remember(["findings", places, files, ...key, ...inTemporary], Effect.sync(combine))
  })

const NONE: ReadonlyArray<Secret> = []

/** While nothing of note changes, it gives the same object, whatever else the command names. */
export const survey = (
  sources: Sources,
  policy: Policy,
  given: Places,
  { named, own, earlier = NONE, seesHome = false }: Sought
): Effect.Effect<Survey, LedgerError> =>
  Effect.flatMap(sources.labels.read, (labels) => {
    const places = interned(given)
    return remember(
      ["survey", policy, machineKey(sources.machine), places, labels, earlier, JSON.stringify([named, own, seesHome])],
      look(sources, policy, places, labels, { named, own, earlier, seesHome })
    )
  })
