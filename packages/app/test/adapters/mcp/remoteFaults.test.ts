import * as Net from "node:net"
import { expect, it } from "@effect/vitest"
import { Home, LiveHome } from "../../support/Home.js"
import { answerTo, listen, sendJson } from "../../support/listen.js"
import { until } from "../../support/Peer.js"

const EVENTS = { "content-type": "Text/Event-Stream" }
const event = (message) => `data: ${JSON.stringify(message)}\n\n`

/** A wrapper on a server that is ordinary wherever `special` gives nothing. */
const wrapped = async (special, home = new Home(), address = (url) => url) => {
  const server = await listen((request, response, message) => {
    if (special(request, response, message ?? {})) return
    if (message?.id === undefined || message.method === undefined) response.writeHead(message ? 202 : 405).end()
    else sendJson(response, answerTo(message), 200, { "mcp-session-id": `s${server.requests.length}` })
  })
  return { server, peer: home.wrap("a", ["--url", address(server.url, server)], []) }
}
const called = async (special, ...rest) => {
  const { peer } = await wrapped(special, ...rest)
  await peer.initialize()
  return JSON.stringify(await peer.call("x"))
}
const onCall = (respond) => (_, response, message) => message.method === "tools/call" && respond(response, message)

it.each([
  [403, { "www-authenticate": 'Bearer error="insufficient_scope", scope="write"' }, /scope.*write/],
  [429, { "retry-after": "120" }, /120/],
  [302, { location: "http://elsewhere.example/mcp" }, /elsewhere\.example/]
])("a %i is explained", async (status, headers, explanation) => {
  expect(await called(onCall((response) => response.writeHead(status, headers).end()))).toMatch(explanation)
})

it("a stale session that is answered with 400 is renewed", async () => {
  const stale = (request, response, { method }) =>
    method === "tools/call" &&
    request.headers["mcp-session-id"] === "s1" &&
    sendJson(response, { error: { message: "No valid session ID provided" } }, 400)
  const { peer } = await wrapped(stale)
  await peer.initialize()
  expect((await peer.call("x")).error.message).toContain("session has expired")
  expect((await peer.call("x")).text).toBe("answered")
})

it("a resumed stream that closes with no event is resumed from the same id", async () => {
  let [call, resumptions] = [undefined, 0]
  const answer = await called((request, response, message) => {
    if (message.method === "tools/call")
      return (call = message) && response.writeHead(200, EVENTS).end("id: 7\nretry: 10\ndata: \n\n")
    return (
      request.headers["last-event-id"] === "7" &&
      response.writeHead(200, EVENTS).end(++resumptions === 1 ? "" : event(answerTo(call)))
    )
  })
  expect([answer.includes("answered"), resumptions]).toEqual([true, 2])
})

it("the stream of the server's own messages is taken up again after an outage, which is told once", async () => {
  let tries = 0
  const { peer } = await wrapped((request, response) => {
    if (request.method !== "GET") return false
    if (++tries === 1) return response.writeHead(200, EVENTS).end("id: 4\nretry: 10\ndata: \n\n")
    if (tries < 9) return tries % 2 === 0 ? response.writeHead(503).end() : response.destroy()
    const params = { level: "info", data: `after ${request.headers["last-event-id"]}` }
    return response.writeHead(200, EVENTS).write(event({ jsonrpc: "2.0", method: "notifications/message", params }))
  })
  const told = peer.next(({ method }) => method === "notifications/message")
  await peer.initialize()
  expect((await told).params.data).toBe("after 4")
  expect(peer.stderr.match(/keeps trying/g)).toHaveLength(1)
})

const MODERN = { _meta: { "io.modelcontextprotocol/protocolVersion": "2026-07-28" } }
const marked = (name, property) => ({ name, inputSchema: { type: "object", properties: { region: property } } })
const listing = (_, response, { id, method }) => {
  const tools = [
    marked("spaced", { type: "string", "x-mcp-header": "Two Words" }),
    marked("x", { type: "string", "x-mcp-header": "Region" }),
    marked("fraction", { type: "number", "x-mcp-header": "Region" }),
    marked("listed", { type: "array", items: { type: "string", "x-mcp-header": "Region" } })
  ]
  return method === "tools/list" && sendJson(response, { jsonrpc: "2.0", id, result: { tools } })
}

it("a tool with an invalid x-mcp-header is left out of the list, and named", async () => {
  const { peer } = await wrapped(listing)
  expect((await peer.request("tools/list", MODERN)).result.tools.map(({ name }) => name)).toEqual(["x"])
  await until(() => ["spaced", "fraction", "listed"].every((name) => peer.stderr.includes(name)))
})

it("a call from a list that the client kept has its Mcp-Param headers", async () => {
  const { peer, server } = await wrapped(listing)
  expect((await peer.call("x", { region: "Zürich" }, MODERN)).text).toBe("answered")
  expect(server.calls()[0].headers["mcp-param-region"]).toBe(`=?base64?${Buffer.from("Zürich").toString("base64")}?=`)
  expect(peer.messages).toHaveLength(1)
})

it("a ping during initialize is answered", async () => {
  let finish
  const { peer } = await wrapped((_, response, message) => {
    if (message.id === "p") finish()
    if (message.method !== "initialize") return false
    finish = () => response.end(event(answerTo(message)))
    response.writeHead(200, EVENTS).write(event({ jsonrpc: "2.0", id: "p", method: "ping" }))
    return true
  })
  const ready = peer.initialize()
  await until(() => peer.messages.some(({ method }) => method === "ping"))
  peer.send({ jsonrpc: "2.0", id: "p", result: {} })
  await ready
  expect(JSON.stringify(await peer.call("x"))).toContain("answered")
})

it("an answer passes as it was written, whatever its shape and its numbers", async () => {
  const home = new Home()
  const result = '{"odd":12345678901234567890123,"_meta":7}'
  await called(
    onCall((response, { id }) =>
      response.writeHead(200, EVENTS).end(`data: {"jsonrpc":"2.0","id":${id},"result":${result}}\n\n`)
    ),
    home
  )
  expect(home.records().findLast(({ type }) => type === "result").payload.text).toContain(result)
})

it("a server that speaks only the older SSE transport is reached", async () => {
  let stream
  const older = (request, response, message) => {
    if (request.method === "GET")
      return (stream = response.writeHead(200, EVENTS)).write("event: endpoint\ndata: /messages\n\n") || true
    if (request.url !== "/messages") return response.writeHead(405).end()
    if (message.id !== undefined) stream.write(event(answerTo(message)))
    return response.writeHead(202).end()
  }
  expect(await called(older)).toContain("answered")
})

it("HTTPS_PROXY is used, and NO_PROXY is kept to", async () => {
  const [home, asked] = [new LiveHome(), []]
  const proxy = await listen((_, response) => response.writeHead(502).end())
  proxy.server.on("connect", ({ url }, socket) => (asked.push(url), socket.end("HTTP/1.1 502 No\r\n\r\n")))
  const closed = Net.createServer((socket) => socket.destroy()).listen(0, "127.0.0.1")
  await until(() => closed.listening)
  const target = `localhost:${closed.address().port}`
  for (const NO_PROXY of ["localhost", "other.example"]) {
    Object.assign(home.env, { HTTPS_PROXY: new URL(proxy.url).origin, NO_PROXY })
    await home.wrap("a", ["--url", `https://${target}/mcp`], []).request("ping")
    expect([...new Set(asked)]).toEqual(NO_PROXY === "localhost" ? [] : [target])
  }
  closed.close()
})
