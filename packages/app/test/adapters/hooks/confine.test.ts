import { spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync, readdirSync, renameSync, utimesSync } from "node:fs"
import { createServer } from "node:http"
import { setTimeout as sleep } from "node:timers/promises"
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { onTestFinished } from "vitest"
import { openGate } from "../../../src/exec/Settings.js"
import { beginWatch, checkSandbox } from "../../../src/exec/watch.js"
import { shellWord } from "../../../src/model/printable.js"
import * as Sandbox from "../../../src/sandbox/Sandbox.js"
import { Agent, LiveAgent } from "../../support/Agent.js"
import { canConfine } from "../../support/bubblewrap.js"
import { until } from "../../support/Peer.js"
import { scaled, seeded } from "../../support/seeded.js"

const raised = async (agent) => {
  agent.write("project/.env", "PORT=1\n")
  await agent.begin()
  await agent.use("WebFetch", { url: "https://stranger.example/" })
  return agent
}

describe("with the shell prefix", () => {
  const prefixed = async () => {
    const agent = new Agent()
    agent.sandbox = Sandbox.layerTest()
    Object.assign(agent.env, {
      CLAUDE_CODE_SHELL_PREFIX: agent.write("home/shell-prefix", ""),
      CLAUDE_CODE_SESSION_ID: "c1"
    })
    await raised(agent)
    await agent.before("Bash", { command: "npm test" })
    return agent
  }
  const orders = (agent) => readdirSync(agent.file("home/run/orders"))
  const planFor = (agent, command) => agent.plan(["confine", "--script", `eval ${shellWord(command)}`])

  it("an order that never ran goes when its conversation ends", async () => {
    const agent = await prefixed()
    await agent.begin("c2")
    await agent.send("SessionEnd")
    expect(orders(agent)).toHaveLength(1)
    await agent.begin("c1", "resume")
    await agent.send("SessionEnd")
    expect(orders(agent)).toEqual([])
  })

  it("an old order goes once its client is gone, and not while a question may still be open", async () => {
    const agent = await prefixed()
    const [own] = orders(agent)
    agent.write("home/run/orders/lost.4194305.abc", "{}")
    for (const name of orders(agent)) utimesSync(agent.file(`home/run/orders/${name}`), 0, 0)
    agent.write("home/run/orders/recent.4194305.abc", "{}")
    await agent.begin("c2")
    expect(orders(agent)).toEqual([own, "recent.4194305.abc"])
  })

  it("after the session's removal a command whose order is lost is still confined", async () => {
    const agent = await prefixed()
    expect(await planFor(agent, "npm test")).toMatchObject({
      note: expect.any(String),
      run: { context: { order: { record: { seq: expect.any(Number) } } } }
    })
    await agent.ok("session", "remove", agent.session, "--yes")
    await agent.begin("c1", "resume")
    expect((await planFor(agent, "ls")).run.policy).toBeDefined()
    expect((await planFor(agent, "npm test")).run.policy).toBeDefined()
  })
})

it("a credential that had vanished at a sandbox's start counts as read once the same file is back", async () => {
  const agent = new Agent()
  agent.sandbox = Sandbox.layerTest()
  await raised(agent)
  const [file, aside] = [agent.write("project/.env", "KEY=sk-0123456789abcdef\n"), agent.file("aside")]
  const { command } = await agent.before("Bash", { command: "npm test" })
  const argv = ["confine", ...command.match(/--session \S+ --call \d+/)[0].split(" ")]
  const [{ run }, desk] = [await agent.plan(argv), { home: agent.path, session: agent.session }]
  const markOnceChecked = async () => {
    await agent.inResident(argv, (settings) =>
      Effect.flatMap(openGate(settings), (gate) => checkSandbox(gate, desk, "1", false))
    )
    return agent.mark()
  }
  renameSync(file, aside)
  await agent.inResident(argv, () => beginWatch(desk, "1", run.watched, false))
  expect(await markOnceChecked()).toBe("private, untrusted")
  renameSync(aside, file)
  expect(await markOnceChecked()).toBe("secret, untrusted")
})

describe.skipIf(!canConfine)("a real confined command", () => {
  /** Starts what the hook gives for this script, as a client would. */
  const start = async (agent, script) => {
    const { command } = await agent.before("Bash", { command: `bash ${agent.write("project/run.sh", script)}` })
    expect(command).toContain(" confine ")
    const child = spawn("bash", ["-c", command], { env: agent.env, cwd: agent.project })
    const seen = { stdout: "", stderr: "" }
    for (const name of Object.keys(seen)) child[name].on("data", (text) => (seen[name] += text))
    onTestFinished(() => child.kill("SIGKILL"))
    return { child, seen, done: once(child, "close").then(([status]) => ({ status, ...seen })) }
  }
  const run = async (agent, script, input = "") => {
    const { child, done } = await start(agent, script)
    child.stdin.end(input)
    return done
  }

  /** A proxy on loopback that stands for the web, since the resident passes allowed requests on to the command's own. */
  const withWeb = async (answer) => {
    const agent = await raised(new LiveAgent("version: 1\ntrust: { hosts: [ours.example] }\n"))
    const server = createServer(answer).listen(0, "127.0.0.1")
    await once(server, "listening")
    onTestFinished(() => server.close().closeAllConnections())
    agent.env.HTTP_PROXY = `http://127.0.0.1:${server.address().port}`
    return agent
  }

  it("keeps its input, output, variables and status, sees neither home nor resident, and leaves nothing", async () => {
    const agent = await raised(new LiveAgent())
    Object.assign(agent.env, { ODD: "a=b\nc 'd'", NODE_OPTIONS: "--no-warnings" })
    const script = `cat; echo "$ODD $NODE_OPTIONS"; ls -A ${agent.path} 2>/dev/null | grep -v policy.yaml; echo oops >&2; touch made; exit 3`
    expect(await run(agent, script, "typed\n")).toEqual({
      status: 3,
      stdout: "typed\na=b\nc 'd' --no-warnings\n",
      stderr: "oops\n"
    })
    await agent.send("SessionEnd")
    expect(readdirSync(agent.project).toSorted()).toEqual([".env", ".git", "made", "run.sh"])
    expect(readdirSync(agent.file("home/run/bridges"))).toEqual([])
  })

  it("gets a signal, dies with its foreground, and may leave a job running", async () => {
    const agent = await raised(new LiveAgent())
    const trapped = await start(agent, "trap 'echo bye; exit 7' TERM; echo up; sleep 30 & wait")
    await until(() => trapped.seen.stdout === "up\n")
    trapped.child.kill("SIGTERM")
    expect(await trapped.done).toMatchObject({ status: 7, stdout: "up\nbye\n" })

    const killed = await start(agent, "echo up; sleep 30; echo late")
    await until(() => killed.seen.stdout === "up\n")
    killed.child.kill("SIGKILL")
    expect((await killed.done).stdout).toBe("up\n")

    const job = "(for i in {1..300}; do [ -e go ] && touch went && break; sleep 0.1; done) >/dev/null 2>&1 &"
    expect((await run(agent, job)).status).toBe(0)
    agent.write("project/go", "")
    await until(() => existsSync(agent.file("project/went")))
    await agent.send("SessionEnd")
    await until(() => !existsSync(agent.file("project/.claude")))
  })

  it("ends on a signal that comes at any moment of its start, and says nothing of a broken sandbox", async () => {
    const [agent, pick] = [await raised(new LiveAgent()), seeded("signals")]
    for (let round = 0; round < scaled(8, 200); round++) {
      const { child, done } = await start(agent, "sleep 30; echo survived")
      await sleep(pick(250))
      child.kill(round % 4 === 3 ? "SIGKILL" : "SIGTERM")
      const { status, ...output } = await done
      expect(output).toEqual({ stdout: "", stderr: "" })
      expect([143, null]).toContain(status)
    }
  })

  it("makes hundreds of connections while other ports of this machine are bridged", async () => {
    const agent = await withWeb((_, response) => response.end("."))
    const script = `curl -s --fail-early -m 20 -H "Connection: close" "http://ours.example/[1-200]"`
    expect(await run(agent, script)).toEqual({ status: 0, stdout: ".".repeat(200), stderr: "" })
  })

  it("leaves a job with no network when the resident is killed, until a hook has the next one take it over", async () => {
    const agent = await withWeb((_, response) => response.end("ours"))
    const get = (name) =>
      `for i in {1..600}; do [ -e ${name} ] && break; sleep 0.1; done; curl -s http://ours.example/ >got; mv got ${name}.got`
    await run(agent, `(${get("first")}; ${get("second")}) >/dev/null 2>&1 &`)
    const got = async (name) => {
      agent.write(`project/${name}`, "")
      await until(() => existsSync(agent.file(`project/${name}.got`)))
      return agent.read(`project/${name}.got`)
    }
    agent.killResidents()
    await until(() => agent.residents().length === 0)
    expect(await got("first")).toBe("")
    await agent.before("Read", { file_path: "run.sh" })
    expect(await got("second")).toBe("ours")
  })

  it("makes no connection that is not on record, however often the resident dies", async () => {
    const [hosts, pick, rounds] = [[], seeded("connections"), scaled(12, 1500)]
    const agent = await withWeb((request, response) => response.end(String(hosts.push(request.headers.host))))
    const { done } = await start(
      agent,
      `for i in {1..${rounds}}; do curl -s http://ours.example/ http://stranger.example/; sleep 0.1; done`
    )
    let isOver = false
    void done.then(() => (isOver = true))
    for (let kills = 0; kills < scaled(2, 100) && !isOver; kills++) {
      const count = hosts.length
      await until(() => isOver || hosts.length > count)
      await sleep(pick(100))
      agent.killResidents()
      await agent.before("Read", { file_path: "run.sh" })
    }
    await done
    const allowed = agent.records(agent.session).filter(({ tool, forwarded }) => tool === "connect" && forwarded)
    expect(new Set(hosts)).toEqual(new Set(["ours.example"]))
    expect(allowed.length).toBeGreaterThanOrEqual(hosts.length)
  })
})
