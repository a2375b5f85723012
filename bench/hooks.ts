import { join } from "node:path"
import { allowedRead, newAgent } from "./Agent.js"
import { repeatJournal } from "./longSession.js"
import { interleaved, reportRatio, timed } from "./measure.js"

export const hooks = async (): Promise<void> => {
  const [agent, long] = [newAgent(), newAgent()]
  const bare = () => timed(1, () => agent.run([process.execPath, "-e", "0"]))
  reportRatio("A hook before a Read", "ms", await interleaved(31, allowedRead(agent), bare), ["≤", 1.6])

  const cold = newAgent()
  let conversations = 0
  const first = (): Promise<number> => {
    process.kill(cold.resident().pid, "SIGKILL")
    return timed(1, () =>
      cold.hook({ hook_event_name: "SessionStart", source: "startup", session_id: `c${++conversations}` })
    )
  }
  reportRatio("A conversation's first hook, which starts the resident", "ms", await interleaved(11, first, bare), [
    "≤",
    15
  ])

  for (const _ of [1, 2]) await allowedRead(long)()
  long.hook({
    hook_event_name: "PostToolUse",
    tool_name: "Read",
    tool_input: {},
    tool_use_id: "t2",
    tool_response: "text"
  })
  repeatJournal(join(long.home, "journal/claude-code-c.jsonl"), 2, 20_000)
  reportRatio(
    "A hook after 10,000 calls, beside a few",
    "ms",
    await interleaved(31, allowedRead(long), allowedRead(agent)),
    ["≤", 1.1]
  )
}
