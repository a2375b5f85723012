/**
 * What socat does in a sandbox on Linux, for macOS. `part FLAGS WORDS…` does what part.sh does, and `tunnel HOST PORT`
 * is ssh's ProxyCommand.
 */

import { type ChildProcess, spawn } from "node:child_process"
import { once } from "node:events"
import { closeSync, constants, fstatSync, openSync, readFileSync, writeFileSync } from "node:fs"
import { request } from "node:http"
import { connect } from "node:net"
import { createInterface } from "node:readline"
import { setTimeout as sleep } from "node:timers/promises"
import { NOT_RUN } from "../../exec/terms.js"
import { BRIDGE_VARIABLE } from "../../sandbox/entry.js"
import { messageOf } from "./attempt.js"
import { callerWith } from "./caller.js"

const LAST_LINES_MILLIS = 50

const [role, ...words] = process.argv.slice(2)
const variables = readFileSync(3)
const { cwd, environment } = callerWith(words, variables)

/** Node's own streams would make a descriptor that other programs share non-blocking. */
const copy = (from: number, to: number): ChildProcess =>
  spawn("/bin/sh", ["-c", "trap '' INT TERM HUP QUIT; exec /bin/cat"], { stdio: [from, to, "ignore"] })

const isMerged = (): boolean => {
  const [output, errors] = [fstatSync(1, { bigint: true }), fstatSync(2, { bigint: true })]
  return output.ino !== 0n && output.ino === errors.ino && output.dev === errors.dev
}

const part = async ([flags = "", ...argv]: ReadonlyArray<string>): Promise<number> => {
  // A socket's path may have only about a hundred bytes.
  process.chdir(environment[BRIDGE_VARIABLE] ?? "")
  const link = connect("parts.sock")
  await once(link, "connect")
  const lines = createInterface(link)[Symbol.asyncIterator]()
  const nextLine = async (): Promise<string> => (await lines.next()).value ?? process.exit(NOT_RUN)
  link.write(
    `${[flags + (isMerged() ? "M" : ""), environment.PWD ?? cwd, argv.length, ...argv].join("\0")}\0${String(variables)}\0`
  )
  const job = await nextLine()
  const pipes = [
    openSync(`${job}.0`, constants.O_WRONLY),
    openSync(`${job}.1`, "r"),
    openSync(`${job}.2`, "r")
  ] as const
  link.write("\n")
  await nextLine()
  const drained = Promise.all([copy(pipes[1], 1), copy(pipes[2], 2)].map((child) => once(child, "exit")))
  const input = flags.startsWith("1") ? copy(0, pipes[0]) : undefined
  const fed = input && once(input, "exit")
  pipes.forEach((fd) => closeSync(fd))
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const)
    process.on(name, () => link.write(`${name}\n`))
  const [status, lingers] = (await nextLine()).split(" ")
  input?.kill("SIGKILL")
  // What the program left running keeps its output, and a moment is all that its own last lines can be waited for.
  await Promise.all([fed, lingers ? sleep(LAST_LINES_MILLIS) : drained])
  return Number(status)
}

const tunnel = async ([host = "", port]: ReadonlyArray<string>): Promise<number> => {
  const proxy = new URL(environment.HTTP_PROXY ?? "")
  const asked = request({
    host: proxy.hostname,
    port: proxy.port,
    method: "CONNECT",
    path: `${host.includes(":") ? `[${host}]` : host}:${port}`,
    headers: { "proxy-authorization": `Basic ${btoa(`${proxy.username}:${proxy.password}`)}` }
  })
  const [{ statusCode }, socket, head] = await once(asked.end(), "connect")
  if (statusCode !== 200) throw new Error(`the proxy answered ${statusCode}`)
  process.stdout.write(head)
  process.stdin.pipe(socket).pipe(process.stdout)
  await once(socket, "end")
  await new Promise((resolve) => process.stdout.write("", resolve))
  return 0
}

void (role === "tunnel" ? tunnel : part)(words).then(
  (status) => process.exit(status),
  (error: unknown) => {
    writeFileSync(2, `highwater: ${messageOf(error)}\n`)
    process.exit(NOT_RUN)
  }
)
