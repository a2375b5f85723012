import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { otlpSender } from "../../src/evidence/otlp.js"
import { Home } from "../support/Home.js"
import { listen } from "../support/listen.js"
import { inShell, shellExample } from "../support/manual.js"
import { until } from "../support/Peer.js"

/** Gives its `answer`, which is a status or a body, and keeps the attributes of each request's records. */
const startCollector = async (answer = {}) => {
  const collector = { answer, requests: [] }
  const { url } = await listen((_, response, message) => {
    const { logRecords } = message.resourceLogs[0].scopeLogs[0]
    collector.requests.push(
      logRecords.map(({ attributes }) =>
        Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]))
      )
    )
    if (typeof collector.answer === "number") response.writeHead(collector.answer).end()
    else response.end(typeof collector.answer === "string" ? collector.answer : JSON.stringify(collector.answer))
  })
  return Object.assign(collector, { url: new URL(url).origin })
}

const RECORD = { ts: "2025-01-01T00:00:00.000Z", session: "s", seq: 0, type: "call" }
const REJECTION = { partialSuccess: { rejectedLogRecords: "2", errorMessage: "too old\u001b[2J" } }

const feedOfOneCall = async (answer) => {
  const [home, collector] = [new Home(), await startCollector(answer)]
  await home.play(["x"])
  const log = (...flags) => home.cli("log", "--all", "--cursor", "cursor.json", ...flags)
  return { collector, log, send: (...flags) => log("--otlp", collector.url, ...flags) }
}

it("rejected records end the feed with status 1, and the next run has them again", async () => {
  const { collector, send } = await feedOfOneCall(REJECTION)
  expect(await send()).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/rejected 2 of 3 records \(0 to 2 of session \S+\): too old\\u001b.*run this again/)
  })
  collector.answer = {}
  expect([(await send()).status, (await send()).status]).toEqual([0, 0])
  expect(collector.requests).toEqual([collector.requests[0], collector.requests[0]])
})

it.each([REJECTION, 400, 500])("a follower does not try a request again after %j", async (answer) => {
  const { collector, send } = await feedOfOneCall(answer)
  expect(await send("--follow")).toMatchObject({ status: 1, stderr: expect.not.stringContaining("trying again") })
  expect(collector.requests).toHaveLength(1)
})

it("--metadata saves what a collector will never take, and the feed goes on", async () => {
  const { collector, log, send } = await feedOfOneCall(REJECTION)
  expect((await send()).status).toBe(1)
  expect((await log("--metadata")).stdout.trim().split("\n")).toHaveLength(3)
  expect([(await send()).status, collector.requests.length]).toEqual([0, 1])
})

it.each([
  [{ partialSuccess: { rejectedLogRecords: "0", errorMessage: "slow down" } }, /warns: slow down/],
  [{ partialSuccess: { errorMessage: "slow down" } }, /warns: slow down/],
  [{ partialSuccess: {} }, /^$/],
  ["", /^$/],
  ["OK", /did not answer in JSON/]
])("the answer %j is no failure, and the cursor moves", async (answer, said) => {
  const { collector, send } = await feedOfOneCall(answer)
  expect(await send()).toMatchObject({ status: 0, stderr: expect.stringMatching(said) })
  expect([(await send()).status, collector.requests.length]).toEqual([0, 1])
})

it.each([
  [{ partialSuccess: { rejectedLogRecords: 1 } }, "rejected 1 of 1 record"],
  [{ partial_success: { rejected_log_records: "1", error_message: "why" } }, "): why."],
  [{ partialSuccess: { rejectedLogRecords: "many" } }, "rejected some of"]
])("the answer %j is a rejection", async (answer, said) => {
  const { url } = await startCollector(answer)
  expect(await Effect.runPromise(Effect.flip(otlpSender(new URL(url))([RECORD])))).toMatchObject({
    _tag: "Rejected",
    message: expect.stringContaining(said)
  })
})

it("a collector that is too busy has rejected nothing", async () => {
  const { url } = await startCollector(503)
  expect(await Effect.runPromise(Effect.flip(otlpSender(new URL(url))([RECORD])))).toMatchObject({ _tag: "Failed" })
})

it("the conventions' attributes stand beside ours, only where they are true", async () => {
  const { url, requests } = await startCollector()
  const records = [
    { server: "mail", method: "tools/call", tool: "send" },
    { server: "builtin", method: "tools/call", tool: "Bash" },
    { server: "files", method: "resources/read" },
    { server: "builtin", method: "tools/call", tool: "connect" },
    { type: "seal" }
  ]
  await Effect.runPromise(otlpSender(new URL(url))(records.map((fields) => ({ ...RECORD, ...fields }))))
  const session = { "gen_ai.conversation.id": "s" }
  const tool = (name) => ({ ...session, "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name })
  const conventional = (all) => Object.fromEntries(Object.entries(all).filter(([key]) => !key.startsWith("highwater.")))
  expect(requests[0].map(conventional)).toEqual([
    { ...tool("send"), "mcp.method.name": "tools/call" },
    tool("Bash"),
    { ...session, "mcp.method.name": "resources/read" },
    session,
    session
  ])
  expect(requests[0][0]).toMatchObject({ "highwater.tool": "send", "highwater.session": "s" })
})

it("the manual's two feeds follow a home", async () => {
  const [home, collector] = [new Home(), await startCollector()]
  home.write(".highwater/policy.yaml", "version: 1\n")
  const [printing, sending] = shellExample("docs/deployment.md", 0)
    .replace("http://localhost:4318", collector.url)
    .trim()
    .split("\n")
    .map((line) => home.start(inShell(line, "exec")))
  let printed = ""
  printing.child.stdout.on("data", (chunk) => (printed += chunk))
  await home.play(["x"])
  await until(() => printed.includes('"verdict":"allow"') && collector.requests.length > 0)
  expect([printing.stderr, sending.stderr]).toEqual(["", ""])
})
