/** The one way out of a sandbox. It is a bundle of its own, which a supervisor loads at the first connection. */

import type { Server } from "node:http"
import { createHttpProxyServer } from "@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js"
import { resolveParentProxy } from "@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js"
import type { Environment } from "../model/Machine.js"

/** No name is resolved before `mayConnect` has said yes. The command's own proxy, if it had one, comes after this. */
export const makeProxy = (
  mayConnect: (host: string, port: number, socket: object) => Promise<boolean>,
  environment: Environment,
  proxyAuthToken: string | undefined
): Server => {
  const setting = (name: string): string | undefined => environment[name] ?? environment[name.toLowerCase()]
  return createHttpProxyServer({
    proxyAuthToken,
    filter: (port, host, socket) => mayConnect(host, port, socket),
    parentProxy: resolveParentProxy({
      http: setting("HTTP_PROXY"),
      https: setting("HTTPS_PROXY"),
      noProxy: setting("NO_PROXY")
    })
  })
}
