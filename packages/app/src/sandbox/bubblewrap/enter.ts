/** Starts bubblewrap, on a machine whose files come and go, and waits until the command begins. It loads no library. */

import { spawn } from "node:child_process"
import { lstatSync, rmSync, type Stats } from "node:fs"
import { Socket } from "node:net"
import { createInterface } from "node:readline"
import type { BubblewrapLaunch } from "../Launch.js"
import type { Running, Surround } from "../Running.js"
import { syscallFilter } from "./syscallFilter.js"

const MOST_TRIES = 5

interface Spawned {
  readonly pid: number | undefined
  /** Gives the first process a line. Once that has ended, the line is dropped. */
  readonly order: (line: string) => void
  /** The first process's next line, or undefined if it has ended. */
  readonly nextReport: () => Promise<string | undefined>
  /** Settles when bubblewrap has ended, with why a command would have no status. */
  readonly closed: Promise<string>
}

const spawnBubblewrap = (launch: BubblewrapLaunch, stdio: Surround["stdio"]): Spawned => {
  const { mounts, options, argv, variables } = launch
  const [program = "", ...first] = launch.program
  // bubblewrap itself gets no variable, since one such as LD_PRELOAD would act outside the sandbox.
  const child = spawn(program, [...first, "--args", "7", "--seccomp", "8", "--", ...argv], {
    cwd: "/",
    env: {},
    stdio: ["pipe", "ignore", "pipe", ...stdio, "pipe", "pipe", "pipe"]
  })
  // A write that fails destroys its socket with all that is unread, so orders and reports do not share one.
  const [orders, reports, settings, filter] = [child.stdin, ...child.stdio.slice(6)]
  if (!(
    orders instanceof Socket &&
    reports instanceof Socket &&
    settings instanceof Socket &&
    filter instanceof Socket
  ))
    throw new Error("the sandbox did not start")
  const environment = Object.entries(variables).flatMap((pair) => ["--setenv", ...pair])
  for (const socket of [orders, settings, filter]) socket.on("error", () => {})
  filter.end(new Uint8Array(syscallFilter().buffer)).resume()
  settings.end(`${[...mounts.flatMap(({ words }) => words), ...options, ...environment].join("\0")}\0`).resume()

  let complaints = ""
  child.stderr?.on("data", (text) => (complaints = `${complaints}${String(text)}`.slice(-1000)))
  child.on("error", ({ message }) => (complaints = message))
  const lines = createInterface(reports)[Symbol.asyncIterator]()
  return {
    pid: child.pid,
    order: (line) => void orders.write(`${line}\n`),
    nextReport: () => lines.next().then(({ value }) => value),
    closed: new Promise((resolve) => child.on("close", () => resolve(complaints.trim() || "the sandbox was ended")))
  }
}

/** bubblewrap can mount in a folder of the user's that the user has closed. */
const entryAt = (path: string): Stats | "barred" | undefined => {
  try {
    return lstatSync(path, { throwIfNoEntry: false })
  } catch {
    return "barred"
  }
}

/** What bubblewrap makes to mount over where a file is missing. A server could not bind its socket there again. */
const isMountPoint = (entry: ReturnType<typeof entryAt>): boolean =>
  typeof entry === "object" && entry.isFile() && entry.size === 0 && (entry.mode & 0o777) === 0o444

/** It fails if something vanishes while bubblewrap mounts. Then the command has not begun, so another try is safe. */
export const enter = async (
  launch: BubblewrapLaunch,
  stdio: Surround["stdio"],
  tries = 1
): Promise<Spawned & Pick<Running, "uncovered">> => {
  const before = new Map(launch.mounts.flatMap(({ covers }) => (covers ? [[covers, entryAt(covers)] as const] : [])))
  const mounts = launch.mounts.filter(({ covers }) => covers === undefined || before.get(covers) !== undefined)
  const entered = spawnBubblewrap({ ...launch, mounts }, stdio)
  const hasBegun = (await entered.nextReport()) !== undefined
  const gone = [...before].flatMap(([path, entry]) => (entry === undefined ? [path] : []))
  const strays = [...before].flatMap(([path, entry]) =>
    typeof entry === "object" && !isMountPoint(entry) && isMountPoint(entryAt(path)) ? [path] : []
  )
  for (const path of strays) rmSync(path, { force: true })
  if (hasBegun) return { ...entered, uncovered: [...gone, ...strays] }
  const why = await entered.closed
  if (tries === MOST_TRIES) throw new Error(why)
  return enter(launch, stdio, tries + 1)
}
