import { spawn, spawnSync } from "node:child_process"
import { once } from "node:events"
import { createInterface } from "node:readline"
import { setTimeout as sleep } from "node:timers/promises"

/** A client that speaks raw lines to a process. */
export class Peer {
  lines = []
  stderr = ""
  #waiting = new Set()
  #nextId = 1
  #closed = false

  constructor(argv, options = {}, child = spawn(argv[0], argv.slice(1), options)) {
    this.child = child
    this.child.stdin.on("error", () => {})
    this.child.stderr.on("data", (text) => (this.stderr += text))
    this.reader = createInterface({ input: this.child.stdout }).on("line", (line) => {
      this.lines.push(line)
      for (const check of this.#waiting) check(JSON.parse(line))
    })
    this.exited = once(this.child, "close").then(([status, signal]) => {
      this.#closed = true
      for (const check of this.#waiting) check(undefined)
      return status ?? signal
    })
  }

  get messages() {
    return this.lines.map((line) => JSON.parse(line))
  }

  send(message) {
    this.child.stdin.write(
      typeof message === "string" || Buffer.isBuffer(message)
        ? message
        : `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`
    )
  }

  /** The next message that passes the test. */
  next(test = () => true) {
    return new Promise((resolve, reject) => {
      const check = (message) => {
        if (message !== undefined && !test(message)) return
        this.#waiting.delete(check)
        if (message === undefined) reject(new Error(`it ended first: ${this.stderr}`))
        else resolve(message)
      }
      if (this.#closed) check(undefined)
      else this.#waiting.add(check)
    })
  }

  request(method, params, id = this.#nextId++) {
    const answer = this.next((message) => message.id === id && message.method === undefined)
    this.send({ id, method, params })
    return answer
  }

  async call(name, args = {}, more = {}) {
    const { result, error } = await this.request("tools/call", { name, arguments: args, ...more })
    return { ...result, error, text: result?.content?.[0]?.text, refusal: result?.["_meta"]?.["highwater/refusal"] }
  }

  /** "allow", or the refusal's verdict. */
  async verdict(name, args) {
    const { refusal, error } = await this.call(name, args)
    return error?.message ?? refusal?.verdict ?? "allow"
  }

  async initialize(capabilities = {}) {
    const answer = await this.request("initialize", {
      protocolVersion: "2025-11-25",
      capabilities,
      clientInfo: { name: "test", version: "1" }
    })
    this.send({ method: "notifications/initialized" })
    return answer
  }

  end() {
    this.child.stdin.end()
    return this.exited
  }
}

export const until = async (condition, what = String(condition)) => {
  for (let tries = 0; tries < 1500; tries++) {
    if (await condition()) return
    await sleep(20)
  }
  throw new Error(`never came true: ${what}`)
}

/** A zombie has ended, even where nothing reaps it. */
export const isRunning = (pid) =>
  /^[^Z]/.test(spawnSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).stdout.trim())
