import { execFile } from "node:child_process"
import { existsSync, readdirSync, readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { promisify } from "node:util"
import { expect, it } from "@effect/vitest"
import { Home } from "./support/Home.js"
import { ROOT } from "./support/paths.js"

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
    ...readFileSync(join(ROOT, "dist/bin/bundle.js"), "utf8").match(/(?<=runbook\.md#)[\w-]+/g)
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

it("the program in the docs runs", async () => {
  const [program] = blocks("ts")
  const { stdout } = await promisify(execFile)(
    process.execPath,
    ["--input-type=module", "-e", program.replace(": string", "")],
    { cwd: ROOT }
  )
  expect(stdout).toContain("highwater refused web.fetch")
})

it("the app's imports run down the table in the docs", () => {
  const rows = [.../## Layout[^#]*/.exec(textOf("docs/architecture.md"))[0].matchAll(/^\| (`.*?) \|/gm)].map(
    ([, cell]) => cell
  )
  const rankOf = (path) => rows.findIndex((row) => row.includes(`\`${path.split("/")[0]}\``))
  const source = join(ROOT, "packages/app/src")
  const upwards = readdirSync(source, { recursive: true })
    .filter((name) => /\/.*\.ts$/.test(name))
    .flatMap((name) =>
      [...readFileSync(join(source, name), "utf8").matchAll(/"(\.\.\/.*)\.js"/g)].map(([, target]) => [
        name,
        join(dirname(name), target)
      ])
    )
    .filter(([from, to]) => rankOf(from) < 0 || rankOf(to) < rankOf(from))
  expect(upwards).toEqual([])
})
