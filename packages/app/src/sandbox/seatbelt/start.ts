/** Runs a prepared sandbox, in a supervisor whose working directory is `<home>/run`. It loads no library. */

import { spawn } from "node:child_process"
import { once } from "node:events"
import { rmSync, writeFileSync } from "node:fs"
import { Socket } from "node:net"
import { constants } from "node:os"
import { setTimeout as sleep } from "node:timers/promises"
import type { SeatbeltLaunch } from "../Launch.js"
import { KILLED, type Running, type Surround } from "../Running.js"
import { openWaysOut } from "../waysOut.js"
import { variablesFor } from "./firstProcess.js"

const POLL_MILLIS = 100

/** False if the group has no process left. */
const signalGroup = (group: number, name: NodeJS.Signals | 0): boolean => {
  try {
    return process.kill(-group, name)
  } catch {
    return false
  }
}

export const startSeatbelt = async (launch: SeatbeltLaunch, surround: Surround): Promise<Running> => {
  const servers = await openWaysOut(launch, surround)
  // sandbox-exec itself gets no variable, since one such as DYLD_INSERT_LIBRARIES would act outside the sandbox.
  const child = spawn(launch.program, [...launch.options, ...launch.argv], {
    cwd: "/",
    env: {},
    detached: true,
    stdio: [surround.stdio[0], surround.stdio[1], "pipe", "pipe", surround.stdio[2]]
  })
  await once(child, "spawn")
  const [group, control] = [child.pid, child.stdio[3]]
  if (group === undefined || !(control instanceof Socket)) throw new Error("the sandbox did not start")
  // macOS cannot have a process die with its parent. This one's input ends when the supervisor does.
  const mourner = spawn("/bin/bash", ["-c", `read -r; kill -KILL -- -${group}`], {
    env: {},
    detached: true,
    stdio: ["pipe", "ignore", "ignore"]
  }).on("error", () => signalGroup(group, "SIGKILL"))
  const note = `groups/${group}.${process.pid}.${surround.session}`
  writeFileSync(note, "", { mode: 0o600 })

  let complaints = ""
  child.stderr?.on("data", (text) => (complaints = `${complaints}${String(text)}`.slice(-1000)))
  const closed = new Promise<number>((resolve) =>
    child.on("close", (status, name) => resolve(name ? 128 + constants.signals[name] : (status ?? KILLED)))
  )
  const hasStarted = new Promise<boolean>((resolve) =>
    control
      .on("error", () => {})
      .on("data", () => resolve(true))
      .on("close", () => resolve(false))
      .write(variablesFor(launch))
  )
  const ended = Promise.all([closed, hasStarted]).then(([status, didStart]) => {
    if (!didStart) throw new Error(complaints.trim() || "the sandbox was ended")
    return { status, lingers: signalGroup(group, 0) }
  })
  let isEmpty = false
  const emptied = closed.then(async () => {
    while (signalGroup(group, 0)) await sleep(POLL_MILLIS)
    isEmpty = true
    mourner.kill("SIGKILL")
    rmSync(note, { force: true })
    for (const server of servers) server.close()
  })
  return {
    ended,
    emptied,
    // A signal waits for the command's start. The number of a group that has ended may be another's.
    signal: (name) => void hasStarted.then(() => isEmpty || signalGroup(group, name)),
    orphans: () => ({}),
    uncovered: []
  }
}
