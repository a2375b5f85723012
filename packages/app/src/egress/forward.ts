/** Sends an allowed request on, and its answer back. */

import { Agent, type IncomingMessage, request, type ServerResponse } from "node:http"
import type { Socket } from "node:net"
import { pipeline } from "node:stream"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import { dial, dialProxy, loginFor, proxyFor, Unreachable } from "./dial.js"
import { LARGE, passOn } from "./download.js"
import type { Caller, Endpoint, Header, Passage, Request } from "./Egress.js"
import { hide, hiding } from "./hiding.js"
import { gate, join } from "./tunnel.js"

export const LONGEST_HEAD = 256 * 1024

const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|upgrade|http2-settings|expect)$/i

export const endToEnd = ({ rawHeaders }: IncomingMessage): Array<Header> =>
  Arr.chunksOf(rawHeaders, 2).flatMap(([name, value = ""]) => (HOP_BY_HOP.test(name) ? [] : [[name, value] as const]))

export interface Exchange {
  readonly to: Endpoint
  readonly asked: Request
  readonly incoming: IncomingMessage
  /** What has been read of its body, to judge it. */
  readonly read: ReadonlyArray<Buffer>
}

export interface Answered {
  readonly message: IncomingMessage
  /** Set if the server has switched to WebSockets. */
  readonly socket?: Socket
}

/** A plain request is handed to the person's proxy whole. A secure one goes through a tunnel, which `dial` opens. */
const plainProxyFor = (to: Endpoint, isSecure: boolean, { environment }: Caller): URL | undefined =>
  isSecure ? undefined : proxyFor(to, environment, false)

/** Keeps one connection to the server for as long as the client keeps its own. */
export const makeUpstream = (to: Endpoint, isSecure: boolean, caller: Caller): Agent => {
  const proxy = plainProxyFor(to, isSecure, caller)
  const connection = proxy === undefined ? dial(to, caller, isSecure) : dialProxy(proxy, caller)
  return Object.assign(new Agent({ keepAlive: true }), {
    createConnection: (_: unknown, made: (error: Error | null, socket?: Socket) => void) =>
      void Effect.runFork(
        Effect.match(connection, {
          onFailure: made,
          // An idle one must close when the server ends it.
          onSuccess: (socket) => made(null, Object.assign(socket, { allowHalfOpen: false }).resume())
        })
      )
  })
}

export const send = (
  { to, asked, incoming, read }: Exchange,
  { mayGoOn, headers = asked.headers }: Passage,
  agent: Agent,
  caller: Caller
): Effect.Effect<Answered, Unreachable> =>
  Effect.async((resume) => {
    const { method, path, isSecure, isWebSocket, hasBody } = asked
    const proxy = plainProxyFor(to, isSecure, caller)
    const isUnframed = !hasBody && !/^(GET|HEAD|OPTIONS|DELETE)$/.test(method) && !incoming.headers["content-length"]
    const outgoing = request({
      agent,
      method,
      path: proxy === undefined ? path : `http://${to.host}${to.port === 80 ? "" : `:${to.port}`}${path}`,
      maxHeaderSize: LONGEST_HEAD,
      headers: [
        ...headers,
        ...(proxy === undefined ? [] : loginFor(proxy)),
        ...(isWebSocket ? ["Connection", "Upgrade", "Upgrade", "websocket"] : []),
        ...(isUnframed ? ["Content-Length", "0"] : [])
      ].flat()
    })
    outgoing
      .on("error", (error) => resume(error instanceof Unreachable ? error : new Unreachable({ detail: error.message })))
      .on("response", (message) => resume(Effect.succeed({ message })))
    if (isWebSocket)
      outgoing.on("upgrade", (message, socket, head) => {
        socket.unshift(head)
        resume(Effect.succeed({ message, socket }))
      })
    if (!hasBody) return void outgoing.end()
    for (const chunk of read) outgoing.write(chunk)
    incoming.on("error", () => outgoing.destroy())
    // A server may answer before it has read all, and the client then has to get rid of the rest.
    outgoing.on("close", () => incoming.unpipe().resume())
    incoming.pipe(gate(mayGoOn).on("error", () => incoming.socket.destroy())).pipe(outgoing)
  })

export const passBack = ({ message, socket }: Answered, response: ServerResponse, passage: Passage): void => {
  const { hidden = [], mayGoOn } = passage
  const lines = socket === undefined ? endToEnd(message).flat() : message.rawHeaders
  response.sendDate = false
  response.writeHead(
    message.statusCode ?? 502,
    hide(message.statusMessage ?? "", hidden),
    lines.map((text) => hide(text, hidden))
  )
  // An answer of no stated length may be a stream that begins much later.
  if (message.headers["content-length"] === undefined) response.flushHeaders()
  if (socket !== undefined && response.socket !== null) return join(response.socket, socket, gate(mayGoOn))
  const { "content-length": length, "content-encoding": encoding } = message.headers
  if (hidden.length === 0 && Number(length) > LARGE) return passOn(message.socket, message, response, Number(length))
  pipeline([message, ...(hidden.length === 0 ? [] : [hiding(hidden, encoding?.toLowerCase())]), response], () => {})
}
