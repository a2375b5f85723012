/** From a conversation's places, what was found in them and a program's grants, to what its sandbox shows. */

import * as Path from "node:path"
import * as Arr from "effect/Array"
import { actingAtOnce, isWritablePlace, ORDINARY, type Places } from "../classify/guarded.js"
import { ownSettings } from "../classify/hookSettings.js"
import { ancestry, isWithin } from "../classify/path.js"
import { redacted } from "../classify/secrets/redacted.js"
import type { Disk, Surroundings } from "../model/Disk.js"
import { type HookSettings, projectFolders } from "../model/HookSettings.js"
import { inPackage } from "../model/Machine.js"
import { UNKNOWN_FOLDER } from "../shell/Findings.js"
import { type AllowList, personsRoutes, type Route, routeTo, withLinkedEntries } from "../workspace/allowList.js"
import type { Credentials } from "../workspace/credentials.js"
import type { Secret, Survey } from "../workspace/scan.js"
import type { Copy } from "./copies.js"
import type { Grants } from "./grants.js"
import { privateFolder } from "./privateHome.js"
import { isVisible, type View } from "./SandboxPolicy.js"
import type { Masked } from "./standIns/masks.js"
import type { Untouchable } from "./wholeGit.js"

export interface Scene {
  readonly places: Places
  readonly survey: Survey
  /** Empty once the session is secret. */
  readonly covers: ReadonlyArray<Masked>
  /** The client's variables, with stand-ins until the session is secret. */
  readonly variables: Readonly<Record<string, string>>
  /** The files that had a cover earlier in the session, and have none now. */
  readonly lapsed: ReadonlyArray<Secret>
  readonly clients: ReadonlyArray<HookSettings>
  /** highwater's home and its payloads. */
  readonly own: ReadonlyArray<string>
  readonly policies: ReadonlyArray<string>
  readonly trustedSockets: ReadonlyArray<string>
  /** Set if only known programs run, and one copies or changes a whole project, or makes a client's folder. */
  readonly meetsPlaceholders: boolean
  /** From `newInHome`, for what the line changes. */
  readonly newInHome?: ReadonlyArray<string> | undefined
}

const MOST_MOUNTED = 200

const isUnder = (path: string, places: ReadonlyArray<string>): boolean => places.some((place) => isWithin(path, place))

/** What a command may write in a client's folder. A link there could lead anywhere. */
const ordinaryIn = (project: string, disk: Disk): Array<string> =>
  [".claude/worktrees", ...ORDINARY]
    .map((name) => Path.join(project, name))
    .filter((path) => [path, Path.dirname(path)].every((each) => disk.link(each) === undefined) && disk.exists(path))

const clientFolders = ({ places, clients }: Scene): Array<string> =>
  places.projects.flatMap((project) => projectFolders(clients).map((name) => Path.join(project, name)))

/** Every protected file and folder that a writable place could hold. */
export const guardedIn = (scene: Scene): Array<string> => [
  ...new Set([
    ...scene.survey.guarded.flatMap(({ real }) => real),
    ...scene.places.guarded,
    ...clientFolders(scene),
    ...actingAtOnce(scene.places, scene.clients)
  ])
]

const isOfGit = (path: string, { repositories }: Places): boolean =>
  isUnder(path, repositories) || /\/\.git(\/|$)/.test(path)

/** The file that leads from a submodule's work tree to its repository. git takes no such file from a commit. */
const isOfSubmodule = (path: string, trees: ReadonlyArray<string>): boolean =>
  Path.basename(path) === ".git" && !trees.includes(Path.dirname(path))

/** The protected files that these grants lay open. */
export const openedBy = (scene: Scene, { writes, narrowWrites, removes, configs, trees }: Grants): Array<string> =>
  guardedIn(scene).filter(
    (path) =>
      writes.includes(path) ||
      narrowWrites.includes(path) ||
      isUnder(path, removes) ||
      (isUnder(path, configs) && !path.endsWith("/hooks")) ||
      (isUnder(path, trees) && (!isOfGit(path, scene.places) || (configs.length > 0 && isOfSubmodule(path, trees))))
  )

/**
 * The stand-ins that these grants take away. A write needs no real file where it can go to the mask. git would take a tracked
 * file with stand-ins for a changed one, and store those.
 */
export const revealedBy = <Covered extends Secret & Partial<Masked>>(
  { covers }: { readonly covers: ReadonlyArray<Covered> },
  grants: Grants,
  { files }: Pick<Credentials, "files">
): Array<Covered> =>
  ([grants.secrets, grants.secretWrites, grants.checkouts, files].flat().length === 0 ? [] : covers).filter(
    ({ path, real, by, names = [{ path }], file, isEditable }) => {
      const granted = [...grants.secrets, ...(isEditable ? [] : grants.secretWrites)]
      const isNamed = (each: string): boolean =>
        isUnder(each, [...granted, ...files]) || granted.some((secret) => isWithin(secret, each))
      const mayBeTracked = typeof file === "object" && by === "name" ? file.isTracked : by !== "name" && by !== "label"
      return (
        [real, ...names.map((name) => name.path)].some(isNamed) || (mayBeTracked && isUnder(real, grants.checkouts))
      )
    }
  )

/** The closed folders that these grants leave as they are, so that a plain command can open or remove one. */
export const reopenedBy = ({ survey }: Scene, { secrets, secretWrites, checkouts }: Grants): Array<string> =>
  survey.closed.filter((folder) => isUnder(folder, [...secrets, ...secretWrites, ...checkouts]))

/** A place that lies in no other is a mount point, which only a sandbox that has the folder around it can remove. */
const isMountPoint = (path: string, places: Places): boolean =>
  !isWritablePlace(Path.dirname(path), places) && !places.temporary.includes(path)

/** The granted paths that the base would not let it write. */
export const beyondBase = (scene: Scene, { writes, removes }: Grants): Array<string> =>
  [...writes, ...removes].filter(
    (path) =>
      !path.startsWith(UNKNOWN_FOLDER) &&
      (!isWritablePlace(path, scene.places) ||
        isUnder(path, guardedIn(scene)) ||
        Path.dirname(path) === scene.places.userHome ||
        isUnder(path, scene.newInHome ?? []) ||
        (removes.includes(path) && isMountPoint(path, scene.places)))
  )

const realsOf = (routes: ReadonlyArray<Route>): Array<string> => routes.map(({ real }) => real)

const unique = (paths: ReadonlyArray<string>): Array<string> => [...new Set(paths)].sort()

/** The user's own folder is never shown for lying in a place of work or a temporary folder, but only for being listed itself. */
const baseOf = (places: Places, { readable }: AllowList): Pick<View, "readable" | "writable" | "emptied"> => ({
  readable: realsOf(readable),
  writable: [places.projects, places.repositories, places.temporary, places.others].flat(),
  emptied: readable.some(({ real }) => real === places.userHome) ? [] : [places.userHome]
})

/** The routes among these that a sandbox with the base alone could not follow to their end. */
export const unseenAmong = (
  paths: ReadonlyArray<string>,
  places: Places,
  allowed: AllowList,
  disk: Disk
): Array<Route> => {
  const base = baseOf(places, allowed)
  const known = new Set(
    [...allowed.readable, ...allowed.toPlaces].flatMap(({ links }) => links.map(({ path }) => path))
  )
  const isSeen = (path: string): boolean =>
    /^\/(dev|proc)(\/|$)/.test(path) ||
    (isVisible(path, base) && !isUnder(path, allowed.personal)) ||
    (places.projects.some((project) => isWithin(places.userHome, project)) && isWritablePlace(path, places))
  return paths
    .filter((path) => !/^\/(dev|proc)\//.test(path))
    .flatMap((path) => routeTo(path, disk))
    .filter(
      ({ real, links, folders }) =>
        ![real, ...folders].every(isSeen) || !links.every(({ path }) => known.has(path) || isSeen(path))
    )
}

/** A mount for each of very many files would be too slow, so a program that names that many in one folder finds the folder. */
const gathered = (paths: ReadonlyArray<string>): Array<string> =>
  Object.entries(Arr.groupBy(paths, (path) => Path.dirname(path))).flatMap(([folder, all]) =>
    all.length > MOST_MOUNTED ? [folder] : all
  )

/** What one sandbox is for. */
export interface Purpose {
  readonly cwd: string
  readonly grants: Grants
  readonly credentials: Credentials
  /** Set if only known programs run in it, on files that were judged. */
  readonly isPlain: boolean
  /** Set if git runs in it, which starts whatever its settings name. */
  readonly hasGit?: boolean
  /** Set once the session is secret. */
  readonly hasSecrets: boolean
}

export const viewOf = (
  scene: Scene,
  allowed: AllowList,
  { cwd, grants, credentials, isPlain, hasGit, hasSecrets }: Purpose,
  { machine, disk }: Surroundings
): View => {
  const { places, survey, clients, own, policies } = scene
  const { projects, repositories, others, userHome } = places
  const holdsHome = (place: string): boolean => isWithin(userHome, place)
  const entries = projects.some(holdsHome) ? disk.names(userHome).map((name) => Path.join(userHome, name)) : []
  // A mount for each of very many would be too slow. Then the folder is writable, and what is not in plain sight is covered.
  const isCrowded = entries.length > MOST_MOUNTED
  const inSight = entries.filter((path) => !isCrowded && isWritablePlace(path, places))
  const work = [
    ...projects.filter((project) => !holdsHome(project)).flatMap((project) => [project, ...ordinaryIn(project, disk)]),
    ...inSight.filter((path) => disk.link(path) === undefined),
    ...(isCrowded ? [userHome] : []),
    ...repositories
  ]
  const nearest = (path: string): string => ancestry(path).filter(disk.isDirectory)[0] ?? path
  const around = beyondBase(scene, grants).map((path) =>
    nearest(grants.removes.includes(path) || !disk.isDirectory(path) ? Path.dirname(path) : path)
  )
  const granted = [
    ...around,
    ...grants.narrowWrites.filter(
      (path) => !isWritablePlace(Path.dirname(path), places) || isUnder(Path.dirname(path), guardedIn(scene))
    ),
    ...credentials.writable
  ]
  // The runtime folder holds the daemons' sockets. Where it is the temporary folder too, the sandboxes have their own.
  const runtime = realsOf(routeTo(machine.environment.XDG_RUNTIME_DIR ?? "", disk))
  const temporary = places.temporary.filter((folder) => !runtime.includes(folder))

  const unseen = unseenAmong(grants.reads, places, allowed, disk)
  const keys = [
    ...withLinkedEntries([...credentials.files, ...grants.keys], places, disk),
    ...personsRoutes(credentials.writable, places, disk),
    ...(hasSecrets ? allowed.credentials : [])
  ]
  const routes = [...allowed.readable, ...unseen, ...keys]
  const reads = gathered(realsOf(unseen).filter((path) => !isUnder(path, runtime) || isUnder(path, places.temporary)))
  const writable = [...temporary, ...others, ...work, ...granted]
  const readable = [
    ...realsOf([...allowed.readable, ...keys]),
    ...reads,
    ...projects.filter((project) => holdsHome(project) && project !== userHome && project !== "/")
  ]
  const showsHome = isCrowded || [...reads, ...around].some(holdsHome) || baseOf(places, allowed).emptied.length === 0
  const shown = { readable, writable, emptied: showsHome ? [] : [userHome] }
  const isShown = (path: string): boolean => isVisible(path, shown)

  const opened = new Set([...openedBy(scene, grants), ...granted])
  const revealed = new Set(revealedBy(scene, grants, { files: [...credentials.files, ...realsOf(keys)] }))
  const reopened = reopenedBy(scene, grants)
  // A package manager would fail on the stand-in of a whole file, so its logins are replaced one by one.
  const isLogins = ({ real, by, file }: Masked): boolean =>
    typeof file === "object" &&
    by !== "policy" &&
    by !== "label" &&
    !isUnder(real, work) &&
    allowed.settings.some(({ path, holdsLogins }) => holdsLogins && path === real)
  const covers = scene.covers.filter((cover) => !revealed.has(cover) && isShown(cover.real) && !isLogins(cover))
  const guarded = guardedIn(scene).filter((path) => !opened.has(path))
  const ours = [...ownSettings(clients), ...policies, inPackage(machine, "dist"), machine.node]
  const closed = survey.closed.filter((folder) => !reopened.includes(folder) && isShown(folder))
  const folders = covers.flatMap(({ real, file }) => (file === "folder" ? [real] : []))
  const mayWrite = (path: string): boolean =>
    !isUnder(path, guarded) && (isWritablePlace(path, places) || isUnder(path, granted))

  const asTheyAre = [...realsOf(keys), ...grants.secrets, ...grants.secretWrites, ...grants.writes]
  const isGiven = (path: string): boolean => asTheyAre.some((each) => isWithin(path, each) || isWithin(each, path))
  const isNeeded = (path: string): boolean => [...readable, ...writable].some((each) => isWithin(each, path))
  const unlisted = (isCrowded ? entries : []).filter(
    (path) =>
      !isWritablePlace(path, places) &&
      disk.link(path) === undefined &&
      !isNeeded(path) &&
      !isGiven(path) &&
      !reads.some(holdsHome)
  )
  const withheld = [
    ...realsOf(allowed.credentials).filter(
      (path) => disk.isDirectory(path) && !isGiven(path) && !isUnder(path, folders)
    ),
    ...allowed.personal.filter((path) => !isNeeded(path)),
    ...unlisted.filter(disk.isDirectory)
  ].filter(isShown)
  const settings = allowed.settings.filter(
    ({ path, use }) =>
      !hasSecrets &&
      !grants.uses.some((each) => each === use || (each === "gh" && use === "git")) &&
      !isGiven(path) &&
      !isUnder(path, work) &&
      !scene.covers.some((cover) => cover.real === path && !isLogins(cover))
  )

  // A plain program must not take settings that a script has left, if it has anything that the script lacks.
  const isGranted =
    isPlain &&
    [grants.uses, grants.hosts, grants.checkouts, unseen, [...opened], [...revealed]].some(({ length }) => length > 0)
  const hasPrivateHome = !showsHome && !isGranted && !(isPlain && hasGit) && !projects.some(holdsHome)
  const [home = ""] = own
  // A plain program needs its directory only to start in. A script must not take that for an empty one.
  const start = isPlain ? routeTo(cwd, disk) : []
  const ways = [
    ...routes,
    ...start,
    ...allowed.toPlaces,
    ...inSight.flatMap((path) => routeTo(path, disk)),
    ...personsRoutes(credentials.agents, places, disk)
  ]
  const links = new Map(ways.flatMap((route) => route.links).map((link) => [link.path, link]))
  return {
    readable: unique(readable).filter(
      (path) =>
        !isUnder(
          Path.dirname(path),
          readable.filter((each) => !holdsHome(each))
        ) ||
        path === "/" ||
        isUnder(path, runtime)
    ),
    writable,
    readOnly: unique([
      ...[
        ...(isCrowded ? entries.filter((path) => !isWritablePlace(path, places)) : [userHome]),
        ...clients.map(({ folder }) => folder)
      ].filter((path) => !opened.has(path)),
      ...guarded,
      ...ours
    ]).filter((path) => path === userHome || isShown(path)),
    emptied: shown.emptied,
    private: [
      ...(hasPrivateHome ? [{ path: userHome, from: privateFolder(home, places, "home") }] : []),
      ...runtime
        .filter((path) => places.temporary.includes(path))
        .map((path) => ({ path, from: privateFolder(home, places, "runtime") }))
    ],
    links: [...links.values()].filter(({ path }) => !isShown(path) || isUnder(path, runtime)),
    folders: unique([...ways.flatMap((route) => route.folders), userHome, ...realsOf(start)]).filter(
      (path) => !isShown(path)
    ),
    hidden: [...own, ...closed, ...folders, ...withheld],
    closed: [...closed, ...folders.filter((folder) => isUnder(folder, work))],
    standIns: [
      ...unlisted.filter((path) => !disk.isDirectory(path)).map((path) => ({ path })),
      ...covers.flatMap(({ real, file, mask, isEditable }) =>
        file === "folder" ? [] : [{ path: real, mask, isWritable: isEditable && mayWrite(real) }]
      )
    ],
    redacted: [...new Map(settings.map((each) => [each.path, each])).values()].flatMap(({ path, holdsLogins }) => {
      const { text, secrets } = redacted(path, disk.text(path), holdsLogins)
      return secrets.length === 0 && !holdsLogins ? [] : [{ path, text }]
    }),
    placeholders: scene.meetsPlaceholders
      ? []
      : [...clientFolders(scene), ...repositories.map((folder) => Path.join(folder, "hooks"))].filter(
          (path) => !opened.has(path) && isShown(path) && !isUnder(path, places.made ?? [])
        ),
    sockets: survey.sockets.filter(isShown),
    agents: credentials.agents,
    offered: [...scene.trustedSockets, ...grants.hosts.filter((host) => host.startsWith("/"))]
  }
}

/** The protected files and folders in the projects' work trees that a sandbox cannot write. */
export const protectedInTrees = (scene: Scene, { readOnly }: View): Array<string> =>
  guardedIn(scene).filter(
    (path) => readOnly.includes(path) && isUnder(path, scene.places.projects) && !isOfGit(path, scene.places)
  )

export const untouchableIn = (scene: Scene, view: View, copies: ReadonlyArray<Copy>): Untouchable => {
  // A mount point cannot be replaced, so only in the copy of a folder can git do its work.
  const copied = copies.flatMap(({ path, isFolder }) => (isFolder ? path : []))
  const held = protectedInTrees(scene, view).sort()
  const masked = [...view.standIns.map(({ path }) => path), ...view.closed].filter((path) =>
    isUnder(path, scene.places.projects)
  )
  return {
    fixed: [...held.filter((path) => !isUnder(path, copied)), ...masked],
    copied,
    free: view.writable.filter(
      (path) => isUnder(path, held) && !scene.places.projects.includes(path) && !/\.(md|json)$/.test(path)
    )
  }
}
