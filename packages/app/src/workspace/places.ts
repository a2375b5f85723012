/** Where a conversation may write without a question. The gate and the sandbox both go by this. */

import * as Path from "node:path"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Record from "effect/Record"
import { remotesIn, SUBMODULES } from "../classify/gitConfig.js"
import {
  cacheAt,
  CACHES,
  INSTALLED,
  isClientsScratch,
  isMemoryOf,
  isWritablePlace,
  mayBeProject,
  type Places,
  PROGRAM_CACHES
} from "../classify/guarded.js"
import { ancestry, isWithin, tidy } from "../classify/path.js"
import { type Checkout, checkoutAt, hookFolderOf, indexOf, personalConfig } from "../git/checkouts.js"
import { consult } from "../host/consult.js"
import { machineKey } from "../host/CurrentMachine.js"
import { linksAlong } from "../host/followLinks.js"
import { interned, remember } from "../host/watch/Workspace.js"
import { type Action, isChange } from "../model/Action.js"
import type { DiskFacts, Opening } from "../model/Facts.js"
import type { Policy } from "../policy/Policy.js"
import { UNKNOWN_FOLDER } from "../shell/Findings.js"
import type { Sources } from "./lookUp.js"
import { mayBeNewPlace, newFoldersAround } from "./newFolders.js"

type Begun = Opening & { readonly directory: string; readonly session?: string | undefined }

/** The last two are macOS's. */
const TEMPORARY = ["/tmp", "/var/tmp", "/private/tmp", "/var/folders"]

/** The PATH's folders in order. A relative one starts at the working directory. */
export const searchPath = (path: string | undefined, cwd: string): Array<string> =>
  (path?.split(Path.delimiter) ?? []).map((folder) => Path.resolve(cwd, folder))

/** The nearest folder above each path that has a `.git`. */
const rootsAround = ({ fs }: Sources, paths: ReadonlyArray<string>): Effect.Effect<Array<string>> =>
  consult(fs, (disk) =>
    paths.flatMap((path) => ancestry(path).filter((folder) => disk.exists(Path.join(folder, ".git")))[0] ?? [])
  )

const checkoutsAt = ({ fs, machine }: Sources, roots: ReadonlyArray<string>): Effect.Effect<Array<Checkout>> =>
  Effect.map(
    fs === undefined ? Effect.succeed([]) : Effect.forEach(new Set(roots), (root) => checkoutAt(fs, root)),
    (found) => found.flatMap((each) => (each !== undefined && mayBeProject(each.root, machine) ? [each] : []))
  )

/** As variables and settings give them. */
type Written = ReadonlyArray<string | undefined>

const absolute = (paths: Written): Array<string> =>
  paths.flatMap((path) => (path && Path.isAbsolute(path) ? [path] : []))

export const realPaths = ({ symlinks }: Sources, paths: Written): Effect.Effect<Array<string>> =>
  Effect.map(symlinks.resolve(absolute(paths)), (found) => [...new Set(found.flatMap((path) => path ?? []))])

type Kinds<A> = Record<"projects" | "temporary" | "others", A>

/**
 * The real places, without those that are reached by a link in a writable one: a command could have aimed that anywhere.
 * The first project is the client's own directory, and always stays.
 */
const withoutDiverted = (
  sources: Sources,
  written: Kinds<Written>,
  userHome: string
): Effect.Effect<Kinds<Array<string>>> =>
  Effect.gen(function* () {
    const realWithout = (left: Written) =>
      Effect.all(Record.map(written, (paths) => realPaths(sources, Arr.difference(paths, left))))
    const places = { ...(yield* realWithout([])), repositories: [], guarded: [], userHome }
    const direct = absolute([written.projects[0], ...places.projects, ...places.temporary, ...places.others])
    const linked = Arr.difference(absolute(Object.values(written).flat()), direct)
    const diverted = yield* consult(sources.fs, (disk) =>
      linked.filter((path) => linksAlong(path, disk).some((link) => isWritablePlace(link, places)))
    )
    return diverted.length === 0 ? places : yield* realWithout(diverted)
  })

/** git's config and hooks, wherever a setting or a link puts them. A hook script that git tracks is an ordinary file. */
const protectedByGit = (sources: Sources, checkout: Checkout): Effect.Effect<Array<string>> =>
  Effect.gen(function* () {
    const [{ fs }, { root, common }] = [sources, checkout]
    if (fs === undefined) return []
    const folder = yield* hookFolderOf(fs, checkout)
    const links = yield* consult(fs, (disk) =>
      disk
        .names(folder)
        .map((name) => Path.join(folder, name))
        .filter((path) => !path.endsWith(".sample") && disk.link(path) !== undefined)
    )
    const hooks = yield* realPaths(sources, [folder, ...links])
    const inTree = hooks.filter((path) => isWithin(path, root) && !isWithin(path, common))
    const index = inTree.length === 0 ? undefined : yield* indexOf(fs, checkout)
    const tracked = inTree.filter((path) => ["/", "\0"].some((end) => index?.includes(Path.relative(root, path) + end)))
    const { files, local } = yield* personalConfig(fs, checkout)
    const configs = [Path.join(common, "config"), Path.join(common, "hooks"), ...files, ...(local?.files ?? [])]
    return Arr.difference([...hooks, ...(yield* realPaths(sources, configs))], tracked)
  })

const findPlaces = (
  sources: Sources,
  policy: Policy,
  { directory, folders = [], remotes = [] }: Begun,
  roots: ReadonlyArray<string>
): Effect.Effect<Places> =>
  Effect.gen(function* () {
    const { fs, machine } = sources
    const real = (paths: Written) => realPaths(sources, paths)
    const { TMPDIR, TMP, TEMP, CLAUDE_CODE_TMPDIR, PATH, GOCACHE, GOMODCACHE } = machine.environment
    const [userHome = machine.userHome] = yield* real([machine.userHome])
    const inHome = (names: ReadonlyArray<string>): Array<string> => names.map((name) => cacheAt(name, machine))
    const asWritten = {
      projects: [directory, ...folders],
      temporary: [...TEMPORARY, TMPDIR || TMP || TEMP, CLAUDE_CODE_TMPDIR],
      others: [...inHome(CACHES), GOCACHE, GOMODCACHE, ...policy.writable]
    }
    const { projects: given, temporary, others } = yield* withoutDiverted(sources, asWritten, userHome)
    const checkouts = yield* checkoutsAt(sources, [...(yield* rootsAround(sources, given)), ...roots])
    const projects = [...new Set([...given, ...checkouts.map(({ root }) => root)])]
    // A push to a remote on this machine writes there.
    const local = checkouts
      .flatMap(({ settings, root }) => [...remotesIn(settings, root)])
      .flatMap(([name, repositories]) => (name === SUBMODULES ? [] : repositories))
      .filter((remote) => remote.startsWith("/") && remotes.includes(remote))
    const served = fs === undefined ? [] : yield* Effect.forEach(new Set(local), (folder) => checkoutAt(fs, folder))
    // A command can write any folder into a `commondir`, so only one that is a repository counts.
    const all = yield* consult(fs, (disk) =>
      [...checkouts, ...served.flatMap((each) => each ?? [])].filter(
        ({ common }) => mayBeProject(common.replace(/\/\.git$/, ""), machine) && disk.exists(Path.join(common, "HEAD"))
      )
    )
    const ofGit = (yield* Effect.forEach(all, (each) => protectedByGit(sources, each))).flat()
    const onPath = (yield* real(PATH?.split(Path.delimiter) ?? [])).filter(
      (folder) => !projects.some((project) => isWithin(folder, project) && !isWithin(userHome, project))
    )
    const guarded = [...onPath, ...ofGit, ...(yield* real(inHome([...PROGRAM_CACHES, ...INSTALLED])))]
    return {
      projects,
      repositories: [...new Set(all.map(({ common }) => common))],
      temporary,
      others,
      guarded: guarded.filter((folder) => ![...projects, ...temporary].some((place) => isWithin(place, folder))),
      userHome
    }
  })

const placesAround = (
  sources: Sources,
  policy: Policy,
  opening: Begun,
  named: ReadonlyArray<string>
): Effect.Effect<Places> => {
  const { directory, folders, remotes } = opening
  const key = [policy, machineKey(sources.machine), JSON.stringify([directory, folders, remotes])]
  const around = Effect.flatMap(realPaths(sources, named), (paths) => rootsAround(sources, paths))
  return remember(
    ["places", ...key, ...named],
    Effect.flatMap(Effect.map(around, Arr.dedupe), (roots) =>
      remember(["places around", ...key, ...roots], Effect.map(findPlaces(sources, policy, opening, roots), interned))
    )
  )
}

/**
 * `named` are the paths that the call names. A checkout that holds one is a place of work too, and so is a folder that the
 * conversation has made. Equal places are the same object.
 */
export const placesOf: typeof placesAround = Effect.fnUntraced(function* (sources, policy, opening, named) {
  const [{ fs, home }, { session, folders = [] }] = [sources, opening]
  const made = fs && home && session ? yield* newFoldersAround(fs, home, session, realPaths(sources, named)) : []
  const places = yield* placesAround(sources, policy, { ...opening, folders: [...folders, ...made] }, named)
  return made.length === 0 ? places : interned({ ...places, made })
})

/** The paths among these actions whose writing is protected by where they are. */
export const outsidePlaces = (
  sources: Sources,
  policy: Policy,
  opening: Begun,
  actions: ReadonlyArray<Action>,
  symlinks: DiskFacts["symlinks"]
): Effect.Effect<Array<string>> =>
  Effect.gen(function* () {
    const realOf = (path: string): string => symlinks?.[path] ?? tidy(path)
    const written = actions
      .filter(isChange)
      .filter(({ kind, path }) => kind !== "remove" && !path.startsWith(UNKNOWN_FOLDER))
    if (written.length === 0) return []
    const places = yield* placesOf(
      sources,
      policy,
      opening,
      written.map(({ path }) => Path.dirname(realOf(path)))
    )
    const made = written
      .filter((action) => ("makes" in action && action.makes) || ("repository" in action && action.repository))
      .map((action) => ({ path: realOf(action.path), isFolder: "makes" in action && action.makes === "folder" }))
      .filter(({ path }) => mayBeNewPlace(path, places, sources.machine))
    const fresh = yield* consult(sources.fs, (disk) =>
      made.flatMap(({ path, isFolder }) => ((isFolder ? disk.exists(path) : disk.names(path).length > 0) ? [] : path))
    )
    // Those places are the ones around the paths. A path may be a folder of the conversation's itself, as with `git init`.
    const [{ fs, home }, { session }] = [sources, opening]
    const paths = Effect.sync(() => written.map(({ path }) => realOf(path)))
    const own = fs && home && session ? yield* newFoldersAround(fs, home, session, paths) : []
    const all = { ...places, projects: [...places.projects, ...fresh, ...own] }
    return written
      .map(({ path }) => path)
      .filter((path) => !isWritablePlace(realOf(path), all) && !isClientsScratch(realOf(path)))
      .filter(
        (path) =>
          !isMemoryOf(realOf(path), [...places.projects, ...places.repositories.map((each) => Path.dirname(each))])
      )
  })
