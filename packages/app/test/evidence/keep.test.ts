import { hash } from "node:crypto"
import { existsSync, readdirSync } from "node:fs"
import { setTimeout as sleep } from "node:timers/promises"
import { describe, expect, it } from "@effect/vitest"
import { openGuard } from "highwater/promise"
import { onTestFinished, vi } from "vitest"
import { Agent, LiveAgent } from "../support/Agent.js"
import { Home } from "../support/Home.js"
import { masked } from "../support/masking.js"
import { ROOT } from "../support/paths.js"

const KEY = "canary0123456789"
const holds = (home, text) => Object.values(home.snapshot()).some((content) => content.includes(text))
const sizeOf = (home) => Object.values(home.snapshot()).reduce((sum, { length }) => sum + length, 0)

describe("secrets: false", () => {
  const reading = async (policy) => {
    const agent = await new Agent(policy).begin()
    await agent.shell("cat README.md", "the readme")
    await agent.shell("cat secrets.yaml", KEY)
    await agent.shell("./show.sh", `again: ${KEY}`)
    await agent.send("SessionEnd")
    return agent
  }

  it("records such a result by its digest and size, which verify and export know from a loss", async () => {
    const agent = await reading("version: 1\nkeep: { secrets: false }\n")
    expect([holds(agent, "the readme"), holds(agent, KEY)]).toEqual([true, false])
    const bytes = JSON.stringify(KEY)
    expect(agent.records(agent.session)[4]).toMatchObject({
      type: "result",
      digest: hash("sha256", bytes),
      size: bytes.length
    })
    expect(await agent.ok("verify")).toContain("ok")
    expect(await agent.ok("log", agent.session)).toContain("not kept")
    await agent.ok("export", agent.session, "--out", agent.file("bundle.tar"))
    await agent.ok("verify", "--bundle", agent.file("bundle.tar"))
  })

  it("is the default", async () => expect(holds(await reading(), KEY)).toBe(false))

  it("covers a result that shows a known secret by a way that no one foresaw", async () => {
    const agent = await new Agent().begin()
    agent.write("project/.env", "PORT=3000\nAPI_KEY=blue-heron-4217\n")
    await agent.shell("./show.sh", "the key is blue-heron-4217")
    expect(agent.records(agent.session).at(-1)).toMatchObject({ type: "result", unkept: expect.any(String) })
    expect(holds(agent, "blue-heron")).toBe(false)
  })

  it("does not cover a result that shows stand-ins", async () => {
    const agent = await new Agent().begin()
    const shown = masked("API_KEY=blue-heron-4217")
    await agent.shell("./show.sh", shown)
    await agent.ok("export", agent.session, "--without-secrets", "--out", agent.file("bundle.tar"))
    expect(agent.read("bundle.tar")).toContain(shown)
  })

  it("gives way to secrets: true", async () =>
    expect(holds(await reading("version: 1\nkeep: { secrets: true }\n"), KEY)).toBe(true))

  it("holds for a wrapped server, and under a team's lock whatever a member says", async () => {
    const home = new Home(
      "{ version: 1, base: team.yaml, keep: { secrets: true }, servers: { a: { rules: [{ class: secret }] } } }"
    )
    home.write("home/team.yaml", "{ version: 1, locked: keep, keep: { secrets: false } }")
    await home.play(["x"])
    expect(home.records().filter(({ type }) => type === "result")).toEqual([
      expect.not.objectContaining({ payload: expect.anything() })
    ])
  })
})

it("an edit's record does not grow with its file", async () => {
  const agent = await new Agent().begin()
  const before = sizeOf(agent)
  for (let edit = 0; edit < 10; edit++) {
    const input = { file_path: "big.txt", old_string: `${edit}`, new_string: `${edit + 1}` }
    await agent.use("Edit", input, {
      originalFile: `${edit}${"x".repeat(80_000)}`,
      structuredPatch: [{ lines: ["+new"] }]
    })
  }
  expect([sizeOf(agent) - before < 20_000, holds(agent, "+new")]).toEqual([true, true])
})

it("a payload that holds a token goes where it can be erased, and stays out of a bundle without secrets", async () => {
  const [agent, token] = [await new Agent().begin(), `ghp_${"a1B2".repeat(9)}`]
  await agent.shell(
    `curl -H "Authorization: Bearer ${token}" "https://api.example/?token=${token}"`,
    `you are ${token}`
  )
  const records = agent.records(agent.session).filter(({ type }) => type === "call" || type === "result")
  await agent.ok("export", agent.session, "--without-secrets", "--out", agent.file("bundle.tar"))
  expect(agent.read("bundle.tar")).not.toContain(token)
  await agent.exec(["bash", "-c", "mkdir unpacked && tar -xf bundle.tar -C unpacked"])
  expect((await agent.exec(["bash", `${ROOT}/examples/verify.sh`, "unpacked"])).stdout).toMatch(/^ok/)
  for (const { payload } of records) await agent.ok("erase", payload.blob, "--reason", "a token", "--yes")
  expect(holds(agent, token)).toBe(false)
})

describe("days", () => {
  const POLICY = "version: 1\nkeep: { days: 30, secrets: true }\n"
  const longAgo = async (work) => {
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() - 31 * 24 * 60 * 60 * 1000 })
    await work().finally(() => vi.useRealTimers())
  }
  const blobsOf = (home) =>
    readdirSync(home.file("home/blobs"), { recursive: true }).filter((name) => name.includes("/"))
  const until = async (isSo) => {
    for (let tries = 0; tries < 400 && !isSo(); tries++) await sleep(50)
  }
  const lookedThrough = (home) => until(() => existsSync(home.file("home/run/upkeep")))
  const withOld = async (agent) => {
    const inProcess = (name, more) => Agent.prototype.send.call(agent, name, more)
    await longAgo(async () => {
      for (const session_id of ["old", "resumed"]) {
        const call = { session_id, tool_name: "Read", tool_input: { file_path: "secrets.yaml" }, tool_use_id: "1" }
        await inProcess("PreToolUse", call)
        await inProcess("PostToolUse", { ...call, tool_response: `${KEY} of ${session_id}` })
      }
    })
    return agent
  }

  it("has the hooks remove an old session and its blobs, and leave its state and one that is resumed", async () => {
    const agent = await withOld(new LiveAgent(POLICY))
    onTestFinished(() => agent.killResidents())
    await agent.begin("resumed", "resume")
    await lookedThrough(agent)
    expect([holds(agent, `${KEY} of old`), holds(agent, `${KEY} of resumed`), blobsOf(agent).length]).toEqual([
      false,
      true,
      2
    ])
    await agent.ok("verify", "claude-code-old", "--public-key", agent.file("home/seal.pub"))
    await agent.begin("old", "resume")
    expect(await agent.mark()).toBe("secret, untrusted")
  })

  it("has a wrapper do so too, and leave the session that it follows", async () => {
    const agent = await withOld(new Agent(POLICY))
    agent.wrap("a", ["--session", "claude-code-resumed"])
    await lookedThrough(agent)
    expect(readdirSync(agent.file("home/journal"))).toEqual(["claude-code-resumed.jsonl"])
  })

  it("has a guard do so, and doctor says what a damaged journal kept it from", async () => {
    const agent = await withOld(new Agent(POLICY))
    agent.write("home/journal/claude-code-resumed.jsonl", "damaged\n")
    const guard = await openGuard({ home: agent.path })
    await lookedThrough(agent)
    await guard.close()
    expect(readdirSync(agent.file("home/journal"))).toEqual(["claude-code-resumed.jsonl"])
    expect((await agent.cli("doctor")).stdout).toMatch(
      /holds [\d.]+ MB. It keeps records for 30 days[^]*left some behind.*claude-code-resumed/
    )
  })
})
