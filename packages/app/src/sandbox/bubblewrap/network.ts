/** The resident's own listeners in a sandbox's network: the route that takes any connection, its resolver, and the proxy. */

import { Socket as Datagrams } from "node:dgram"
import { existsSync } from "node:fs"
import { Server, type Socket } from "node:net"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { findProgram } from "../../classify/findProgram.js"
import { hangUp } from "../../egress/answers.js"
import { carry, serveProxy } from "../../egress/connections.js"
import type { Caller, Egress } from "../../egress/Egress.js"
import { makeNames, SOME_ADDRESSES } from "../../egress/names.js"
import type { Surroundings } from "../../model/Disk.js"
import { inPackage, type Machine } from "../../model/Machine.js"
import { accept } from "../listen.js"
import { start } from "../processes.js"
import { SandboxUnavailable } from "../Sandbox.js"
import { type Holder, joining } from "./holder.js"
import type { Made, Wish } from "./inNetwork.js"
import { inodeOfPeer } from "./proc.js"
import type { Programs } from "./programs.js"

/** No command can listen on a port below 1024, so none can take these. */
export const [PROXY_PORT, ROUTE_PORT] = [128, 129]

export interface Site {
  readonly programs: Programs
  readonly machine: Machine
  readonly holder: Holder
  readonly egress: Egress
  /** The token of the command that has a socket open, by the link that /proc shows for that. */
  readonly ownerOf: (socket: string) => string | undefined
}

/** Node cannot make a socket transparent, so socat makes it, and leaves it to the program that it starts. */
const withTransparentSocket = (socat: string): Array<string> => {
  const [kind, any] = existsSync("/proc/net/if_inet6") ? ["UDP6", "[::]"] : ["UDP4", "0.0.0.0"]
  const options = `bind=${any}:${ROUTE_PORT},type=1,protocol=6,reuseaddr,ip-transparent${kind === "UDP6" ? ",ipv6only=0" : ""}`
  return [
    socat,
    `${kind}-DATAGRAM:${any}:${ROUTE_PORT},${options}`,
    String.raw`SYSTEM:exec \"$N\" \"$P\" \"$W\",nofork`
  ]
}

type Handed = readonly [made: Made, listener: unknown]

/** A connection that comes before its listener has a use waits here. */
const waiting = new WeakMap<Server, Array<Socket>>()

const makeInside = (
  { programs, machine, holder }: Site,
  wish: Wish
): Effect.Effect<Array<Handed>, SandboxUnavailable> =>
  Effect.gen(function* () {
    const env = { N: process.execPath, P: inPackage(machine, "dist/bin/inNetwork.cjs"), W: JSON.stringify(wish) }
    const words = wish.route === undefined ? Object.values(env) : withTransparentSocket(programs.socat)
    const { child, ready } = yield* start([...joining(programs, holder, "net"), ...words], {
      env,
      stdio: ["ignore", "ignore", "pipe", "ipc"]
    })
    const handed: Array<Handed> = []
    child.on("message", (made: Made, listener) => {
      const early: Array<Socket> = []
      if (listener instanceof Server)
        waiting.set(
          listener.on("connection", (socket) => early.push(socket.on("error", () => {}))),
          early
        )
      handed.push([made, listener])
    })
    // It prints nothing, so this waits for its end.
    const complaint = yield* Effect.flip(ready).pipe(Effect.orDie)
    return child.exitCode === 0 ? handed : yield* complaint
  })

const callerOf = ({ egress, holder, ownerOf }: Site, socket: Socket): Caller | undefined =>
  egress.callerOf(() => ownerOf(`socket:[${inodeOfPeer(holder.pid, socket)}]`))

const serve = (
  site: Site,
  server: Server,
  take: (socket: Socket, caller: Caller) => void
): Effect.Effect<void, never, Scope.Scope> =>
  Effect.map(
    accept(server.removeAllListeners("connection"), (socket) => {
      const caller = callerOf(site, socket.setNoDelay())
      if (caller === undefined) socket.destroy()
      else take(socket, caller)
    }),
    () => waiting.get(server)?.forEach((socket) => server.emit("connection", socket))
  )

/** Listens on these ports in the place of this machine's servers. It gives, for each that was free, the step that serves it. */
export const offer = (
  site: Site,
  ports: ReadonlyArray<number>
): Effect.Effect<Map<number, Effect.Effect<void, never, Scope.Scope>>, SandboxUnavailable> =>
  Effect.map(
    makeInside(site, { ports }),
    (handed) =>
      new Map(
        handed.flatMap(([made, server]) =>
          "port" in made && server instanceof Server
            ? [
                [
                  made.port,
                  serve(site, server, (socket, caller) => carry(socket, { host: "localhost", port: made.port }, caller))
                ] as const
              ]
            : []
        )
      )
  )

const serveRoute = Effect.fnUntraced(function* (site: Site, server: Server, resolver: Datagrams, hasIpv6: boolean) {
  const { answer, hostAt } = makeNames(hasIpv6)
  yield* Effect.addFinalizer(() => Effect.sync(() => resolver.close()))
  resolver
    .on("error", () => {})
    .on("message", (query, { port, address }) => {
      const reply = (bytes: Buffer | undefined) =>
        Effect.try(() => bytes && resolver.send(bytes, port, address, () => {}))
      Effect.runFork(
        Effect.ignore(
          Effect.flatMap(
            answer(query, () => site.egress.callerOf(() => undefined)),
            reply
          )
        )
      )
    })
  yield* serve(site, server, (socket, caller) => {
    const { localAddress, localPort: port } = socket
    if (localAddress === undefined || port === undefined) return void socket.destroy()
    const host = hostAt(localAddress)
    if (host !== undefined) return carry(socket, { host, port }, caller)
    caller.tell(
      "a connection was cut, because its address is from before highwater restarted. Start that program again."
    )
    hangUp(socket, port)
  })
})

/** Both lie in an `sbin`, which a user's PATH may lack. */
export const routePrograms = (around: Surroundings): Record<"ip" | "nft", string | undefined> => {
  const find = (name: string): string | undefined =>
    ["/usr/sbin", "/sbin"].map((folder) => `${folder}/${name}`).find(around.disk.exists) ?? findProgram(name, around)
  return { ip: find("ip"), nft: find("nft") }
}

/** It gives why programs have to use the proxy, if they do. */
export const openNetwork = (
  site: Site,
  { ip, nft }: ReturnType<typeof routePrograms>
): Effect.Effect<string | undefined, SandboxUnavailable, Scope.Scope> =>
  Effect.gen(function* () {
    const ports = [PROXY_PORT]
    const withoutRoute = (problem: string) =>
      Effect.map(makeInside(site, { ports }), (handed): Array<Handed> => [...handed, [{ problem }, undefined]])
    const handed = yield* ip === undefined || nft === undefined
      ? withoutRoute(`${ip === undefined ? "ip" : "nft"} is not installed`)
      : Effect.catchAll(
          makeInside(site, { ports, route: { ip, nft, port: ROUTE_PORT, tries: SOME_ADDRESSES } }),
          ({ detail }) => withoutRoute(detail)
        )
    const find = (isIt: (made: Made) => boolean) => handed.find(([made]) => isIt(made)) ?? []
    const [, proxy] = find((made) => "port" in made)
    if (!(proxy instanceof Server))
      return yield* new SandboxUnavailable({ detail: `nothing could listen on port ${PROXY_PORT} in the sandbox` })
    yield* serve(site, proxy, serveProxy)
    const [[, server], [names, resolver]] = [
      find((made) => "route" in made && made.route === "connections"),
      find((made) => "hasIpv6" in made)
    ]
    if (server instanceof Server && resolver instanceof Datagrams && names !== undefined && "hasIpv6" in names)
      yield* serveRoute(site, server, resolver, names.hasIpv6)
    return handed.flatMap(([made]) => ("problem" in made ? made.problem : []))[0]
  })
