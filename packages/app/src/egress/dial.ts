/** Connects to a host from this machine, through the person's own proxy if they have one. */

import type { LookupAddress } from "node:dns"
import { connect, isIP, type Socket } from "node:net"
import { connect as connectTls } from "node:tls"
import {
  openConnectTunnel,
  proxyAuthHeader,
  resolveParentProxy,
  selectParentProxyUrl,
  shouldBypassParentProxy,
  stripBrackets
} from "@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import { endpointOf, hostOf, isLoopback } from "../classify/host.js"
import { asError } from "../model/causes.js"
import type { Environment } from "../model/Machine.js"
import type { Caller, Endpoint, Header } from "./Egress.js"

export class Unreachable extends Data.TaggedError("Unreachable")<{
  readonly detail: string
  /** Set if the server answered, and its certificate does not verify. */
  readonly isUnverified?: boolean
}> {}

const unreachable = (cause: unknown): Unreachable => {
  const error = asError(cause instanceof AggregateError ? cause.errors[0] : cause)
  return new Unreachable({ detail: error.message.replace(/^getaddrinfo .*/, "its name was not found") })
}

const parentOf = (environment: Environment): ReturnType<typeof resolveParentProxy> => {
  const setting = (name: string): string | undefined => environment[name] || environment[name.toLowerCase()]
  const [http = setting("ALL_PROXY") ?? "", https = http] = [setting("HTTP_PROXY"), setting("HTTPS_PROXY")]
  return resolveParentProxy({ http, https, noProxy: setting("NO_PROXY") ?? "" })
}

const endpointAt = (url: URL): Endpoint => ({
  host: hostOf(url),
  port: Number(url.port) || (url.protocol === "https:" ? 443 : 80)
})

/** Whether it is the proxy that the person's variables name. A tool's own settings may lead there too. */
export const isPersonsProxy = ({ host, port }: Endpoint, environment: Environment): boolean => {
  const { httpUrl, httpsUrl } = parentOf(environment) ?? {}
  return [httpUrl, httpsUrl].some(
    (url) => url?.protocol === "http:" && endpointOf(hostOf(url), url.port) === endpointOf(host, String(port))
  )
}

export const proxyFor = ({ host }: Endpoint, environment: Environment, isHttps: boolean): URL | undefined => {
  const parent = parentOf(environment)
  return parent === undefined || isLoopback(host) || shouldBypassParentProxy(parent, host)
    ? undefined
    : selectParentProxyUrl(parent, { isHttps })
}

export const loginFor = (proxy: URL): Array<Header> => {
  const login = proxyAuthHeader(proxy)
  return login === undefined ? [] : [["Proxy-Authorization", login]]
}

/** A server of this machine may listen on either, whatever /etc/hosts says. */
const LOOPBACK: Array<LookupAddress> = [
  { address: "127.0.0.1", family: 4 },
  { address: "::1", family: 6 }
]

const open = ({ host, port }: Endpoint): Socket =>
  connect({
    host: stripBrackets(host),
    port,
    allowHalfOpen: true,
    noDelay: true,
    autoSelectFamily: true,
    // Node's own quarter of a second gives up on a far server.
    autoSelectFamilyAttemptTimeout: 2000,
    ...(host === "localhost" && { lookup: (_, __, found) => process.nextTick(found, null, LOOPBACK) })
  })

const once = <S extends Socket>(socket: S, event: string): Effect.Effect<S, Unreachable> =>
  Effect.async((resume) => {
    socket.on("error", (error) => resume(unreachable(error))).once(event, () => resume(Effect.succeed(socket)))
  })

/** Nothing is sent on it before the server's certificate has verified. */
const secured = (socket: Socket, { host }: Endpoint, { roots }: Caller): Effect.Effect<Socket, Unreachable> =>
  Effect.gen(function* () {
    const [secureContext, name] = [yield* Effect.mapError(roots, unreachable), stripBrackets(host)]
    const names = { host: name, ...(isIP(name) === 0 && { servername: name }) }
    const secure = connectTls({ socket, secureContext, rejectUnauthorized: true, ...names })
    return yield* Effect.mapError(once(secure, "secureConnect"), (error) =>
      secure.authorizationError ? new Unreachable({ detail: error.detail, isUnverified: true }) : error
    )
  }).pipe(Effect.tapError(() => Effect.sync(() => socket.destroy())))

export const dialProxy = (proxy: URL, caller: Caller): Effect.Effect<Socket, Unreachable> =>
  Effect.flatMap(
    Effect.suspend(() => once(open(endpointAt(proxy)), "connect")),
    (socket) => (proxy.protocol === "https:" ? secured(socket, endpointAt(proxy), caller) : Effect.succeed(socket))
  )

export const dial = (to: Endpoint, caller: Caller, isSecure = false): Effect.Effect<Socket, Unreachable> =>
  Effect.gen(function* () {
    const proxy = proxyFor(to, caller.environment, isSecure || to.port !== 80)
    const first = yield* proxy === undefined ? once(open(to), "connect") : dialProxy(proxy, caller)
    if (proxy !== undefined) {
      const ask = {
        destHost: to.host,
        destPort: to.port,
        authHeader: proxyAuthHeader(proxy),
        readyEvent: "connect"
      } as const
      const opened = openConnectTunnel({ ...ask, dial: () => first })
      // It waits for this event before it asks.
      first.emit("connect")
      yield* Effect.tryPromise({ try: () => opened, catch: unreachable })
    }
    return isSecure ? yield* secured(first, to, caller) : first
  })

export const dialSocket = (path: string): Effect.Effect<Socket, Unreachable> =>
  Effect.suspend(() => once(connect({ path, allowHalfOpen: true }), "connect"))

/** Says why on the command's output, since its program sees only that the connection has ended. */
export const tellUnreachable = ({ tell }: Caller, to: Endpoint, { detail, isUnverified }: Unreachable): string => {
  const place = endpointOf(to.host, String(to.port))
  const line = isUnverified
    ? `nothing was sent to ${place}, because its certificate does not verify (${detail}). If it is from a company's own authority, the person can name that in NODE_EXTRA_CA_CERTS before they start the client.`
    : `${place} could not be reached from this machine (${detail}). The sandbox was not in the way.`
  return (tell(line), line)
}
