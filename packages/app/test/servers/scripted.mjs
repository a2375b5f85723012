// A server that does whatever a call's arguments say. It exits at the end of its input, unless a call said "stay".
import { spawn } from "node:child_process"
import { appendFileSync, existsSync, readFileSync } from "node:fs"
import { createInterface } from "node:readline"
import { setTimeout as sleep } from "node:timers/promises"

const { RECEIVED, TOOLS } = process.env
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`)
const offered = () => (TOOLS && existsSync(TOOLS) ? JSON.parse(readFileSync(TOOLS, "utf8")) : { pages: [[]] })

const perform = async (id, args) => {
  for (const message of args.first ?? []) {
    if (typeof message === "string") process.stdout.write(message)
    else send(message)
  }
  if (args.stay) {
    process.on("SIGTERM", () => {})
    setTimeout(() => process.exit(), 60_000)
  }
  if (args.exit !== undefined) process.exit(args.exit)
  if (args.delay) await sleep(args.delay)
  for (let tries = 0; args.awaitFile && !existsSync(args.awaitFile) && tries < 3000; tries++) await sleep(10)
  if (args.silent) return
  if (args.error) return send({ id, error: { code: 1, message: args.error } })
  const helper =
    args.helper &&
    spawn(process.execPath, ["-e", "setTimeout(() => {}, 60000)"], {
      stdio: "ignore",
      detached: process.platform === "win32"
    })
  helper?.unref?.()
  const about = { pid: process.pid, helper: helper?.pid, env: process.env, argv: process.argv.slice(2) }
  const text = args.about ? JSON.stringify(about) : (args.text ?? "x".repeat(args.size ?? 2))
  send({ id, result: { content: [{ type: "text", text }], ...args.result } })
}

createInterface({ input: process.stdin }).on("line", (line) => {
  if (RECEIVED) appendFileSync(RECEIVED, `${line}\n`)
  const { id, method, params } = JSON.parse(line)
  if (id === undefined || method === undefined) return
  if (method === "initialize") {
    const { instructions } = offered()
    send({
      id,
      result: {
        protocolVersion: params?.protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: "scripted", version: "1" },
        instructions
      }
    })
  } else if (method === "server/discover" && offered().legacy) {
    send({ id, error: { code: -32601, message: "Method not found" } })
  } else if (method === "tools/list") {
    const [{ pages }, page] = [offered(), Number(params?.cursor ?? 0)]
    send({ id, result: { tools: pages[page], nextCursor: page + 1 < pages.length ? String(page + 1) : undefined } })
  } else void perform(id, params?.arguments ?? params ?? {})
})
