import { mkdirSync, readdirSync, readFileSync } from "node:fs"
import * as Either from "effect/Either"
import { respond } from "../../src/adapters/hooks/respond.js"
import { planCommand } from "../../src/exec/plan/plan.js"
import { Home } from "./Home.js"
import { inResident } from "./inProcess.js"
import { BIN } from "./paths.js"

const EVENTS = {
  "claude-code": ["PreToolUse", "PostToolUse"],
  codex: ["PreToolUse", "PostToolUse"],
  copilot: ["PreToolUse", "PostToolUse"],
  gemini: ["BeforeTool", "AfterTool"]
}

/** A coding agent in a git project, whose events are answered in this process. */
export class Agent extends Home {
  project = this.file("project")
  conversation = "c1"
  #calls = 0

  constructor(policy = "version: 1\n", client = "claude-code") {
    super(policy)
    this.client = client
    mkdirSync(this.project)
    this.write("project/.env", "API_KEY=0f3a9c1e7b5d42a8e6c4\n")
    this.write("project/.git/HEAD", "ref: refs/heads/main\n")
    this.write("project/.git/config", '[remote "origin"]\n\turl = git@github.com:me/app.git\n')
  }

  get session() {
    return `${this.client}-${this.conversation}`
  }

  argv() {
    return [process.execPath, BIN, "hook", this.client]
  }

  event(name, more) {
    return JSON.stringify({ hook_event_name: name, session_id: this.conversation, cwd: this.project, ...more })
  }

  send(name, more) {
    return this.hook(this.client, this.event(name, more))
  }

  hook(client, text) {
    return this.inResident(["hook", client], (invocation) => respond(invocation.client, text, invocation))
  }

  /** What the resident would start for a launcher with these arguments. */
  plan(argv) {
    return this.inResident(argv, (invocation) => planCommand(invocation, invocation.confine))
  }

  inResident(argv, step) {
    return inResident(this.path, argv, step, { env: this.env, cwd: this.project, sandbox: this.sandbox })
  }

  async begin(conversation = this.conversation, source = "startup") {
    this.conversation = conversation
    await this.send("SessionStart", { source })
    return this
  }

  /** The hook's answer before a call. */
  async before(tool, input, id = `t${++this.#calls}`) {
    const { status, stdout, stderr } = await this.send(EVENTS[this.client][0], {
      tool_name: tool,
      tool_input: input,
      tool_use_id: id
    })
    const json = JSON.parse(stdout || "{}")
    const {
      permissionDecision = json.decision,
      permissionDecisionReason = json.reason ?? stderr,
      updatedInput
    } = json.hookSpecificOutput ?? {}
    return {
      id,
      verdict: status === 2 ? "blocked" : (permissionDecision ?? "allow"),
      reason: permissionDecisionReason,
      command: updatedInput?.command
    }
  }

  after(tool, input, id, result = "text") {
    return this.send(EVENTS[this.client][1], {
      tool_name: tool,
      tool_input: input,
      tool_use_id: id,
      tool_response: result
    })
  }

  /** A whole call, in which the person says yes to a dialog. Gives its verdict. */
  async use(tool, input, result) {
    const { id, verdict } = await this.before(tool, input)
    if (verdict === "allow" || verdict === "ask") await this.after(tool, input, id, result)
    return verdict
  }

  shell(command, result) {
    return this.use(this.client === "gemini" ? "run_shell_command" : "Bash", { command }, result)
  }

  mark() {
    return this.state(this.session)
  }
}

/** The same, through the built hook and a real resident. */
export class LiveAgent extends Agent {
  send(name, more) {
    return this.exec(this.argv(), this.event(name, more))
  }

  /** The ids of the residents that this agent's hooks have started. */
  residents() {
    return readdirSync("/proc")
      .filter((pid) => {
        try {
          return readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(`resident.cjs\0${this.path}\0`)
        } catch {
          return false
        }
      })
      .map(Number)
  }

  killResidents() {
    for (const pid of this.residents()) Either.try(() => process.kill(pid, "SIGKILL"))
  }
}
