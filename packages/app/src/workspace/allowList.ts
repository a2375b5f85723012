/** What every sandbox may read besides its writable places: the system, toolchains, their settings and what the client needs. */

import * as Path from "node:path"
import { authoritiesNamedIn } from "../classify/authorities.js"
import { cacheAt, CACHES, isWritablePlace, type Places } from "../classify/guarded.js"
import { isWithin } from "../classify/path.js"
import { holdsOnlyCertificates } from "../classify/secrets/forms.js"
import { follow } from "../host/followLinks.js"
import type { Disk, Surroundings } from "../model/Disk.js"
import type { Machine } from "../model/Machine.js"
import { CREDENTIAL_PLACES, type Use } from "./credentials.js"
import { pathsOf, TOOLCHAINS } from "./toolchains.js"

const words = (text: string): ReadonlyArray<string> => text.split(/\s+/)

const SYSTEM =
  words(`/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /sys /var/lib /var/cache /var/empty /nix /gnu /snap
  /run/current-system /run/booted-system /run/opengl-driver /run/wrappers /home/linuxbrew/.linuxbrew`)
const MACOS = words("/System /Library /Applications /private /dev")

/** In a client's own folder. The rest of it holds transcripts and logins. */
const OF_CLIENTS = words("shell-snapshots skills plugins installed-plugins extensions commands agents hooks")

/** The folders of the user's that many programs share, or that hold the person's own files. */
const SHARED = ".config .local .local/share .local/state .cache Library Documents Desktop Downloads"

/** What lies among the tools' caches, and is the person's mail, browsing or conversations. */
const PERSONAL_CACHES = words(
  "mozilla thunderbird evolution google-chrome chromium microsoft-edge BraveSoftware thumbnails claude-cli-nodejs"
)
  .map((name) => `.cache/${name}`)
  .join(" ")

/** A folder with one of these was made by an installer, and holds nothing else. */
const INSTALLATION_MARKS = words("pyvenv.cfg conda-meta lib/jvm.cfg lib/modules pkg/tool bin/cache/dart-sdk")
const BESIDE_PROGRAMS = words("lib lib64 libexec include share")

/** The toolchains' folders, which every script can read. No variable makes a whole home one, or a folder that many programs share. */
export const toolchainFolders = (machine: Pick<Machine, "userHome" | "environment">): Array<string> => {
  const wide = [machine.userHome, ...pathsOf(SHARED, machine)]
  return Object.values(TOOLCHAINS)
    .flatMap(({ installed }) => pathsOf(installed, machine))
    .filter((folder) => !wide.some((each) => isWithin(each, folder)))
}

/** A symbolic link, with its text as it is written. */
export interface Link {
  readonly path: string
  readonly target: string
}

/** Where a path really is, and what has to be there for a program to reach it by that name. */
export interface Route {
  readonly real: string
  readonly links: ReadonlyArray<Link>
  readonly folders: ReadonlyArray<string>
}

/** Empty if the path leads nowhere. */
export const routeTo = (path: string, disk: Disk): Array<Route> => {
  if (!Path.isAbsolute(path) || !disk.exists(path)) return []
  const [links, passed]: [Array<Link>, Array<string>] = [[], []]
  const real = follow(path, (each) => {
    const target = disk.link(each)
    if (target === undefined) passed.push(each)
    else links.push({ path: each, target })
    return target ?? true
  })
  if (real === undefined) return []
  const ends = [real, ...links.map((link) => link.path)]
  return [{ real, links, folders: passed.filter((folder) => !ends.some((end) => isWithin(end, folder))) }]
}

/** Whether a command could have aimed this route somewhere else. */
export const mayBePlanted = ({ links }: Route, places: Places): boolean =>
  links.some(({ path }) => isWritablePlace(path, places))

/** The routes to these paths that only the person can have made. */
export const personsRoutes = (paths: ReadonlyArray<string>, places: Places, disk: Disk): Array<Route> =>
  [...new Set(paths)].flatMap((path) => routeTo(path, disk)).filter((route) => !mayBePlanted(route, places))

const entriesOf = (folder: string, disk: Disk): Array<string> =>
  disk.names(folder).map((name) => Path.join(folder, name))

/** The same with the links right inside each, which a dotfile manager makes. */
export const withLinkedEntries = (paths: ReadonlyArray<string>, places: Places, disk: Disk): Array<Route> =>
  personsRoutes(paths, places, disk).flatMap((route) => [
    route,
    ...personsRoutes(
      entriesOf(route.real, disk).filter((path) => disk.link(path) !== undefined),
      places,
      disk
    )
  ])

export interface AllowList {
  readonly readable: ReadonlyArray<Route>
  /** The routes to the writable places, by the names that programs use for them. */
  readonly toPlaces: ReadonlyArray<Route>
  /** The readable files of settings, by their real paths. */
  readonly settings: ReadonlyArray<{
    readonly path: string
    readonly use: Use | undefined
    readonly holdsLogins: boolean
  }>
  /** The person's credentials that we know of, wherever their links lead. */
  readonly credentials: ReadonlyArray<Route>
  /** The real folders that stay hidden inside what is visible, unless a plain command names them. */
  readonly personal: ReadonlyArray<string>
}

/** What only the policy, the conversation or git can tell. */
export interface Given {
  /** The policy's `paths.readable`. */
  readonly readable: ReadonlyArray<string>
  /** The client's folders and the policy's writable ones, as they are written. */
  readonly places: ReadonlyArray<string>
  readonly clientFolders: ReadonlyArray<string>
  /** The person's config with its includes. */
  readonly gitConfigs: ReadonlyArray<string>
  /** The other files and folders that those name, such as the list of ignored files. */
  readonly gitFiles: ReadonlyArray<string>
}

/** A program in `X/bin` needs its libraries in `X`, and a package's program needs its package. */
const neededBy = (folder: string, isTooWide: (path: string) => boolean, disk: Disk): Array<string> => {
  const [packages] = /^.*?\/node_modules(?=\/|$)/.exec(folder) ?? []
  if (packages !== undefined) return [packages]
  const prefix = Path.dirname(folder)
  if (!/\/(s?bin|condabin)$/.test(folder) || isTooWide(prefix)) return []
  return INSTALLATION_MARKS.some((name) => disk.exists(Path.join(prefix, name)))
    ? [prefix]
    : BESIDE_PROGRAMS.map((name) => Path.join(prefix, name))
}

export const allowListOf = (places: Places, given: Given, { machine, disk }: Surroundings): AllowList => {
  const { environment, platform } = machine
  const routes = (paths: ReadonlyArray<string>): Array<Route> => personsRoutes(paths, places, disk)
  const reals = (paths: ReadonlyArray<string>): Array<string> => routes(paths).map(({ real }) => real)
  const rows = Object.values(TOOLCHAINS)

  const credentials = withLinkedEntries(pathsOf(CREDENTIAL_PLACES, machine), places, disk)
  const wide = [
    places.userHome,
    ...reals([...pathsOf(SHARED, machine), ...given.clientFolders, environment.XDG_RUNTIME_DIR ?? ""])
  ]
  /** No variable, link or entry of the PATH shows a whole home, a drive, or a folder that many programs share. */
  const isTooWide = (real: string): boolean =>
    wide.some((folder) => isWithin(folder, real)) ||
    (Path.dirname(real) !== places.userHome &&
      /\/(home|Users)(\/[^/]+)?$|^\/(root|run|var|mnt|media|Volumes)$|^\/mnt\/[a-z]$/.test(real)) ||
    credentials.some((route) => route.real === real && disk.isDirectory(real))
  const narrow = (found: ReadonlyArray<Route>): Array<Route> => found.filter(({ real }) => !isTooWide(real))

  const system = [...SYSTEM, ...(platform === "darwin" ? MACOS : [])].flatMap((path) => routeTo(path, disk))
  const installed = narrow(routes(rows.flatMap((row) => pathsOf(row.installed, machine))))
  const isListed = (real: string): boolean => [...system, ...installed].some((route) => isWithin(real, route.real))

  const onPath = narrow(routes(environment.PATH?.split(Path.delimiter) ?? []))
  // A toolchain's links stay inside it. Those that a person or an installer made are in the user's own folders of programs.
  const linked = narrow(
    routes(
      onPath
        .filter(({ real }) => real === "/usr/local/bin" || (isWithin(real, places.userHome) && !isListed(real)))
        .flatMap(({ real }) => entriesOf(real, disk).filter((path) => disk.link(path) !== undefined))
    )
  ).filter(({ real }) => !disk.isDirectory(real))
  // pyenv and its like keep a version that was installed elsewhere as a link.
  const versions = narrow(
    withLinkedEntries(
      installed.flatMap(({ real }) => ["versions", "toolchains"].map((name) => Path.join(real, name))),
      places,
      disk
    )
  )
  const ours = [machine.node, machine.packageRoot].flatMap((path) => routeTo(path, disk))
  const libraries = [
    ...onPath.map(({ real }) => real),
    ...[...linked, ...ours.slice(0, 1)].map(({ real }) => Path.dirname(real))
  ]
    .filter((folder) => !isListed(folder) && !isWritablePlace(folder, places))
    .flatMap((folder) => neededBy(folder, isTooWide, disk))

  const settings = [
    ...rows.map(({ settings: names, use }) => ({ paths: pathsOf(names, machine), use, holdsLogins: false })),
    ...rows.map(({ logins, use }) => ({ paths: pathsOf(logins, machine), use, holdsLogins: true })),
    { paths: given.gitConfigs, use: "git" as const, holdsLogins: false }
  ].flatMap(({ paths, ...kind }) => narrow(withLinkedEntries(paths, places, disk)).map((route) => ({ route, ...kind })))
  const authorities = routes(
    settings.flatMap(({ route }) => authoritiesNamedIn(disk.text(route.real), machine.userHome))
  ).filter(({ real }) => holdsOnlyCertificates(disk.text(real)))
  const ofClients = [...given.clientFolders, Path.join(machine.userHome, ".agents")].flatMap((folder) =>
    OF_CLIENTS.map((name) => Path.join(folder, name))
  )
  const { TMPDIR = "", CLAUDE_CODE_TMPDIR = "" } = environment
  return {
    readable: [
      ...system,
      ...installed,
      ...versions,
      ...onPath,
      ...linked,
      ...ours,
      ...narrow(routes(libraries)),
      ...settings.map(({ route }) => route),
      ...authorities,
      ...narrow(withLinkedEntries([...ofClients, ...given.gitFiles], places, disk)),
      ...routes(given.readable)
    ],
    toPlaces: [
      ...words("/tmp /var/tmp /var/run"),
      TMPDIR,
      CLAUDE_CODE_TMPDIR,
      machine.userHome,
      ...given.places,
      ...CACHES.map((name) => cacheAt(name, machine))
    ].flatMap((path) => routeTo(path, disk)),
    settings: settings.flatMap(({ route: { real }, ...kind }) =>
      (disk.isDirectory(real) ? entriesOf(real, disk).filter((path) => disk.link(path) === undefined) : [real]).map(
        (path) => ({ path, ...kind })
      )
    ),
    credentials,
    personal: reals(pathsOf(PERSONAL_CACHES, machine))
  }
}

/** How many folders deep a toolchain keeps its own login, if it has one. Below that is what it has downloaded. */
const TOOLCHAIN_DEPTH = 1

/**
 * Where to look for credential files in the home, since a sandbox can see these parts of it. A depth of 0 is the entry itself.
 * The paths are those that tools use, and may be links.
 */
export const homeToScan = (
  places: Places,
  { machine, disk }: Surroundings
): Array<{ readonly path: string; readonly depth: number }> => {
  const rows = Object.values(TOOLCHAINS)
  const clients = [".claude", ".codex", ".gemini", ".copilot", ".cursor", ".agents"].map((name) =>
    Path.join(machine.userHome, name)
  )
  const { CLAUDE_CONFIG_DIR, CODEX_HOME, PATH = "" } = machine.environment
  const at = (depth: number, paths: ReadonlyArray<string>) =>
    [...new Set(paths)].filter(disk.exists).map((path) => ({ path, depth: disk.isDirectory(path) ? depth : 0 }))
  return [
    ...at(0, pathsOf(CREDENTIAL_PLACES, machine)),
    ...at(TOOLCHAIN_DEPTH, [
      ...rows.flatMap(({ installed }) => pathsOf(installed, machine)),
      ...PATH.split(Path.delimiter).filter((folder) =>
        [machine.userHome, places.userHome].some((home) => folder.startsWith(`${home}/`))
      )
    ]),
    ...at(
      2,
      rows.flatMap(({ settings }) => pathsOf(settings, machine))
    ),
    ...at(
      3,
      [...clients, CLAUDE_CONFIG_DIR, CODEX_HOME].flatMap((folder) =>
        folder ? OF_CLIENTS.map((name) => Path.join(folder, name)) : []
      )
    )
  ]
}
