/** A Streamable HTTP server, made to look like a child on stdio. No call is ever sent twice. */

import { randomUUID } from "node:crypto"
import { once } from "node:events"
import { PassThrough } from "node:stream"
import {
  isJSONRPCRequest,
  type JSONRPCMessage,
  type JSONRPCRequest,
  parseJSONRPCMessage,
  StreamableHTTPClientTransport
} from "@modelcontextprotocol/client"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Redacted from "effect/Redacted"
import * as Scope from "effect/Scope"
import { Connection, Lines } from "highwater/control"
import * as Pins from "../../../gate/Pins.js"
import { field, listField, parseJson, textField } from "../../../model/json.js"
import * as Message from "../Message.js"
import { fail, reject } from "../replies.js"
import type { Ending, Remote, Server } from "../Server.js"
import { boundedFetch, type Exchange, exchanges } from "./boundedFetch.js"
import { describeFailure, errorResponseIn, statusOf } from "./failures.js"
import { paramHeaders } from "./paramHeaders.js"

interface Pending {
  readonly request: JSONRPCRequest
  readonly cancel: AbortController
  readonly onAnswer: (line: Buffer) => void
}

const isModern = ({ params }: JSONRPCRequest): boolean =>
  field(params, "_meta", "io.modelcontextprotocol/protocolVersion") !== undefined

export const connect = ({ url, headers }: Remote, maxMessage: number): Effect.Effect<Server, never, Scope.Scope> =>
  Effect.gen(function* () {
    const [toServer, fromServer] = [new PassThrough().setMaxListeners(0), new PassThrough().setMaxListeners(0)]
    const transport = new StreamableHTTPClientTransport(url, {
      requestInit: { headers: headers.map(([name, value]) => [name, Redacted.value(value)]) },
      fetch: boundedFetch(maxMessage, async () => fromServer.writableNeedDrain && once(fromServer, "drain"))
    })
    const pending = new Map<unknown, Pending>()
    const tools = new Map<string, unknown>()
    let handshake: JSONRPCRequest | undefined
    let expired = false

    const emit = (line: Buffer): void => {
      if (!fromServer.writableEnded) fromServer.write(Buffer.concat([line, Buffer.from("\n")]))
    }

    const receive = (message: unknown): void => {
      const line = Buffer.from(JSON.stringify(message))
      const answered = field(message, "method") === undefined ? pending.get(field(message, "id")) : undefined
      if (answered === undefined) return emit(line)
      const { id, method } = answered.request
      const result = field(message, "result")
      const version = method === "initialize" ? textField(result, "protocolVersion") : undefined
      if (version !== undefined) transport.setProtocolVersion(version)
      if (version !== undefined) expired = false
      if (method === "tools/list") for (const tool of listField(result, "tools")) tools.set(Pins.nameOf(tool), tool)
      pending.delete(id)
      return answered.onAnswer(line)
    }
    transport.onmessage = receive

    /** Starts a request. Unless it is cancelled, `onAnswer` gets one answer: the server's, or an error of ours. */
    const request = (message: JSONRPCRequest, onAnswer: Pending["onAnswer"], line?: Buffer): void => {
      const { id, method, params } = message
      const self = { request: message, cancel: new AbortController(), onAnswer }
      const hadSession = transport.sessionId !== undefined && method !== "initialize"
      const giveUp = (problem: string): void => {
        if (pending.get(id) === self && pending.delete(id)) onAnswer(fail(id, `the server at ${url.host} ${problem}`))
      }
      pending.set(id, self)
      const exchange: Exchange = { body: line && [JSON.stringify(message), line] }
      const options = {
        requestSignal: self.cancel.signal,
        headers:
          method === "tools/call" && isModern(message)
            ? paramHeaders(tools.get(textField(params, "name") ?? ""), field(params, "arguments"))
            : {},
        onRequestStreamEnd: () =>
          giveUp(
            exchange.tooLong?.message ??
              "dropped its stream before it answered; the call may have run, and was not sent again"
          )
      }
      exchanges
        .run(exchange, () => transport.send(message, options))
        .then(() => {
          if (!exchange.isEventStream) giveUp("took the request without answering it")
        })
        .catch((error: unknown) => {
          if (hadSession && statusOf(error) === 404) {
            expired = true
            return giveUp(
              "says that its session has expired; the call was not sent again, and the next starts a new session"
            )
          }
          const response = isModern(message) ? errorResponseIn(error, id) : undefined
          return response === undefined ? giveUp(describeFailure(error)) : receive(response)
        })
    }
    const requestAndWait = (message: JSONRPCRequest): Effect.Effect<Buffer> =>
      Effect.async((resume) => request(message, (line) => resume(Effect.succeed(line))))

    const tell = (message: JSONRPCMessage): Effect.Effect<void> =>
      Effect.tryPromise({ try: () => transport.send(message), catch: describeFailure }).pipe(
        Effect.timeoutFail({ duration: "10 seconds", onTimeout: () => "did not take a notification in 10 s" }),
        Effect.catchAll((problem) => Effect.logWarning(`the server at ${url.host} ${problem}`))
      )

    /** A client on stdio cannot know that it must shake hands again. */
    const renewSession = Effect.gen(function* () {
      if (!expired || handshake === undefined) return
      yield* requestAndWait({ ...handshake, id: `highwater-${randomUUID()}` })
      if (!expired) yield* tell({ jsonrpc: "2.0", method: "notifications/initialized" })
    })

    const relay = (line: Buffer): Effect.Effect<void> =>
      Effect.gen(function* () {
        const json = parseJson(line.toString())
        const message = Either.getOrUndefined(Either.try(() => parseJSONRPCMessage(json)))
        const id = field(json, "id")
        if (message === undefined) {
          const isRequest = Message.isId(id) && field(json, "method") !== undefined
          return isRequest ? emit(reject({ id, code: -32600, detail: "it is not a valid MCP request" })) : undefined
        }
        if (!isJSONRPCRequest(message)) {
          const cancelled =
            field(message, "method") === "notifications/cancelled"
              ? pending.get(field(message, "params", "requestId"))
              : undefined
          pending.delete(cancelled?.request.id)
          // The modern era cancels by disconnecting, and only so.
          if (cancelled === undefined || !isModern(cancelled.request)) yield* tell(message)
          return cancelled?.cancel.abort()
        }
        if (pending.has(id)) return emit(reject({ id: message.id, code: -32600, detail: "its id is in use" }))
        // What follows the handshake needs the session's id and version.
        if (message.method === "initialize") return emit(yield* requestAndWait((handshake = message)))
        yield* renewSession
        return request(message, emit, line)
      })

    const exited = yield* Deferred.make<Ending>()
    const stop = yield* Effect.cached(
      Effect.gen(function* () {
        yield* Effect.ignore(
          Effect.timeout(Effect.interruptible(Effect.tryPromise(() => transport.terminateSession())), 500)
        )
        yield* Effect.promise(() => transport.close())
        fromServer.end()
        yield* Deferred.succeed(exited, { status: 0, how: "was disconnected" })
      }).pipe(Effect.uninterruptible)
    )
    yield* Effect.acquireRelease(
      Effect.promise(() => transport.start()),
      () => stop
    )

    const ours = Connection.fromStreams(toServer, new PassThrough())
    const read = Lines.reader(ours.read, Infinity)
    yield* Effect.gen(function* () {
      for (let lines; (lines = yield* read).length > 0;) yield* Effect.forEach(lines, relay)
      while ([...pending.values()].some(({ request }) => request.method !== "subscriptions/listen"))
        yield* Effect.sleep(10)
      yield* stop
    }).pipe(Effect.forkScoped)

    const theirs = Connection.fromStreams(fromServer, toServer)
    return {
      read: theirs.read,
      write: theirs.write,
      endInput: Effect.sync(() => void toServer.end()),
      exited: Deferred.await(exited),
      stop,
      kill: stop
    }
  })
