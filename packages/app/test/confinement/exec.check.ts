/** `highwater exec`, with the real sandbox and a real terminal. */

import { spawn } from "node:child_process"
import { once } from "node:events"
import { readdirSync } from "node:fs"
import { expect, it } from "@effect/vitest"
import { shellLine } from "../../src/model/printable.js"
import { BIN } from "../support/paths.js"
import { CANARY, Workplace } from "../support/Workplace.js"

const argvOf = (...command) => [process.execPath, BIN, "exec", "--", ...command]

const exec = (place, command, input) =>
  place.exec(["/bin/sh", "-c", 'cd "$0" && exec "$@"', place.project, ...argvOf(...command)], input)

/** The person presses the key whenever the last line of the screen matches. */
const atTerminal = async (place, command, key, when = /\[y\/n\] $/) => {
  const options = { env: place.env, cwd: place.project }
  const child = spawn("script", ["-qec", `exec ${shellLine(argvOf(...command))}`, "/dev/null"], options)
  let screen = ""
  child.stdout.on("data", (text) => (screen += text))
  const typing = setInterval(() => when.test(screen) && child.stdin.write(key), 100)
  child.stdin.on("error", () => {})
  const [status] = await once(child, "close")
  clearInterval(typing)
  return { status, screen }
}

const sessionsOf = (place) => readdirSync(place.file("home/journal")).map((name) => name.replace(".jsonl", ""))

/** A server outside the project and the sandbox, which a script may not reach unasked. */
const withServer = async () => {
  const [place, got] = [new Workplace(), []]
  const port = await place.serve((request, response) => (got.push(request.url), response.end("served")))
  place.script("project/send.sh", `curl -fsS http://localhost:${port}/x`)
  return { place, got, port }
}

it("passes input, output and status on, and shows the command no secret", async () => {
  const place = new Workplace()
  place.script("project/run.sh", "cat - .env; echo complaint > /dev/stderr; exit 3")
  const { status, stdout, stderr } = await exec(place, ["./run.sh"], "typed\n")
  expect(status).toBe(3)
  expect(stdout).toMatch(/^typed\n[^]*highwater-stand-in/)
  expect(stdout).not.toContain(CANARY)
  expect(stderr).toContain("complaint\n")
  expect((await exec(place, ["printf", "%s|", "a b", "$HOME", "--help"])).stdout).toBe("a b|$HOME|--help|")
})

it("has a sealed session of its own, and status still means the agent's conversation", async () => {
  const place = await new Workplace().begin()
  await exec(place, ["true"])
  const own = sessionsOf(place).find((session) => session.startsWith("exec-"))
  expect(place.records(own).at(-1).type).toBe("seal")
  const status = await place.exec(["/bin/sh", "-c", 'cd project && "$0" "$1" status', process.execPath, BIN])
  expect(status.stdout).toContain(place.session)
})

it("says what the sandbox hid", async () => {
  const place = new Workplace()
  place.write("Documents/tax.txt", "taxes")
  place.script("project/run.sh", "cat ~/Documents/tax.txt")
  expect((await exec(place, ["./run.sh"])).stderr).toMatch(/highwater: .*Documents.* is hidden/)
})

it.each([
  ["y", 0, ["/x"]],
  ["y\r", 0, ["/x"]],
  ["n", 126, []]
])("asks before a command that sends, and %j decides", async (key, status, requests) => {
  const { place, got, port } = await withServer()
  expect(await atTerminal(place, ["curl", "-sd", "x", `http://localhost:${port}/x`], key)).toMatchObject({ status })
  expect(got).toEqual(requests)
})

it("asks about a script's connection once that has ended, and runs it again", async () => {
  const { place, got } = await withServer()
  const { status, screen } = await atTerminal(place, ["./send.sh"], "y")
  expect(screen).toMatch(/was cut[^]*run the command again\?[^]*served/)
  expect(status).toBe(0)
  expect(got).toEqual(["/x"])
})

it("with no terminal, nothing on its input is an answer, and nothing is left waiting", async () => {
  const { place, got } = await withServer()
  expect((await exec(place, ["./send.sh"], "y\ny\n")).stderr).toContain("no terminal to ask on")
  expect(got).toEqual([])
  expect(await place.json("approve")).toEqual([])
})

it("runs nothing outside the sandbox unasked, even where the policy only observes", async () => {
  const place = new Workplace("version: 1\nmode: observe\n")
  place.script("project/run.sh", "touch ran")
  expect((await exec(place, ["./run.sh"])).stderr).toContain("OUTSIDE the sandbox")
  expect(place.has("ran")).toBe(false)
})

it("a command has no terminal to type into, and no job of it outlives it", async () => {
  const place = new Workplace()
  place.script(
    "project/run.sh",
    ": 2>/dev/null </dev/tty || echo no-terminal; setsid flock held sleep 30 & until ! flock -n held true; do :; done"
  )
  expect((await atTerminal(place, ["./run.sh"], "n")).screen).toContain("no-terminal")
  expect(await place.exec(["flock", "-n", `${place.project}/held`, "true"])).toMatchObject({ status: 0 })
})

it("Ctrl-C is the command's to handle", async () => {
  const place = new Workplace()
  place.script("project/run.sh", "trap 'exit 7' INT; echo ready; for i in $(seq 200); do sleep 0.1; done")
  expect(await atTerminal(place, ["./run.sh"], "\x03", /ready\s*$/)).toMatchObject({ status: 7 })
})

it("an agent cannot use it, by name or from a script", async () => {
  const place = await new Workplace().begin()
  for (const command of ["highwater exec -- true", "npx highwater exec -- true"])
    expect((await place.before("Bash", { command })).verdict, command).toBe("deny")
  place.script("project/run.sh", shellLine(argvOf("cat", ".env")))
  const { stdout, stderr } = await place.run("./run.sh")
  expect(stdout).not.toContain(CANARY)
  expect(stderr).toContain("cannot see highwater's home")
})

it("no command that would change the home seems to work in a sandbox", async () => {
  const place = await new Workplace().begin()
  for (const words of ["trust --yes stranger.example", "init --yes", "logout linear", "blob put a.txt"]) {
    place.script("project/run.sh", `${shellLine([process.execPath, BIN])} ${words}`)
    expect(await place.run("./run.sh"), words).toMatchObject({
      status: 1,
      stdout: "",
      stderr: expect.stringContaining("cannot see highwater's home or change it")
    })
  }
})

it("a cut connection is one request, also once its command has asked again", async () => {
  const { place } = await withServer()
  await place.begin()
  for (const round of ["cut", "asked again"]) {
    await place.run("./send.sh")
    expect((await place.json("status", place.session)).waiting, round).toHaveLength(1)
  }
})

it("asks about a protected file that a script could not write, and runs it again", async () => {
  const place = new Workplace()
  place.write("project/.claude/commands/a.md", "{}")
  place.script("project/run.sh", "echo '{ }' > .claude/commands/a.md")
  expect(await atTerminal(place, ["./run.sh"], "y")).toMatchObject({ status: 0 })
  expect(place.read("project/.claude/commands/a.md")).toBe("{ }\n")
})
