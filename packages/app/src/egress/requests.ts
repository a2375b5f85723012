/** Reads the HTTP requests of one connection, and has each judged before any of it goes on. */

import { type Agent, createServer, IncomingMessage, type Server, ServerResponse } from "node:http"
import type { Socket } from "node:net"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { hostOf, readUrl } from "../classify/host.js"
import { describeCause } from "../model/causes.js"
import { clipped } from "../model/printable.js"
import { answer } from "./answers.js"
import { tellUnreachable } from "./dial.js"
import type { Admission, Caller, Endpoint, Passage, Refusal, Request } from "./Egress.js"
import { endToEnd, type Exchange, LONGEST_HEAD, makeUpstream, passBack, send } from "./forward.js"

const LONGEST_JUDGED_BODY = 1024 * 1024
/** With these, a server says that it wants a key, or hides that something private is there. */
const WANTS_KEY = new Set([401, 403, 404, 429])

/** Node reads no body once a request asks to switch protocols, and Java's client asks for HTTP/2 with every plain one. */
class Incoming extends IncomingMessage {
  #asksToSwitch = false
  get upgrade(): boolean {
    return this.#asksToSwitch && (this.method === "CONNECT" || /^websocket$/i.test(this.headers.upgrade ?? ""))
  }
  set upgrade(asks: boolean) {
    if (#asksToSwitch in this) this.#asksToSwitch = asks
  }
}

export interface Target {
  readonly to: Endpoint
  readonly isSecure: boolean
}

export interface Site {
  readonly caller: Caller
  /** Where the connection leads. Without it, each request names a whole URL, as one to a proxy does. */
  readonly target?: (Target & { readonly admission?: Admission }) | undefined
  /** Answers a request itself, and then says so. */
  readonly intercepts?: (incoming: IncomingMessage, response: ServerResponse) => boolean
}

const placeOf = ({ url = "" }: IncomingMessage, target: Site["target"]): (Target & { path: string }) | undefined => {
  if (target !== undefined) return url.startsWith("/") ? { ...target, path: url } : undefined
  const [whole, [, path = ""] = []] = [readUrl(url), /^https?:\/\/[^/?#]+(.*)/i.exec(url) ?? undefined]
  if (whole === undefined) return undefined
  const isSecure = whole.protocol === "https:"
  const to = { host: hostOf(whole), port: Number(whole.port) || (isSecure ? 443 : 80) }
  return { to, isSecure, path: path.startsWith("/") ? path : `/${path}` }
}

const readInto = async (read: Array<Buffer>, incoming: IncomingMessage): Promise<Buffer | undefined> => {
  let length = 0
  for await (const chunk of incoming.iterator({ destroyOnReturn: false })) {
    read.push(chunk)
    if ((length += chunk.length) > LONGEST_JUDGED_BODY) return undefined
  }
  return Buffer.concat(read)
}

export const serveRequests = (socket: Socket, { caller, target, intercepts }: Site): Server => {
  const [admissions, upstreams] = [new Map<string, Admission>(), new Map<string, Agent>()]
  if (target?.admission) admissions.set(JSON.stringify(target.to), target.admission)
  socket.on("close", () => upstreams.forEach((agent) => agent.destroy()))

  const admit = Effect.fnUntraced(function* (to: Endpoint) {
    const admission = admissions.get(JSON.stringify(to)) ?? (yield* caller.admit(to))
    if (admission._tag !== "Refusal") admissions.set(JSON.stringify(to), admission)
    return admission
  })

  const refuse = (why: string): Refusal => (caller.tell(why), { _tag: "Refusal", why })

  /** A front end that many sites share would pass a request on to the one that its Host header names. */
  const judge = Effect.fnUntraced(function* (to: Endpoint, asked: Request): Effect.fn.Return<Refusal | Passage> {
    const named = asked.headers.filter(([name]) => /^host$/i.test(name)).map(([, value]) => readUrl(`http://${value}`))
    const [host = to.host, ...more] = named.map((url) => (url?.href === `http://${url?.host}/` ? hostOf(url) : ""))
    const admission = yield* admit(to)
    if (admission._tag === "Refusal") return admission
    if (host !== to.host || more.length > 0) {
      const isClear = admission._tag === "Passage" && host !== "" && more.length === 0
      const other = isClear ? (to.host === "localhost" ? admission : yield* admit({ ...to, host })) : undefined
      if (other?._tag === "Refusal") return other
      if (other?._tag !== "Passage")
        return refuse(
          `a request to ${to.host} was cut, because its Host header names ${clipped(host) || "no one host"}.`
        )
    }
    const verdict = admission._tag === "Inspection" ? yield* admission.judge(asked) : admission
    return verdict._tag === "Refusal" || verdict.mayGoOn()
      ? verdict
      : (admissions.clear(), { _tag: "Refusal", why: "the session has read a secret since this connection began." })
  })

  const exchange = Effect.fnUntraced(function* (incoming: Incoming, response: ServerResponse) {
    const place = placeOf(incoming, target)
    if (place === undefined) return answer(response, 400, "this request names no place that can be read.")
    const [{ to, isSecure, path }, read] = [place, [] as Array<Buffer>]
    const { "content-length": length, "transfer-encoding": encoding } = incoming.headers
    const [isWebSocket, hasBody] = [incoming.upgrade, Number(length ?? 0) > 0 || encoding !== undefined]
    // The server must find the request's end where we do, or it would take the rest for one that nobody has judged.
    if ((encoding !== undefined && (!/^chunked$/i.test(encoding) || length !== undefined)) || (isWebSocket && hasBody))
      return answer(response.setHeader("Connection", "close"), 400, "it is not clear where this request ends.")
    const body = yield* Effect.cached(Effect.promise(() => readInto(read, incoming).catch(() => undefined)))
    const [method, headers] = [incoming.method ?? "", endToEnd(incoming)]
    const asked = { method, path, headers, isSecure, isWebSocket, hasBody, body }
    let verdict = yield* judge(to, asked)
    if (verdict._tag === "Refusal") return (incoming.resume(), answer(response, 403, verdict.why))
    if (socket.destroyed) return

    const key = JSON.stringify([to, isSecure])
    const agent = upstreams.get(key) ?? makeUpstream(to, isSecure, caller)
    upstreams.set(key, agent)
    const whole: Exchange = { to, asked, incoming, read }
    let sent = yield* Effect.either(send(whole, verdict, agent, caller))
    if (Either.isRight(sent) && verdict.withKey && WANTS_KEY.has(sent.right.message.statusCode ?? 0)) {
      const second: Refusal | Passage = yield* verdict.withKey
      if (second._tag === "Passage") {
        sent.right.message.resume()
        sent = yield* Effect.either(send(whole, (verdict = second), agent, caller))
      }
    }
    if (Either.isRight(sent)) return passBack(sent.right, response, verdict)
    if (socket.destroyed) return
    // A client tries again by itself when a connection that it has used before turns out to be closed.
    if (/ECONNRESET|socket hang up|EPIPE/.test(sent.left.detail)) return void socket.destroy()
    incoming.resume()
    answer(response, sent.left.isUnverified ? 403 : 502, tellUnreachable(caller, to, sent.left))
  })

  const serve = (incoming: Incoming, response: ServerResponse): void => {
    if (intercepts?.(incoming, response)) return
    Effect.runFork(
      Effect.catchAllCause(exchange(incoming, response), (cause) =>
        Effect.sync(() => answer(response, 502, describeCause(cause)))
      )
    )
  }
  const limits = { requestTimeout: 0, keepAliveTimeout: 0, maxHeaderSize: LONGEST_HEAD, requireHostHeader: false }
  const server = createServer({ IncomingMessage: Incoming, ...limits }, serve)
  // Past its usual count, Node leaves headers out of one of its lists and not the other.
  server.maxHeadersCount = 0
  server.on("upgrade", (incoming: Incoming, _, head) => {
    socket.unshift(head)
    const response = Object.assign(new ServerResponse(incoming), { shouldKeepAlive: false })
    response.assignSocket(socket)
    response.on("finish", () => socket.destroySoon())
    serve(incoming, response)
  })
  server.emit("connection", socket)
  socket.resume()
  return server
}
