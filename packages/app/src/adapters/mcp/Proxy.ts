/** Moves lines between a client and a server, in order and with back-pressure, through the gate. */

import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { type Connection, Lines, type LineTooLong, type TransportError } from "highwater/control"
import { asOneBatch } from "../../host/sharedReads.js"
import { makeFiberPool } from "../../ledger/FiberPool.js"
import { fromClient } from "./fromClient.js"
import { fromServer, PastLimit } from "./fromServer.js"
import { Prompts } from "./Prompts.js"
import type { Outbox, Relay, Step } from "./Relay.js"
import { fail, refusalOf, refuse } from "./replies.js"

type Peer = Pick<Connection.Connection, "read" | "write">

export interface Options {
  readonly client: Peer
  readonly server: Peer
  readonly maxMessage: number
  readonly note: (text: string) => Effect.Effect<void>
}

export type ProxyError = PastLimit | TransportError

export interface Proxy {
  /** Ends at the client's EOF. */
  readonly pumpClient: Effect.Effect<void, ProxyError>
  /** Ends at the server's EOF, with all that it sent delivered. */
  readonly pumpServer: Effect.Effect<void, ProxyError>
  /** Waits until no request is owed an answer. */
  readonly idle: Effect.Effect<void>
  /** Waits until the server has had nothing more to read for a while: a process outside its group may hold its output. */
  readonly serverStarved: Effect.Effect<void>
  /** Waits until every line that was read from the client has been dealt with. */
  readonly clientSettled: Effect.Effect<void>
  /** Answers what is in flight, and whatever the client still sends, with this error. */
  readonly abandon: (cause: string) => Effect.Effect<void>
}

const NEWLINE = Buffer.from("\n")
/** Above this, copying lines into one buffer costs more than the second write that it saves. */
const JOIN_BYTES = 16 * 1024
/** Bounds the work that one chunk of tiny lines starts at once. */
const BATCH_LINES = 256

const send = (peer: Peer, lines: ReadonlyArray<Buffer>): Effect.Effect<void, TransportError> => {
  if (lines.length === 0) return Effect.void
  const parts = lines.flatMap((line) => [line, NEWLINE])
  return lines.some((line) => line.length > JOIN_BYTES) ? peer.write(...parts) : peer.write(Buffer.concat(parts))
}

/** Polled, since it serves only the end of a run, and a signal for it would cost every call. */
const waitWhile = (condition: () => boolean): Effect.Effect<void> =>
  Effect.whileLoop({ while: condition, body: () => Effect.sleep(5), step: () => {} })

export const make = (relay: Relay, { client, server, maxMessage, note }: Options): Proxy => {
  const { traffic, gate, oversight } = relay
  const prompts = new Prompts()
  const working = { client: false, server: false }
  let serverBatches = 0

  const pump = (
    from: "client" | "server",
    handle: (line: Buffer) => Step<PastLimit>
  ): Effect.Effect<void, ProxyError> => {
    const tooLong = (error: TransportError | LineTooLong): ProxyError =>
      error._tag === "LineTooLong"
        ? new PastLimit({ from, detail: `it is longer than the limit of ${maxMessage} bytes (--max-message)` })
        : error
    const read = Effect.mapError(Lines.reader((from === "client" ? client : server).read, maxMessage + 1), tooLong)
    // A server that has stopped reading is noticed when its output ends. Its reader must never wait on its writer.
    const toServer = (lines: ReadonlyArray<Buffer>): Effect.Effect<void> =>
      Effect.ignore(from === "client" ? send(server, lines) : Effect.timeout(send(server, lines), 1000))

    return Effect.gen(function* () {
      const pool = yield* makeFiberPool
      for (let lines = yield* read; lines.length > 0; lines = lines.length > 0 ? lines : yield* read) {
        working[from] = true
        if (from === "server") serverBatches++
        yield* oversight.ready
        const steps = lines.splice(0, BATCH_LINES).map((line) => Effect.either(handle(line)))
        const [only] = steps
        const outcomes = only !== undefined && steps.length === 1 ? [yield* only] : yield* pool.all(asOneBatch(steps))
        const outbox: Outbox = { toServer: [], toClient: [], notes: [], waiting: [] }
        for (const outcome of outcomes) if (Either.isRight(outcome)) outcome.right(outbox)
        if (outbox.toServer.length > 0) yield* toServer(outbox.toServer)
        if (outbox.toClient.length > 0) yield* send(client, outbox.toClient)
        for (const text of outbox.notes) yield* note(text)
        for (const session of outbox.waiting) yield* relay.notifyWaiting(session)
        for (const outcome of outcomes) if (Either.isLeft(outcome)) return yield* outcome.left
        working[from] = lines.length > 0
      }
    }).pipe(Effect.scoped, Effect.ensuring(Effect.sync(() => (working[from] = false))))
  }

  const refuseHeld = Effect.suspend(() =>
    send(
      client,
      prompts
        .abandon()
        .filter(({ answer }) => answer === undefined)
        .map(({ request, refusal }) => refuse(request, refusalOf(refusal), relay.machine))
    )
  )

  // A subscription is answered only when it ends.
  const busy = (): boolean => [...traffic.open].some(({ method }) => method !== "subscriptions/listen")

  return {
    pumpClient: Effect.zipRight(pump("client", fromClient(relay, prompts)), refuseHeld),
    pumpServer: pump("server", fromServer(relay)),
    idle: waitWhile(busy),
    serverStarved: Effect.gen(function* () {
      for (let seen = -1; working.server || seen !== serverBatches; yield* Effect.sleep(500)) seen = serverBatches
    }),
    clientSettled: waitWhile(() => working.client),
    abandon: (cause) =>
      Effect.gen(function* () {
        relay.gone ??= cause
        const requests = [...traffic.open]
        for (const { id } of requests) traffic.land(id)
        yield* Effect.ignore(
          Effect.zipRight(
            send(
              client,
              requests.map(({ id }) => fail(id, cause))
            ),
            refuseHeld
          )
        )
        const calls = requests.flatMap(({ ticket }) => ticket ?? [])
        yield* Effect.forEach(calls, (ticket) => Effect.ignore(gate.abandon(ticket, cause)), {
          concurrency: "unbounded"
        })
      })
  }
}
