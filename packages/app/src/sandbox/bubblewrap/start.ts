/** Runs a prepared sandbox, in a supervisor whose working directory is `<home>/run`. It loads no library. */

import { spawn } from "node:child_process"
import { once } from "node:events"
import { createRequire } from "node:module"
import { createServer, Socket } from "node:net"
import type { Environment } from "../../model/Machine.js"
import type { Launch } from "../Launch.js"
import { listeningPorts, makePublisher, readProc } from "./ports.js"

export interface Surround {
  readonly session: string
  readonly environment: Environment
  /** The command's input, output and errors, as this process has them. */
  readonly stdio: readonly [number, number, number]
  readonly mayConnect: (host: string, port: number) => Promise<boolean>
}

export interface Running {
  /** The command's status, and whether something that it started still runs. */
  readonly ended: Promise<{ readonly status: number; readonly lingers: boolean }>
  /** Settles when nothing is left in the sandbox. */
  readonly emptied: Promise<void>
  readonly signal: (name: NodeJS.Signals) => void
}

const POLL_MILLIS = 100
const KILLED = 128 + 9

const serveProxy = (path: string, { mayConnect, environment }: Surround): Promise<unknown> => {
  const load = async () => {
    const { makeProxy }: typeof import("./proxy.js") = createRequire(import.meta.url)("./proxy.cjs")
    return makeProxy(mayConnect, environment)
  }
  let proxy: ReturnType<typeof load> | undefined
  const server = createServer({ allowHalfOpen: true, pauseOnConnect: true }, (socket) => {
    socket.on("error", () => {})
    void (proxy ??= load()).then(
      (loaded) => loaded.emit("connection", socket) && socket.resume(),
      () => socket.destroy()
    )
  })
  return once(server.listen(path), "listening")
}

export const startSandbox = async (
  { program, options, argv, variables, bridge, ways }: Launch,
  surround: Surround
): Promise<Running> => {
  await serveProxy(`${bridge}/proxy.sock`, surround)
  // bubblewrap itself gets no variable, since one such as LD_PRELOAD would act outside the sandbox.
  const child = spawn(program, ["--args", "7", "--", ...argv], {
    cwd: "/",
    env: {},
    stdio: ["ignore", "ignore", "pipe", ...surround.stdio, "pipe", "pipe"]
  })
  const [control, settings] = child.stdio.slice(6)
  if (!(control instanceof Socket && settings instanceof Socket)) throw new Error("the sandbox did not start")
  const environment = Object.entries({ ...surround.environment, ...variables }).flatMap(([name, value = ""]) => [
    "--setenv",
    name,
    value
  ])
  settings
    .on("error", () => {})
    .end(`${[...options, ...environment].join("\0")}\0`)
    .resume()

  const firstPid = (): number => Number.parseInt(readProc(`${child.pid}/task/${child.pid}/children`))
  const publisher = makePublisher(bridge, surround.session, (port, address) => control.write(`${port} ${address}\n`))
  const publish = (): void =>
    publisher.update(new Map([...listeningPorts(firstPid())].filter(([port]) => !ways.includes(port))))
  const polling = setInterval(publish, POLL_MILLIS)
  const emptied = new Promise<void>((resolve) =>
    child.on("close", () => {
      clearInterval(polling)
      publisher.update(new Map())
      resolve()
    })
  )

  // A signal waits for the command's start. Before that it would be lost, or would leave half a sandbox behind.
  let held: Array<NodeJS.Signals> | undefined = []
  let wasKilled = false
  const signal = (name: NodeJS.Signals): void => {
    if (held !== undefined) return void held.push(name)
    wasKilled ||= name === "SIGKILL"
    try {
      // The sandbox's first process leads the group that all of its processes start in.
      process.kill(-firstPid(), name)
    } catch {
      // It has ended.
    }
  }

  let complaints = ""
  child.stderr?.on("data", (text) => (complaints = `${complaints}${String(text)}`.slice(-1000)))
  const ended: Running["ended"] = new Promise((resolve, reject) => {
    control
      .on("error", () => {})
      .on("data", (lines) => {
        const early = held ?? []
        held = undefined
        early.forEach(signal)
        const [, status, lingers] = /^(\d+)( lingers)?$/m.exec(String(lines)) ?? []
        if (status === undefined) return
        if (lingers) publish()
        resolve({ status: Number(status), lingers: lingers !== undefined })
      })
    child
      .on("error", reject)
      .on("close", () =>
        wasKilled
          ? resolve({ status: KILLED, lingers: false })
          : reject(new Error(complaints.trim() || "the sandbox was ended"))
      )
  })
  return { ended, emptied, signal }
}
