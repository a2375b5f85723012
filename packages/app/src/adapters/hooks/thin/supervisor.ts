/**
 * The process behind a confined command. It outlives the command if a background job does, since that needs the proxy.
 * confine.sh starts it, and runs the one line that it prints.
 */

import { closeSync, readFileSync, unlinkSync, writeFileSync } from "node:fs"
import { parseArgs } from "node:util"
import { clipped, printable, shellLine } from "../../../model/printable.js"
import { startSandbox } from "../../../sandbox/bubblewrap/start.js"
import type { Ordered, Plan } from "../messages.js"
import { ask } from "./ask.js"
import { attempt, hasCode, messageOf } from "./attempt.js"
import { callerWith } from "./caller.js"
import { enterHome } from "./findResident.js"

const [ANSWER, VARIABLES] = [7, 3]
const STDIO = [4, 5, 6] as const
const POLL_MILLIS = 100
const MOST_TOLD = 20
const HINT =
  "this command ran confined. If that is why it failed, put HIGHWATER_UNCONFINED=1 before it, which counts as sending to anyone."

const [foreground, ...argv] = process.argv.slice(2)
const caller = callerWith(argv, readFileSync(VARIABLES))

let isAnswered = false
const write = (fd: number, text: string): unknown => isAnswered || attempt(() => writeFileSync(fd, text))
const tell = (text: string): unknown => write(STDIO[2], `highwater: ${printable(text)}\n`)
const answer = (line: string): void => {
  write(ANSWER, line)
  // The client waits until every holder of the command's output has closed it.
  if (!isAnswered) for (const fd of [...STDIO, ANSWER]) closeSync(fd)
  isAnswered = true
}

const told = new Set<string>()
const mayConnect = async (home: string, ordered: Ordered, host: string, port: number): Promise<boolean> => {
  const verdict = await ask(home, caller, { kind: "connect", ordered, host, port }).catch(
    (error: unknown) => ({ passes: false, why: messageOf(error) }) as const
  )
  if (!verdict.passes && told.size < MOST_TOLD && !told.has(host) && told.add(host))
    tell(`the connection to ${clipped(host)} was cut: ${verdict.why}`)
  return verdict.passes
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
  try {
    const running = await startSandbox(run.launch, {
      session: run.ordered.session,
      environment: caller.environment,
      stdio: STDIO,
      mayConnect: (host, port) => mayConnect(home, run.ordered, host, port)
    })
    forward = running.signal
    if (signalled !== undefined) forward(signalled)
    const { status, lingers } = await running.ended
    if (status !== 0 && status < 128) tell(HINT)
    if (lingers) answer(`exit ${status}`)
    await running.emptied
    return `exit ${status}`
  } finally {
    // If this fails, the next sandbox to end clears up.
    await ask(home, caller, { kind: "release" }).catch(() => {})
  }
}

void supervise()
  .catch((error: unknown) => {
    tell(`this command could not be confined: ${messageOf(error)}. \`highwater doctor\` shows what to mend.`)
    return "exit 126"
  })
  .then((line) => {
    answer(line)
    process.exit(0)
  })
