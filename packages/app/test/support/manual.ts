import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { BIN, ROOT } from "./paths.js"

export const pages = [
  "README.md",
  ...readdirSync(join(ROOT, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`)
]

export const textOf = (page) => readFileSync(join(ROOT, page), "utf8")

export const blocksIn = (page, language) =>
  [...textOf(page).matchAll(new RegExp(`\`\`\`${language}\n([^]*?)\`\`\``, "g"))].map(([, text]) => text)

/** A block that needs more than a home. The docs' test checks that some test asks for each. */
export const shellExample = (page, index) => blocksIn(page, "sh")[index]

/** The command that runs a script with this build as `highwater`. With `exec`, a signal reaches that directly. */
export const inShell = (script, exec = "") => [
  "bash",
  "-e",
  "-o",
  "pipefail",
  "-c",
  `highwater() { ${exec} "${process.execPath}" "${BIN}" "$@"; }\n${script}`
]
