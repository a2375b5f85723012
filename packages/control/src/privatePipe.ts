import { randomBytes } from "node:crypto"
import type * as Net from "node:net"
import { setTimeout as sleep } from "node:timers/promises"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { listenAt } from "./privateSocket.js"

/** Leaves only the current user and SYSTEM in a pipe's DACL, or throws. */
export type Restrict = (address: string) => void | Promise<void>

const withKoffi: Restrict = async (address) => (await import("./windowsSecurity.js")).restrictToOwner(address)

/**
 * Listens on a named pipe, and gives its address. Node can only make a pipe with the default DACL, so that is
 * replaced at once, and whoever connected before then is dropped unheard.
 */
export const privatePipe = (server: Net.Server, restrict: Restrict = withKoffi): Effect.Effect<string, Error> =>
  Effect.gen(function* () {
    const address = `\\\\.\\pipe\\agentweave-${yield* Clock.currentTimeMillis}-${randomBytes(16).toString("hex")}`
    const drop = (socket: Net.Socket): void => void socket.on("error", () => {}).destroy()
    server.on("connection", drop)
    yield* listenAt(server, address)
    yield* Effect.tryPromise({
      // The pause lets the connections that were made by then arrive.
      try: async () => {
        await restrict(address)
        await sleep(20)
      },
      catch: (cause) =>
        new Error(`the pipe's DACL cannot be set: ${cause instanceof Error ? cause.message : String(cause)}`)
    }).pipe(Effect.tapError(() => Effect.sync(() => server.close())))
    server.off("connection", drop)
    return address
  })
