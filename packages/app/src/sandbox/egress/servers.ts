/** The servers through which a sandbox's connections leave. Each is decided first. The proxy's library loads when one comes. */

import { rmSync, statSync } from "node:fs"
import type { Server as HttpServer, IncomingMessage } from "node:http"
import { createRequire } from "node:module"
import { type AddressInfo, connect, createServer, type Socket } from "node:net"
import * as Path from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Runtime from "effect/Runtime"
import type * as Scope from "effect/Scope"
import { isWithin } from "../../classify/path.js"
import { keepOpen } from "../processes.js"
import { type Egress, type SandboxUnavailable, unavailable } from "../Sandbox.js"

type Serving<A> = Effect.Effect<A, SandboxUnavailable, Scope.Scope>

export type Address = { readonly path: string } | { readonly host: string; readonly port: number }

/** A socket's path may have only about a hundred bytes, so on Linux it starts from a descriptor of its folder. */
const shortened = (path: string): Serving<string> =>
  process.platform !== "linux"
    ? Effect.succeed(isWithin(path, process.cwd()) ? Path.relative(process.cwd(), path) : path)
    : Effect.map(keepOpen(Path.dirname(path)), (fd) => `/proc/self/fd/${fd}/${Path.basename(path)}`)

/** It gives its port, if it has one. Its connections end with the scope. */
export const listen = (address: Address, onConnection: (socket: Socket) => void): Serving<number> =>
  Effect.gen(function* () {
    const open = new Set<Socket>()
    const server = createServer({ allowHalfOpen: true, pauseOnConnect: true }, (socket) => {
      open.add(socket.on("error", () => {}).on("close", () => open.delete(socket)))
      onConnection(socket)
    })
    const where = "path" in address ? { path: yield* shortened(address.path) } : address
    if ("path" in address) rmSync(address.path, { force: true })
    yield* Effect.addFinalizer(() => Effect.sync(() => (server.close(), open.forEach((socket) => socket.destroy()))))
    return yield* Effect.async<number, SandboxUnavailable>((resume) => {
      server.on("error", (error) => resume(unavailable(error)))
      server.listen(where, () => resume(Effect.succeed((server.address() as AddressInfo).port)))
    })
  })

/** Makes a socket ask before it gives out each chunk, since every reader of it, the proxy's included, gets them so. */
const gated = (socket: Socket, mayGoOn: () => boolean): void => {
  const push = socket.push.bind(socket)
  socket.push = (chunk, encoding) => (chunk === null || mayGoOn() ? push(chunk, encoding) : !socket.destroy())
}

const tokenIn = (header = ""): string | undefined =>
  /:(\w+)$/.exec(Buffer.from(header.replace(/^Basic /i, ""), "base64").toString())?.[1]

/** With `onlyToken`, it serves nobody else, as it must where every process of the machine can reach it. */
export const serveProxy = (address: Address, { admit, environmentOf }: Egress, onlyToken?: string): Serving<number> =>
  Effect.gen(function* () {
    const run = Runtime.runPromise(yield* Effect.runtime())
    const [checks, tokens] = [new WeakMap<object, () => boolean>(), new WeakMap<object, string | undefined>()]
    const proxies = new Map<string, HttpServer>()
    const noteToken = ({ socket, headers }: IncomingMessage) =>
      void tokens.set(socket, tokenIn(headers["proxy-authorization"]))
    const proxyFor = (token: string | undefined): HttpServer => {
      const { makeProxy, parentOf }: typeof import("./proxy.js") = createRequire(import.meta.url)("./proxy.cjs")
      const parent = parentOf(environmentOf(token))
      const mayConnect = async (host: string, port: number, socket: object): Promise<boolean> => {
        const check = await run(admit({ host, port }, tokens.get(socket)))
        return check !== undefined && Boolean(checks.set(socket, check))
      }
      const proxy =
        proxies.get(JSON.stringify(parent)) ??
        makeProxy(mayConnect, parent, onlyToken)
          .prependListener("connect", noteToken)
          .prependListener("request", noteToken)
      proxies.set(JSON.stringify(parent), proxy)
      return proxy
    }
    return yield* listen(address, (socket) => {
      gated(socket, () => checks.get(socket)?.() ?? true)
      // With a listener, Node's HTTP server takes the bytes from the stream, and not from the handle below it.
      proxyFor(onlyToken).emit("connection", socket)
      socket.on("data", () => {}).resume()
    })
  })

/** Undefined where the path leads to nothing that can be looked at. */
const identityOf = (path: string): string | undefined =>
  Either.getOrUndefined(
    Either.map(
      Either.try(() => statSync(path)),
      ({ dev, ino }) => `${dev} ${ino}`
    )
  )

/** Listens at `path` in the place of a socket that is served outside. */
export const serveRelay = (path: string, target: string, { admit }: Egress): Serving<unknown> =>
  Effect.flatMap(Effect.runtime(), (runtime) => {
    const identity = identityOf(target)
    return listen({ path }, async (socket) => {
      const check = await Runtime.runPromise(runtime, admit({ socket: target }, undefined))
      // The sandbox could have put a link to some daemon in the place of the socket's folder.
      if (check === undefined || identity === undefined || identityOf(target) !== identity) return void socket.destroy()
      gated(socket, check)
      const server = connect({ path: target, allowHalfOpen: true })
      socket.on("error", () => server.destroy()).pipe(server)
      server.on("error", () => socket.destroy()).pipe(socket)
    })
  })
