import { execFile } from "node:child_process"
import { existsSync, readdirSync, readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { promisify } from "node:util"
import { expect, it } from "@effect/vitest"
import * as Arr from "effect/Array"
import { transform } from "esbuild"
import { Home } from "./support/Home.js"
import { BIN, ROOT } from "./support/paths.js"

const pages = [
  "README.md",
  ...readdirSync(join(ROOT, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`)
]
const textOf = (page) => readFileSync(join(ROOT, page), "utf8")
const blocks = (language) =>
  pages.flatMap((page) =>
    [...textOf(page).matchAll(new RegExp(`\`\`\`${language}\n([^]*?)\`\`\``, "g"))].map(([, text]) => text)
  )
const anchorsOf = (page) =>
  [...textOf(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-")
  )

it("every link, and every heading that an error names, exists", () => {
  const links = pages.flatMap((page) =>
    [...textOf(page).matchAll(/\]\((.*?)\)/g)].map(([, target]) => join(dirname(page), target))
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
    const lines = [...textOf(page).matchAll(/```console\n([^]*?)```/g)].flatMap(([, block]) =>
      block.trimEnd().split("\n")
    )
    const [shown, typed] = Arr.partition(lines, (line) => /^[$>] /.test(line))
    const script = [`highwater() { "${process.execPath}" "${BIN}" "$@"; }`, ...typed.map((line) => line.slice(2))]
    const { status, stdout, stderr } = await home.exec(["bash", "-e", "-o", "pipefail", "-c", script.join("\n")])
    expect(status, stderr).toBe(0)
    let at = 0
    for (const piece of shown.flatMap((line) => line.split("…"))) {
      at = stdout.indexOf(piece, at)
      expect(at, `${piece} in ${stdout}`).toBeGreaterThanOrEqual(0)
    }
  }
)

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
