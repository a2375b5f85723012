/** Takes each connection that leaves a sandbox: it is refused, tunnelled, or read request by request. */

import { statSync } from "node:fs"
import type { IncomingMessage } from "node:http"
import type { Socket } from "node:net"
import { createServer } from "node:tls"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { isLoopback, readEndpoint, readHost } from "../classify/host.js"
import { causeText } from "../model/causes.js"
import { answer, answerConnect, hangUp } from "./answers.js"
import type { Claim } from "./claimedName.js"
import { behindProxy, dial, dialSocket, tellUnreachable } from "./dial.js"
import type { Caller, Endpoint, Inspection } from "./Egress.js"
import { serveRequests } from "./requests.js"
import { gate, join, untilAccepted } from "./tunnel.js"

/** How a program learns what became of its connection. */
interface Replies {
  readonly accept: () => void
  readonly refuse: (status: number, why: string) => void
}

/** What a client says, or fails to say, when it will not or cannot talk to us. */
const UNREADABLE =
  /ALERT_(UNKNOWN_CA|BAD_CERTIFICATE|CERTIFICATE_UNKNOWN|UNSUPPORTED_CERTIFICATE)|NO_APPLICATION_PROTOCOL|WRONG_VERSION/

const endTls = Effect.fnUntraced(function* (socket: Socket, to: Endpoint, caller: Caller, admission: Inspection) {
  const context = yield* admission.certificate
  createServer({ ALPNProtocols: ["http/1.1", "http/1.0"], SNICallback: (_, found) => found(null, context) }, (secure) =>
    serveRequests(secure.setNoDelay(), { caller, target: { to, isSecure: true, admission } })
  )
    .on("tlsClientError", ({ code = "" }: NodeJS.ErrnoException) => {
      Effect.runFork(
        Effect.ensuring(
          UNREADABLE.test(code) ? admission.cannotRead : Effect.void,
          Effect.sync(() => socket.destroy())
        )
      )
    })
    .emit("connection", socket)
})

/** The host that a tunnel's first bytes ask for is decided too, if it is another. */
const acceptsClaim =
  (to: Endpoint, { admit, tell }: Caller) =>
  async (claim: Exclude<Claim, "incomplete">): Promise<boolean> => {
    const host = claim === "malformed" ? undefined : claim.name === undefined ? to.host : readHost(claim.name)
    if (host === to.host) return true
    const other = host === undefined || isLoopback(host) ? undefined : await Effect.runPromise(admit({ ...to, host }))
    if (other?._tag === "Passage" || (host !== undefined && isLoopback(host))) return true
    if (other?._tag !== "Refusal")
      tell(`the connection to ${to.host} was cut, because it asks that server for another host.`)
    return false
  }

const connect = Effect.fnUntraced(function* (
  socket: Socket,
  to: Endpoint,
  caller: Caller,
  { accept, refuse }: Replies
) {
  const admission = yield* caller.admit(to)
  if (to.port === 80 && !isLoopback(to.host)) {
    accept()
    serveRequests(socket, { caller, target: { to, isSecure: false, admission } })
    // Its request gets the refusal in words. A program that sends none must not wait for ever.
    if (admission._tag === "Refusal") socket.setTimeout(1000)
    return
  }
  if (admission._tag === "Refusal") return refuse(403, admission.why)
  if (admission._tag === "Inspection")
    return yield* Effect.catchAll((accept(), endTls(socket, to, caller, admission)), (error) =>
      Effect.sync(
        () => (caller.tell(`the connection to ${to.host} was cut: ${causeText(error)}`), hangUp(socket, to.port))
      )
    )
  const server = yield* Effect.either(dial(to, caller))
  if (Either.isLeft(server)) return refuse(502, tellUnreachable(caller, to, server.left))
  accept()
  const checks = isLoopback(to.host) ? [] : [untilAccepted(to.port, acceptsClaim(to, caller))]
  join(socket, server.right, ...checks, gate(admission.mayGoOn))
})

const start = (socket: Socket, step: Effect.Effect<void>): void =>
  void Effect.runFork(Effect.onError(step, () => Effect.sync(() => socket.destroy())))

const hasPassword = ({ headers }: IncomingMessage, password: string | undefined): boolean =>
  password === undefined ||
  Buffer.from(headers["proxy-authorization"]?.replace(/^Basic /i, "") ?? "", "base64")
    .toString()
    .endsWith(`:${password}`)

const NEEDS_PASSWORD = "this proxy serves one confined command."

/** For a connection to our HTTP proxy. That needs a password where every process of the machine can reach it. */
export const serveProxy = (socket: Socket, caller: Caller, password?: string): void =>
  void serveRequests(socket, {
    caller,
    intercepts: (incoming, response) => {
      if (hasPassword(incoming, password)) return false
      answer(response.setHeader("Proxy-Authenticate", 'Basic realm="highwater"'), 407, NEEDS_PASSWORD)
      return true
    }
  }).on("connect", (incoming, _, head) => {
    const { host: name, port = "" } = readEndpoint(incoming.url ?? "")
    const host = readHost(name)
    socket.pause().unshift(head)
    if (!hasPassword(incoming, password)) return answerConnect(socket, 407, NEEDS_PASSWORD)
    if (host === undefined || !(Number(port) > 0 && Number(port) < 65_536))
      return answerConnect(socket, 400, "that is no host's name with a port.")
    const replies: Replies = {
      accept: () => socket.write("HTTP/1.1 200 Connection established\r\n\r\n"),
      refuse: (status, why) => answerConnect(socket, status, why)
    }
    start(socket, connect(socket, { host, port: Number(port) }, caller, replies))
  })

/** For a connection that its program takes for a direct one. We answer in the place of the person's proxy, and then go through it. */
export const carry = (socket: Socket, to: Endpoint, caller: Caller): void =>
  start(
    socket,
    Effect.flatMap(behindProxy(to, caller), (behind) =>
      behind === undefined
        ? connect(socket, to, caller, { accept: () => {}, refuse: () => hangUp(socket, to.port) })
        : Effect.sync(() => serveProxy(socket, behind))
    )
  )

/** Undefined where the path leads to nothing that can be looked at. */
const identityOf = (path: string): string | undefined =>
  Either.getOrUndefined(
    Either.map(
      Either.try(() => statSync(path)),
      ({ dev, ino }) => `${dev} ${ino}`
    )
  )

/** Gives the step that carries a connection to the socket which is at this path now. */
export const relayTo = (path: string): ((socket: Socket, caller: Pick<Caller, "admit">) => void) => {
  const identity = identityOf(path)
  const relay = Effect.fnUntraced(function* (socket: Socket, { admit }: Pick<Caller, "admit">) {
    const admission = yield* admit({ socket: path })
    // The sandbox could have put a link to some daemon in the place of the socket's folder.
    if (admission._tag !== "Passage" || identity === undefined || identityOf(path) !== identity) return socket.destroy()
    join(socket, yield* dialSocket(path), gate(admission.mayGoOn))
  })
  return (socket, caller) =>
    start(
      socket,
      Effect.catchAll(relay(socket, caller), () => Effect.sync(() => socket.destroy()))
    )
}
