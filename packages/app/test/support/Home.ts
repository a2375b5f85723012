import { execFile } from "node:child_process"
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect } from "@effect/vitest"
import { onTestFinished } from "vitest"
import { scratch } from "../../../state/test/support/scratch.js"
import { runCommand, startCommand } from "./inProcess.js"
import { BIN, testServer } from "./paths.js"
import { Peer } from "./Peer.js"

/** For the scripted server, under any name here. Each tool's name says what the policy makes of it. */
export const POLICY = `
version: 1
servers:
  a: &server
    rules:
      - { tool: secret, class: secret }
      - { tool: web, class: public, untrusted: true }
      - { tool: forbidden, verdict: deny }
      - { tool: "send*", sends: public }
      - { method: tools/call, sends: none, untrusted: false }
  b: *server
`

/** A user with a home of their own, who runs highwater in the test's own process. */
export class Home {
  root = scratch()
  path = join(this.root, "home")
  env = { PATH: process.env.PATH, HOME: this.root, TMPDIR: this.root, HIGHWATER_HOME: this.path }

  constructor(policy = POLICY) {
    if (policy !== null) this.write("home/policy.yaml", policy)
  }

  file(name) {
    return join(this.root, name)
  }

  write(name, content) {
    mkdirSync(dirname(this.file(name)), { recursive: true, mode: 0o700 })
    writeFileSync(this.file(name), content)
    return this.file(name)
  }

  read(name) {
    return readFileSync(this.file(name), "utf8")
  }

  /** Runs a program with this text as its input. */
  exec(argv, input = "") {
    return new Promise((resolve) => {
      const options = { env: this.env, cwd: this.root, maxBuffer: 1 << 28 }
      const child = execFile(argv[0], argv.slice(1), options, (error, stdout, stderr) =>
        resolve({ status: error?.code ?? 0, stdout, stderr })
      )
      child.stdin.on("error", () => {}).end(input)
    })
  }

  bin(...args) {
    return this.exec([process.execPath, BIN, ...args])
  }

  cli(...args) {
    return this.isLive ? this.bin(...args) : runCommand(args, { env: this.env, cwd: this.root })
  }

  /** The output of a command that must succeed. */
  async ok(...args) {
    const { status, stdout, stderr } = await this.cli(...args)
    expect(status, stdout + stderr).toBe(0)
    return stdout
  }

  async json(...args) {
    return JSON.parse((await this.cli(...args, "--json")).stdout)
  }

  start(argv, env = {}) {
    const options = { env: { ...this.env, ...env }, cwd: this.root }
    const isOurs = argv[1] === BIN && !this.isLive && env.NODE_OPTIONS === undefined
    const peer = new Peer(argv, options, isOurs ? startCommand(argv.slice(2), options) : undefined)
    onTestFinished(async () => {
      peer.child.kill("SIGTERM")
      peer.child.kill("SIGCONT")
      await peer.exited
    })
    return peer
  }

  wrap(name = "a", flags = [], server = testServer("scripted")) {
    const argv = [
      process.execPath,
      BIN,
      "run",
      "--name",
      name,
      ...flags,
      ...(server.length === 0 ? [] : ["--", ...server])
    ]
    return this.start(argv, { RECEIVED: this.file(`${name}.received`), TOOLS: this.file("tools.json") })
  }

  /** The lines that the scripted server under this name has read. */
  received(name = "a") {
    return existsSync(this.file(`${name}.received`)) ? this.read(`${name}.received`).split("\n").slice(0, -1) : []
  }

  lines(session = "default") {
    return this.read(`home/journal/${session}.jsonl`).split("\n").slice(0, -1)
  }

  records(session = "default") {
    return this.lines(session).map((line) => JSON.parse(line).record)
  }

  async state(...args) {
    const { taint, untrusted } = await this.json("session", "show", ...args)
    return untrusted ? `${taint}, untrusted` : taint
  }

  /** Makes these calls through one wrapper, which then ends. */
  async play(calls, flags = []) {
    const peer = this.wrap("a", flags)
    const results = []
    for (const call of calls) results.push(await (typeof call === "string" ? peer.call(call) : peer.call(...call)))
    expect(await peer.end(), peer.stderr).toBe(0)
    return results
  }

  /** Every file below the home, with its bytes. */
  snapshot() {
    const names = readdirSync(this.path, { recursive: true }).filter((name) => statSync(join(this.path, name)).isFile())
    return Object.fromEntries(names.map((name) => [name, readFileSync(join(this.path, name), "latin1")]))
  }
}

/** The same with the built bin, for what only a real process shows. */
export class LiveHome extends Home {
  isLive = true
}
