import { execFile } from "node:child_process"
import { existsSync, readdirSync, readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { promisify } from "node:util"
import { describe, expect, it } from "@effect/vitest"
import * as Arr from "effect/Array"
import { transform } from "esbuild"
import { Agent } from "./support/Agent.js"
import { Home } from "./support/Home.js"
import { blocksIn, inShell, pages, shellExample, textOf } from "./support/manual.js"
import { ROOT } from "./support/paths.js"

const blocks = (language) => pages.flatMap((page) => blocksIn(page, language))
const anchorsOf = (page) =>
  [...textOf(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-")
  )

it("every link, and every heading that an error names, exists", () => {
  const links = pages.flatMap((page) =>
    [...textOf(page).matchAll(/\]\((.*?)\)/g)].map(([, target]) =>
      target.startsWith("#") ? page + target : join(dirname(page), target)
    )
  )
  const named = [
    "broker-state-damaged",
    "journal-damaged",
    "pointer-damaged",
    "pins-damaged",
    "labels-damaged",
    ...readFileSync(join(ROOT, "dist/bin/resident.cjs"), "utf8").match(/(?<=runbook\.md#)[\w-]+/g)
  ]
  for (const [file, anchor] of [
    ...links.map((link) => link.split("#")),
    ...named.map((heading) => ["docs/runbook.md", heading])
  ]) {
    expect(existsSync(join(ROOT, file)), file).toBe(true)
    if (anchor !== undefined) expect(anchorsOf(file)).toContain(anchor)
  }
})

it("every policy in the docs passes policy check", async () => {
  expect(blocks("yaml")).not.toEqual([])
  for (const policy of blocks("yaml")) await new Home(policy).ok("policy", "check")
})

it("each program in the docs prints what its comment says", async () => {
  expect(blocks("ts")).not.toEqual([])
  for (const program of blocks("ts")) {
    const { code } = await transform(program, { loader: "ts" })
    const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", code], { cwd: ROOT })
    expect(stdout).toContain(/console\.log.*\/\/ (.*)…/.exec(program)[1])
  }
})

it.each(pages.filter((page) => textOf(page).includes("```console")))(
  "the commands in %s print what it shows",
  async (page) => {
    const home = new Home(null)
    home.write(".claude/settings.json", "{}")
    const lines = blocksIn(page, "console").flatMap((block) => block.trimEnd().split("\n"))
    const [shown, typed] = Arr.partition(lines, (line) => /^[$>] /.test(line))
    const { status, stdout, stderr } = await home.exec(inShell(typed.map((line) => line.slice(2)).join("\n")))
    expect(status, stderr).toBe(0)
    let at = 0
    for (const piece of shown.flatMap((line) => line.split("…"))) {
      at = stdout.indexOf(piece, at)
      expect(at, `${piece} in ${stdout}`).toBeGreaterThanOrEqual(0)
    }
  }
)

const sourcesIn = (folder) =>
  readdirSync(join(ROOT, folder), { recursive: true })
    .filter((name) => /\.(ts|sh)$/.test(name))
    .map((name) => textOf(join(folder, name)))
    .join("\n")

it("some test runs each of the other shell examples", () => {
  const tests = sourcesIn("packages/app/test")
  const all = pages.flatMap((page) => blocksIn(page, "sh").map((_, index) => `shellExample("${page}", ${index})`))
  expect(all.filter((example) => !tests.includes(example))).toEqual([])
})

it("the policy's page trusts a place, a program and a file for one conversation", async () => {
  const agent = await new Agent().begin("7f3a")
  const script = shellExample("docs/policy.md", 0).replaceAll("\n", " --yes\n")
  expect(await agent.exec(inShell(script))).toMatchObject({ status: 0 })
  expect(await agent.ok("status", "claude-code-7f3a")).toMatch(/\.mcp\.json[^]*docker[^]*docs\.example\.com/)
})

it("each message in the runbook is one that highwater gives", () => {
  const source = sourcesIn("packages/app/src")
  const quoted = textOf("docs/runbook.md").match(/(?<=^\| "|, or ")[^"]+/gm)
  expect(quoted.length).toBeGreaterThan(30)
  expect(quoted.filter((words) => !source.includes(words))).toEqual([])
})

describe("a command within a sentence or a table", () => {
  const FLAGS = JSON.parse(textOf("packages/app/test/surface.json")).flags
  const SAMPLES = {
    AGE: "7d",
    C: "default",
    "COMMAND…": "true",
    DESTINATION: "docs.example.com",
    DIGEST: "0".repeat(64),
    FILE: "draft.yaml",
    HASH: "0".repeat(64),
    ID: "claude-code-7f3a",
    N: "a",
    NAME: "a",
    PATH: "CLAUDE.md",
    SEQ: "0",
    TEXT: "ls",
    TOOL: "x",
    "…": "docs.example.com"
  }
  /** What a sentence takes for granted. A hook needs an event, which the walk-through gives it. */
  const LEFT_OUT = { "approve --host": " ID", "run --inline-max 0": " --name N -- true", "hook CLIENT": " --help" }
  const written = new Set(
    pages
      .flatMap((page) => [
        ...textOf(page)
          .replace(/```[^]*?```/g, "")
          .matchAll(/`([^`]+)`/g)
      ])
      .map(([, span]) => span.replace(/\s+/g, " "))
      .filter(
        (span) => span.startsWith("highwater ") || (span.includes(" ") && `highwater ${span.split(" ")[0]}` in FLAGS)
      )
      .map((span) => span.replace(/^highwater /, ""))
  )

  it.each([...written])("%s is taken as it is written", async (span) => {
    const words = (span.replace(/ \[.*?\]/g, "") + (LEFT_OUT[span] ?? "")).split(" ")
    const command = [2, 1, 0]
      .map((count) => words.slice(0, count))
      .find((each) => ["highwater", ...each].join(" ") in FLAGS)
    const home = await new Agent().begin("7f3a")
    home.write("draft.yaml", "version: 1\n")
    home.env.BROWSER = "true"
    const help = await home.ok(...command, "--help")
    for (const flag of span.match(/--[a-z-]+/g) ?? []) expect(help).toContain(flag)
    // A sentence may only name a command or a flag, with no value after it.
    if (words.length === command.length || help.includes(`${words.at(-1)} <`)) return
    const yes = help.includes("--yes") ? ["--yes"] : []
    const { status, stderr } = await home.cli(...words.map((word) => SAMPLES[word] ?? word), ...yes)
    expect([0, 1], stderr).toContain(status)
  })
})

it("each promise of the threat model names tests that exist", () => {
  const rows = /## What holds([^]*?)\n## /
    .exec(textOf("docs/threat-model.md"))[1]
    .match(/^\| [A-Z].*/gm)
    .slice(1)
  expect(rows.length).toBeGreaterThan(5)
  for (const row of rows) {
    const files = row.match(/(?<=`)[\w/]+\.(test|check)\.ts(?=`)/g) ?? ["none"]
    for (const file of files) expect(existsSync(join(ROOT, "packages/app/test", file)), row).toBe(true)
  }
})
