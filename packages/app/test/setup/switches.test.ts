import { describe, expect, it } from "@effect/vitest"
import { Agent } from "../support/Agent.js"
import { Home } from "../support/Home.js"

const problemsOf = async (home) => (await home.json("doctor")).findings.map(({ problem }) => problem)
const withFile = (name, text) => {
  const home = new Home("version: 1\nconfine: never\n")
  home.write(name, text)
  return home
}

describe.each(["CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_SIMPLE"])("%s", (name) => {
  const setting = (value) => JSON.stringify({ env: { [name]: value } })

  it("in the person's settings keeps init from saying Done, and doctor names it", async () => {
    const home = withFile(".claude/settings.json", setting("1"))
    const said = await home.ok("init", "--yes")
    expect(said).toContain(`take env.${name} out of`)
    expect(said).not.toContain("Done")
    expect(await problemsOf(home)).toEqual([expect.stringMatching(`${name} in .*settings.json switches the hooks off`)])
  })

  it("is no finding while it is off, and is one in the person's environment", async () => {
    const home = withFile(".claude/settings.json", setting("0"))
    await home.ok("init", "--yes")
    expect(await problemsOf(home)).toEqual([])
    home.env[name] = "true"
    expect(await problemsOf(home)).toEqual([`${name} in your environment switches the hooks off`])
  })

  it.each([".claude/settings.json", "project/.claude/settings.local.json"])(
    "may be set in %s by no call",
    async (file) => {
      const agent = await new Agent().begin()
      const file_path = agent.write(file, '{ "env": {} }')
      expect(await agent.use("Write", { file_path, content: setting("1") })).toBe("deny")
      const edit = { file_path, old_string: "{}", new_string: `{ "${name}": "1" }` }
      expect(await agent.use("Edit", edit)).toBe("deny")
      expect(await agent.shell(`echo '${setting("1")}' > ${file_path}`)).toBe("deny")
    }
  )
})

describe("Codex's hosted web search", () => {
  const CONFIG = ".codex/config.toml"
  const aboutSearch = (lines) => lines.filter((line) => line.includes("web search"))

  it.each([
    ["an empty file", ""],
    ["a file that starts with a table", "[tui]\nnotifications = true\n"],
    ["a file with a schema and Windows' line ends", '#:schema x.json\r\nmodel = "m"\r\n']
  ])("is turned off by init in %s, and the undo gives the file back", async (_, text) => {
    const home = withFile(CONFIG, text)
    expect(await home.ok("init", "--yes")).toMatch(/turn Codex's hosted web search off.*--keep-web-search/)
    expect(home.read(CONFIG)).toMatch(/^(#:schema.*\r\n)?web_search = "disabled"/)
    expect(aboutSearch(await problemsOf(home))).toEqual([])
    // The person's later edit keeps the undo from putting its copy back.
    home.write(CONFIG, `${home.read(CONFIG)}[later]\n`)
    expect(await home.ok("init", "--undo", "--yes")).toContain(`${CONFIG}\n  take back the settings`)
    expect(home.read(CONFIG)).toBe(`${text}[later]\n`)
  })

  it("stays on if the person declines, and doctor reports it", async () => {
    const home = withFile(CONFIG, "")
    await home.ok("init", "--yes", "--keep-web-search")
    expect(home.read(CONFIG)).not.toContain("web_search")
    expect(aboutSearch(await problemsOf(home))).toHaveLength(1)
  })

  it.each(['web_search = "live"\n', '[profiles.fast]\nweb_search = "cached"\n'])(
    "keeps the person's own %j, which doctor gives as a limit",
    async (text) => {
      const home = withFile(CONFIG, text)
      await home.ok("init", "--yes")
      expect(home.read(CONFIG)).toContain(text)
      const [{ limits, findings }] = (await home.json("doctor")).clients
      expect(aboutSearch(limits)).toHaveLength(1)
      expect(aboutSearch(findings.map(({ problem }) => problem))).toEqual([])
    }
  )

  it("may be turned on again by no call", async () => {
    const agent = await new Agent().begin()
    const file_path = agent.write("project/.codex/config.toml", "")
    expect(await agent.use("Write", { file_path, content: 'web_search = "live"\n' })).toBe("deny")
  })
})
