/** Which sockets are served outside the sandbox. A read-only mount does not stop a connection, so each must be covered. */

import { execFile } from "node:child_process"
import { readdir, readFile, readlink, realpath, stat } from "node:fs/promises"
import * as Path from "node:path"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import { isWithin } from "../../classify/path.js"
import type { View } from "../Sandbox.js"

/** The servers that a project's tests use, whose sockets are among those of the system's daemons. */
const SERVICES = /^\/run\/(user\/\d+\/)?(postgresql|mysqld|mariadb|redis|podman|docker\.sock)/
/** Our own, which are in a home. */
const OURS = /^(residents|bridges)\//

const socketAt = (path: string): Promise<{ readonly path: string; readonly born: number } | undefined> =>
  realpath(path)
    .then(async (real) => {
      const info = await stat(real)
      return info.isSocket() ? { path: real, born: info.birthtimeMs } : undefined
    })
    .catch(() => undefined)

const socketsAt = async (paths: Iterable<string>) =>
  (await Promise.all([...new Set(paths)].map(socketAt))).flatMap((each) => each ?? [])

const workingDirectories = async (): Promise<Array<string>> => {
  const pids = (await readdir("/proc")).filter((name) => /^\d+$/.test(name))
  return [...new Set(await Promise.all(pids.map((pid) => readlink(`/proc/${pid}/cwd`).catch(() => "/"))))]
}

const socketsIn = (folder: string): Promise<Array<string>> =>
  readdir(folder, { withFileTypes: true }).then(
    (entries) => entries.filter((entry) => entry.isSocket()).map(({ name }) => Path.join(folder, name)),
    () => []
  )

/** A socket that nobody serves stays so. */
const stale = new Set<string>()

/** Asking for the wrong type of socket tells whether one is served, and its server notices nothing. */
const isServed = (socat: string, { path, born }: { readonly path: string; readonly born: number }): Promise<boolean> =>
  new Promise((resolve) => {
    const key = `${born} ${path}`
    if (stale.has(key)) return resolve(false)
    if (!/^[\w.@+-]+$/.test(Path.basename(path))) return resolve(true)
    const words = ["-u", "/dev/null", `UNIX-CONNECT:./${Path.basename(path)},type=5`]
    execFile(socat, words, { cwd: Path.dirname(path), env: {}, timeout: 1000 }, (_, __, stderr) =>
      resolve(!(/Connection refused|No such file/.test(stderr) && stale.add(key)))
    )
  })

export interface Served {
  readonly sockets: ReadonlyArray<string>
  /** Folders that hold many sockets and nothing else. Each is hidden whole, since a mount for every socket is slow. */
  readonly folders: ReadonlyArray<string>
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

/** The kernel's table has the name that each was bound by, which may be relative, or gone once it was linked elsewhere. */
export const servedOutside = ({ view, socat, daemons, ownSince }: Asked): Effect.Effect<Served> =>
  Effect.promise(async () => {
    const table = await readFile("/proc/net/unix", "utf8")
    const names = [...new Set([...table.matchAll(/^(?:\S+ +){7}([^@\n].*)$/gm)].map(([, name = ""]) => name))]
    const folders = await crowdedFolders(
      names.filter((name) => name.startsWith("/")),
      view
    )
    const covered = [...view.hidden, ...view.agents, ...folders]
    const isShown = (path: string): boolean =>
      !covered.some((place) => isWithin(path, place)) &&
      (!daemons.some((place) => isWithin(path, place)) ||
        SERVICES.test(path) ||
        view.offered.some((place) => isWithin(path, place)))
    const absolute = names.filter((name) => name.startsWith("/") && isShown(name.replace(/^\/var\/run\//, "/run/")))
    const relative = names.filter((name) => !name.startsWith("/") && !OURS.test(name))
    const tried =
      relative.length === 0
        ? []
        : (await workingDirectories()).flatMap((cwd) => relative.map((name) => Path.join(cwd, name)))
    const listed = new Set((await socketsAt([...absolute, ...tried])).map(({ path }) => path))
    const beside = await Promise.all(
      [...new Set(absolute.filter((name) => !listed.has(name)).map((each) => Path.dirname(each)))].map(socketsIn)
    )
    const others = (
      await socketsAt([...view.sockets, ...beside.flat()].filter((path) => !listed.has(path) && isShown(path)))
    ).filter(({ path, born }) => !listed.has(path) && born < ownSince && isShown(path))
    const served = await Promise.all(others.map((socket) => isServed(socat, socket)))
    return {
      folders,
      sockets: [...listed, ...others.filter((_, at) => served[at]).map(({ path }) => path)].filter(isShown)
    }
  })
