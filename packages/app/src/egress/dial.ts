/** Connects to a host from this machine, through the person's own proxy if they have one. */

import type { LookupAddress } from "node:dns"
import { connect, isIP, type Socket, type TcpNetConnectOpts } from "node:net"
import { type ConnectionOptions, connect as connectTls } from "node:tls"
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
import { endpointOf, hostOf, isLoopback, readUrl } from "../classify/host.js"
import { asError } from "../model/causes.js"
import type { Environment } from "../model/Machine.js"
import { forDownloads } from "./download.js"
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

const isAt = (url: URL | undefined, { host, port }: Endpoint): boolean =>
  url?.protocol === "http:" && endpointOf(hostOf(url), url.port) === endpointOf(host, String(port))

/** If this is a proxy of the person's, it gives the caller whose connections go through that one. */
export const behindProxy = (to: Endpoint, caller: Caller): Effect.Effect<Caller | undefined> =>
  Effect.map(caller.proxies, (proxies) => {
    const { httpUrl, httpsUrl } = parentOf(caller.environment) ?? {}
    if (isAt(httpUrl, to) || isAt(httpsUrl, to)) return caller
    const proxy = proxies.find((each) => isAt(readUrl(each), to))
    return proxy === undefined ? undefined : { ...caller, environment: { HTTP_PROXY: proxy } }
  })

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

const optionsFor = ({ host, port }: Endpoint): TcpNetConnectOpts => ({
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

const openPlain = (to: Endpoint): Effect.Effect<Socket, Unreachable> =>
  Effect.suspend(() =>
    once(
      forDownloads((onread) => connect({ ...optionsFor(to), onread })),
      "connect"
    )
  )

/** Nothing is sent on it before the server's certificate has verified. `socket` is a tunnel through a proxy. */
const openSecure = (to: Endpoint, { roots }: Caller, socket?: Socket): Effect.Effect<Socket, Unreachable> =>
  Effect.gen(function* () {
    const [secureContext, options] = [yield* Effect.mapError(roots, unreachable), optionsFor(to)]
    const servername = isIP(options.host ?? "") === 0 ? to.host : ""
    const checked = { ...options, secureContext, servername, rejectUnauthorized: true }
    const open = (more: Pick<TcpNetConnectOpts, "onread"> & Pick<ConnectionOptions, "socket">) =>
      connectTls({ ...checked, ...more })
    const secure = socket === undefined ? forDownloads((onread) => open({ onread })) : open({ socket })
    return yield* Effect.mapError(once(secure.setNoDelay(), "secureConnect"), (error) =>
      secure.authorizationError ? new Unreachable({ detail: error.detail, isUnverified: true }) : error
    )
  }).pipe(Effect.tapError(() => Effect.sync(() => socket?.destroy())))

export const dialProxy = (proxy: URL, caller: Caller): Effect.Effect<Socket, Unreachable> =>
  proxy.protocol === "https:" ? openSecure(endpointAt(proxy), caller) : openPlain(endpointAt(proxy))

export const dial = (to: Endpoint, caller: Caller, isSecure = false): Effect.Effect<Socket, Unreachable> =>
  Effect.gen(function* () {
    const proxy = proxyFor(to, caller.environment, isSecure || to.port !== 80)
    if (proxy === undefined) return yield* isSecure ? openSecure(to, caller) : openPlain(to)
    const socket = yield* dialProxy(proxy, caller)
    const ask = { destHost: to.host, destPort: to.port, authHeader: proxyAuthHeader(proxy) }
    const opened = openConnectTunnel({ ...ask, readyEvent: "connect", dial: () => socket })
    // It waits for this event before it asks.
    socket.emit("connect")
    yield* Effect.tryPromise({ try: () => opened, catch: unreachable })
    return isSecure ? yield* openSecure(to, caller, socket) : socket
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
