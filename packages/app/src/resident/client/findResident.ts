/** Where a home's resident listens, and how it is started. */

import { mkdirSync, readFileSync, readlinkSync, rmSync, statSync, writeFileSync } from "node:fs"
import { connect, type Socket } from "node:net"
import { homedir, hostname } from "node:os"
import { dirname, join, resolve } from "node:path"
import type { Caller } from "../messages.js"
import { attempt, hasCode } from "./attempt.js"

const RESIDENT = join(dirname(import.meta.filename), "resident.cjs")
/** Left to itself, V8 would keep twice the memory. */
const STAY_SMALL = ["--max-semi-space-size=2", "--heap-growing-percent=20"]
/** A start that has shown nothing after this long is taken to have died. */
const START_MILLIS = 5000
const RETRY_MILLIS = 5

/** Gives the home, and moves this process into `<home>/run`, since a socket's path may have only about a hundred bytes. */
export const enterHome = ({ cwd, environment }: Caller, flag: unknown): string => {
  const given = (typeof flag === "string" && flag) || environment.HIGHWATER_HOME || "~/.highwater"
  const home = resolve(
    cwd,
    given.replace(/^~(?=$|[/\\])/, () => environment.HOME || homedir())
  )
  mkdirSync(join(home, "run", "residents"), { recursive: true, mode: 0o700 })
  process.chdir(join(home, "run"))
  return home
}

/** One for each build, host and set of namespaces. An upgrade gives a new name, and the old resident ends when idle. */
export const addressOf = (home: string): string => {
  const { ino, ctimeMs } = statSync(RESIDENT)
  const spaces = ["net", "mnt", "pid", "user"].map((name) => attempt(() => readlinkSync(`/proc/self/ns/${name}`)))
  // FNV-1a, since loading node:crypto would cost every hook more than all of this file does.
  let sum = 0xcbf29ce484222325n
  for (const byte of Buffer.from([ino, ctimeMs, hostname(), home, ...spaces].join()))
    sum = BigInt.asUintN(64, (sum ^ BigInt(byte)) * 0x100000001b3n)
  return `residents/${sum.toString(36)}`
}

/** Of many callers at once, the one that makes the marker starts the resident. Two would do no harm. */
const startResident = (home: string, at: string, onFailure: (error: Error) => void): void => {
  const marker = `${at}.starting`
  const since = statSync(marker, { throwIfNoEntry: false })?.mtimeMs
  if (since !== undefined && Math.abs(Date.now() - since) < START_MILLIS) return
  try {
    writeFileSync(marker, "", { flag: since === undefined ? "wx" : "w", mode: 0o600 })
  } catch (error) {
    if (hasCode(error, "EEXIST")) return
    throw error
  }
  const { spawn }: typeof import("node:child_process") = require("node:child_process")
  const child = spawn(process.execPath, [...STAY_SMALL, RESIDENT, home, at], {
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

const connectTo = (address: string): Promise<Socket | undefined> =>
  new Promise((resolve) => {
    // A named pipe is not in the file system, so there the file holds its name.
    const socket = connect(
      process.platform === "win32" ? (attempt(() => readFileSync(address, "utf8")) ?? address) : address
    )
    socket.on("error", () => resolve(undefined)).on("connect", () => resolve(socket))
  })

/** It starts the resident if none answers. The caller sets the deadline. */
export const reachResident = async (home: string): Promise<Socket> => {
  let failedStart: Error | undefined
  while (failedStart === undefined) {
    const address = addressOf(home)
    const socket = await connectTo(address)
    if (socket !== undefined) return socket
    startResident(home, address, (error) => (failedStart = error))
    await new Promise((resolve) => setTimeout(resolve, RETRY_MILLIS))
  }
  throw failedStart
}
