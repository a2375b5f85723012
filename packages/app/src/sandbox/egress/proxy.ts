/** The one way out of a sandbox. It is a bundle of its own, which the resident loads at the first connection. */

import type { Server } from "node:http"
import { createHttpProxyServer } from "@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js"
import { resolveParentProxy } from "@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js"
import type { Environment } from "../../model/Machine.js"

export type Parent = Readonly<Record<"http" | "https" | "noProxy", string | undefined>>

/** The person's own proxy, which comes after ours. */
export const parentOf = (environment: Environment): Parent => {
  const setting = (name: string): string | undefined => environment[name] ?? environment[name.toLowerCase()]
  return { http: setting("HTTP_PROXY"), https: setting("HTTPS_PROXY"), noProxy: setting("NO_PROXY") }
}

/** No name is resolved before `mayConnect` has said yes. */
export const makeProxy = (
  mayConnect: (host: string, port: number, socket: object) => Promise<boolean>,
  parent: Parent,
  proxyAuthToken: string | undefined
): Server =>
  createHttpProxyServer({
    proxyAuthToken,
    filter: (port, host, socket) => mayConnect(host, port, socket),
    parentProxy: resolveParentProxy(parent)
  })
