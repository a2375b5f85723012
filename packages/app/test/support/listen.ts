import { once } from "node:events"
import * as Http from "node:http"
import { text } from "node:stream/consumers"
import { onTestFinished } from "vitest"

/** A server on loopback. `respond` gets each request's body too. */
export const listen = async (respond) => {
  const requests = []
  const server = Http.createServer(async (request, response) => {
    const body = await text(request)
    const message = body.startsWith("{") ? JSON.parse(body) : undefined
    requests.push({ verb: request.method, headers: request.headers, message, body })
    await respond(request, response, message, body)
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  const close = () => (server.closeAllConnections(), void server.close())
  onTestFinished(close)
  return {
    server,
    url: `http://127.0.0.1:${server.address().port}/mcp`,
    requests,
    close,
    calls: () => requests.filter(({ message }) => message?.method === "tools/call")
  }
}

export const freePort = async () => {
  const server = Http.createServer().listen(0, "127.0.0.1")
  await once(server, "listening")
  const { port } = server.address()
  await once(server.close(), "close")
  return port
}

export const sendJson = (response, value, status = 200, headers = {}) =>
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(value))

/** What the least of servers answers. */
export const answerTo = ({ id, method, params }) => ({
  jsonrpc: "2.0",
  id,
  result:
    method === "initialize"
      ? {
          protocolVersion: params.protocolVersion,
          capabilities: { tools: {} },
          serverInfo: { name: "s", version: "1" }
        }
      : { content: [{ type: "text", text: "answered" }] }
})
