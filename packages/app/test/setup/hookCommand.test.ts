import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { hasSlowTimeout, hookCommand } from "../../src/setup/hookEntries.js"
import { Home } from "../support/Home.js"
import { ROOT } from "../support/paths.js"

const disk = { exists: existsSync }

/** Codex runs a hook in the login shell. A machine that lacks one of these leaves it out, and .ci/run installs them all. */
describe.each(["sh", "dash", "bash", "zsh"])("a hook's command in %s", (shell) => {
  const run = (
    program,
    { node = process.execPath, event = "PreToolUse", input = "the event", edit = (text) => text } = {}
  ) => {
    const home = new Home(null)
    const bin = program === undefined ? home.file("gone") : home.write("it's here/highwater.cjs", program)
    for (const name of ["hook.sh", "link.sh"])
      home.write(`it's here/${name}`, edit(readFileSync(join(ROOT, "dist/bin", name), "utf8")))
    const command = hookCommand("codex", { command: [node, bin], flags: [] }, home.path, disk)(event)
    home.env.ODD = "a b"
    return home.exec([shell, "-c", command], input)
  }
  const here = it.skipIf(!existsSync(`/bin/${shell}`))
  const BLOCKED = { status: 2, stderr: expect.stringContaining("highwater could not guard this") }

  here("gives the hook its event and the client's variables, and the client its answer", async () => {
    const echo = `const { readFileSync } = require("fs")
      console.log(String(readFileSync(0)), String(readFileSync(3)).includes("ODD=a b"), process.env.ODD)`
    expect(await run(echo)).toEqual({ status: 0, stdout: "the event true undefined\n", stderr: "" })
  })

  here("gives it the variables where env has no -0", async () => {
    const edit = (text) => text.replace("/usr/bin/env -0", "/usr/bin/env --no-such-flag")
    const echo = 'console.log(String(require("fs").readFileSync(3)).split("\\0").includes("ODD=a b"))'
    expect(await run(echo, { edit })).toEqual({ status: 0, stdout: "true\n", stderr: "" })
  })

  here.each([
    ["ends with 1", "process.exit(1)"],
    ["throws", "throw new Error()"],
    ["is killed", 'process.kill(process.pid, "SIGKILL")'],
    ["is gone", undefined]
  ])("blocks the call when the hook %s", async (_, program) => {
    expect(await run(program)).toMatchObject(BLOCKED)
  })

  here("blocks the call when Node has moved and no other version is beside it", async () => {
    expect(await run("process.exit(1)", { node: "/gone/v20.1.0/bin/node" })).toMatchObject(BLOCKED)
  })

  here("lets a prompt pass when highwater is gone, with a message that the client can read", async () => {
    const { status, stdout } = await run(undefined, { event: "UserPromptSubmit" })
    expect(status).toBe(0)
    expect(JSON.parse(stdout).systemMessage).toContain("highwater init")
  })
})

describe("where the system's timeout polls", () => {
  const ubuntu = { exists: (path) => ["/usr/bin/timeout", "/usr/bin/gnutimeout"].includes(path) }
  const debian = { exists: (path) => path === "/usr/bin/timeout" }
  const commandOn = (system) => hookCommand("codex", { command: ["/n", "/b"], flags: [] }, "/h", system)("PreToolUse")

  it("a hook starts through GNU's", () => {
    expect(commandOn(ubuntu)).toContain("/usr/bin/gnutimeout -s KILL 25 ")
  })

  it("only a hook from before the system's upgrade counts as slow", () => {
    expect(hasSlowTimeout(commandOn(debian), ubuntu)).toBe(true)
    expect(hasSlowTimeout(commandOn(ubuntu), ubuntu)).toBe(false)
    expect(hasSlowTimeout(commandOn(debian), debian)).toBe(false)
  })
})

describe("a command that fails open in zsh", () => {
  const OLD = `{ /usr/bin/env -0 | { exec ${process.execPath} /x/highwater.cjs hook claude-code --environment-fd 3 3<&0 <&4; }; } 4<&0 || exit 2`
  const MINE = { type: "command", command: "mine" }

  it.each([
    ["alone", []],
    ["beside a handler of the person's", [MINE]]
  ])("is named by doctor and replaced by init, %s", async (_, others) => {
    const home = new Home("version: 1\nconfine: never\n")
    const file = ".claude/settings.json"
    home.write(file, "{}")
    await home.ok("init", "--yes")
    const settings = JSON.parse(home.read(file))
    const [ours] = settings.hooks.PostToolUse[0].hooks
    settings.hooks.PostToolUse[0].hooks = [...others, { ...ours, command: OLD }]
    home.write(file, JSON.stringify(settings))
    expect((await home.json("doctor")).findings).toMatchObject([{ problem: expect.stringContaining("zsh") }])

    await home.ok("init", "--yes")
    expect(JSON.parse(home.read(file)).hooks.PostToolUse).toEqual([{ hooks: [...others, ours] }])
    expect((await home.json("doctor")).findings).toEqual([])
  })
})
