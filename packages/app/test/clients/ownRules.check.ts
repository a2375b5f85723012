/** A headless client refuses where it would ask, so each refusal here stands for a prompt. */

import { describe, expect, it } from "@effect/vitest"
import { Machine, TOOLS } from "./Machine.js"

/** Each prints "ran" if it does. The person's rules allow npm and node. */
const COMMANDS = [
  "npm run -s check",
  "npm run -s check && node print.js",
  "node print.js 'a b' --flag",
  "python3 print.py",
  "npm run -s check && python3 print.py",
  "eval 'python3 print.py'",
  "node print.js > out.txt && node print.js"
]

const OWN_RULES = {
  gemini: { flags: ["--allowed-tools", "run_shell_command(npm),run_shell_command(node)"] },
  copilot: { flags: ["--allow-tool", "shell(npm:*)", "--allow-tool", "shell(node:*)"] },
  // It ends a conversation at a prompt that nobody answers, so its rule refuses.
  opencode: {
    variables: { OPENCODE_PERMISSION: JSON.stringify({ bash: { "*": "deny", "npm *": "allow", "node *": "allow" } }) }
  }
}

const machineWith = (client) => {
  const machine = new Machine(client)
  machine.write("project/package.json", JSON.stringify({ scripts: { check: "node print.js" } }))
  machine.write("project/print.js", 'console.log("r" + "an", process.env.HIGHWATER_HIDDEN_HOME ? "inside" : "outside")')
  machine.write("project/print.py", 'print("r" + "an")')
  return machine
}

const outcomes = async (machine, rules, commands = COMMANDS) => {
  const { outputs } = await machine.play([
    { steps: commands.map((line) => TOOLS[machine.client].shell(line)), ...rules }
  ])
  return { first: outputs[0][0], ran: commands.filter((_, index) => /(\W|\\n|^)ran\b/.test(outputs[0][index])) }
}

describe("the person's own rules decide a rewritten command", { timeout: 300_000 }, () => {
  it.each(["gemini", "opencode"])("in %s, as they do unguarded", async (client) => {
    const machine = machineWith(client)
    const unguarded = await outcomes(machine, OWN_RULES[client])
    expect(unguarded.ran).toEqual(expect.arrayContaining(COMMANDS.slice(0, 3)))
    expect(unguarded.ran).not.toContain(COMMANDS[3])

    await machine.ok("init", "--yes")
    const guarded = await outcomes(machine, OWN_RULES[client])
    expect(guarded.first).toContain("inside")
    expect(guarded.ran).toEqual(unguarded.ran)
  })

  it("in Gemini CLI with rules in a file, where a denial of a whole line still holds", async () => {
    const machine = machineWith("gemini")
    const rule = (match, decision, priority) =>
      `[[rule]]\ntoolName = "run_shell_command"\n${match}\ndecision = "${decision}"\npriority = ${priority}\n`
    machine.write(
      ".gemini/policies/mine.toml",
      rule('commandPrefix = ["npm", "node"]', "allow", 100) + rule('commandRegex = ".*check && node"', "deny", 200)
    )
    await machine.ok("init", "--yes")
    expect((await outcomes(machine, { flags: [] })).ran).toEqual([COMMANDS[0], COMMANDS[2]])
  })

  it("in Copilot CLI, once it has the flag that init names", async () => {
    const [machine, { flags }] = [machineWith("copilot"), OWN_RULES.copilot]
    const unguarded = await outcomes(machine, { flags })
    expect(unguarded.ran).toEqual(COMMANDS.slice(0, 3))

    const [, rule] = /--allow-tool '(.*?)'/.exec(await machine.ok("init", "--yes"))
    expect((await outcomes(machine, { flags })).ran).toEqual([])
    const guarded = await outcomes(machine, { flags: [...flags, "--allow-tool", rule] })
    expect(guarded.first).toContain("inside")
    expect(guarded.ran).toEqual(unguarded.ran)
  })

  it("in Copilot CLI with the whole shell allowed", async () => {
    const machine = machineWith("copilot")
    await machine.ok("init", "--yes")
    const commands = COMMANDS.slice(0, 5)
    expect((await outcomes(machine, { flags: ["--allow-tool", "shell"] }, commands)).ran).toEqual(commands)
  })

  it("and OpenCode's rule for the launcher allows no imitation", async () => {
    const machine = machineWith("opencode")
    await machine.ok("init", "--yes")
    const imitation = "eval 'exec python3 print.py confine.sh confine --home x --call 1'"
    expect((await outcomes(machine, OWN_RULES.opencode, [imitation])).first).toContain("Give the command without it")
  })
})
