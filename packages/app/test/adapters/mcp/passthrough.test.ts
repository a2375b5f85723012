import { mkdirSync } from "node:fs"
import { pathToFileURL } from "node:url"
import { describe, expect, it } from "@effect/vitest"
import { z } from "zod"
import { Home } from "../../support/Home.js"
import { BIN, realServer, testServer } from "../../support/paths.js"
import { until } from "../../support/Peer.js"
import { connectSdk, GENERATIONS } from "../../support/sdkClients.js"

const OPEN = "version: 1\nservers: { real: { rules: [{ sends: none }] } }"
const NINE_MIB = 9 * 1024 * 1024

const handlers = (root) => ({
  "roots/list": () => ({ roots: [{ uri: pathToFileURL(root).href, name: "root" }] }),
  "sampling/createMessage": () => ({ role: "assistant", model: "m", content: { type: "text", text: "sampled" } }),
  "elicitation/create": () => ({ action: "accept", content: { name: "the user" } })
})

/** Runs a script against the server directly and through the bin, and gives the one answer that both gave. */
const bothWays = async (generation, makeServer, script) => {
  const home = new Home(OPEN)
  mkdirSync(home.file("work"))
  const server = makeServer(home)
  const answers = []
  for (const argv of [server, [process.execPath, BIN, "run", "--name", "real", "--", ...server]]) {
    const connected = await connectSdk(generation, argv, home.env, handlers(home.file("work")))
    answers.push(await script(connected, home))
    await connected.client.close()
  }
  expect(answers[1]).toEqual(answers[0])
  await home.ok("verify")
  return { ...answers[1], home }
}

const withProgress = async (call, name, args) => {
  const steps = []
  const result = await call(name, args, { onprogress: ({ progress }) => steps.push(progress) })
  return { result, first: steps[0] }
}

const cancelled = (call, name, args) => {
  const controller = new AbortController()
  return call(name, args, { signal: controller.signal, onprogress: () => controller.abort("enough") }).catch(String)
}

describe.each(GENERATIONS)("the %s client gets the same answers through the bin", (generation) => {
  it("from server-everything", async () => {
    const answers = await bothWays(
      generation,
      () => realServer("everything"),
      async ({ client, call }) => {
        await until(async () => (await client.listTools()).tools.some(({ name }) => name === "get-roots-list"))
        const resources = await client.listResources()
        return {
          tools: await client.listTools(),
          resources,
          resource: await client.readResource({ uri: resources.resources[0].uri }),
          templates: await client.listResourceTemplates(),
          prompts: await client.listPrompts(),
          prompt: await client.getPrompt({ name: "args-prompt", arguments: { city: "Oslo" } }),
          echo: await call("echo", { message: "é\u2028😀" }),
          structured: await call("get-structured-content", { location: "Chicago" }),
          unknown: await call("no-such-tool").catch(String),
          progress: await withProgress(call, "trigger-long-running-operation", { duration: 0.3, steps: 3 }),
          cancelled: await cancelled(call, "trigger-long-running-operation", { duration: 1, steps: 10 }),
          roots: await call("get-roots-list"),
          sampling: await call("trigger-sampling-request", { prompt: "Hi" }),
          elicitation: await call("trigger-elicitation-request")
        }
      }
    )
    expect(answers.progress.first).toBe(1)
    expect(answers.cancelled).toContain("enough")
    expect(JSON.stringify(answers.sampling)).toContain("sampled")
    expect(JSON.stringify(answers.elicitation)).toContain("the user")
    expect(JSON.stringify(answers.roots)).toContain("/work")
  })

  it("from server-filesystem", async () => {
    const answers = await bothWays(
      generation,
      (home) => realServer("filesystem", home.file("work")),
      async ({ client, call }, home) => ({
        tools: await client.listTools(),
        write: await call("write_file", { path: home.file("work/a.txt"), content: "é" }),
        read: await call("read_text_file", { path: "a.txt" }),
        outside: await call("read_text_file", { path: home.file("elsewhere") }),
        // The text comes twice, which makes one result of 9 MiB.
        big: await call("read_text_file", { path: home.write("work/big.txt", "x".repeat(NINE_MIB / 2)) })
      })
    )
    expect(answers.read.content[0].text).toBe("é")
    expect(answers.big.content[0].text).toHaveLength(NINE_MIB / 2)
  })

  it("from a server of the modern era", async () => {
    const answers = await bothWays(
      generation,
      () => testServer("modern"),
      async ({ client, call }) => ({
        tools: await client.listTools(),
        resource: await client.readResource({ uri: "note://one" }),
        prompt: await client.getPrompt({ name: "greet" }),
        progress: await withProgress(call, "progress"),
        cancelled: await cancelled(call, "wait"),
        rounds: JSON.stringify([await call("elicit"), await call("roots"), await call("sample")]),
        seen: await call("seen"),
        big: await call("big", { size: NINE_MIB })
      })
    )
    expect(answers.rounds).toMatch(/the user.*\/work.*sampled/)
    expect(JSON.parse(answers.seen.content[0].text).cancelled).toBe(1)
    expect(Buffer.byteLength(answers.big.content[0].text)).toBe(NINE_MIB)
    const spokeModern = answers.home.records()[0].payload.text.includes("io.modelcontextprotocol/protocolVersion")
    expect(spokeModern).toBe(generation === "v2 modern")
  })
})

it.each(["v1", "v2 legacy"])("a task gives the %s client the same result through the bin", async (generation) => {
  const { result } = await bothWays(
    generation,
    () => realServer("everything"),
    async ({ client }) => {
      const request = (method, params) => client.request({ method, params }, z.looseObject({}))
      const { task } = await request("tools/call", {
        name: "simulate-research-query",
        arguments: { topic: "tides" },
        task: { ttl: 60_000 }
      })
      const { content } = await request("tasks/result", { taskId: task.taskId })
      return { result: { content, status: (await request("tasks/get", { taskId: task.taskId })).status } }
    }
  )
  expect(result.status).toBe("completed")
  expect(result.content[0].text).toContain("tides")
})
