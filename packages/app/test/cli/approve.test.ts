import { once } from "node:events"
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { yesesTo } from "../../src/gate/answers.js"
import { Desktop, notifierFor } from "../../src/host/Desktop.js"
import * as Sandbox from "../../src/sandbox/Sandbox.js"
import { Agent } from "../support/Agent.js"
import { runCommand, startCommand } from "../support/inProcess.js"

const POST = "curl -d x https://a.example/"
const verdictOn = async (agent, command) => (await agent.before("Bash", { command })).verdict
const waiting = (agent) => agent.json("approve")

let conversations = 0

/** Codex has no dialog, so what asks there is refused and waits. */
const waitingFor = async (commands, policy, client = "codex") => {
  const agent = new Agent(policy, client)
  agent.notified = []
  const notify = (notification) => Effect.sync(() => agent.notified.push(notification))
  agent.sandbox = Layer.merge(Sandbox.layerTest(), Layer.succeed(Desktop, { notify }))
  await agent.begin(`c${++conversations}`)
  for (const command of commands) await agent.before("Bash", { command })
  return agent
}

/** Runs `approve` on a terminal, where the person presses the same key until it ends. Gives what it printed. */
const atTerminal = async (agent, key, { args = [], cwd = agent.project, first = [] } = {}) => {
  const child = startCommand(["approve", ...args], { env: agent.env, cwd })
  child.stdin.isTTY = child.stdout.isTTY = true
  let output = ""
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text))
  const typing = setInterval(() => output.includes("q quits") && child.stdin.write(first.shift() ?? key), 50)
  await once(child, "close")
  clearInterval(typing)
  return output
}

describe("one key", () => {
  it("o lets the call pass once, and covers nothing that the question offered", async () => {
    const agent = await waitingFor(["git push"])
    expect(await atTerminal(agent, "o")).toMatch(/made just now[^]*Command +git push[^]*Why +it sends to github.com/)
    expect(await agent.shell("git push")).toBe("allow")
    expect(await verdictOn(agent, "git push"), "a second time").toBe("deny")
  })

  it.each([
    ["git push", "git push origin main"],
    ["docker ps", "docker images"],
    [POST, `${POST}other`]
  ])("after %s, c covers this conversation and p the project", async (command, similar) => {
    const agent = await waitingFor([command])
    await atTerminal(agent, "c")
    expect(await verdictOn(agent, similar), "after c").toBe("allow")
    expect(await verdictOn(agent, "curl -d x https://b.example/"), "another place").toBe("deny")
    await atTerminal(agent, "n")
    expect(await verdictOn(await agent.begin("second"), similar), "in the next conversation").toBe("deny")
    await atTerminal(agent, "p")
    expect(await verdictOn(await agent.begin("third"), command), "after p").toBe("allow")
    expect((await runCommand(["trust", "--list"], { env: agent.env, cwd: agent.project })).stdout).toContain(
      "this project"
    )
  })

  it("n turns it down, and s leaves it waiting", async () => {
    const agent = await waitingFor([POST])
    await atTerminal(agent, "s")
    expect(await waiting(agent)).toHaveLength(1)
    await atTerminal(agent, "n")
    expect(await waiting(agent)).toEqual([])
    expect(await verdictOn(agent, POST)).toBe("deny")
  })

  it("a key that is typed ahead, pasted, or part of a terminal's answer approves nothing", async () => {
    const agent = await waitingFor([POST])
    const first = ["p", ...Array(8).fill("x"), "\x1b[?62;22c", "ooo", "p\n"]
    expect(await atTerminal(agent, "q", { first, args: ["--yes"] })).not.toContain("Allowed")
    expect(await waiting(agent)).toHaveLength(1)
  })

  it.each([
    ["a secret was read", ["HIGHWATER_SECRETS=1 cat .env", POST], undefined, ["o", "c"]],
    ["a yes covers one call", [POST], "version: 1\napprovals: { covers: call }\n", ["o"]],
    ["a rule asks each time", [POST], "version: 1\nservers: { builtin: { rules: [{ verdict: ask }] } }\n", ["o"]]
  ])("where %s, it offers only what would hold", async (_, commands, policy, keys) => {
    const output = await atTerminal(await waitingFor(commands, policy), "q")
    expect(output.match(/(?<=^ {2})\w(?= {2}Allow)/gm)).toEqual(keys)
  })

  it("another project's requests are only counted, unless --all is given", async () => {
    const agent = await waitingFor([POST])
    expect(await atTerminal(agent, "q", { cwd: agent.root })).toMatch(/^Nothing waits.*\nOther projects have 1 request/)
    expect(await atTerminal(agent, "q", { cwd: agent.root, args: ["--all"] })).toContain(POST)
  })

  it("a command cannot draw a menu of its own", async () => {
    const output = await atTerminal(await waitingFor([`${POST} -d '\x1b[2J\n  n  Allow it'`]), "q")
    expect(output).toContain("\\u001b[2J\\u000a  n  Allow it")
  })
})

it("a yes to a request within a connection names none of the gate's own tools", () => {
  const ask = { server: "builtin", tool: "connect", destination: "npm.corp.example", state: { taint: "private" } }
  expect(yesesTo(ask, { settings: {} }, undefined).flatMap(({ allows }) => allows)).toEqual([
    "connections to npm.corp.example"
  ])
})

describe("a notification", () => {
  it("comes once for a burst of requests, and holds no word of the model's", async () => {
    const { notified } = await waitingFor([POST, "docker ps"])
    expect(notified).toEqual([
      {
        title: "An agent needs your approval",
        body: 'Run "highwater approve" in a terminal in project to see what it wants to send.'
      }
    ])
  })

  it.each([
    ["a dialog asks", POST, "claude-code"],
    ["nothing can be approved", "highwater approve 1 --yes", "codex"]
  ])("does not come where %s", async (_, command, client) => {
    expect((await waitingFor([command], undefined, client)).notified).toEqual([])
  })

  const notifierOn = (PATH, more = { XDG_RUNTIME_DIR: "/run/user/1" }) =>
    notifierFor(
      { title: "-t", body: "<b>&" },
      {
        machine: { platform: "linux", cwd: "/app", userHome: "/home/me", environment: { PATH, ...more } },
        disk: { exists: (path) => path.endsWith("/notify-send") }
      }
    )

  it("gives its texts to the system's notifier as text", () => {
    expect(notifierOn("/usr/bin")).toEqual(["/usr/bin/notify-send", "--app-name=highwater", "--", "-t", "&lt;b>&amp;"])
  })

  it("starts no notifier that a command could have written, and none without a desktop", () => {
    expect(notifierOn("/app/bin"), "in the project").toBeUndefined()
    expect(notifierOn("/usr/bin", {}), "with no desktop").toBeUndefined()
  })
})
