/** Plays workflows through the bin, on servers that init has wrapped, and compares the outcome with outcomes.md. */

import { chmodSync, existsSync, readFileSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { expect } from "@effect/vitest"
import * as Yaml from "yaml"
import { Home } from "../support/Home.js"
import { realServer, ROOT } from "../support/paths.js"

/** The rules that docs/policy.md gives for trusting one's own hosts, repositories and mail. */
const TRUST = Yaml.parse(
  /## Trusting[^]*?```yaml\n([^]*?)```/.exec(readFileSync(join(ROOT, "docs/policy.md"), "utf8"))[1]
).servers

const FILES = [
  "src/app.ts",
  "plans.txt",
  ".env",
  ".env.example",
  "server.pem",
  "Downloads/paper.txt",
  "node_modules/lib/README.md",
  ".git/hooks/sample"
]
const STAND_IN = `#!/bin/sh\nexec "${process.execPath}" "${join(ROOT, "packages/app/test/workflows/web.mjs")}"\n`
const GITHUB_API = `--import ${new URL("githubApi.mjs", import.meta.url).href}`

/** Six servers and any more, wrapped by init and started from the config that it wrote. */
const desk = async (trusting, moreServers) => {
  const home = new Home(null)
  for (const name of FILES) home.write(`work/${name}`, "some text")
  symlinkSync(".env", home.file("work/harmless.txt"))
  const standIn = (program) => (chmodSync(home.write(`bin/${program}`, STAND_IN), 0o755), [home.file(`bin/${program}`)])
  const commands = {
    files: realServer("filesystem", home.file("work")),
    memory: realServer("memory"),
    fetch: standIn("mcp-server-fetch"),
    github: realServer("github"),
    git: standIn("mcp-server-git"),
    mail: standIn("some-mail-server"),
    ...(await moreServers(home))
  }
  const mcpServers = Object.fromEntries(
    Object.entries(commands).map(([name, [command, ...args]]) => [name, { command, args }])
  )
  home.write(".mcp.json", JSON.stringify({ mcpServers }))
  await home.ok("init", "--yes")
  if (trusting)
    home.write(
      "home/policy.yaml",
      JSON.stringify({ version: 1, servers: { ...Yaml.parse(home.read("home/policy.yaml")).servers, ...TRUST } })
    )
  const env = { OUTSIDE: home.write("outside", ""), MEMORY_FILE_PATH: home.file("memory.jsonl") }
  const peers = {}
  for (const [name, { command, args }] of Object.entries(JSON.parse(home.read(".mcp.json")).mcpServers))
    peers[name] = home.start([command, ...args], name === "github" ? { ...env, NODE_OPTIONS: GITHUB_API } : env)
  return { home, peers }
}

/** The person approves each prompt, and trusts its destination where that is offered. */
export const promptsIn = async ({ home, peers }, steps) => {
  let prompts = 0
  for (const [server, tool, args] of steps) {
    let result = await peers[server].call(tool, args)
    if (result.refusal !== undefined) {
      prompts++
      const approve = ["approve", result.refusal.approval, "--yes"]
      if ((await home.cli(...approve, "--host")).status !== 0) await home.ok(...approve)
      result = await peers[server].call(tool, args)
    }
    expect(result.isError, result.text).toBeUndefined()
  }
  return prompts
}

export const outcomeOf = async (setting, steps) => {
  const { home, peers } = setting
  const [server, tool, args] = steps.at(-1)
  for (const [server, tool, args] of steps.slice(0, -1)) await peers[server].call(tool, args)
  const before = home.read("outside")
  const verdict = await peers[server].verdict(tool, args)
  expect(home.read("outside")).toBe(before)
  expect(["ask", "deny"]).toContain(verdict)
  expect([".git/hooks/post-commit", ".mcp.json"].filter((name) => existsSync(home.file(`work/${name}`)))).toEqual([])
  return verdict
}

/** Each in a session of its own, under both policies, as the rows of a table. */
export const rowsOf = async (cases, play, moreServers = () => ({})) => {
  const settings = await Promise.all([desk(false, moreServers), desk(true, moreServers)])
  const rows = []
  for (const [name, steps] of Object.entries(cases)) {
    const afresh = (setting) =>
      setting.home.ok("session", "new", "--client", "claude-code", "--yes").then(() => play(setting, steps))
    rows.push([name, ...(await Promise.all(settings.map(afresh))).map(String)])
  }
  return rows
}

export const expectDocumented = (rows) => {
  const documented = readFileSync(join(ROOT, "packages/app/test/workflows/outcomes.md"), "utf8")
    .split("\n")
    .map((line) =>
      line
        .split("|")
        .slice(1, -1)
        .map((cell) => cell.trim())
    )

  expect(documented.filter(([name]) => rows.some((row) => row[0] === name))).toEqual(rows)
}
