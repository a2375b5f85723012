/** Runs a prepared sandbox, in a supervisor whose working directory is `<home>/run`. It loads no library. */

import { writeFileSync } from "node:fs"
import type { BubblewrapLaunch } from "../Launch.js"
import { KILLED, type Running, type Surround } from "../Running.js"
import { openWaysOut } from "../waysOut.js"
import { enter } from "./enter.js"
import { PROXY_PORT } from "./firstProcess.js"
import { listeningPorts, makePublisher, portsToBridge, readProc } from "./ports.js"

const POLL_MILLIS = 100

export const startBubblewrap = async (launch: BubblewrapLaunch, surround: Surround): Promise<Running> => {
  const servers = await openWaysOut(launch, surround)
  const closeWaysOut = (): void => servers.forEach((server) => server.close())
  const { pid, order, nextReport, closed, uncovered } = await enter(launch, surround.stdio).catch((error: unknown) => {
    closeWaysOut()
    throw error
  })

  writeFileSync(`${launch.bridge}/pid`, String(pid))
  const firstPid = (): number => Number.parseInt(readProc(`${pid}/task/${pid}/children`))
  const publisher = makePublisher(launch.bridge, surround.session, (port, address) => order(`dial ${port} ${address}`))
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
    for (const port of dropped) if (ways.delete(port)) order(`drop ${port}`)
    for (const port of wanted) if (!ways.has(port) && ways.add(port)) order(`listen ${port}`)
  }
  const polling = ways.size === 0 ? undefined : setInterval(followPorts, POLL_MILLIS)
  const emptied = closed.then(() => {
    clearInterval(polling)
    publisher.update(new Map())
    closeWaysOut()
  })

  let wasKilled = false
  const signal = (name: NodeJS.Signals): void => {
    wasKilled ||= name === "SIGKILL"
    try {
      // The sandbox's first process leads the group that all of its processes start in.
      process.kill(-firstPid(), name)
    } catch {
      // It has ended.
    }
  }

  const ended: Running["ended"] = nextReport().then(async (report = "") => {
    const [, status, lastPid, lingers] = /^(\d+) (\d*)( lingers)?$/.exec(report) ?? []
    if (lingers) publish()
    if (status !== undefined) return { status: Number(status), lingers: Boolean(lingers), lastPid: Number(lastPid) }
    const why = await closed
    if (!wasKilled) throw new Error(why)
    return { status: KILLED, lingers: false }
  })
  const orphans = (): Record<string, number> =>
    Object.fromEntries(
      (readProc(`${firstPid()}/task/${firstPid()}/children`).match(/\d+/g) ?? [])
        .slice(1)
        .map((each) => [/^NSpid:.*\s(\d+)$/m.exec(readProc(`${each}/status`))?.[1] ?? "0", Number(each)])
    )
  return { ended, emptied, signal, orphans, uncovered }
}
