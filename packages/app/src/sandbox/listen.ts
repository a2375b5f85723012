/** Servers whose connections end with their scope. */

import { rmSync } from "node:fs"
import { type AddressInfo, createServer, type Server, type Socket } from "node:net"
import * as Path from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { isWithin } from "../classify/path.js"
import { keepOpen } from "./processes.js"
import { type SandboxUnavailable, unavailable } from "./Sandbox.js"

type Serving<A> = Effect.Effect<A, SandboxUnavailable, Scope.Scope>

export type Address = { readonly path: string } | { readonly host: string; readonly port: number }

/** A socket's path may have only about a hundred bytes, so on Linux it starts from a descriptor of its folder. */
const shortened = (path: string): Serving<string> =>
  process.platform !== "linux"
    ? Effect.succeed(isWithin(path, process.cwd()) ? Path.relative(process.cwd(), path) : path)
    : Effect.map(keepOpen(Path.dirname(path)), (fd) => `/proc/self/fd/${fd}/${Path.basename(path)}`)

export const accept = (
  server: Server,
  onConnection: (socket: Socket) => void
): Effect.Effect<void, never, Scope.Scope> =>
  Effect.suspend(() => {
    const open = new Set<Socket>()
    server
      .on("error", () => {})
      .on("connection", (socket) => {
        socket.allowHalfOpen = true
        open.add(socket.on("error", () => {}).on("close", () => open.delete(socket)))
        onConnection(socket)
      })
    return Effect.addFinalizer(() => Effect.sync(() => (server.close(), open.forEach((socket) => socket.destroy()))))
  })

/** It gives its port, if it has one. */
export const listen = (address: Address, onConnection: (socket: Socket) => void): Serving<number> =>
  Effect.gen(function* () {
    const server = createServer({ pauseOnConnect: true })
    const where = "path" in address ? { path: yield* shortened(address.path) } : address
    if ("path" in address) rmSync(address.path, { force: true })
    yield* accept(server, onConnection)
    return yield* Effect.async<number, SandboxUnavailable>((resume) => {
      server.on("error", (error) => resume(unavailable(error)))
      server.listen(where, () => resume(Effect.succeed((server.address() as AddressInfo).port)))
    })
  })
