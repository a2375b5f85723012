/** `highwater confine`. It stands for the command before the client, and leaves the work to a process that may outlive it. */

import { spawn } from "node:child_process"
import { constants } from "node:os"

const [bin = "", ...args] = process.argv.slice(1)
const supervisor = spawn(process.execPath, [bin, "confine-supervisor", ...args.slice(1)], {
  detached: true,
  stdio: ["ignore", "ignore", "ignore", "ipc", 0, 1, 2]
})

let signalled: NodeJS.Signals | undefined
for (const name of ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const)
  process.on(name, () => supervisor.send((signalled = name), () => {}))

supervisor.on("message", (status) => process.exit(Number(status)))
supervisor.on("close", () => {
  process.stderr.write("highwater: the sandbox ended before its command did\n")
  process.exit(signalled === undefined ? 126 : 128 + constants.signals[signalled])
})
