/** Runs a prepared sandbox, in a supervisor whose working directory is `<home>/run`. It loads no library. */

import { spawn } from "node:child_process"
import { Socket } from "node:net"
import type { BubblewrapLaunch } from "../Launch.js"
import { KILLED, type Running, type Surround } from "../Running.js"
import { openWaysOut } from "../waysOut.js"
import { PROXY_PORT } from "./firstProcess.js"
import { listeningPorts, makePublisher, portsToBridge, readProc } from "./ports.js"

const POLL_MILLIS = 100

export const startBubblewrap = async (launch: BubblewrapLaunch, surround: Surround): Promise<Running> => {
  const { program, options, argv, variables, bridge } = launch
  const servers = await openWaysOut(launch, surround)
  // bubblewrap itself gets no variable, since one such as LD_PRELOAD would act outside the sandbox.
  const child = spawn(program, ["--args", "7", "--", ...argv], {
    cwd: "/",
    env: {},
    stdio: ["ignore", "ignore", "pipe", ...surround.stdio, "pipe", "pipe"]
  })
  const [control, settings] = child.stdio.slice(6)
  if (!(control instanceof Socket && settings instanceof Socket)) throw new Error("the sandbox did not start")
  const environment = Object.entries(variables).flatMap((pair) => ["--setenv", ...pair])
  settings
    .on("error", () => {})
    .end(`${[...options, ...environment].join("\0")}\0`)
    .resume()

  const firstPid = (): number => Number.parseInt(readProc(`${child.pid}/task/${child.pid}/children`))
  const publisher = makePublisher(bridge, surround.session, (port, address) =>
    control.write(`dial ${port} ${address}\n`)
  )
  const ways = new Set(launch.ways)
  /** A port that is dropped may be seen inside for a moment longer. */
  let dropped: Array<number> = []
  const publish = (): Array<number> => {
    const own = [...listeningPorts(firstPid())].filter(([port]) => !ways.has(port) && !dropped.includes(port))
    publisher.update(new Map(own))
    return own.map(([port]) => port)
  }
  let ticks = 0
  const followPorts = (): void => {
    const own = publish()
    // This machine's table is the dearer one to read.
    if (++ticks % 3 !== 0) return
    const wanted = portsToBridge([PROXY_PORT, ...own])
    dropped = [...ways].filter((port) => port !== PROXY_PORT && !wanted.includes(port))
    for (const port of dropped) if (ways.delete(port)) control.write(`drop ${port}\n`)
    for (const port of wanted) if (!ways.has(port) && ways.add(port)) control.write(`listen ${port}\n`)
  }
  const polling = ways.size === 0 ? undefined : setInterval(followPorts, POLL_MILLIS)
  const emptied = new Promise<void>((resolve) =>
    child.on("close", () => {
      clearInterval(polling)
      publisher.update(new Map())
      for (const server of servers) server.close()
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
        const [, status, lastPid, lingers] = /^(\d+) (\d*)( lingers)?$/m.exec(String(lines)) ?? []
        if (status === undefined) return
        if (lingers) publish()
        resolve({ status: Number(status), lingers: lingers !== undefined, lastPid: Number(lastPid) })
      })
    child
      .on("error", reject)
      .on("close", () =>
        wasKilled
          ? resolve({ status: KILLED, lingers: false })
          : reject(new Error(complaints.trim() || "the sandbox was ended"))
      )
  })
  const orphans = (): Record<string, number> =>
    Object.fromEntries(
      (readProc(`${firstPid()}/task/${firstPid()}/children`).match(/\d+/g) ?? [])
        .slice(1)
        .map((pid) => [/^NSpid:.*\s(\d+)$/m.exec(readProc(`${pid}/status`))?.[1] ?? "0", Number(pid)])
    )
  return { ended, emptied, signal, orphans }
}
