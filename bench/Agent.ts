import { ok, strictEqual } from "node:assert"
import { type ChildProcess, execFileSync, spawn, spawnSync } from "node:child_process"
import { mkdirSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { listField, parseJson, textField } from "../packages/app/src/model/json.js"
import { shellWord } from "../packages/app/src/model/printable.js"
import { BIN, newDirectory, timed } from "./measure.js"
import type { Setting } from "./projects.js"

export interface Agent {
  readonly home: string
  readonly cwd: string
  readonly environment: Readonly<Record<string, string>>
  /** Runs a program in the project, and gives its output. */
  readonly run: (argv: ReadonlyArray<string>, input?: string, variables?: object) => string
  readonly hook: (event: object) => string
  readonly before: (tool: string, input: object, id?: string) => string
  /** The id of the home's resident, and the path of its socket. */
  readonly resident: () => { readonly pid: number; readonly socket: string }
}

/**
 * A conversation in Claude Code, whose hooks run as init writes them. Its environment is nearly empty, since some
 * variables slow every start of Node. Given a setting, it also has the shell prefix.
 */
export const newAgent = (setting?: Setting): Agent => {
  const [{ user, cwd, variables }, home] = [
    setting ?? { user: newDirectory(), cwd: newDirectory(), variables: {} },
    newDirectory()
  ]
  const environment: Record<string, string> = {
    PATH: process.env.PATH ?? "",
    HOME: user,
    HIGHWATER_HOME: home,
    ...variables
  }
  const run: Agent["run"] = ([program = "", ...args], input = "", more = {}) => {
    const { status, stdout, stderr } = spawnSync(program, args, {
      cwd,
      env: { ...environment, ...more },
      input,
      encoding: "utf8",
      maxBuffer: 1 << 28
    })
    strictEqual(status, 0, stdout + stderr)
    return stdout
  }
  mkdirSync(join(user, ".claude"))
  run([process.execPath, BIN, "init", "--yes", "--json"])
  const settings = parseJson(readFileSync(join(user, ".claude/settings.json"), "utf8"))
  const [group] = listField(settings, "hooks", "PreToolUse")
  if (setting) environment.CLAUDE_CODE_SHELL_PREFIX = textField(settings, "env", "CLAUDE_CODE_SHELL_PREFIX") ?? ""
  const command = textField(listField(group, "hooks")[0], "command")
  ok(command)
  const hook: Agent["hook"] = (event) =>
    run(["/bin/sh", "-c", command], JSON.stringify({ session_id: "c", cwd, ...event }))
  let calls = 0
  hook({ hook_event_name: "SessionStart", source: "startup" })
  return {
    home,
    cwd,
    environment,
    run,
    hook,
    before: (tool, input, id = `t${++calls}`) =>
      hook({ hook_event_name: "PreToolUse", tool_name: tool, tool_input: input, tool_use_id: id }),
    resident: () => ({
      pid: Number(execFileSync("pgrep", ["-f", `resident.cjs ${home} `], { encoding: "utf8" })),
      socket: join(home, "run/residents", readdirSync(join(home, "run/residents"))[0] ?? "")
    })
  }
}

export const allowedRead = (agent: Agent) => (): Promise<number> =>
  timed(1, () => strictEqual(agent.before("Read", { file_path: "src/main.ts" }), ""))

export interface BashCall {
  readonly before: () => void
  readonly run: () => string
  readonly start: () => ChildProcess
  readonly after: () => string
}

/** One call of the Bash tool, in its three steps. */
export const callOf = (agent: Agent, command: string, id: string, session_id = "c"): BashCall => {
  const event = { session_id, tool_name: "Bash", tool_input: { command }, tool_use_id: id }
  const script = `eval ${shellWord(command)} < /dev/null && pwd -P >| ${join(agent.environment.TMPDIR ?? "", `${id}-cwd`)}`
  const [prefix, variables] = [agent.environment.CLAUDE_CODE_SHELL_PREFIX ?? "", { CLAUDE_CODE_SESSION_ID: session_id }]
  return {
    before: () => strictEqual(agent.hook({ ...event, hook_event_name: "PreToolUse" }), ""),
    run: () => agent.run([prefix, script], "", variables),
    start: (): ChildProcess =>
      spawn(prefix, [script], { cwd: agent.cwd, env: { ...agent.environment, ...variables }, stdio: "ignore" }),
    after: () => agent.hook({ ...event, hook_event_name: "PostToolUse", tool_response: { stdout: "", stderr: "" } })
  }
}
