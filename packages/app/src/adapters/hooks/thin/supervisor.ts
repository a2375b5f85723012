/**
 * The process behind a confined command. It outlives the command if a background job does, since that needs the proxy.
 * confine.sh starts it, and runs the one line that it prints.
 */

import { closeSync, readFileSync, unlinkSync, writeFileSync } from "node:fs"
import { parseArgs } from "node:util"
import { printable, shellLine } from "../../../model/printable.js"
import type { Plan } from "../messages.js"
import { NOT_RUN } from "../terms.js"
import { ask } from "./ask.js"
import { attempt, hasCode, messageOf } from "./attempt.js"
import { callerWith } from "./caller.js"
import { enterHome } from "./findResident.js"
import { startJob } from "./job.js"

const [ANSWER, VARIABLES] = [7, 3]
const STDIO = [4, 5, 6] as const
const POLL_MILLIS = 100
const MOST_TOLD = 20

const [foreground, ...argv] = process.argv.slice(2)
const caller = callerWith(argv, readFileSync(VARIABLES))

let isAnswered = false
const write = (fd: number, text: string): unknown => isAnswered || attempt(() => writeFileSync(fd, text))
const told = new Set<string>()
const tell = (text: string): void => {
  if (told.size > MOST_TOLD || told.has(text)) return
  const line = told.add(text).size > MOST_TOLD ? "further lines like these are left out." : text
  write(STDIO[2], `highwater: ${printable(line)}\n`)
}
const answer = (line: string): void => {
  write(ANSWER, line)
  // The client waits until every holder of the command's output has closed it.
  if (!isAnswered) for (const fd of [...STDIO, ANSWER]) closeSync(fd)
  isAnswered = true
}

/** The resident never removes the note, so that no order is lost if it dies as it answers. */
const takePlan = async (home: string): Promise<Plan["run"]> => {
  const { note, run } = await ask(home, caller, { kind: "plan" })
  try {
    if (note !== undefined) unlinkSync(note)
    return run
  } catch (error) {
    if (hasCode(error, "ENOENT")) return takePlan(home)
    throw error
  }
}

let signalled: NodeJS.Signals | undefined
let forward = (name: NodeJS.Signals): void => void (signalled = name)
for (const name of ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const) process.on(name, () => forward(name))
// A foreground that vanishes before the command has ended was killed, and the command goes with it.
setInterval(() => isAnswered || process.ppid === Number(foreground) || forward("SIGKILL"), POLL_MILLIS)

const supervise = async (): Promise<string> => {
  const home = enterHome(
    caller,
    parseArgs({ args: argv, options: { home: { type: "string" } }, strict: false }).values.home
  )
  const run = await takePlan(home)
  if ("argv" in run) return `exec ${shellLine(run.argv)}`
  let jobs = 0
  const nextJob = (): string => `${process.pid}-${++jobs}`
  const job = await startJob(
    { caller, ask: (asked) => ask(home, caller, asked), tell, canTell: () => !isAnswered, nextJob },
    run,
    STDIO
  )
  forward = job.signal
  if (signalled !== undefined) forward(signalled)
  const { status, lingers } = await job.ended
  if (lingers) answer(`exit ${status}`)
  await job.emptied
  return `exit ${status}`
}

void supervise()
  .catch((error: unknown) => {
    tell(`this command could not be confined: ${messageOf(error)}. \`highwater doctor\` shows what to mend.`)
    return `exit ${NOT_RUN}`
  })
  .then((line) => {
    answer(line)
    process.exit(0)
  })
