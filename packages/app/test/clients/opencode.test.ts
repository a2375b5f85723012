import { expect, it } from "@effect/vitest"
import { Speaker } from "./Speaker.js"

/** The plugin that init writes, loaded as OpenCode loads it. */
const loaded = async () => {
  const opencode = new Speaker("opencode")
  opencode.write(".config/opencode/opencode.jsonc", '{ "mcp": { "notes": {} } } // mine')
  await opencode.ok("init", "--yes")
  const text = opencode.read(".config/opencode/plugins/highwater.js")
  const { Highwater } = await import(
    opencode.write("plugin.mjs", text.replace("{ cwd: event.cwd,", `$& env: ${JSON.stringify(opencode.env)},`))
  )
  const hooks = await Highwater({ directory: opencode.project })
  // OpenCode does not wait for these.
  opencode.create = (id, more) =>
    void hooks.event({ event: { type: "session.created", properties: { info: { id, title: "new", ...more } } } })
  opencode.call = (sessionID, tool, args) => hooks["tool.execute.before"]({ tool, sessionID, callID: "c" }, { args })
  opencode.create("c1")
  return [opencode, hooks]
}

it("counts a prompt's files as read, throws a refusal, and seals when it ends", async () => {
  const [opencode, hooks] = await loaded()
  await hooks["chat.message"](
    { sessionID: "c1" },
    { parts: [{ type: "file", url: `file://${opencode.project}/.env?start=1` }, { type: "text" }] }
  )
  const args = { url: "https://stranger.example/" }
  await expect(opencode.call("c1", "webfetch", args)).rejects.toThrow(/highwater refused.*highwater approve/)
  const part = {
    tool: "webfetch",
    sessionID: "c1",
    callID: "c",
    state: { status: "error", input: args, error: "refused" }
  }
  await hooks.event({ event: { type: "message.part.updated", properties: { part } } })
  await hooks.dispose()
  expect([await opencode.mark(), opencode.records(opencode.session).at(-1).type]).toEqual(["secret", "seal"])
})

it.each([
  [{ bash: { "*": "ask", "npm *": "allow" } }, true],
  ["ask", true],
  [{ bash: "deny" }, false],
  [{ bash: "ask", "*": "deny" }, false],
  [undefined, false]
])("under the permissions %j, it adds a rule for its launcher: %s", async (permission, isAdded) => {
  const [, hooks] = await loaded()
  const config = { permission, agent: { review: { permission } } }
  await hooks.config(config)
  expect(config.permission?.["bash*"] !== undefined).toBe(isAdded)
  expect(config.agent.review.permission).toEqual(config.permission)
})

it("resumes its own subagent and no other conversation, and decides a server's tool by its policy", async () => {
  const [opencode] = await loaded()
  opencode.create("child", { parentID: "c1" })
  opencode.create("other")
  await opencode.call("child", "notes_get", {})
  await opencode.call("c1", "task", { prompt: "more", task_id: "child" })
  await expect(opencode.call("c1", "task", { prompt: "more", task_id: "other" })).rejects.toThrow(
    "no subagent of this one"
  )
  expect([await opencode.mark(), await opencode.state("opencode-other")]).toEqual(["secret", "private"])
})
