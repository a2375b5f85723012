/** A sandbox shares this machine's loopback and sockets, so what it may not reach of them is settled at its start. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { isWithin } from "../../classify/path.js"
import { type Listener, Listeners } from "../../host/Listeners.js"
import { namesIn, runFolder } from "../../host/notes.js"
import { Processes } from "../../host/Processes.js"
import type { Failure } from "../../model/causes.js"
import type { Address } from "../listen.js"
import type { View } from "../SandboxPolicy.js"

export const ANY_PORT: Address = { host: "127.0.0.1", port: 0 }

const portsIn = (places: ReadonlyArray<string>): Array<number> =>
  places.flatMap((place) => (place.startsWith("/") ? [] : [Number(place.replace("localhost:", ""))]))

/** The process groups of a session's sandboxes, as their residents note them. */
const groupsOf = (home: string, session: string): Effect.Effect<Array<number>, never, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const { isAlive } = yield* Processes
    return (yield* namesIn(yield* FileSystem.FileSystem, runFolder(home, "groups"))).flatMap((name) => {
      const [, group, pid, owner] = /^(\d+)\.(\d+)\.(.*)$/.exec(name) ?? []
      return owner === session && isAlive(Number(pid)) ? [Number(group)] : []
    })
  })

/** The places where only these groups listen. */
const servedBy = (groups: ReadonlyArray<number>, all: ReadonlyArray<Listener>): Array<string> => {
  const others = new Set(all.filter(({ group = 0 }) => !groups.includes(group)).map(({ place }) => place))
  return [...new Set(all.map(({ place }) => place))].filter((place) => !others.has(place))
}

export const servedPorts = (
  home: string,
  session: string
): Effect.Effect<Array<number>, never, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const groups = yield* groupsOf(home, session)
    const all = groups.length === 0 ? [] : yield* Effect.orElseSucceed((yield* Listeners).list, () => [])
    return portsIn(servedBy(groups, all))
  })

export const closedTo = (
  home: string,
  session: string,
  view: View,
  mayReach: (place: string, ownPorts: ReadonlyArray<number>) => Effect.Effect<boolean, Failure>
): Effect.Effect<{ readonly ports: Array<number>; readonly sockets: Array<string> }, Failure, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const all = yield* (yield* Listeners).list
    const own = servedBy(yield* groupsOf(home, session), all)
    // A socket outside the writable places is closed anyway.
    const served = [...new Set(all.map(({ place }) => place))].filter(
      (place) => !place.startsWith("/") || view.writable.some((folder) => isWithin(place, folder))
    )
    const open = yield* Effect.filter(served, (place) =>
      own.includes(place) ? Effect.succeed(true) : mayReach(place, portsIn(own))
    ).pipe(Effect.provideService(Listeners, { list: Effect.succeed(all) }))
    const closed = [...new Set([...served, ...view.sockets])].filter((place) => !open.includes(place))
    return { ports: portsIn(closed), sockets: closed.filter((place) => place.startsWith("/")) }
  })
