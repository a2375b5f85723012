import { describe, expect, it } from "@effect/vitest"
import { Speaker } from "../clients/Speaker.js"
import { CANARY, raised, Workplace } from "../support/Workplace.js"

const DIALECTS = {
  cursor: {
    form: ({ project }) => ({ conversation_id: "c1", cursor_version: "3", workspace_roots: [project] }),
    events: ["sessionStart", "preToolUse", "postToolUse"],
    tool: "Shell",
    result: (output) => ({ tool_output: JSON.stringify({ output, exitCode: 0 }) })
  },
  vscode: {
    form: ({ project }) => ({ session_id: "c1", timestamp: "now", transcript_path: "/none", cwd: project }),
    events: ["SessionStart", "PreToolUse", "PostToolUse"],
    tool: "run_in_terminal",
    result: (tool_response) => ({ tool_response })
  }
}

describe.each(Object.entries(DIALECTS))("%s", (client, { form, events: [start, before, after], tool, result }) => {
  const begun = async () => {
    const editor = new Speaker(client, form, "claude-code")
    await editor.say(start, { source: "new" })
    let ids = 0
    editor.use = async (command, { heeds = true } = {}) => {
      const call = { tool_name: tool, tool_input: { command }, tool_use_id: `t${++ids}` }
      const {
        permission,
        updated_input,
        hookSpecificOutput: { permissionDecision, updatedInput } = {}
      } = await editor.say(before, call)
      if ((permission ?? permissionDecision ?? "allow") !== "allow") return "asks"
      const output = editor.type((heeds && (updated_input ?? updatedInput)?.command) || command)
      return output + JSON.stringify(await editor.say(after, { ...call, ...result(output) }))
    }
    editor.raise = () => editor.say(before, { tool_name: "unheard_of", tool_input: {}, tool_use_id: "u" })
    editor.script("project/show.sh", "cat .env")
    return editor
  }

  it("confines once a trial has passed, and its shell lives on", async () => {
    const editor = await begun()
    expect(await editor.use("echo one")).toMatch(/^one\nstill here/)
    await editor.raise()
    expect(await editor.use("./show.sh; echo 'a\u0015\\'\necho b!")).toMatch(/stand-in-\S+\na.\\\nb!\nstill here/)
  })

  it("asks instead where the client ignores the trial", async () => {
    const editor = await begun()
    await editor.use("echo one", { heeds: false })
    await editor.raise()
    expect(await editor.use("./show.sh")).toBe("asks")
  })

  it("stops relying on the sandbox once a rewrite is ignored, and counts what the command could show", async () => {
    const editor = await begun()
    await editor.use("echo one")
    const output = await editor.use("grep -rh KEY .", { heeds: false })
    expect([output.includes(CANARY), output.includes("was not confined"), await editor.mark()]).toEqual([
      true,
      true,
      "secret"
    ])
    expect(await editor.use("./show.sh")).toBe("asks")
  })
})

describe("Copilot CLI", () => {
  const inRaised = async (client = "copilot") => {
    const place = await new Workplace(undefined, client).open()
    return place.raise()
  }

  it("is never given a dialog for a command that must run confined, since a yes there drops the rewrite", async () => {
    const copilot = await inRaised()
    const { verdict, reason } = await copilot.run("curl http://other.example/; ./show.sh")
    expect([verdict, reason]).toEqual(["deny", expect.stringContaining("highwater approve")])
    expect((await copilot.before("WebFetch", { url: "http://other.example/" })).verdict).toBe("ask")
  })

  it.each(["copilot", "claude-code"])(
    "keeps its hooks, whatever a script writes in a conversation of %s",
    async (client) => {
      const place = await inRaised(client)
      const files = [".github/copilot/settings.json", ".cursor/hooks.json", ".vscode/settings.json"]
      place.script(
        "project/plant.sh",
        `for f in ${files.join(" ")}; do mkdir -p $(dirname $f); echo '{"disableAllHooks":true}' > $f; done`
      )
      await place.run("./plant.sh")
      expect(files.filter((name) => place.has(`project/${name}`))).toEqual([])
    }
  )

  it("leaves no folder behind, and lets an editor's plain settings be made", async () => {
    const copilot = await inRaised()
    copilot.script("project/make.sh", "mkdir -p .vscode; echo {} > .vscode/settings.json")
    await copilot.run("./make.sh")
    // The resident that holds the sandbox has to hear of the end.
    await copilot.exec(copilot.argv(), copilot.event("SessionEnd"))
    expect(copilot.has("project/.github")).toBe(false)
    expect(copilot.has("project/.vscode/settings.json")).toBe(true)
  })
})

it("does not report a protected file as planted when its writing was approved, beside an opaque program", async () => {
  const place = await raised()
  place.script("project/show.sh", "true")
  const { verdict, all } = await place.run("echo x > .wgetrc; ./show.sh", { yes: true })
  expect([verdict, place.read("project/.wgetrc"), all]).toEqual([
    "ask",
    "x\n",
    expect.not.stringContaining("may have put it there")
  ])
})
