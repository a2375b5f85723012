/**
 * Starts the programs that part.sh or inside.ts asks for from inside a sandbox. It sends its words, each ended by a zero byte, and gets
 * the name of three pipes. Once it has opened them it sends a line, then one for each signal, and gets the status.
 */

import { execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import { closeSync, openSync, rmSync } from "node:fs"
import { createServer, type Socket } from "node:net"
import { constants } from "node:os"
import { isAbsolute } from "node:path"
import type { PartPlan, PartRequest, Sandboxed } from "../messages.js"
import { NOT_RUN } from "../terms.js"
import { attempt, messageOf } from "./attempt.js"
import type { Started, Supervision } from "./Supervision.js"

const LONGEST_REQUEST = 8 * 1024 * 1024

export interface Parts {
  readonly isBusy: () => boolean
  /** Settles once no program that it started is left. */
  readonly close: () => Promise<unknown>
}

export type StartJob = (run: Sandboxed, stdio: readonly [number, number, number]) => Promise<Started>

/** Is given a program's status before the sandbox that asked is. False if that sandbox may not go on. */
type MayGoOn = (status: number, isLast: boolean) => Promise<boolean>

const readRequest = (text: string): (PartRequest & { readonly flags: string }) | undefined => {
  const [flags = "", cwd = "", count, ...rest] = text.split("\0")
  const variables = rest.slice(Number(count))
  if (variables.length < 2 || variables.at(-1) !== "" || variables.at(-2) !== "") return undefined
  const environment = Object.fromEntries(
    variables.flatMap((pair) => (pair.indexOf("=") > 0 ? [pair.split(/=(.*)/s, 2)] : []))
  )
  return { flags, cwd: isAbsolute(cwd) ? cwd : "/", argv: rest.slice(0, Number(count)), environment }
}

const requestOn = (socket: Socket) =>
  new Promise<NonNullable<ReturnType<typeof readRequest>>>((resolve, reject) => {
    let text = ""
    const take = (more: string): void => {
      const request = (text += more).endsWith("\0\0") ? readRequest(text) : undefined
      if (text.length > LONGEST_REQUEST) socket.destroy()
      if (request !== undefined) resolve((socket.off("data", take), request))
    }
    socket
      .setEncoding("utf8")
      .on("data", take)
      .on("close", () => reject(new Error("its caller has gone")))
  })

const startFree = (
  { argv: [program = "", ...args], variables }: Extract<PartPlan, { argv: unknown }>,
  cwd: string,
  stdio: ReadonlyArray<number>
): Started => {
  const child = spawn(program, args, { cwd, env: variables, stdio: [...stdio], detached: true })
  const ended: Started["ended"] = new Promise((resolve, reject) =>
    child
      .on("error", reject)
      .on("exit", (status, name) =>
        resolve({ status: name ? 128 + constants.signals[name] : (status ?? NOT_RUN), lingers: false })
      )
  )
  return {
    ended,
    emptied: ended.catch(() => {}),
    signal: (name) => attempt(() => child.pid && process.kill(-child.pid, name))
  }
}

/** Both ends of a pipe can be opened at once only while a third holder has it open both ways. */
const openPipes = async (
  socket: Socket,
  stem: string,
  job: string,
  gone: Promise<never>
): Promise<[number, number, number]> => {
  const paths = [0, 1, 2].map((stream) => `${stem}/${job}.${stream}`)
  execFileSync("mkfifo", ["-m", "600", ...paths], { env: { PATH: "/usr/bin:/bin:/run/current-system/sw/bin" } })
  const holders = paths.map((path) => openSync(path, "r+"))
  try {
    socket.write(`${job}\n`)
    await Promise.race([once(socket, "data"), gone])
    const [input = "", output = "", errors = ""] = paths
    return [openSync(input, "r"), openSync(output, "w"), openSync(errors, "w")]
  } finally {
    holders.forEach((fd) => closeSync(fd))
    for (const path of paths) rmSync(path, { force: true })
  }
}

export const serveParts = async (
  { ask, tell, nextJob }: Supervision,
  { launch, ordered }: Sandboxed,
  from: "shell" | "git",
  startJob: StartJob,
  mayGoOn: MayGoOn
): Promise<Parts> => {
  const open: Array<Promise<unknown>> = []
  let busy = 0
  const serve = async (socket: Socket): Promise<unknown> => {
    const gone = once(socket, "close").then(() => Promise.reject<never>(new Error("its caller has gone")))
    gone.catch(() => {})
    const [{ flags, ...request }, job] = [await requestOn(socket), nextJob()]
    const pipes = await openPipes(socket, launch.bridge, job, gone)
    // Until now, a reader of the pipes would have found no writer, and taken that for their end.
    socket.write("ready\n")
    const stdio = [pipes[0], pipes[1], flags.includes("M") ? pipes[1] : pipes[2]] as const
    let started: Started | undefined
    let early: NodeJS.Signals | undefined
    const signal = (name: NodeJS.Signals): void => (started === undefined ? void (early = name) : started.signal(name))
    const kill = (): void => signal("SIGKILL")
    socket
      .on("close", kill)
      .on("data", (line: string) => /^(SIG(INT|TERM|HUP|QUIT))\n/.test(line) && signal(line.trim() as NodeJS.Signals))
    busy++
    const { status, lingers } = await ask({ kind: "part", ordered, job, from, request })
      .then(async (plan) => {
        if ("refusal" in plan) return (tell(plan.refusal), { status: NOT_RUN, lingers: false })
        started = "launch" in plan ? await startJob(plan, stdio) : startFree(plan, request.cwd, stdio)
        pipes.splice(0).forEach((fd) => closeSync(fd))
        if (early !== undefined) started.signal(early)
        return started.ended
      })
      .catch(
        (error: unknown) => (
          tell(`${request.argv[0]} could not be confined: ${messageOf(error)}`),
          { status: NOT_RUN, lingers: false }
        )
      )
    pipes.forEach((fd) => closeSync(fd))
    socket.off("close", kill)
    const goesOn = await mayGoOn(status, flags.includes("L"))
    busy--
    if (goesOn) socket.end(`${status}${lingers ? " lingers" : ""}\n`)
    return started?.emptied
  }
  const server = createServer((socket) => open.push(serve(socket.on("error", () => {})).catch(() => socket.destroy())))
  await once(server.listen(`${launch.bridge}/parts.sock`), "listening")
  return { isBusy: () => busy > 0, close: () => (server.close(), Promise.all(open)) }
}
