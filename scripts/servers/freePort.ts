import { ok } from "node:assert"
import { once } from "node:events"
import * as Net from "node:net"

/** A port on loopback that nothing listens on just now. */
export const freePort = async (): Promise<number> => {
  const server = Net.createServer().listen(0, "127.0.0.1")
  await once(server, "listening")
  const address = server.address()
  await once(server.close(), "close")
  ok(typeof address === "object" && address !== null)
  return address.port
}
