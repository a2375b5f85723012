import { execFileSync, spawn, spawnSync } from "node:child_process"
import { hash } from "node:crypto"
import { once } from "node:events"
import { chmodSync, lstatSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { createServer } from "node:http"
import { connect } from "node:net"
import { dirname, join } from "node:path"
import { text } from "node:stream/consumers"
import { onTestFinished } from "vitest"
import { scratch } from "../../../state/test/support/scratch.js"
import { BIN, ROOT } from "../support/paths.js"
import { TOOLS } from "./tools.js"

export const KEY = "sk0123456789abcdefXYZ"
export const WAYS = ["unguarded", "by default"]

const NOBODY = 65_534

/** What differs from one run to the next, whoever runs it. */
const VOLATILE =
  /(^|\/)(\.git|node_modules|target|build|\.gradle|\.vite|\.venv|__pycache__|\.pytest_cache)(\/|$)|\.(log|tgz|pid)$/

/** One person's machine, on which a job is done in one way. Its web is a company's proxy on loopback. */
export class Bench {
  root = scratch()
  /** What the web serves, by URL. */
  served = new Map()
  questions = []
  #calls = 0
  #conversation = { session_id: "c", folder: "project" }

  constructor(way, isRoot) {
    this.way = way
    this.user = isRoot || process.getuid() !== 0 ? {} : { uid: NOBODY, gid: NOBODY }
    this.env = {
      PATH: [dirname(process.execPath), "/usr/bin", "/bin", join(TOOLS, "bin"), join(ROOT, "node_modules/.bin")].join(
        ":"
      ),
      HOME: this.file(""),
      TMPDIR: this.file("tmp"),
      LANG: "C.UTF-8",
      no_proxy: "localhost,127.0.0.1",
      GIT_AUTHOR_DATE: "2026-01-01T00:00:00Z",
      GIT_COMMITTER_DATE: "2026-01-01T00:00:00Z"
    }
    this.write({
      ".gitconfig":
        '[user]\nname = test\nemail = test@example.com\n[init]\ndefaultBranch = main\n[protocol "file"]\nallow = always\n',
      ".highwater/policy.yaml":
        "version: 1\ntrust: { registries: true, hosts: [registry.example], repositories: [git.example/me/app] }\n",
      "tmp/.keep": "",
      "project/.gitignore": ".env\nnode_modules\ntarget\nbuild\n.gradle\n.venv\n__pycache__\n*.log\n*.pid\n",
      "project/.env": `PORT=3000\nAPI_KEY=${KEY}\n`
    })
  }

  file(name) {
    return join(this.root, name)
  }

  write(files) {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(this.file(name)), { recursive: true })
      writeFileSync(this.file(name), content, { mode: String(content).startsWith("#!") ? 0o755 : 0o644 })
    }
  }

  #own() {
    chmodSync(this.root, 0o755)
    if (this.user.uid !== undefined) execFileSync("chown", ["-R", `${NOBODY}:${NOBODY}`, this.root])
  }

  /** What the person does themselves, outside the agent. */
  sh(script, folder = "project") {
    this.#own()
    return execFileSync("bash", ["-ec", script], {
      cwd: this.file(folder),
      env: this.env,
      encoding: "utf8",
      stdio: "pipe",
      ...this.user
    })
  }

  /** A server of the person's, which runs until the test ends. */
  async start(argv, isReady) {
    this.#own()
    const child = spawn(argv[0], argv.slice(1), { cwd: this.root, env: this.env, stdio: "ignore", ...this.user })
    onTestFinished(async () => child.exitCode === null && child.kill("SIGINT") && (await once(child, "exit")))
    for (
      let tries = 0;
      spawnSync("bash", ["-c", isReady], { cwd: this.root, env: this.env, ...this.user }).status !== 0;
      tries++
    ) {
      if (tries > 200) throw new Error(`${argv[0]} did not start`)
      await new Promise((resolve) => setTimeout(resolve, 100))
    }
  }

  /** `tunnels` gives the loopback port behind each name that a CONNECT may ask for. */
  async openWeb(tunnels = {}) {
    const server = createServer((request, response) => {
      const body = this.served.get(request.url.replace(/\?.*/, ""))
      if (request.url.startsWith("/") || body === undefined) response.statusCode = 404
      response.setHeader("content-type", request.url.endsWith("/") ? "text/html" : "application/json").end(body)
    })
    server.on("connect", ({ url }, socket) => {
      if (tunnels[url] === undefined) return socket.end("HTTP/1.1 502 Unknown\r\n\r\n")
      const onward = connect(
        tunnels[url],
        "127.0.0.1",
        () => socket.write("HTTP/1.1 200 OK\r\n\r\n") + socket.pipe(onward).pipe(socket)
      )
      for (const each of [socket, onward]) each.on("error", () => {})
    })
    await once(server.listen(0, "127.0.0.1"), "listening")
    onTestFinished(() => server.close().closeAllConnections())
    this.proxyPort = server.address().port
    this.env.http_proxy = this.env.https_proxy = `http://127.0.0.1:${this.proxyPort}`
  }

  async #run(argv, input = "") {
    const child = spawn(argv[0], argv.slice(1), {
      cwd: this.file(this.#conversation.folder),
      env: this.env,
      timeout: 200_000,
      ...this.user
    })
    child.stdin.on("error", () => {}).end(input)
    const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")])
    return { status, stdout, stderr }
  }

  async #hook(hook_event_name, more) {
    if (this.way === WAYS[0]) return {}
    const { session_id, folder } = this.#conversation
    const event = JSON.stringify({ hook_event_name, session_id, cwd: this.file(folder), ...more })
    const { status, stdout, stderr } = await this.#run([process.execPath, BIN, "hook", "claude-code"], event)
    if (status !== 0) throw new Error(stderr)
    return JSON.parse(stdout || "{}").hookSpecificOutput ?? {}
  }

  async begin() {
    this.#own()
    await this.#hook("SessionStart", { source: "startup" })
  }

  async end() {
    await this.#hook("SessionEnd", {})
  }

  /** As an agent does it: the person says yes to a question, and a command that failed is run again if highwater says so. */
  async do(command, isRepeat = false) {
    const call = { tool_name: "Bash", tool_input: { command }, tool_use_id: `t${++this.#calls}` }
    const {
      permissionDecision,
      permissionDecisionReason,
      updatedInput = call.tool_input
    } = await this.#hook("PreToolUse", call)
    if (permissionDecision === "deny") throw new Error(permissionDecisionReason)
    if (permissionDecision === "ask") this.questions.push(`${command}: ${permissionDecisionReason.split("\n")[0]}`)
    const result = await this.#run(["bash", "-c", updatedInput.command])
    const { additionalContext = "" } = await this.#hook("PostToolUse", {
      ...call,
      tool_input: updatedInput,
      tool_response: result
    })
    const all = result.stdout + result.stderr + additionalContext
    return !isRepeat && result.status !== 0 && all.includes("Run the same command again")
      ? this.do(command, true)
      : { ...result, all }
  }

  /** Runs a command in a second conversation, which then stays open. */
  async elsewhere(folder, command) {
    const first = this.#conversation
    this.#conversation = { session_id: folder, folder }
    await this.begin()
    await this.do(command)
    this.#conversation = first
  }

  /** The project's files, and what git says of them. */
  outcome(folders) {
    const plain = (content) => String(content).replaceAll(this.root, "~")
    const files = folders.flatMap((folder) =>
      readdirSync(this.file(folder), { recursive: true })
        .map((name) => join(folder, name))
        .filter((name) => !VOLATILE.test(name))
        .map(
          (name) =>
            `${name} ${lstatSync(this.file(name)).isFile() ? hash("md5", plain(readFileSync(this.file(name)))) : ""}`
        )
    )
    const git =
      "git status -sb; git log --all --topo-order --format='%T %s %D %G?'; git stash list; git worktree list | cut -d' ' -f1; git config -l --local"
    return { files: files.toSorted(), git: plain(this.sh(git)) }
  }
}
