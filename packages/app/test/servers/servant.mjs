// The scripted server, as a servant that writes its own frames. Its argument says how it behaves.
import { appendFileSync, writeFileSync } from "node:fs"
import { connect } from "node:net"
import { createInterface } from "node:readline"

const behaviour = process.argv[2]
const { AGENTWEAVE_CONTROL_PIPE: address, AGENTWEAVE_CONTROL_TOKEN: token } = process.env
writeFileSync("servant.pid", String(process.pid))
const socket = connect(address).on("error", () => {})
const send = (frame) => socket.write(`${JSON.stringify({ v: 1, ...frame })}\n`)
const linger = () => setTimeout(() => process.exit(), 60_000)

send({
  type: "hello",
  payload: { proto_min: 1, proto_max: 1, token: behaviour === "wrong-token" ? "0".repeat(64) : token }
})
if (behaviour === "wrong-token") linger()
else process.stdin.on("end", () => setTimeout(() => process.exit(), 50))

createInterface({ input: socket }).on("line", (line) => {
  appendFileSync("servant.frames", `${line}\n`)
  const { type, id, payload } = JSON.parse(line)
  if (type === "signal.evaluate" && !payload.ids.includes("slow")) {
    send({
      type: "signal.result",
      re: id,
      payload: { results: payload.ids.map((id) => ({ id, status: id === "bad" ? "fail" : "pass" })) }
    })
  }
  if (type !== "hello.ack") return
  if (behaviour === "raise") send({ type: "label.raise", id: "r", payload: { class: "secret", untrusted: false } })
  if (behaviour === "garble") socket.write("not a frame\n")
  if (behaviour === "hang-up" || behaviour === "hang-up-and-exit") socket.end()
  if (behaviour === "hang-up-and-exit") setTimeout(() => process.exit(7), 100)
})

await import("./scripted.mjs")
