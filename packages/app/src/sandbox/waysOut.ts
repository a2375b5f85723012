/** The servers through which a sandbox's connections leave. Each is decided first. It loads no library until one comes. */

import { once } from "node:events"
import { statSync } from "node:fs"
import { createRequire } from "node:module"
import { connect, createServer, type Server, type Socket } from "node:net"
import type { Environment } from "../model/Machine.js"
import type { Launch } from "./Launch.js"

export type Place = { readonly host: string; readonly port: number } | { readonly socket: string }

export interface Gatekeeper {
  /** The command's own variables, which may name a proxy of the person's. */
  readonly environment: Environment
  /** Undefined if the connection may not be made. Otherwise it tells, before any more is sent, whether it may go on. */
  readonly admit: (to: Place) => Promise<(() => boolean) | undefined>
}

export const joined = (a: Socket, b: Socket): void => {
  for (const [from, to] of [
    [a, b],
    [b, a]
  ] as const)
    from.on("error", () => to.destroy()).pipe(to)
}

/** Makes a socket ask before it gives out each chunk, since every reader of it, the proxy's included, gets them so. */
const gated = (socket: Socket, mayGoOn: () => boolean): void => {
  const push = socket.push.bind(socket)
  socket.push = (chunk, encoding) => (chunk === null || mayGoOn() ? push(chunk, encoding) : !socket.destroy())
}

const serveProxy = ({ admit, environment }: Gatekeeper, token?: string): Server => {
  const checks = new WeakMap<object, () => boolean>()
  const load = async () => {
    const { makeProxy }: typeof import("./proxy.js") = createRequire(import.meta.url)("./proxy.cjs")
    return makeProxy(
      async (host, port, socket) => {
        const check = await admit({ host, port })
        return check !== undefined && Boolean(checks.set(socket, check))
      },
      environment,
      token
    )
  }
  let proxy: ReturnType<typeof load> | undefined
  return createServer({ allowHalfOpen: true, pauseOnConnect: true }, (socket) => {
    gated(
      socket.on("error", () => {}),
      () => checks.get(socket)?.() ?? true
    )
    void (proxy ??= load()).then(
      // With a listener, Node's HTTP server takes the bytes from the stream, and not from the handle below it.
      (loaded) => loaded.emit("connection", socket) && socket.on("data", () => {}).resume(),
      () => socket.destroy()
    )
  })
}

const identityOf = (path: string): string => {
  const { dev, ino } = statSync(path, { throwIfNoEntry: false }) ?? {}
  return `${dev} ${ino}`
}

const serveRelay = (path: string, { admit }: Gatekeeper): Server => {
  const identity = identityOf(path)
  return createServer({ allowHalfOpen: true, pauseOnConnect: true }, async (socket) => {
    socket.on("error", () => {})
    const check = await admit({ socket: path })
    // The sandbox could have put a link to some daemon in the place of the socket's folder.
    if (check === undefined || identityOf(path) !== identity) return void socket.destroy()
    gated(socket, check)
    joined(socket, connect({ path, allowHalfOpen: true }))
  })
}

const listenFor = (launch: Launch, keeper: Gatekeeper): Array<Server> => {
  if (launch.kind === "seatbelt")
    return launch.proxy ? [serveProxy(keeper, launch.proxy.token).listen(launch.proxy.port, "127.0.0.1")] : []
  const { bridge, ways, relays } = launch
  return [
    ...(ways.length === 0 ? [] : [serveProxy(keeper).listen(`${bridge}/proxy.sock`)]),
    ...relays.map((path, at) => serveRelay(path, keeper).listen(`${bridge}/relay${at}.sock`))
  ]
}

export const openWaysOut = async (launch: Launch, keeper: Gatekeeper): Promise<Array<Server>> => {
  const servers = listenFor(launch, keeper)
  await Promise.all(servers.map((server) => once(server, "listening")))
  return servers
}
