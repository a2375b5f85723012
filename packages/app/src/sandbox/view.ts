/** From a conversation's places, what was found in them and a program's grants, to what its sandbox shows. */

import * as Path from "node:path"
import { actingAtOnce, isWritablePlace, ORDINARY, type Places } from "../classify/guarded.js"
import { ownSettings } from "../classify/hookSettings.js"
import { ancestry, isWithin } from "../classify/path.js"
import { UNKNOWN_FOLDER } from "../classify/shell/Findings.js"
import type { Secret, Survey } from "../gate/survey.js"
import type { Disk, Surroundings } from "../model/Disk.js"
import { type HookSettings, projectFolders } from "../model/HookSettings.js"
import { inPackage } from "../model/Machine.js"
import type { Copy } from "./copies.js"
import type { Credentials } from "./credentials.js"
import type { Grants } from "./grants.js"
import type { View } from "./Sandbox.js"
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

/** The protected files that these grants lay open. */
export const openedBy = (scene: Scene, { writes, narrowWrites, removes, configs, trees }: Grants): Array<string> =>
  guardedIn(scene).filter(
    (path) =>
      writes.includes(path) ||
      narrowWrites.includes(path) ||
      isUnder(path, removes) ||
      (isUnder(path, configs) && !path.endsWith("/hooks")) ||
      (isUnder(path, trees) && !isOfGit(path, scene.places))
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
  covers.filter(({ path, real, by, names = [{ path }], file, isEditable }) => {
    const granted = [...grants.secrets, ...(isEditable ? [] : grants.secretWrites)]
    const isNamed = (each: string): boolean =>
      isUnder(each, [...granted, ...files]) || granted.some((secret) => isWithin(secret, each))
    const mayBeTracked = typeof file === "object" && by === "name" ? file.isTracked : by !== "name" && by !== "label"
    return [real, ...names.map((name) => name.path)].some(isNamed) || (mayBeTracked && isUnder(real, grants.checkouts))
  })

/** The closed folders that these grants leave as they are, so that a plain command can open or remove one. */
export const reopenedBy = ({ survey }: Scene, { secrets, secretWrites, checkouts }: Grants): Array<string> =>
  survey.closed.filter((folder) => isUnder(folder, [...secrets, ...secretWrites, ...checkouts]))

/** The granted paths that the base would not let it write. */
export const beyondBase = (scene: Scene, { writes, removes }: Grants): Array<string> =>
  [...writes, ...removes].filter(
    (path) =>
      !path.startsWith(UNKNOWN_FOLDER) &&
      (!isWritablePlace(path, scene.places) ||
        isUnder(path, guardedIn(scene)) ||
        Path.dirname(path) === scene.places.userHome)
  )

/** `onlyLooks` is for a plain command that changes nothing, which then cannot. */
export const viewOf = (
  scene: Scene,
  grants: Grants,
  credentials: Credentials,
  onlyLooks: boolean,
  { machine, disk }: Surroundings
): View => {
  const { places, survey, clients, own, policies } = scene
  const { projects, repositories, temporary, others, userHome } = places
  const holdsHome = (place: string): boolean => isWithin(userHome, place)
  const entries = projects.some(holdsHome) ? disk.names(userHome).map((name) => Path.join(userHome, name)) : []
  // A mount for each of very many would be too slow. Then the folder is writable, and what is not in plain sight is covered.
  const isCrowded = entries.length > MOST_MOUNTED
  const inSight = isCrowded ? [] : entries
  const work = [
    ...projects.filter((project) => !holdsHome(project)).flatMap((project) => [project, ...ordinaryIn(project, disk)]),
    ...inSight.filter((path) => isWritablePlace(path, places)),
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
  const opened = new Set([...openedBy(scene, grants), ...granted])
  const revealed = new Set(revealedBy(scene, grants, credentials))
  const reopened = reopenedBy(scene, grants)
  const covers = scene.covers.filter((cover) => !revealed.has(cover))
  const guarded = guardedIn(scene).filter((path) => !opened.has(path))
  const ours = [...ownSettings(clients), ...policies, inPackage(machine, "dist"), machine.node]
  const closed = survey.closed.filter((folder) => !reopened.includes(folder))
  const folders = covers.flatMap(({ real, file }) => (file === "folder" ? [real] : []))
  const mayWrite = (path: string): boolean =>
    !onlyLooks && !isUnder(path, guarded) && (isWritablePlace(path, places) || isUnder(path, granted))
  return {
    writable: [...temporary, ...(onlyLooks ? [] : [...others, ...work, ...granted])],
    readOnly: [
      ...[
        ...(isCrowded && !onlyLooks ? entries.filter((path) => !isWritablePlace(path, places)) : [userHome]),
        ...clients.map(({ folder }) => folder)
      ].filter((path) => !opened.has(path)),
      ...(onlyLooks ? projects : []),
      ...guarded,
      ...ours
    ],
    hidden: [...own, ...closed, ...folders],
    closed: [...closed, ...folders.filter((folder) => isUnder(folder, work))],
    standIns: covers.flatMap(({ real, file, mask, isEditable }) =>
      file === "folder" ? [] : [{ path: real, mask, isWritable: isEditable && mayWrite(real) }]
    ),
    placeholders:
      onlyLooks || scene.meetsPlaceholders
        ? []
        : [...clientFolders(scene), ...repositories.map((folder) => Path.join(folder, "hooks"))].filter(
            (path) => !opened.has(path)
          ),
    sockets: survey.sockets,
    agents: credentials.agents,
    offered: scene.trustedSockets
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
  const held = protectedInTrees(scene, view)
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
