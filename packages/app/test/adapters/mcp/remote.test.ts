import { randomUUID } from "node:crypto"
import { Readable } from "node:stream"
import { expect, it } from "@effect/vitest"
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js"
import { createMcpHandler } from "@modelcontextprotocol/server"
import { makeServer } from "../../servers/modernTools.mjs"
import { Home } from "../../support/Home.js"
import { listen } from "../../support/listen.js"
import { inShell, shellExample } from "../../support/manual.js"
import { BIN } from "../../support/paths.js"
import { until } from "../../support/Peer.js"
import { connectSdk } from "../../support/sdkClients.js"

const modernServer = () => {
  const handler = createMcpHandler(makeServer)
  return listen(async (request, response, message) => {
    const gone = new AbortController()
    response.on("close", () => gone.abort())
    const init = {
      method: request.method,
      headers: request.headers,
      body: message && JSON.stringify(message),
      signal: gone.signal
    }
    const answer = await handler.fetch(new Request(`http://127.0.0.1${request.url}`, init))
    response.writeHead(answer.status, Object.fromEntries(answer.headers))
    if (answer.body === null) response.end()
    else
      Readable.fromWeb(answer.body)
        .on("error", () => {})
        .pipe(response)
  })
}

const legacyServer = async () => {
  const sessions = new Map()
  const server = await listen(async (request, response, message) => {
    const id = request.headers["mcp-session-id"]
    if (id !== undefined)
      return sessions.has(id)
        ? sessions.get(id).handleRequest(request, response, message)
        : response.writeHead(404).end()
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => sessions.set(id, transport)
    })
    await makeServer().connect(transport)
    return transport.handleRequest(request, response, message)
  })
  return { ...server, sessions }
}

it.each([
  ["v1", "legacy"],
  ["v2 legacy", "legacy"],
  ["v2 modern", "legacy"],
  ["v2 modern", "modern"]
])("the %s client reaches a %s server through the gate, and its headers reach no file", async (generation, era) => {
  const [home, server] = [new Home(), await (era === "modern" ? modernServer() : legacyServer())]
  const argv = [
    process.execPath,
    BIN,
    "run",
    "--name",
    "a",
    "--url",
    server.url,
    "--header",
    "X-Team: t3am",
    "--header-env",
    "X-Key=KEY",
    "--bearer-env",
    "KEY"
  ]
  const elicit = ({ params }) =>
    params.message.startsWith("highwater") ? { action: "decline" } : { action: "accept", content: { name: "me" } }
  const { client, call } = await connectSdk(
    generation,
    argv,
    { ...home.env, KEY: "s3cr3t" },
    { "elicitation/create": elicit }
  )
  const textOf = async (...args) => (await call(...args)).content[0].text

  await client.listTools()
  expect(await textOf("regional", { region: "Zürich" })).toBe("Zürich")
  expect(await textOf("big", { size: 4 << 20 })).toHaveLength(2 << 20)
  expect(await textOf("elicit")).toContain('"me"')
  const before = JSON.parse(await textOf("seen")).cancelled
  const cancel = new AbortController()
  await expect(call("wait", {}, { signal: cancel.signal, onprogress: () => cancel.abort("enough") })).rejects.toThrow(
    "enough"
  )
  await until(async () => JSON.parse(await textOf("seen")).cancelled > before)
  await call("web")
  expect(await textOf("send", { to: "x" })).toContain("highwater refused")
  await client.close()

  expect(server.calls().some(({ message }) => message.params.name === "send")).toBe(false)
  expect(server.calls()[0].headers).toMatchObject({
    "x-team": "t3am",
    "x-key": "s3cr3t",
    authorization: "Bearer s3cr3t"
  })
  expect(server.calls()[0].headers["mcp-protocol-version"] === "2026-07-28").toBe(era === "modern")
  expect(Object.values(home.snapshot()).join()).not.toMatch(/t3am|s3cr3t/)
  await home.ok("verify")
})

const stream = (response) => response.writeHead(200, { "content-type": "text/event-stream" })

it.each([
  ["HTTP 500", (request, response) => response.writeHead(500).end(JSON.stringify(request.headers))],
  ["HTTP 401", (_, response) => response.writeHead(401).end()],
  ["dropped its stream", (_, response) => stream(response).write(": hello\n\n", () => response.destroy())],
  ["dropped its stream", (_, response) => stream(response).end()],
  ["dropped the connection", (_, response) => response.destroy()],
  [
    "not MCP",
    (request, response) => response.writeHead(200, { "content-type": "application/json" }).end(request.headers["x-key"])
  ],
  ["without answering", (_, response) => response.writeHead(202).end()],
  [
    "--max-message",
    (_, response) => response.writeHead(200, { "content-type": "application/json" }).end(" ".repeat(9000))
  ],
  ["--max-message", (_, response) => stream(response).end(`data: ${"x".repeat(9000)}`)]
])("%s answers the request, which is sent once: %#", async (cause, respond) => {
  const [home, server] = [new Home(), await listen(respond)]
  const peer = home.wrap("a", ["--url", server.url, "--header", "X-Key: s3cr3t", "--max-message", "4096"], [])
  expect((await peer.call("x")).error.message).toContain(cause)
  expect(await peer.end()).toBe(0)
  expect(server.calls()).toHaveLength(1)
  expect([peer.lines, peer.stderr, Object.values(home.snapshot())].join()).not.toContain("s3cr3t")
})

it("a call's bytes reach the server unchanged", async () => {
  const server = await listen((_, response) => response.writeHead(500).end())
  const peer = new Home().wrap("a", ["--url", server.url], [])
  const line =
    '{"jsonrpc":"2.0", "id":1,"method":"tools/call","params":{"name":"x","arguments":{"id":12345678901234567890}}}'
  peer.send(`${line}\n`)
  await peer.next()
  expect(server.requests.map(({ body }) => body)).toEqual([line])
})

it("an expired session fails one call, and the next goes to a new session, which is closed at the end", async () => {
  const server = await legacyServer()
  const peer = new Home().wrap("a", ["--url", server.url], [])
  await peer.initialize()
  expect((await peer.call("echo", { text: "1" })).text).toBe("1")
  server.sessions.clear()
  expect((await peer.call("echo", { text: "2" })).error.message).toContain("session has expired")
  expect((await peer.call("echo", { text: "3" })).text).toBe("3")
  await peer.end()
  expect([peer.lines.length, server.calls().length, server.requests.at(-1).verb]).toEqual([4, 3, "DELETE"])
})

it.each([
  [["--url", "http://me:s3cr3t@127.0.0.1/"], "no user or password"],
  [["--url", "http://127.0.0.1/", "--header", "s3cr3t"], "Name: value"],
  [["--url", "http://127.0.0.1/", "--header", "A: s3cr3t\r\nB: c"], "line break"],
  [["--url", "http://127.0.0.1/", "--header-env", "A=UNSET"], "UNSET"],
  [["--url", "http://127.0.0.1/", "--", "node"], "not both"]
])("%j is a wrong call that repeats no credential", async (flags, cause) => {
  const { status, stderr } = await new Home().cli("run", "--name", "a", ...flags)
  expect([status, stderr.includes(cause), stderr.includes("s3cr3t")]).toEqual([2, true, false])
})

it("the manual's example sends the token from its variable", async () => {
  const [home, server] = [new Home(), await legacyServer()]
  const script = shellExample("docs/deployment.md", 1).replace(/https:\S+/, server.url)
  const peer = home.start(inShell(script, "exec"), { GITHUB_TOKEN: "t0ken" })
  await peer.initialize()
  expect(server.requests[0].headers.authorization).toBe("Bearer t0ken")
})
