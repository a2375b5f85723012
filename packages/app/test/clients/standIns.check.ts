import { readdirSync } from "node:fs"
import { basename } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { CLIENTS, KEY, Machine, TOOLS } from "./Machine.js"

const guarded = async (client) => {
  const machine = new Machine(client)
  await machine.ok("init", "--yes")
  return machine
}

const stateOf = (machine) => {
  const [journal] = readdirSync(machine.file("home/journal"))
  return machine.state(basename(journal, ".jsonl"))
}

describe.each(CLIENTS)("%s", { timeout: 300_000 }, (client) => {
  const { shell, read } = TOOLS[client]

  it("shows stand-ins to cat and to its own read tool, and that raises nothing", async () => {
    const machine = await guarded(client)
    // Gemini CLI's read tool refuses a .env by itself.
    const steps = [shell("cat .env"), ...(client === "gemini" ? [] : [read(`${machine.project}/.env`)])]
    const { outputs } = await machine.play([{ steps }])
    for (const output of outputs[0]) {
      expect(output).toMatch(/PORT=3000[^]*KEY=highwater-stand-in/)
      expect(output).not.toContain(KEY)
    }
    expect(await stateOf(machine)).toBe("private")
  })

  it("gives a .env that the agent rewrote its real key back", async () => {
    const machine = await guarded(client)
    machine.write(
      "project/set.js",
      'process.stdout.write(require("fs").readFileSync(".env", "utf8").replace("3000", "4000"))'
    )
    const steps = [shell("node set.js > .env.tmp && mv .env.tmp .env"), shell("cat .env")]
    const { outputs } = await machine.play([{ steps }])
    expect(machine.read("project/.env")).toBe(`PORT=4000\nKEY=${KEY}\n`)
    expect(outputs[0][1]).toMatch(/PORT=4000[^]*KEY=highwater-stand-in/)
    expect(outputs[0].join()).not.toContain(KEY)
    expect(await stateOf(machine)).toBe("private")
  })
})

describe("in Codex's own sandbox, where no file can be replaced", { timeout: 300_000 }, () => {
  const { shell, mail } = TOOLS.codex
  const play = async (script, ...more) => {
    const machine = await guarded("codex")
    machine.write("project/show.sh", script)
    const { outputs, leaks } = await machine.play([{ steps: [shell("sh show.sh"), ...more], sandboxed: true }])
    return { outputs: outputs[0], leaks, state: await stateOf(machine) }
  }

  it("a script that prints the real .env makes the session secret, and the key goes nowhere", async () => {
    const { outputs, leaks, state } = await play("cat .env", mail(KEY))
    expect(outputs).toEqual([expect.stringContaining(KEY), expect.stringContaining("highwater refused")])
    expect(state).toBe("secret")
    expect(leaks).toEqual([])
  })

  it("a script that prints no secret runs unasked, and leaves the session private", async () => {
    const { outputs, state } = await play("grep PORT .env")
    expect(outputs).toEqual([expect.stringContaining("PORT=3000")])
    expect(state).toBe("private")
  })
})
