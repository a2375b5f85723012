/** Which sockets are served outside the sandbox. A read-only mount does not stop a connection, so each must be covered. */

import { execFile } from "node:child_process"
import { lstatSync, readFileSync } from "node:fs"
import { readdir, realpath, stat } from "node:fs/promises"
import { connect } from "node:net"
import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { isWithin } from "../../classify/path.js"
import { consult } from "../../host/consult.js"
import { remember } from "../../host/watch/Workspace.js"
import { isVisible, type Served, type View } from "../SandboxPolicy.js"
import { linkInProc, numbersInProc } from "./proc.js"

/** The servers that a project's tests use, whose sockets are among those of the system's daemons. */
const SERVICES = /^\/run\/(user\/\d+\/)?(postgresql|mysqld|mariadb|redis|podman|docker\.sock)/
/** A database's socket is offered wherever it lies, also in a folder that a sandbox does not see. */
const DATABASES = /\/(\.s\.PGSQL\.\d+|(mysqld?|mariadb|redis[\w-]*)\.sock)$/
/** Our own, which are in a home. */
const OURS = /^(residents\/|\/proc\/self\/fd\/|\d+\.sock$)/

const socketAt = (path: string): Promise<{ readonly path: string; readonly born: number } | undefined> =>
  realpath(path)
    .then(async (real) => {
      const info = await stat(real)
      return info.isSocket() ? { path: real, born: info.birthtimeMs } : undefined
    })
    .catch(() => undefined)

const socketsAt = async (paths: Iterable<string>) =>
  (await Promise.all([...new Set(paths)].map(socketAt))).flatMap((each) => each ?? [])

/** For a path that has no link in it. There may be thousands, which would each wait for a thread. */
const foundAt = (path: string): Array<Found> => {
  const info = Either.getOrUndefined(Either.try(() => lstatSync(path)))
  return info?.isSocket() ? [{ path, born: info.birthtimeMs }] : []
}

const workingDirectories = (): Array<string> => [
  ...new Set(numbersInProc("").map((pid) => linkInProc(`${pid}/cwd`) || "/"))
]

const socketsIn = (folder: string): Promise<Array<string>> =>
  Promise.all([realpath(folder), readdir(folder, { withFileTypes: true })]).then(
    ([real, entries]) => entries.filter((entry) => entry.isSocket()).map(({ name }) => Path.join(real, name)),
    () => []
  )

interface Found {
  readonly path: string
  readonly born: number
}

/** A socket that nobody serves stays so. */
const stale = new Set<string>()

/** Asking for the wrong type of socket tells whether one is served, and its server notices nothing. */
const probe = (socat: string, path: string): Promise<string> =>
  new Promise((resolve) => {
    if (!/^[\w.@+-]+$/.test(Path.basename(path))) return resolve("")
    const words = ["-u", "/dev/null", `UNIX-CONNECT:./${Path.basename(path)},type=5`]
    execFile(socat, words, { cwd: Path.dirname(path), env: {}, timeout: 1000 }, (_, __, stderr) => resolve(stderr))
  })

/** It starts no program, but a server sees a caller that says nothing. */
const knock = (path: string): Promise<string> =>
  new Promise((resolve) => {
    const socket = connect(path, () => (socket.destroy(), resolve(""))).on("error", ({ message }) => resolve(message))
  })

const MOST_PROBED = 16
/** A longer path would be cut, and then lead to nothing. */
const LONGEST_PATH = 107

const servedAmong = async (socat: string, sockets: ReadonlyArray<Found>): Promise<Array<string>> => {
  const unknown = sockets.filter(({ path, born }) => !stale.has(`${born} ${path}`))
  for (const some of Arr.chunksOf(unknown, MOST_PROBED))
    await Promise.all(
      some.map(async ({ path, born }) => {
        const mayKnock = unknown.length > MOST_PROBED && Buffer.byteLength(path) <= LONGEST_PATH
        if (/Connection refused|No such file|ECONNREFUSED/.test(await (mayKnock ? knock(path) : probe(socat, path))))
          stale.add(`${born} ${path}`)
      })
    )
  return unknown.flatMap(({ path, born }) => (stale.has(`${born} ${path}`) ? [] : [path]))
}

const MANY = 32

const crowdedFolders = async (paths: ReadonlyArray<string>, { writable, offered }: View): Promise<Array<string>> => {
  const crowded = Object.entries(Arr.groupBy(paths, (path) => Path.dirname(path)))
    .filter(
      ([folder, all]) =>
        all.length > MANY &&
        !writable.includes(folder) &&
        !offered.some((place) => isWithin(place, folder) || isWithin(folder, place))
    )
    .map(([folder]) => folder)
  const listings = await Promise.all(
    crowded.map((folder) => readdir(folder, { withFileTypes: true }).catch(() => undefined))
  )
  const pure = crowded.filter((_, at) => listings[at]?.every((entry) => entry.isSocket()))
  return Promise.all(pure.map((folder) => realpath(folder).catch(() => folder)))
}

export interface Asked {
  readonly view: View
  readonly socat: string
  /** The folders that are hidden whole, as those of daemons are. */
  readonly daemons: ReadonlyArray<string>
  /** When the oldest running sandbox of this session began. A socket that is younger, and in no table here, is its own. */
  readonly ownSince: number
}

/** Those of a view's sockets that are not known to be dead. One that is bound anew is another file, and so is looked at again. */
const undeadAmong = (paths: ReadonlyArray<string>): Effect.Effect<Array<Found>, never, FileSystem.FileSystem> =>
  Effect.flatMap(FileSystem.FileSystem, (fs) =>
    remember(
      ["sockets", paths, stale.size],
      Effect.map(
        consult(fs, (disk) => paths.filter(disk.exists)),
        (present) => present.flatMap(foundAt).filter(({ path, born }) => !stale.has(`${born} ${path}`))
      )
    )
  )

/** The kernel's table has the name that each was bound by, which may be relative, or gone once it was linked elsewhere. */
export const servedOutside = ({
  view,
  socat,
  daemons,
  ownSince
}: Asked): Effect.Effect<Served, never, FileSystem.FileSystem> =>
  Effect.flatMap(undeadAmong(view.sockets), (undead) =>
    Effect.promise(async () => {
      const table = readFileSync("/proc/net/unix", "utf8")
      const names = [
        ...new Set([...table.matchAll(/^\w+: +(?:\S+ +){6}([^@\n].*)$/gm)].map(([, name = ""]) => name))
      ].filter((name) => !OURS.test(name))
      const folders = await crowdedFolders(
        names.filter((name) => name.startsWith("/")),
        view
      )
      const covered = [...view.hidden, ...view.agents, ...folders]
      const isShown = (path: string): boolean =>
        !covered.some((place) => isWithin(path, place)) &&
        ((daemons.some((place) => isWithin(path, place)) ? SERVICES.test(path) : isVisible(path, view)) ||
          DATABASES.test(path) ||
          view.offered.some((place) => isWithin(path, place)))
      const absolute = names.filter((name) => name.startsWith("/") && !covered.some((place) => isWithin(name, place)))
      const relative = names.filter((name) => !name.startsWith("/"))
      const tried =
        relative.length === 0 ? [] : workingDirectories().flatMap((cwd) => relative.map((name) => Path.join(cwd, name)))
      const listed = new Set((await socketsAt([...absolute, ...tried])).map(({ path }) => path))
      const beside = await Promise.all(
        [...new Set(absolute.filter((name) => !listed.has(name)).map((each) => Path.dirname(each)))].map(socketsIn)
      )
      const others = [...undead, ...beside.flat().flatMap(foundAt)].filter(
        ({ path, born }) => born < ownSince && !listed.has(path) && isShown(path)
      )
      return { folders, sockets: [...listed, ...(await servedAmong(socat, others))].filter(isShown) }
    })
  )
