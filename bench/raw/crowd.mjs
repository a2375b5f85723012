// Leaves dead sockets in a folder, and listens on loopback ports until its input ends.
import { once } from "node:events"
import { renameSync } from "node:fs"
import { createServer } from "node:net"

const [folder, sockets, ports] = process.argv.slice(2)
for (let index = 0; index < Number(sockets); index++) {
  const server = createServer().listen(`${folder}/live`)
  await once(server, "listening")
  // Closing removes the name that it was bound to, so the socket gets another first.
  renameSync(`${folder}/live`, `${folder}/dead${index}.sock`)
  await once(server.close(), "close")
}
for (let index = 0; index < Number(ports); index++)
  await once(createServer((socket) => socket.destroy()).listen(0, "127.0.0.1"), "listening")
console.log("ready")
process.stdin.on("end", () => process.exit(0)).resume()
