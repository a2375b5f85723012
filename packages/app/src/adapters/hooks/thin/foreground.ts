/** `highwater confine`, as the shell prefix of an earlier release runs it. */

import { spawn } from "node:child_process"
import { existsSync } from "node:fs"
import { constants } from "node:os"
import * as Path from "node:path"
import { launcherWords } from "../terms.js"

const argv = process.argv.slice(2)
const [shell = "", ...words] = launcherWords(Path.dirname(import.meta.filename), process.execPath, existsSync)
const child = spawn(shell, [...words, ...argv], { stdio: "inherit" })
for (const name of ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const) process.on(name, () => child.kill(name))
child.on("error", ({ message }) => {
  process.stderr.write(`highwater: this command could not be confined: ${message}\n`)
  process.exit(126)
})
child.on("exit", (status, signal) => process.exit(signal === null ? status : 128 + constants.signals[signal]))
