/** What the commands of one conversation share, and what they do not. */

import { readFileSync } from "node:fs"
import { dirname } from "node:path"
import { expect, it } from "@effect/vitest"
import { LiveAgent } from "../support/Agent.js"
import { until } from "../support/Peer.js"
import { CANARY, Workplace } from "../support/Workplace.js"

const opened = () => new Workplace().open()

const runScript = (place, lines, options) => place.run(place.script("project/a.sh", lines), options)

const SERVE = "for i in {1..600}; do sleep 0.1; done"

it("a script ends the job that an earlier command began, by its number", async () => {
  const place = await opened()
  place.script("project/serve.sh", `trap 'touch ended; exit' TERM; echo $$ >pid; ${SERVE}`)
  await place.run("./serve.sh >/dev/null 2>&1 &")
  await until(() => place.has("project/pid"))
  expect((await runScript(place, 'kill "$(cat pid)"')).status).toBe(0)
  await until(() => place.has("project/ended"))
})

it("a change of git's config leaves a job running, and the config read-only to it", async () => {
  const place = await opened()
  await place.job("echo '[alias] x = !y' >>.git/config")
  expect((await place.run("git config user.name other")).status).toBe(0)
  place.write("project/go", "")
  await until(() => place.has("project/done"))
  expect(place.read("project/.git/config")).toContain("other")
  expect(place.read("project/.git/config")).not.toContain("alias")
})

it("commands join the mounts that stand, until a secret appears", async () => {
  const place = await opened()
  const look = () => runScript(place, "cat /run/highwater/space; cat api/.env 2>/dev/null")
  // Another test's socket that comes or goes in the temporary folder calls for new mounts.
  const seen = []
  while (seen.length < 10 && new Set(seen).size === seen.length) seen.push((await look()).stdout)
  expect(new Set(seen).size).toBeLessThan(seen.length)
  place.write("project/api/.env", `KEY=${CANARY}\n`)
  const { stdout } = await look()
  expect(stdout).toContain("KEY=highwater-stand-in-")
  expect(stdout).not.toContain(CANARY)
})

it("a credential that is saved anew between two commands is covered for the second", async () => {
  const place = await opened()
  await runScript(place, ":")
  await place.exec(["sh", "-c", `cd ${place.project} && cp -p .env new && mv new .env`])
  expect((await runScript(place, "cat .env")).stdout).toContain("KEY=highwater-stand-in-")
  expect(await place.mark()).toBe("private")
})

it("32 commands at once all run", async () => {
  const place = await opened()
  place.script("project/a.sh", 'echo "$1"')
  const numbers = Array.from({ length: 32 }, (_, at) => at)
  const results = await Promise.all(numbers.map((at) => place.run(`./a.sh ${at}`)))
  for (const [at, { stdout, all, reason }] of results.entries()) expect(stdout, all ?? reason).toBe(`${at}\n`)
})

it("a job gets nothing of another command's yes, with no token or by reading its variables", async () => {
  const place = await opened()
  await place.job(`curl -s -x http://127.0.0.1:128 http://other.example/no-token
    for proxy in $(cat /proc/*/environ | tr '\\0' '\\n' | sed -n 's/^http_proxy=//p' | sort -u); do
      curl -s -x "$proxy" http://other.example/stolen
    done`)
  const lines =
    "curl -sf http://other.example/own && touch go && for i in {1..600}; do [ -e done ] && break; sleep 0.05; done"
  await runScript(place, lines)
  expect((await runScript(place, lines, { yes: true })).verdict).toBe("ask")
  expect(place.has("project/done")).toBe(true)
  expect(place.web.map((request) => request.split(" ")[1])).toEqual(["http://other.example/own"])
})

it("a command has no descriptor but its three, no rights, and no way to other mounts", async () => {
  const place = await opened()
  const printed = async (lines) => (await runScript(place, lines)).stdout
  expect(await printed("exec ls /proc/self/fd")).toBe("0\n1\n2\n3\n")
  expect(await printed("grep -E 'CapEff|NoNewPrivs' /proc/self/status")).toMatch(/^CapEff:\s0+\nNoNewPrivs:\s1\n$/)
  for (const escape of ["unshare -Urm true", "nsenter -t 1 -m true", "ls /proc/1/root/", "umount .env"])
    expect(await printed(`${escape} >/dev/null 2>&1 || echo refused`), escape).toBe("refused\n")
})

it("once the resident runs, no Node starts for a hook or for a command", async () => {
  const place = await opened()
  place.write(".claude/settings.json", "{}")
  await place.ok("init", "--yes")
  const { command: hook } = JSON.parse(place.read(".claude/settings.json")).hooks.PreToolUse[0].hooks[0]
  const traced = async (line, input) => {
    const log = place.file("execs")
    const { stdout } = await place.exec(
      ["env", "-C", place.project, "strace", "-fo", log, "-e", "execve", "bash", "-c", line],
      input
    )
    expect(readFileSync(log, "utf8")).not.toContain(`execve("${process.execPath}"`)
    return stdout
  }
  await runScript(place, "echo ran")
  const event = place.event("PreToolUse", { tool_name: "Bash", tool_input: { command: "./a.sh" }, tool_use_id: "t" })
  const { command } = JSON.parse(await traced(hook, event)).hookSpecificOutput.updatedInput
  expect(await traced(command)).toBe("ran\n")
})

it("no later command runs the start-up file that a script left in the private home", async () => {
  const place = await opened()
  await runScript(place, `echo 'touch ${place.project}/ran' >~/.bashrc`)
  expect((await runScript(place, "cat ~/.bashrc")).stdout).toContain("touch")
  await place.run("git status | cat && git commit -q --allow-empty -m a")
  expect(place.has("project/ran")).toBe(false)
})

it("a conversation is told of its own edit of a stand-in file, and one in another project is not", async () => {
  const place = await opened()
  place.script(
    "project/edit.sh",
    "echo A=1 >>.env; touch edited; for i in {1..600}; do [ -e go ] && break; sleep 0.05; done"
  )
  const editing = place.run("./edit.sh")
  await until(() => place.has("project/edited"))
  const other = Object.assign(Object.create(Object.getPrototypeOf(place)), place, { conversation: "c2" })
  other.project = dirname(place.write("other/.git/HEAD", "ref: refs/heads/main\n").replace(/.HEAD$/, ""))
  await other.begin()
  const answers = await other.send("UserPromptSubmit", { prompt: "go on" })
  const after = await other.send("PostToolUse", {
    tool_name: "Read",
    tool_input: {},
    tool_use_id: "r",
    tool_response: ""
  })
  expect(answers.stdout + after.stdout).not.toContain("project/.env")
  place.write("project/go", "")
  expect((await editing).all).toContain("the real KEY went back")
})

it("a line whose resident is killed says why its next program did not run", async () => {
  const place = await opened()
  place.script("project/wait.sh", "touch up; for i in {1..600}; do [ -e go ] && break; sleep 0.05; done")
  const line = place.run("git commit -q --allow-empty -m a && ./wait.sh && git config user.name b")
  await until(() => place.has("project/up"))
  LiveAgent.prototype.residents.call(place).forEach((pid) => process.kill(pid, "SIGKILL"))
  place.write("project/go", "")
  expect(await line).toMatchObject({ status: 126, stderr: expect.stringContaining("resident process has ended") })
})
