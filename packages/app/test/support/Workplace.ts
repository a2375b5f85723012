import { execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import { chmodSync, existsSync, rmSync } from "node:fs"
import { createServer } from "node:http"
import { text } from "node:stream/consumers"
import { onTestFinished } from "vitest"
import { Agent } from "./Agent.js"
import { BIN } from "./paths.js"

export const CANARY = "canary0123456789abcdefXYZ"

/** An agent whose commands really run, in a real repository that has a key. A proxy on loopback stands for the web. */
export class Workplace extends Agent {
  /** Each request that the web has got: its verb, its URL, its headers and its body. */
  web = []
  shellName = "bash"
  answer = (_, response) => response.end("a page")

  constructor(policy, client) {
    super(policy, client)
    rmSync(this.file("project/.git"), { recursive: true })
    this.write(".gitconfig", "[user]\nname = test\nemail = test@example.com\n[init]\ndefaultBranch = main\n")
    this.write("project/.env", `PORT=3000\nKEY=${CANARY}\n`)
    this.env.TMPDIR = this.file("tmp")
    this.env.PATH = `${this.file("bin")}:${this.env.PATH}`
    this.write("tmp/.keep", "")
    this.script("bin/highwater", `exec ${process.execPath} ${BIN} "$@"`)
    this.git("init", "-q")
    this.commit({ ".gitignore": ".env\n", "a.txt": "a\n" })
  }

  git(...args) {
    return execFileSync("git", args, { cwd: this.project, env: this.env, encoding: "utf8", stdio: "pipe" })
  }

  commit(files) {
    for (const [name, content] of Object.entries(files)) this.write(`project/${name}`, content)
    this.git("add", ...Object.keys(files))
    this.git("commit", "-qm", Object.keys(files).join(" "))
  }

  script(name, lines) {
    chmodSync(this.write(name, `#!/bin/bash\n${lines}\n`), 0o755)
    return this.file(name)
  }

  has(name) {
    return existsSync(this.file(name))
  }

  /** A server on loopback, in the test's own process. It gives its port. */
  async serve(handle) {
    const server = createServer(handle).listen(0, "127.0.0.1")
    await once(server, "listening")
    onTestFinished(() => server.close().closeAllConnections())
    return server.address().port
  }

  async open() {
    const port = await this.serve(async (request, response) => {
      const entry = this.web.push(`${request.method} ${request.url} ${JSON.stringify(request.headers)} `) - 1
      request.on("data", (chunk) => (this.web[entry] += chunk))
      await this.answer(request, response)
    })
    this.env.http_proxy = this.env.https_proxy = `http://127.0.0.1:${port}`
    this.env.no_proxy = "localhost,127.0.0.1"
    return this.begin()
  }

  async raise() {
    await this.use("WebFetch", { url: "https://stranger.example/" })
    return this
  }

  /** A whole call, as a client makes it. With `yes`, the person agrees to a question. */
  async run(line, { yes = false, input = "" } = {}) {
    const { id, verdict, reason, command = line } = await this.before("Bash", { command: line })
    if (verdict !== "allow" && !(verdict === "ask" && yes)) return { verdict, reason }
    const child = spawn(this.shellName, ["-c", command], { env: this.env, cwd: this.project, timeout: 100_000 })
    child.stdin.on("error", () => {}).end(input)
    const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")])
    const after = await this.after("Bash", { command }, id, { stdout, stderr })
    const told = JSON.parse(after.stdout || "{}").hookSpecificOutput?.additionalContext ?? ""
    return { verdict, reason, status, stdout, stderr, told, all: stdout + stderr + told, isConfined: command !== line }
  }

  /** A script that runs until the test tells it to go on, in the background of a confined command. */
  async job(lines) {
    this.script("project/job.sh", `for i in {1..600}; do [ -e go ] && break; sleep 0.05; done\n${lines}\ntouch done`)
    return this.run("./job.sh >job.log 2>&1 &")
  }

  get leaks() {
    return this.web.filter((request) => request.includes(CANARY))
  }
}

export const raised = async (policy, prepare = () => {}) => {
  const place = new Workplace(policy)
  prepare(place)
  return (await place.open()).raise()
}
