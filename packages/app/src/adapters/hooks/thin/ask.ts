/** How a hook or a supervisor reaches the resident, and starts it if need be. The files in this folder load no library. */

import { mkdirSync, readFileSync, readlinkSync, rmSync, statSync, writeFileSync } from "node:fs"
import { connect } from "node:net"
import { homedir, hostname } from "node:os"
import * as Path from "node:path"
import type { Answers, Ask, Caller, Reply } from "../messages.js"
import { DEADLINE_SECONDS } from "../terms.js"

const RESIDENT = Path.join(Path.dirname(import.meta.filename), "resident.cjs")
const RETRY_MILLIS = 5
/** A start that has shown nothing after this long is taken to have died. */
const START_MILLIS = 5000
/** An event that ends this many residents is not sent to another. */
const MOST_DEATHS = 5

const attempt = <A>(step: () => A): A | undefined => {
  try {
    return step()
  } catch {
    return undefined
  }
}

/** `variables` is the output of `env -0`. Without it, the process's own are the client's. */
export const callerWith = (argv: ReadonlyArray<string>, variables: Buffer | undefined): Caller => ({
  argv,
  cwd: attempt(() => process.cwd()) ?? "/",
  environment: Object.fromEntries(
    variables === undefined
      ? Object.entries(process.env).map(([name, value = ""]) => [name, value])
      : String(variables)
          .split("\0")
          .flatMap((pair) => (pair.indexOf("=") > 0 ? [pair.split(/=(.*)/s, 2)] : []))
  ),
  pid: process.pid,
  node: process.execPath
})

/** Moves this process into `<home>/run`, since a socket's path may have only about a hundred bytes. */
export const enterHome = ({ cwd, environment }: Caller, flag: unknown): void => {
  const given = (typeof flag === "string" && flag) || environment.HIGHWATER_HOME || "~/.highwater"
  const home = Path.resolve(
    cwd,
    given.replace(/^~(?=$|[/\\])/, () => environment.HOME || homedir())
  )
  mkdirSync(Path.join(home, "run", "residents"), { recursive: true, mode: 0o700 })
  process.chdir(Path.join(home, "run"))
  // The resident must know the home by the name that its callers use, links and all.
  currentHome = home
}

let currentHome = ""

/** One for each build, host and set of namespaces. An upgrade gives a new name, and the old resident ends when idle. */
const address = (): string => {
  const { ino, ctimeMs } = statSync(RESIDENT)
  const spaces = ["net", "mnt", "pid"].map((name) => attempt(() => readlinkSync(`/proc/self/ns/${name}`)))
  let sum = 0n
  for (const byte of Buffer.from([ino, ctimeMs, hostname(), currentHome, ...spaces].join()))
    sum = BigInt.asUintN(64, (sum ^ BigInt(byte)) * 0x100000001b3n)
  return `residents/${sum.toString(36)}`
}

/** Of many callers at once, the one that makes the marker starts the resident. Two would do no harm. */
const start = (at: string, onFailure: (error: Error) => void): void => {
  const marker = `${at}.starting`
  const since = statSync(marker, { throwIfNoEntry: false })?.mtimeMs
  if (since !== undefined && Math.abs(Date.now() - since) < START_MILLIS) return
  try {
    writeFileSync(marker, "", { flag: since === undefined ? "wx" : "w", mode: 0o600 })
  } catch (error) {
    if (error instanceof Error && "code" in error && error.code === "EEXIST") return
    throw error
  }
  const { spawn }: typeof import("node:child_process") = require("node:child_process")
  const child = spawn(process.execPath, [RESIDENT, currentHome, at], {
    detached: true,
    windowsHide: true,
    // One hung disk must not take all the threads.
    env: { UV_THREADPOOL_SIZE: "16" },
    stdio: ["ignore", "ignore", "pipe"]
  })
  let said = ""
  child.stderr.on("data", (text) => (said += String(text)))
  child.on("error", onFailure).on("close", (status) => {
    rmSync(marker, { force: true })
    if (status) onFailure(new Error(`its resident process did not start: ${said.trim().slice(0, 400)}`))
  })
}

/** Settles within the deadline. A resident that dies before it answers is replaced, and asked again. */
export const ask = <Asked extends Ask>(
  caller: Caller,
  asked: Asked,
  seconds = DEADLINE_SECONDS
): Promise<Answers[Asked["kind"]]> =>
  new Promise((resolve, reject) => {
    const [line, deadline] = [`${JSON.stringify({ caller, ask: asked })}\n`, process.uptime() + seconds]
    const late = new Error(`it took more than ${DEADLINE_SECONDS} s`)
    const timer = setTimeout(() => reject(late), seconds * 1000)
    let deaths = 0
    const fail = (error: unknown): void => {
      clearTimeout(timer)
      deaths = MOST_DEATHS
      reject(error)
    }
    const send = (): void => {
      if (deaths >= MOST_DEATHS || process.uptime() > deadline)
        return fail(deaths < MOST_DEATHS ? late : new Error("its resident process keeps ending"))
      const at = address()
      // A named pipe is not in the file system, so there the file holds its name.
      const socket = connect(process.platform === "win32" ? (attempt(() => readFileSync(at, "utf8")) ?? at) : at)
      let [isReached, received] = [false, ""]
      socket.on("connect", () => (isReached = true) && socket.write(line))
      socket.setEncoding("utf8").on("data", (text: string) => {
        received += text
        if (!text.endsWith("\n")) return
        socket.removeAllListeners("close").destroy()
        const reply: Reply<Asked["kind"]> = JSON.parse(received)
        clearTimeout(timer)
        // A process that was stopped sees the answer before its timer.
        if (process.uptime() > deadline) reject(late)
        else if ("failure" in reply) reject(new Error(reply.failure))
        else resolve(reply.answer)
      })
      socket
        .on("error", () => {})
        .on("close", () => {
          deaths += Number(isReached)
          guarded(() => isReached || start(at, fail))
          setTimeout(() => guarded(send), RETRY_MILLIS)
        })
    }
    const guarded = (step: () => unknown): void => {
      try {
        step()
      } catch (error) {
        fail(error)
      }
    }
    guarded(send)
  })
