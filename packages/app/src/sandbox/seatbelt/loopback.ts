/** A sandbox shares this machine's loopback and sockets, so what it may not reach of them is settled at its start. */

import { once } from "node:events"
import { type AddressInfo, createServer, type ListenOptions } from "node:net"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { isWithin } from "../../classify/path.js"
import { type Listener, Listeners } from "../../gate/Listeners.js"
import { namesIn, runFolder } from "../../gate/notes.js"
import { Processes } from "../../gate/Processes.js"
import { Failed, type Failure } from "../../model/causes.js"
import type { Job } from "../Sandbox.js"

/** A server that hangs up on each caller. It gives its port, if it has one. */
export const listenAt = (where: ListenOptions): Effect.Effect<number, Failed, Scope.Scope> =>
  Effect.gen(function* () {
    const server = yield* Effect.acquireRelease(
      Effect.sync(() => createServer((socket) => socket.destroy())),
      (each) => Effect.sync(() => each.close())
    )
    yield* Effect.tryPromise({
      try: () => once(server.listen(where), "listening"),
      catch: (error) => new Failed({ message: String(error) })
    })
    return (server.address() as AddressInfo).port
  })

export const ANY_PORT: ListenOptions = { host: "127.0.0.1", port: 0 }

/** If another process takes it first, the supervisor cannot listen, and the command does not run. */
export const freePort: Effect.Effect<number, Failed> = Effect.scoped(listenAt(ANY_PORT))

const portsIn = (places: ReadonlyArray<string>): Array<number> =>
  places.flatMap((place) => (place.startsWith("/") ? [] : [Number(place.replace("localhost:", ""))]))

/** The process groups of a session's sandboxes, as their supervisors note them. */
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
  { session, view, mayReach }: Job
): Effect.Effect<{ readonly ports: Array<number>; readonly sockets: Array<string> }, Failure, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const all = yield* (yield* Listeners).list
    const own = servedBy(yield* groupsOf(home, session), all)
    // A socket outside the writable places is closed anyway.
    const served = [...new Set(all.map(({ place }) => place))].filter(
      (place) => !place.startsWith("/") || view.writable.some((folder) => isWithin(place, folder))
    )
    const open = yield* Effect.filter(served, (place) =>
      own.includes(place) || mayReach === undefined
        ? Effect.succeed(own.includes(place))
        : mayReach(place, portsIn(own))
    ).pipe(Effect.provideService(Listeners, { list: Effect.succeed(all) }))
    const closed = [...new Set([...served, ...view.sockets])].filter((place) => !open.includes(place))
    return { ports: portsIn(closed), sockets: closed.filter((place) => place.startsWith("/")) }
  })
