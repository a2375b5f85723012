import { once } from "node:events"
import { connect, createServer } from "node:net"
import { expect, it } from "@effect/vitest"
import { onTestFinished } from "vitest"
import { listeningPorts } from "../../src/sandbox/bubblewrap/proc.js"

it("finds every listener among open connections, and takes no connection for one", async () => {
  const servers = Array.from({ length: 20 }, () => createServer((socket) => socket.resume()).listen(0, "127.0.0.1"))
  await Promise.all(servers.map((server) => once(server, "listening")))
  const ports = servers.map((server) => server.address().port)
  const clients = ports.map((port) => connect(port, "127.0.0.1"))
  onTestFinished(() => (clients.forEach((client) => client.end()), servers.forEach((server) => server.close())))
  await Promise.all(clients.map((client) => once(client, "connect")))
  const found = [...listeningPorts("self").keys()]
  expect(found).toEqual(expect.arrayContaining(ports))
  expect(clients.filter(({ localPort }) => found.includes(localPort))).toEqual([])
})
