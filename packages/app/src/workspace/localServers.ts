/** Who serves a port or a socket of this machine. /proc tells, and on macOS lsof does. Elsewhere it could be anyone. */

import * as Effect from "effect/Effect"
import { endpointOf, isLoopback } from "../classify/host.js"
import { isWithin } from "../classify/path.js"
import { consult } from "../host/consult.js"
import { Listeners } from "../host/Listeners.js"
import { type Action, isContact } from "../model/Action.js"
import type { Disk } from "../model/Disk.js"
import type { DiskFacts } from "../model/Facts.js"
import type { Sources } from "./lookUp.js"

export interface Owners {
  /** The folders of the conversation's project. */
  readonly projects: ReadonlyArray<string>
  readonly session: string | undefined
  /** The ports that its own confined commands serve. */
  readonly ownPorts: ReadonlyArray<number>
}

const rowsOf = (table: string): Array<Array<string>> => table.split("\n").map((line) => line.trim().split(/\s+/))

const inodesAt = (disk: Disk, place: string): Array<string> =>
  place.startsWith("/")
    ? rowsOf(disk.text("/proc/net/unix")).flatMap((row) => (row.slice(7).join(" ") === place ? (row[6] ?? []) : []))
    : ["tcp", "tcp6"]
        .flatMap((name) => rowsOf(disk.text(`/proc/net/${name}`)))
        .filter(
          ([, local = "", , state]) =>
            state === "0A" && `localhost:${Number.parseInt(local.split(":")[1] ?? "", 16)}` === place
        )
        .flatMap((row) => row[9] ?? [])

/** A client gives its commands the conversation's id in a variable. */
const isStartedBy = (session: string | undefined, variables: string): boolean =>
  [...variables.matchAll(/(?:^|\0)\w+_SESSION_ID=([\w-]{8,})/g)].some(([, id]) => session?.endsWith(`-${id}`))

/** The sockets that are open in the processes which run from the project's folder, or which the conversation started. */
const socketsOfProject = (disk: Disk, { projects, session }: Owners): Set<string | undefined> =>
  new Set(
    disk
      .names("/proc")
      .filter((pid) => /^\d+$/.test(pid))
      .filter((pid) => {
        const [cwd = "", variables] = [disk.link(`/proc/${pid}/cwd`), disk.text(`/proc/${pid}/environ`)]
        return projects.some((project) => isWithin(cwd, project)) || isStartedBy(session, variables)
      })
      .flatMap((pid) => disk.names(`/proc/${pid}/fd`).map((fd) => disk.link(`/proc/${pid}/fd/${fd}`)))
  )

/** The loopback ports and the sockets that these actions reach. */
export const localPlacesIn = (actions: ReadonlyArray<Action>): Array<string> =>
  actions.filter(isContact).flatMap(({ to }) => {
    if ("socket" in to) return [to.socket]
    return "host" in to && isLoopback(to.host) && !to.redirects ? [endpointOf(to.host, to.port)] : []
  })

type Servers = NonNullable<DiskFacts["servers"]>

const serversByLsof = (places: ReadonlyArray<string>, { projects }: Owners): Effect.Effect<Servers> =>
  Effect.gen(function* () {
    const all = yield* Effect.orElseSucceed((yield* Listeners).list, () => undefined)
    const serverAt = (place: string) => {
      const there = all?.filter((each) => each.place === place) ?? []
      if (there.length === 0) return place.startsWith("/") || all === undefined ? "other" : "nobody"
      return there.every(({ cwd = "" }) => projects.some((project) => isWithin(cwd, project))) ? "project" : "other"
    }
    return Object.fromEntries(places.map((place) => [place, serverAt(place)]))
  })

const serversByProc = (fs: Sources["fs"], places: ReadonlyArray<string>, owners: Owners): Effect.Effect<Servers> =>
  consult(fs, (disk) => {
    const serverAt = (place: string) => {
      const inodes = inodesAt(disk, place)
      if (inodes.length === 0) return place.startsWith("/") || disk.text("/proc/net/tcp") === "" ? "other" : "nobody"
      const own = socketsOfProject(disk, owners)
      return inodes.every((inode) => own.has(`socket:[${inode}]`)) ? "project" : "other"
    }
    return Object.fromEntries(places.map((place) => [place, serverAt(place)]))
  })

export const serversAt = (
  { fs, machine }: Sources,
  places: ReadonlyArray<string>,
  given: Owners
): Effect.Effect<Servers> => {
  const owners = { ...given, projects: given.projects.filter((project) => !isWithin(machine.userHome, project)) }
  const own = places.filter((place) => owners.ownPorts.some((port) => place === `localhost:${port}`))
  const others = places.filter((place) => !own.includes(place))
  return Effect.map(
    machine.platform === "darwin" && fs !== undefined
      ? serversByLsof(others, owners)
      : serversByProc(fs, others, owners),
    (servers) => ({ ...servers, ...Object.fromEntries(own.map((place) => [place, "session" as const])) })
  )
}
