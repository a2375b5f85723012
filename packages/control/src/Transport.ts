import * as Net from "node:net"
import { PassThrough } from "node:stream"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Queue from "effect/Queue"
import * as Scope from "effect/Scope"
import * as Connection from "./Connection.js"
import { TransportError } from "./Error.js"
import { privatePipe } from "./privatePipe.js"
import { privateSocket } from "./privateSocket.js"

export interface Listener {
  readonly address: string
  /** The next connection, which the caller must close. */
  readonly accept: Effect.Effect<Connection.Connection>
  /** Refuses new connections, and closes those that were not accepted. */
  readonly close: Effect.Effect<void>
}

export interface Transport {
  readonly listen: Effect.Effect<Listener, TransportError, Scope.Scope>
  readonly connect: (address: string) => Effect.Effect<Connection.Connection, TransportError, Scope.Scope>
}

export const Transport: Context.Tag<Transport, Transport> = Context.GenericTag("highwater/control/Transport")

const makeListener = (
  address: string,
  arrivals: Queue.Queue<Connection.Connection>,
  stop: () => void
): Effect.Effect<Listener, never, Scope.Scope> => {
  const close = Effect.sync(stop).pipe(
    Effect.zipRight(Queue.takeAll(arrivals)),
    Effect.flatMap(Effect.forEach((connection) => connection.close)),
    Effect.asVoid
  )
  return Effect.acquireRelease(Effect.succeed({ address, accept: Queue.take(arrivals), close }), () => close)
}

const closedWithScope = <E>(
  open: Effect.Effect<Connection.Connection, E>
): Effect.Effect<Connection.Connection, E, Scope.Scope> => Effect.acquireRelease(open, (connection) => connection.close)

/** A unix socket, or on Windows a named pipe, that only this user can reach. */
export const layerNode: Layer.Layer<Transport, never, FileSystem.FileSystem> = Layer.effect(
  Transport,
  Effect.map(FileSystem.FileSystem, (fs) => ({
    listen: Effect.gen(function* () {
      const arrivals = yield* Queue.unbounded<Connection.Connection>()
      const server = Net.createServer({ allowHalfOpen: true })
      const address = yield* process.platform === "win32" ? privatePipe(server) : privateSocket(fs, server)
      server.on("connection", (socket) => arrivals.unsafeOffer(Connection.fromStreams(socket, socket)))
      return yield* makeListener(address, arrivals, () => void server.close())
    }).pipe(
      Effect.mapError((cause) => new TransportError({ operation: "listen for a servant", cause })),
      Effect.uninterruptible
    ),
    connect: (address) =>
      closedWithScope(
        Effect.async<Connection.Connection, TransportError>((resume) => {
          const socket = Net.connect({ path: address, allowHalfOpen: true })
          socket.once("connect", () => resume(Effect.succeed(Connection.fromStreams(socket, socket))))
          socket.once("error", (cause) => resume(new TransportError({ operation: "reach the host", cause })))
        })
      )
  }))
)

/** Hosts and servants that share this Layer reach each other without a socket. */
export const layerMemory: Layer.Layer<Transport> = Layer.sync(Transport, () => {
  const listening = new Map<string, Queue.Queue<Connection.Connection>>()
  let count = 0
  return {
    listen: Effect.gen(function* () {
      const address = `memory:${++count}`
      const arrivals = yield* Queue.unbounded<Connection.Connection>()
      listening.set(address, arrivals)
      return yield* makeListener(address, arrivals, () => void listening.delete(address))
    }),
    connect: (address) =>
      closedWithScope(
        Effect.suspend(() => {
          const arrivals = listening.get(address)
          if (arrivals === undefined) {
            return new TransportError({
              operation: "reach the host",
              cause: new Error(`nothing listens at ${address}`)
            })
          }
          const [up, down] = [new PassThrough(), new PassThrough()]
          arrivals.unsafeOffer(memoryEnd(up, down))
          return Effect.succeed(memoryEnd(down, up))
        })
      )
  }
})

/** As with a socket, what was written before the close stays readable by the peer. */
const memoryEnd = (incoming: PassThrough, outgoing: PassThrough): Connection.Connection => ({
  ...Connection.fromStreams(incoming, outgoing),
  close: Effect.sync(() => {
    outgoing.end()
    incoming.destroy()
  })
})
