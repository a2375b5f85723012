import { match, strictEqual } from "node:assert"
import { spawnSync } from "node:child_process"
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { parseJson, textField } from "../packages/app/src/model/json.js"
import { repeatJournal } from "./longSession.js"
import { BIN, interleaved, newDirectory, reportRatio, timed } from "./measure.js"

export interface Agent {
  readonly home: string
  /** Runs a program in the project, and gives its output. */
  readonly run: (argv: ReadonlyArray<string>, input?: string) => string
  readonly hook: (event: object) => string
  readonly before: (tool: string, input: object) => string
}

/** A conversation in Claude Code. Its environment is nearly empty, since some variables slow every start of Node. */
export const newAgent = (): Agent => {
  const [user, cwd] = [newDirectory(), newDirectory()]
  const home = newDirectory()
  writeFileSync(join(home, "policy.yaml"), "version: 1\ntrust: { registries: true }\n")
  const run: Agent["run"] = ([program = "", ...args], input = "") => {
    const env = { PATH: process.env.PATH, HOME: user, HIGHWATER_HOME: home }
    const { status, stdout, stderr } = spawnSync(program, args, {
      cwd,
      env,
      input,
      encoding: "utf8",
      maxBuffer: 1 << 28
    })
    strictEqual(status, 0, stdout + stderr)
    return stdout
  }
  const hook: Agent["hook"] = (event) =>
    run([process.execPath, BIN, "hook", "claude-code"], JSON.stringify({ session_id: "c", cwd, ...event }))
  let calls = 0
  hook({ hook_event_name: "SessionStart", source: "startup" })
  return {
    home,
    run,
    hook,
    before: (tool, input) =>
      hook({ hook_event_name: "PreToolUse", tool_name: tool, tool_input: input, tool_use_id: `t${++calls}` })
  }
}

export const allowedRead = (agent: Agent) => (): Promise<number> =>
  timed(1, () => strictEqual(agent.before("Read", { file_path: "src/main.ts" }), ""))

export const hooks = async (): Promise<void> => {
  const [agent, long, raised] = [newAgent(), newAgent(), newAgent()]
  const bare = () => timed(1, () => agent.run([process.execPath, "-e", "0"]))
  const command = "cd src && grep -rn TODO . | head -20 && git status --short"
  const shell = () => timed(1, () => strictEqual(agent.before("Bash", { command }), ""))
  reportRatio("A hook before a Read", "ms", await interleaved(31, allowedRead(agent), bare), ["≤", 2])
  reportRatio("A hook before a shell command", "ms", await interleaved(31, shell, bare), ["≤", 2])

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

  raised.before("WebFetch", { url: "https://stranger.example/" })
  const confined = (): Promise<number> => {
    const answer = parseJson(raised.before("Bash", { command: "/usr/bin/sync --version" }))
    const rewritten = textField(answer, "hookSpecificOutput", "updatedInput", "command") ?? ""
    match(rewritten, / confine /)
    return timed(1, () => match(raised.run(["/bin/bash", "-c", rewritten]), /^sync/))
  }
  reportRatio("A confined command that does nothing", "ms", await interleaved(15, confined, bare), ["≤", 5])
}
