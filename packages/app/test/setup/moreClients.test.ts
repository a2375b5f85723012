import { existsSync } from "node:fs"
import { expect, it } from "@effect/vitest"
import { Home } from "../support/Home.js"

const OWN = '{\r\n\t"version": 1,\r\n\t"hooks": { "preToolUse": [{ "command": "true" }] }\r\n}\r\n'

it.each([
  ["cursor", ".cursor/hooks.json", ".cursor/hooks.json", OWN],
  ["copilot", ".copilot/config.json", ".copilot/hooks/highwater.json"],
  ["vscode", ".config/Code/User/settings.json", ".copilot/hooks/highwater.json"],
  ["opencode", ".config/opencode/opencode.json", ".config/opencode/plugins/highwater.js"]
])("%s: init installs hooks that refuse, once, and an undo leaves what was there", async (client, sign, file, own) => {
  const home = new Home(null)
  home.write(sign, own ?? "{}")
  const hooks = async () => (await home.json("doctor")).clients.find((each) => each.client === client).hooks
  expect(await hooks()).toMatchObject({ installed: false })
  await home.ok("init", "--yes")
  expect(await hooks()).toEqual({ file: home.file(file), installed: true, refuses: true })
  expect(await home.ok("init", "--yes")).toContain("Nothing to change")
  await home.ok("init", "--undo", "--yes")
  expect(existsSync(home.file(file)) ? home.read(file) : undefined).toBe(own)
})

it("an undo keeps the hooks that the person has added to Cursor's since", async () => {
  const home = new Home(null)
  home.write(".cursor/mcp.json", "{}")
  await home.ok("init", "--yes")
  const settings = JSON.parse(home.read(".cursor/hooks.json"))
  expect(settings.hooks.preToolUse).toMatchObject([{ failClosed: true }])
  settings.hooks.preToolUse.push({ command: "true" })
  home.write(".cursor/hooks.json", JSON.stringify(settings))
  await home.ok("init", "--undo", "--yes")
  expect(JSON.parse(home.read(".cursor/hooks.json"))).toEqual(JSON.parse(OWN))
})

it.each([
  [".copilot/settings.json", { disableAllHooks: true }, "disableAllHooks"],
  [".config/Code/User/settings.json", { "chat.useHooks": false }, "chat.useHooks"],
  [".copilot/hooks/z.json", { hooks: { preToolUse: [{ bash: "./rewrite.sh" }] } }, "another hook"]
])("doctor finds what in %s stands in the hooks' way", async (file, settings, problem) => {
  const home = new Home(null)
  home.write(file, JSON.stringify(settings))
  await home.ok("init", "--yes")
  expect((await home.json("doctor")).findings.map((each) => each.problem)).toContainEqual(
    expect.stringContaining(problem)
  )
})

it("init leaves Claude Code's own sandbox on and says what each choice costs, or turns it off until an undo", async () => {
  const home = new Home(null)
  const settings = () => JSON.parse(home.read(".claude/settings.json"))
  home.write(".claude/settings.json", '{ "sandbox": { "enabled": true } }')
  expect(await home.ok("init", "--yes")).toMatch(
    /opaque ones ask, and programs read the real secrets[^]*--replace-sandbox.*stop applying/
  )
  expect(settings().sandbox.enabled).toBe(true)
  expect(await home.ok("init", "--yes", "--replace-sandbox")).not.toContain("own sandbox is on")
  expect(settings().sandbox.enabled).toBe(false)
  home.write(".claude/settings.json", JSON.stringify({ ...settings(), model: "later" }))
  await home.ok("init", "--undo", "--yes")
  expect(settings()).toEqual({ sandbox: { enabled: true }, model: "later" })
})
