import { mkdirSync, symlinkSync } from "node:fs"
import { expect, it } from "@effect/vitest"
import { findNode } from "../../src/exec/shellPrefix.js"
import { cureForConfinement } from "../../src/setup/checkConfinement.js"
import { Home } from "../support/Home.js"
import { BIN } from "../support/paths.js"

const SERVERS = {
  docs: { command: "npx", args: ["-y", "@upstash/context7-mcp"] },
  think: { command: "npx -y @modelcontextprotocol/server-sequential-thinking" },
  time: { command: "uvx", args: ["mcp-server-time"] },
  db: { command: "npx", args: ["-y", "@modelcontextprotocol/server-postgres", "postgres://me:hunter2@localhost/db"] },
  lite: { command: "uv", args: ["--directory", "/srv", "run", "mcp-server-sqlite"] },
  slack: { command: "npx", args: ["-y", "@modelcontextprotocol/server-slack"], env: { SLACK_BOT_TOKEN: "hunter2" } },
  hub: { command: "docker", args: ["run", "-i", "--rm", "ghcr.io/github/github-mcp-server"] },
  chrome: { command: "npx", args: ["chrome-devtools-mcp@latest"] },
  search: { command: "npx", args: ["tavily-mcp"] },
  own: { command: "./server", args: ["--api-key", "hunter2"] },
  linear: { type: "http", url: "https://mcp.linear.app/mcp" },
  old: { type: "sse", url: "https://old.example/sse", headers: { Authorization: "Bearer hunter2" } }
}
const local = Object.entries(SERVERS).filter(([, { args }]) => args)
const json = (key, more) => JSON.stringify({ ...more, [key]: SERVERS }, null, 2)
const CONFIGS = {
  ".claude.json": json("mcpServers"),
  ".claude/settings.json":
    '{ "hooks": { "PreToolUse": [{ "matcher": "Bash", "hooks": [{ "type": "command", "command": "mine" }] }] } }\n',
  ".cursor/mcp.json": json("mcpServers"),
  ".copilot/mcp-config.json": json("mcpServers"),
  ".vscode/mcp.json": json("servers"),
  "Library/Application Support/Claude/claude_desktop_config.json": json("mcpServers"),
  ".gemini/settings.json": json("mcpServers", { security: { folderTrust: { enabled: false } } })
}
const toml = local
  .map(([name, { command, args }]) => `[mcp_servers.${name}]\ncommand = "${command}"\nargs = ${JSON.stringify(args)}\n`)
  .join("\n")

// Whether this machine can confine is not the subject here.
const setUp = (configs = CONFIGS) => {
  const home = new Home("version: 1\nconfine: never\n")
  for (const [name, text] of Object.entries(configs)) home.write(name, text)
  return home
}
const texts = (home, configs = CONFIGS) =>
  Object.fromEntries(Object.keys(configs).map((name) => [name, home.read(name)]))

it("a dozen servers in each client are wrapped, pass doctor, and are undone byte for byte", async () => {
  const home = setUp()
  const said = await home.ok("init", "--yes")
  expect(said).not.toContain("hunter2")
  expect(said).toContain("refused a test call")
  const { findings, clients } = await home.json("doctor")
  expect(findings).toEqual([])
  expect(clients.map(({ servers }) => servers.filter(({ detail }) => detail === "wrapped").length)).toEqual(
    Array(6).fill(12)
  )
  expect(JSON.parse(home.read(".claude/settings.json")).hooks.PreToolUse[0].hooks[0].command).toBe("mine")

  const wrapped = texts(home)
  await home.ok("init", "--yes")
  expect(texts(home)).toEqual(wrapped)
  await home.ok("init", "--undo", "--yes")
  expect(texts(home)).toEqual(CONFIGS)
})

it("the hooks come out of settings that another program has since rewritten on one line", async () => {
  const name = ".claude/settings.json"
  const own = CONFIGS[name].replace("PreToolUse", "SessionStart")
  const home = setUp({ [name]: own })
  await home.ok("init", "--yes")
  home.write(name, JSON.stringify({ ...JSON.parse(home.read(name)), theme: "dark" }))
  await home.ok("init", "--undo", "--yes")
  expect(JSON.parse(home.read(name))).toEqual({ ...JSON.parse(own), theme: "dark" })
})

it("Codex must be told to trust the hooks, so init does not say Done", async () => {
  const configs = { ".codex/config.toml": toml }
  const home = setUp(configs)
  const said = await home.ok("init", "--yes")
  expect([said.includes("Done"), /trust/.test(said), (await home.cli("doctor")).status]).toEqual([false, true, 1])
  await home.ok("init", "--undo", "--yes")
  expect(texts(home, configs)).toEqual(configs)
})

it.each([
  [
    "a Node that is gone",
    ".cursor/mcp.json",
    (text) => text.replaceAll(process.execPath, "/gone/node"),
    "/gone/node",
    true
  ],
  [
    "a hook's bin that is gone",
    ".claude/settings.json",
    (text) => text.replaceAll(BIN, "/gone/highwater.cjs"),
    "/gone/highwater.cjs",
    true
  ],
  ["hooks that were taken out", ".claude/settings.json", () => "{}", "not installed", true],
  [
    "a server that was added",
    ".cursor/mcp.json",
    (text) => text.replace('"docs"', '"late": { "command": "x" }, "docs"'),
    "late",
    true
  ],
  [
    "hooks that are switched off",
    ".claude/settings.json",
    (text) => text.replace("{", '{ "disableAllHooks": true,'),
    "disableAllHooks",
    false
  ],
  ["a broken policy", "home/policy.yaml", () => "version: [", "policy.yaml", false]
])("doctor names %s", async (_, file, damage, named, initMends) => {
  const home = setUp({ ".cursor/mcp.json": CONFIGS[".cursor/mcp.json"], ".claude/settings.json": "{}" })
  await home.ok("init", "--yes")
  home.write(file, damage(home.read(file)))
  expect((await home.json("doctor")).findings).toContainEqual({
    problem: expect.stringContaining(named),
    mend: expect.stringMatching(/\w/)
  })
  await home.cli("init", "--yes")
  expect((await home.cli("doctor")).status).toBe(initMends ? 0 : 1)
})

it("doctor says when commands cannot be confined", async () => {
  const home = new Home()
  home.write(".claude/settings.json", "{}")
  await home.ok("init", "--yes")
  home.env.PATH = "/nowhere"
  expect(await home.json("doctor")).toMatchObject({ ok: false, confinement: { works: false } })
})

it("init finds a moved config and the project's from a subfolder, and VS Code shares that one's session", async () => {
  const one = (key) => JSON.stringify({ [key]: { time: SERVERS.time } })
  const configs = {
    "moved/.claude.json": one("mcpServers"),
    "app/.mcp.json": one("mcpServers"),
    "app/.vscode/mcp.json": one("servers")
  }
  const home = setUp({ ...configs, "app/.git/HEAD": "", "app/src/a": "" })
  await home.exec([
    "env",
    "-C",
    "app/src",
    `CLAUDE_CONFIG_DIR=${home.file("moved")}`,
    process.execPath,
    BIN,
    "init",
    "--yes"
  ])
  expect(Object.values(texts(home, configs)).map((text) => /"--client", ?"(.*?)"/.exec(text)?.[1])).toEqual(
    Array(3).fill("claude-code")
  )
})

it("an undescribed server's refusal leads to a draft that grants nothing, and check knows its tools", async () => {
  const home = new Home("version: 1\n")
  const tool = {
    name: "get_note",
    annotations: { readOnlyHint: true, openWorldHint: false },
    inputSchema: { type: "object", properties: { title: {} } }
  }
  home.write("tools.json", JSON.stringify({ pages: [[tool]] }))
  const peer = home.wrap()
  await peer.initialize()
  await peer.request("tools/list")
  await peer.call("get_note")
  expect(JSON.stringify(await peer.call("get_note"))).toContain("highwater policy draft a")
  expect(await home.ok("pins", "show", "a")).toMatch(/get_note +title/)

  const draft = await home.ok("policy", "draft", "a")
  expect(draft).toMatch(/#.*get_note/)
  home.write("home/policy.yaml", `${draft.includes("version: 1") ? "" : "version: 1\n"}${draft}`)
  expect(await peer.verdict("get_note")).toBe("ask")
  home.write("home/policy.yaml", "version: 1\nservers: { a: { rules: [{ tool: get_nite, sends: none }] } }\n")
  const { stdout, stderr } = await home.cli("policy", "check")
  expect(stdout + stderr).toMatch(/get_nite.*get_note/)
})

it("init and doctor say that Codex loses its trust in a changed hook, until it is given again", async () => {
  const home = new Home(null)
  home.write(".codex/config.toml", "")
  await home.ok("init", "--yes", "--json")
  const trust = `[hooks.state."${home.file(".codex/hooks.json")}:pre_tool_use:0:0"]\ntrusted_hash = "sha256:first"\n`
  home.write(".codex/config.toml", home.read(".codex/config.toml") + trust)
  const problems = async () =>
    (await home.json("doctor")).clients.flatMap(({ findings }) => findings.map(({ problem }) => problem))
  expect(await problems()).toEqual([])

  const moved = ["init", "--yes", "--blobs", home.file("payloads")]
  expect(await home.ok(...moved)).toContain("Codex loses its trust")
  expect(await home.ok(...moved)).toContain("Nothing to change")
  expect(await problems()).toEqual([expect.stringContaining("changed since Codex was told to trust them")])
  home.write(".codex/config.toml", home.read(".codex/config.toml").replace("sha256:first", "sha256:second"))
  expect(await problems()).toEqual([])
  await home.ok("init", "--undo", "--yes")
  expect(home.read(".codex/config.toml")).not.toContain("# highwater")
})

it("doctor names a variable in a project's .env that would stop Gemini CLI's hooks", async () => {
  const home = new Home(null)
  home.write(".gemini/settings.json", "{}")
  home.write(".env", "PORT=1\nexport BASH_ENV=./x.sh\n")
  expect(await home.ok("init", "--yes")).toContain(`take BASH_ENV out of ${home.file(".env")}`)
})

const INSTALLED = Object.fromEntries(["bwrap", "socat", "nsenter", "setpriv"].map((name) => [`/usr/bin/${name}`, ""]))

it.each([
  ["without socat", { "/usr/bin/bwrap": "", "/.dockerenv": "" }, "with your package manager"],
  ["on Mint", { "/etc/os-release": 'ID=linuxmint\nID_LIKE="ubuntu debian"\n' }, "sudo apt-get install bubblewrap"],
  ["on Rocky", { "/etc/os-release": 'ID="rocky"\nID_LIKE="rhel centos fedora"\n' }, "sudo dnf install bubblewrap"],
  ["on Arch", { "/usr/lib/os-release": "ID=arch\nBUILD_ID=debian\n" }, "sudo pacman -S --needed bubblewrap"],
  ["on openSUSE", { "/etc/os-release": 'ID="opensuse-tumbleweed"\n' }, "sudo zypper install bubblewrap"],
  ["on Alpine", { "/etc/os-release": "ID=alpine\n" }, "util-linux-misc setpriv"],
  [
    "on Ubuntu 24.04",
    { ...INSTALLED, "/proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1\n" },
    "apparmor_parser"
  ],
  ["in a container", { ...INSTALLED, "/.dockerenv": "" }, "--security-opt"],
  ["elsewhere", INSTALLED, "sysctl"]
])("the cure for a sandbox that cannot start %s is named", (_, files, cure) => {
  const disk = { exists: (path) => path in files, text: (path) => files[path] ?? "" }
  const machine = { platform: "linux", environment: { PATH: "/usr/bin" } }
  expect(cureForConfinement("policy.yaml", { disk, machine })).toContain(cure)
})

const installedHooks = async (change) => {
  const home = setUp({ ".claude/settings.json": "{}" })
  await home.ok("init", "--yes")
  home.write(".claude/settings.json", change(home.read(".claude/settings.json"), home))
  const { hooks } = JSON.parse(home.read(".claude/settings.json"))
  const send = (name, more) =>
    home.exec(
      ["sh", "-c", hooks[name][0].hooks[0].command],
      JSON.stringify({ hook_event_name: name, session_id: "c", cwd: home.file(""), ...more })
    )
  return { home, send }
}
const READ = { tool_name: "Read", tool_input: { file_path: "a.txt" }, tool_use_id: "t" }

it("the hooks find Node again after nvm has replaced its version", async () => {
  const { home, send } = await installedHooks((text, { path }) => {
    const [old, next] = ["v20.19.0", "v22.1.0"].map((version) => `${path}/../nvm/${version}/bin`)
    mkdirSync(next, { recursive: true })
    symlinkSync(process.execPath, `${next}/node`)
    return text.replace(/n=\S+; \[ -x .*?done;/g, () => JSON.stringify(findNode(`${old}/node`)).slice(1, -1))
  })
  expect([await send("PreToolUse", READ), home.records("claude-code-c").at(-1)]).toMatchObject([
    { status: 0 },
    { tool: "Read" }
  ])
  expect((await home.json("doctor")).findings).toMatchObject([{ problem: expect.stringContaining("another Node") }])
})

it("where highwater is gone, a prompt passes with the command that mends it, and no tool does", async () => {
  const { send } = await installedHooks((text) => text.replaceAll(BIN, "/gone/highwater.cjs"))
  expect([
    await send("UserPromptSubmit", { prompt: "hello" }),
    await send("UserPromptSubmit", { prompt: "see @.env" }),
    await send("PreToolUse", READ)
  ]).toMatchObject([{ status: 0, stdout: expect.stringContaining("highwater init") }, { status: 2 }, { status: 2 }])
})

it("the home's size counts the files in its folders, and nothing behind a link", async () => {
  const home = new Home()
  const before = (await home.json("doctor")).home.bytes
  home.write("home/blobs/a/b", "x".repeat(5000))
  home.write("outside/large", "x".repeat(100_000))
  symlinkSync(home.file("outside"), home.file("home/link"))
  expect((await home.json("doctor")).home.bytes).toBe(before + 5000)
})
