// Answers each frame on a socket, as a servant in raw Node would.
import { connect } from "node:net"
import { onJsonLines } from "./lines.mjs"

const socket = connect(process.argv[2])
onJsonLines(socket, ({ id, payload }) => {
  socket.write(`${JSON.stringify({ v: 1, type: "signal.result", re: id, ts: new Date().toISOString(), payload })}\n`)
})
