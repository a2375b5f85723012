/** The resident's memory, and what file labels cost. */

import { match, strictEqual } from "node:assert"
import { mkdirSync, writeFileSync } from "node:fs"
import { connect } from "node:net"
import { join } from "node:path"
import { text } from "node:stream/consumers"
import { setTimeout as sleep } from "node:timers/promises"
import { readResponse, writeRequest } from "../packages/app/src/resident/messages.js"
import { type Agent, newAgent } from "./Agent.js"
import { rate } from "./Caller.js"
import { interleaved, median, reportRatio, reportValue, residentMiB, timed } from "./measure.js"

/** Sends what a hook would, without starting one, since 100,000 starts of Node take an hour. */
const senderFor = ({ cwd, environment, resident }: Agent): ((event: object) => Promise<void>) => {
  const caller = { argv: ["hook", "claude-code"], cwd, environment, pid: process.pid, node: process.execPath }
  const { socket } = resident()
  return async (event) => {
    const response = readResponse(
      await text(connect(socket).end(writeRequest(caller, JSON.stringify({ cwd, ...event }))))
    )
    match(JSON.stringify(response), /^\{"status":0,"stdout":"(|.*SessionStart.*)","stderr":""\}$/)
  }
}

const growth = async (
  work: string,
  steps: (send: (event: object) => Promise<void>) => Promise<unknown>
): Promise<void> => {
  const agent = newAgent()
  const [send, { pid }] = [senderFor(agent), agent.resident()]
  const samples: Array<number> = []
  for (let step = 0; step < 50; step++) {
    await steps(send)
    samples.push(residentMiB(pid))
  }
  const [early, late] = [median(samples.slice(10, 20)), median(samples.slice(40))]
  reportRatio(work, "MiB", { ours: late, baseline: early, ratio: late / early }, ["≤", 1.1])
  await sleep(30_000)
  reportValue("The resident, idle after that", "MiB", residentMiB(pid), ["≤", 100])
}

export const resident = async (): Promise<void> => {
  const idle = newAgent()
  await timed(50, () => idle.before("Bash", { command: "git status" }))
  await sleep(1000)
  reportValue("The resident, idle", "MiB", residentMiB(idle.resident().pid), ["≤", 100])

  let count = 0
  const call = async (send: (event: object) => Promise<void>, session_id: string): Promise<void> => {
    const event = { session_id, tool_name: "Read", tool_input: { file_path: "a" }, tool_use_id: `t${++count}` }
    await send({ ...event, hook_event_name: "PreToolUse" })
    await send({ ...event, hook_event_name: "PostToolUse", tool_response: "text" })
  }
  await growth("The resident after 100,000 events, beside after 30,000", (send) => rate(8, 125, () => call(send, "c")))
  await growth("The resident after 10,000 conversations, beside after 3,000", (send) =>
    rate(8, 25, async () => {
      const session_id = `c${++count}`
      await send({ session_id, hook_event_name: "SessionStart", source: "startup" })
      await call(send, session_id)
      await send({ session_id, hook_event_name: "SessionEnd" })
    })
  )
}

/** A project with a folder of so many labelled files. */
const withLabels = (count: number): Agent => {
  const agent = newAgent()
  const paths = Array.from({ length: count }, (_, index) => join(agent.cwd, "pages", `${index}.html`))
  mkdirSync(join(agent.cwd, "pages"))
  for (const path of paths) writeFileSync(path, "")
  const files = Object.fromEntries(
    paths.map((path) => [path, { label: { class: "public", untrusted: true }, since: 0, seen: true }])
  )
  writeFileSync(join(agent.home, "labels.json"), JSON.stringify(files))
  return agent
}

export const labels = async (): Promise<void> => {
  const [none, some, many] = [newAgent(), withLabels(1000), withLabels(10_000)]
  let count = 0
  const after = (agent: Agent) => (): Promise<number> => {
    const event = { tool_name: "Write", tool_input: { file_path: "a", content: "" }, tool_use_id: `w${++count}` }
    agent.before(event.tool_name, event.tool_input, event.tool_use_id)
    return timed(1, () => agent.hook({ ...event, hook_event_name: "PostToolUse", tool_response: "" }))
  }
  reportRatio(
    "A hook after a Write with 10,000 labels, beside none",
    "ms",
    await interleaved(21, after(many), after(none)),
    ["≤", 1.2]
  )
  const copy = (agent: Agent) => () =>
    timed(1, () => strictEqual(agent.before("Bash", { command: "cp -r pages copy" }), ""))
  reportRatio(
    "A hook before copying 10,000 labelled files, beside 1,000",
    "ms",
    await interleaved(5, copy(many), copy(some)),
    ["≤", 10]
  )
}
