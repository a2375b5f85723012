import { expect, it } from "@effect/vitest"
import { Agent } from "../support/Agent.js"
import { APART } from "../support/namespaces.js"
import { BIN } from "../support/paths.js"

it("on a full disk, doctor says so, and the runbook's steps get the hooks going again", async () => {
  const agent = new Agent(null)
  agent.write(".claude/settings.json", "{}")
  const call = { tool_name: "Read", tool_input: { file_path: "a" }, tool_use_id: "1" }
  agent.write("before.json", agent.event("PreToolUse", call))
  agent.write("after.json", agent.event("PostToolUse", { ...call, tool_response: "x".repeat(500_000) }))
  agent.write("other.json", agent.event("PreToolUse", { ...call, session_id: "other" }))
  const script = `highwater() { "${process.execPath}" "${BIN}" "$@"; }
    step() { echo "== $1"; shift; "$@" 2>&1; echo "status $?"; }
    mkdir home && mount -t tmpfs -o size=4m none home && highwater init --yes >/dev/null || exit
    highwater hook claude-code < before.json && highwater hook claude-code < after.json || exit
    cat /dev/zero > home/filler 2>/dev/null
    step blocked highwater hook claude-code < other.json
    step doctor highwater doctor
    step export highwater export claude-code-c1 --out bundle.tar
    step remove highwater session remove claude-code-c1 --yes
    step gc highwater gc --yes
    step again highwater hook claude-code < other.json
    step verify highwater verify`
  const { stdout, stderr } = await agent.exec(["unshare", ...APART, "bash", "-c", script])
  const steps = Object.fromEntries(
    stdout
      .split("== ")
      .slice(1)
      .map((text) => text.split(/\n(.*)/s, 2))
  )
  const passes = expect.stringMatching(/status 0\n$/)
  expect(steps, stderr).toEqual({
    blocked: expect.stringMatching(/"deny".*ENOSPC/),
    doctor: expect.stringMatching(/its disk is full\n.*session remove[^]*status 1/),
    export: passes,
    remove: passes,
    gc: expect.stringContaining("Removed 1 blob"),
    again: "status 0\n",
    verify: passes
  })
})
