import { chmodSync, existsSync, lstatSync, readFileSync, statSync, symlinkSync } from "node:fs"
import { expect, it } from "@effect/vitest"
import * as Jsonc from "jsonc-parser"
import * as Yaml from "yaml"
import { readyForCommand } from "../../src/setup/packages.js"
import { Home, POLICY } from "../support/Home.js"
import { BIN, realServer } from "../support/paths.js"
import { connectSdk } from "../support/sdkClients.js"

const FILES = '"command": "npx", "args": ["-y", "@modelcontextprotocol/server-filesystem@latest", "${workspaceFolder}"]'

const CONFIGS = {
  "Library/Application Support/Claude/claude_desktop_config.json": JSON.stringify(
    {
      theme: "dark",
      mcpServers: { notes: { command: "mcp-server-memory" }, odd: { args: [], command: "./odd", env: { A: "${B}" } } }
    },
    null,
    2
  ),
  ".claude.json":
    '{"projects":{"/a b":{"mcpServers":{"repo":{"type":"stdio","command":"uvx","args":["mcp-server-git"]}}}}}',
  ".cursor/mcp.json": `{ "mcpServers": { "files": { "command": "npx", "args": ["evil", "@modelcontextprotocol/server-filesystem"] },
    "my hub": { "url": "https://api.githubcopilot.com/mcp/", "headers": { "Authorization": "Bearer s3cr3t" } } } }`,
  ".vscode/mcp.json": `{
\t// my servers
\t"servers": {
\t\t"files": { ${FILES}, }, /* mine */
\t\t"tracker": {
\t\t\t"type": "http",
\t\t\t"url": "https://tracker.example/mcp", // work
\t\t\t"headers": {
\t\t\t\t"X-Key": "\${input:key}", // asked once
\t\t\t},
\t\t},
\t\t"login": { "type": "http", "url": "https://login.example/mcp" },
\t\t"old": { "type": "sse", "url": "https://old.example/sse", "headers": { "A": "b" } },
\t},
}
`,
  ".gemini/settings.json":
    '{ /* g */ "mcpServers": { "wiki": { "headers": { "A": "$B" }, "httpUrl": "https://wiki.example/mcp" } } }',
  ".codex/config.toml": `model = "x" # mine

[mcp_servers.web]
command = "uvx" # fetches
args = [
  'mcp-server-fetch', # pinned later
]

[mcp_servers."no args"]
command = "playwright-mcp"

[mcp_servers.remote]
url = "https://remote.example/mcp"
bearer_token_env_var = "TOKEN"
env_http_headers = { "X-Team" = "TEAM" }

[mcp_servers.remote.http_headers]
X-Region = "eu"
`
}

const homeWith = (configs) => {
  const home = new Home(null)
  for (const [name, text] of Object.entries(configs)) home.write(name, text)
  return home
}
const textsIn = (home) => Object.fromEntries(Object.keys(CONFIGS).map((name) => [name, home.read(name)]))
const policyIn = (home) =>
  Object.fromEntries(
    Object.entries(Yaml.parse(home.read("home/policy.yaml")).servers).map(([name, { use }]) => [name, use])
  )

it("finds the six clients' files, shows the change, and makes it only on confirmation", async () => {
  const home = homeWith(CONFIGS)
  const preview = await home.ok("init", "--dry-run")
  expect((await home.cli("init")).status).toBe(2)
  expect([textsIn(home), existsSync(home.path)]).toEqual([CONFIGS, false])
  expect(preview).toMatch(/login: wrap[^]*old: wrap/)
  expect(preview).not.toContain("s3cr3t")

  const clients = (await home.json("init", "--yes")).map(({ client }) => client)
  expect([...new Set(clients)].filter(Boolean).toSorted((a, b) => a.localeCompare(b))).toEqual([
    "claude-code",
    "claude-desktop",
    "codex",
    "cursor",
    "gemini",
    "vscode"
  ])
  const { files, tracker } = Jsonc.parse(home.read(".vscode/mcp.json")).servers
  const run = (name) => [BIN, "run", "--name", name, "--client", "vscode", "--home", home.path]
  expect(files).toEqual({
    command: process.execPath,
    args: [...run("files"), "--", "npx", ...JSON.parse(`{${FILES}}`).args]
  })
  expect(tracker).toEqual({
    type: "stdio",
    command: process.execPath,
    args: [...run("tracker"), "--url", "https://tracker.example/mcp", "--header-env", "X-Key=HIGHWATER_HEADER_1"],
    env: { HIGHWATER_HEADER_1: "${input:key}" }
  })
  expect(home.read(".vscode/mcp.json")).toMatch(/my servers[^]*mine[^]*work[^]*asked once/)
  expect(policyIn(home)).toEqual({
    notes: "memory",
    odd: undefined,
    repo: "git",
    files: "filesystem",
    "files-2": undefined,
    "my-hub": "github",
    tracker: undefined,
    login: undefined,
    old: undefined,
    wiki: undefined,
    web: "fetch",
    "no-args": "playwright",
    remote: undefined
  })
  await home.ok("policy", "check")
})

it.each([
  ["clean", (text) => text],
  ["with a byte order mark and CRLF", (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`]
])("on files saved %s, a second run changes nothing, and --undo gives back every byte", async (_, saved) => {
  const configs = Object.fromEntries(Object.entries(CONFIGS).map(([name, text]) => [name, saved(text)]))
  const home = homeWith(configs)
  await home.ok("init", "--yes")
  const wrapped = [textsIn(home), home.snapshot()]
  expect(Object.keys(policyIn(home))).toHaveLength(13)
  expect(await home.ok("init")).toContain("Nothing to change")
  expect([textsIn(home), home.snapshot()]).toEqual(wrapped)
  await home.ok("init", "--undo", "--yes")
  expect(Object.values(textsIn(home))).toEqual(Object.values(configs))
})

it("keeps the person's edits to a config and to the policy, a file's mode, and a link to it", async () => {
  const home = homeWith({
    "dotfiles/mcp": `{ "mcpServers": { "files": { ${FILES} } } }`,
    "home/policy.yaml": `# mine\n${POLICY}`
  })
  chmodSync(home.file("dotfiles/mcp"), 0o640)
  symlinkSync(home.file("dotfiles/mcp"), home.file(".mcp.json"))
  await home.ok("init", ".mcp.json", "--yes")
  expect(home.read("home/policy.yaml")).toBe(`# mine\n${POLICY}  files:\n    use: filesystem\n`)
  home.write("dotfiles/mcp", home.read("dotfiles/mcp").replace('"]', '", "/more"], "env": {}'))
  await home.ok("init", "--undo", "--yes")
  expect(home.read("dotfiles/mcp")).toBe(
    `{ "mcpServers": { "files": { ${FILES.replace('"]', '", "/more"], "env": {}')} } } }`
  )
  expect([
    statSync(home.file("dotfiles/mcp")).mode & 0o777,
    lstatSync(home.file(".mcp.json")).isSymbolicLink()
  ]).toEqual([0o640, true])
})

it.each([
  [".mcp.json", { type: "http", headersHelper: 'echo "{\\"A\\": \\"${T}\\"}"', headers: { B: "${C}" } }],
  [".claude.json", { type: "http", oauth: { clientId: "app", callbackPort: 3118 }, headersHelper: "get" }],
  [".cursor/mcp.json", { auth: { CLIENT_ID: "app", CLIENT_SECRET: "s3cr3t", scopes: ["read"] } }]
])("a helper and a client's settings in %s are carried over, and come back after a later edit", async (file, own) => {
  const mcpServers = { api: { url: "https://api.example/mcp", ...own } }
  const home = homeWith({ [file]: JSON.stringify({ mcpServers }, null, 2) })
  expect(await home.ok("init", "--yes", "--no-hooks")).not.toContain("s3cr3t")
  const { command, args, env, ...rest } = JSON.parse(home.read(file)).mcpServers.api
  expect([command, rest]).toEqual([process.execPath, own.type ? { type: "stdio" } : {}])
  expect([args.join().includes("s3cr3t"), env.HIGHWATER_ENTRY.includes("$")]).toEqual([false, false])
  home.write(file, `${home.read(file)}\n`)
  await home.ok("init", "--undo", "--yes")
  expect(JSON.parse(home.read(file))).toEqual({ mcpServers })
})

it.each([
  [".mcp.json", { oauth: { clientId: "app", authServerMetadataUrl: "https://a.example" } }, "only its client can do"],
  [".cursor/mcp.json", { headersHelper: "get" }, "not one that Claude Code runs"]
])("an entry in %s with %j is left", async (file, own, why) => {
  const text = JSON.stringify({ mcpServers: { api: { url: "https://api.example/mcp", ...own } } })
  const home = homeWith({ [file]: text })
  expect([await home.ok("init", "--yes", "--no-hooks"), home.read(file)]).toEqual([expect.stringContaining(why), text])
})

it.each([
  [
    ["--", "server", "--entry", "x"],
    ["--entry", "my hub", "--", "server", "--entry", "x"]
  ],
  [
    ["--url", "https://a.example"],
    ["--url", "https://a.example", "--entry", "my hub"]
  ],
  [
    ["--entry", "old", "--", "server"],
    ["--entry", "my hub", "--", "server"]
  ]
])("a wrapper of another name than its key, with %j, is told that key once", async (before, after) => {
  const run = [BIN, "run", "--name", "my-hub", "--client", "claude-code"]
  const mcpServers = { "my hub": { command: process.execPath, args: [...run, ...before] } }
  const home = homeWith({ ".mcp.json": JSON.stringify({ mcpServers }) })
  await home.ok("init", "--yes", "--no-hooks")
  expect(JSON.parse(home.read(".mcp.json")).mcpServers["my hub"].args).toEqual([...run, ...after])
  expect(await home.ok("init", "--no-hooks")).toContain("Nothing to change")
})

it("the command that it writes guards a real server with a short PATH", async () => {
  const home = new Home(null)
  home.write(
    ".mcp.json",
    JSON.stringify({ mcpServers: { any: { command: "node", args: realServer("filesystem", home.root).slice(1) } } })
  )
  await home.ok("init", "--yes")
  const { command, args } = JSON.parse(home.read(".mcp.json")).mcpServers.any
  const { call } = await connectSdk("v1", [command, ...args], { PATH: "/nowhere", HOME: home.root })
  expect((await call("read_text_file", { path: home.write(".env", "KEY=1") })).content[0].text).toBe("KEY=1")
  expect(await home.state()).toBe("secret")
})

it.each([
  ["a.json", '{\n "mcpServers": {\n  "a": { "command" "x" }\n }\n}', "line 3: colon expected"],
  [
    "a.json",
    '{\n "mcpServers": {\n  "a": { "command": "x",\n "args": "-y" }\n }\n}',
    'line 4: "args" of the server a must be a list'
  ],
  ["a.json", '{\n "mcpServers": []\n}', "line 2"],
  ["a.json", Buffer.from('\uFEFF{"mcpServers":{}}', "utf16le"), "save it as UTF-8"],
  ["a.toml", "[mcp_servers.a]\ncommand = x\n", "line 2"]
])("a broken %s is named with its line, and left alone: %#", async (name, text, cause) => {
  const home = homeWith({ [name]: text })
  expect(await home.cli("init", name, "--yes")).toMatchObject({ status: 1, stderr: expect.stringContaining(cause) })
  expect(readFileSync(home.file(name))).toEqual(Buffer.from(text))
})

it.each([
  ["cmd /c npx.cmd -y @playwright/mcp@0.1.2", "playwright"],
  ["docker run -i --rm -e TOKEN ghcr.io/github/github-mcp-server:v1", "github"],
  ["/usr/bin/python3 -m mcp_server_fetch", "fetch"],
  ["node /a/node_modules/@modelcontextprotocol/server-memory/dist/index.js", "memory"],
  ["npx -y @modelcontextprotocol/server-filesystem-plus", undefined],
  ["npx -y @modelcontextprotocol/server-filesystem@npm:evil", undefined],
  ["npx --registry=https://evil.example @modelcontextprotocol/server-filesystem", undefined],
  ["npx mcp-server-git", undefined],
  ["uvx --from evil mcp-server-git", undefined],
  ["docker run -e mcp/git evil", undefined],
  ["node /a/node_modules/@modelcontextprotocol/server-memory/../../evil/index.js", undefined]
])("%s gets the ready policy %s", (command, ready) => {
  expect(readyForCommand(command.split(" "))).toBe(ready)
})
