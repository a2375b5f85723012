/** What the hooks and the sandbox add to a command in Claude Code, in a tiny project and in a large one. Linux only. */

import { match, ok } from "node:assert"
import type { ChildProcess } from "node:child_process"
import { once } from "node:events"
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { type Agent, callOf, newAgent } from "./Agent.js"
import { interleaved, reportRatio, reportValue, timed } from "./measure.js"
import { large, type Setting, tiny } from "./projects.js"

/** A script of the project's, so that it is confined as any code that highwater cannot read. */
const NOTHING = "./nothing.sh"
const [JOBS, AT_ONCE, IDLE_SECONDS, MILLIS_PER_TICK] = [10, 32, 5, 10]

const textOf = (path: string): string => {
  try {
    return readFileSync(path, "latin1")
  } catch {
    return ""
  }
}

/** The milliseconds of CPU that the processes which name this home, and all below them, have used. */
const cpuOf = ({ home }: Agent): number => {
  const all = readdirSync("/proc")
    .filter(Number)
    .map((pid) => ({ pid, fields: textOf(`/proc/${pid}/stat`).replace(/.*\) /s, "").split(" ") }))
  const ours = all.filter(({ pid }) => (textOf(`/proc/${pid}/cmdline`) + textOf(`/proc/${pid}/environ`)).includes(home))
  for (const { pid } of ours) ours.push(...all.filter((each) => each.fields[1] === pid && !ours.includes(each)))
  return ours
    .flatMap(({ fields }) => fields.slice(11, 15))
    .reduce((sum, ticks) => sum + Number(ticks) * MILLIS_PER_TICK, 0)
}

const untilIdle = async (agent: Agent): Promise<void> => {
  for (let [before, tries] = [-Infinity, 0]; cpuOf(agent) - before > MILLIS_PER_TICK && tries < 200; tries++) {
    before = cpuOf(agent)
    await sleep(500)
  }
}

type Targets = Record<"hook" | "command" | "all" | "first" | "peak", number>

const measure = async (name: string, setting: Setting, targets: Targets): Promise<void> => {
  writeFileSync(join(setting.cwd, NOTHING), "#!/bin/sh\n", { mode: 0o755 })
  const agent = newAgent(setting)
  let calls = 0
  const next = (command: string, session?: string) => callOf(agent, command, `b${++calls}`, session)
  const whole = (command: string, session?: string): string => {
    const call = next(command, session)
    call.before()
    const output = call.run()
    call.after()
    return output
  }
  const bare = () => timed(1, () => agent.run([process.execPath, "-e", "0"]))
  const compare = async (work: string, rounds: number, ours: () => Promise<number>, target: number) =>
    reportRatio(`${name}: ${work}`, "ms", await interleaved(rounds, ours, bare), ["≤", target])

  await untilIdle(agent)
  match(whole(`${NOTHING}; cat .env`), /API_TOKEN=highwater-stand-in/)
  const timing = (step: "before" | "run") => async (): Promise<number> => {
    const call = next(NOTHING)
    const times = { before: await timed(1, call.before), run: await timed(1, call.run) }
    call.after()
    return times[step]
  }
  await compare("a hook before a shell command", 21, timing("before"), targets.hook)
  await compare("a confined command that does nothing", 21, timing("run"), targets.command)
  await compare("both hooks and that command", 21, () => timed(1, () => whole(NOTHING)), targets.all)

  const first = async (): Promise<number> => {
    const session_id = `c${++calls}`
    agent.hook({ session_id, hook_event_name: "SessionStart", source: "startup" })
    await untilIdle(agent)
    const time = await timed(1, () => whole(NOTHING, session_id))
    agent.hook({ session_id, hook_event_name: "SessionEnd" })
    return time
  }
  await compare("a conversation's first command, once the scan is done", 3, first, targets.first)

  const together = Array.from({ length: AT_ONCE }, () => next(NOTHING))
  for (const call of together) call.before()
  const statuses = await Promise.all(together.map(async (call) => (await once(call.start(), "exit"))[0]))
  for (const call of together) call.after()
  reportValue(
    `${name}: of ${AT_ONCE} commands at once, those that ran`,
    "",
    statuses.filter((each) => each === 0).length,
    ["≥", AT_ONCE]
  )

  const jobs: Array<ChildProcess> = []
  writeFileSync(join(agent.cwd, "idle.sh"), '#!/bin/sh\n: > "$1"\nexec sleep 600\n', { mode: 0o755 })
  for (let index = 0; index < JOBS; index++) {
    const [call, mark] = [next(`./idle.sh started${index}`), join(agent.cwd, `started${index}`)]
    call.before()
    jobs.push(call.start())
    for (let tries = 0; tries < 1200 && !existsSync(mark); tries++) await sleep(50)
    ok(existsSync(mark), "a background job did not start")
  }
  await sleep(1000)
  const before = cpuOf(agent)
  await sleep(IDLE_SECONDS * 1000)
  reportValue(`${name}: ten idle background jobs`, "% of a core", (cpuOf(agent) - before) / IDLE_SECONDS / 10, ["≤", 1])
  const peak = Number(/VmHWM:\s*(\d+)/.exec(textOf(`/proc/${agent.resident().pid}/status`))?.[1]) / 1024
  reportValue(`${name}: the resident's peak`, "MiB", peak, ["≤", targets.peak])
  await Promise.all(jobs.map((job) => (job.kill() ? once(job, "exit") : Promise.resolve())))
  agent.hook({ hook_event_name: "SessionEnd" })
}

export const tinyProject = (): Promise<void> =>
  measure("Tiny", tiny(), { hook: 0.75, command: 1, all: 3, first: 10, peak: 130 })

export const largeProject = async (): Promise<void> => {
  const setting = await large()
  await measure("Large", setting, { hook: 1, command: 2, all: 5, first: 60, peak: 300 }).finally(setting.close)
}
