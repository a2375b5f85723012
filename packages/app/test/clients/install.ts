import { execFileSync } from "node:child_process"
import { mkdirSync } from "node:fs"
import { join } from "node:path"
import { ROOT } from "../support/paths.js"

const PACKAGES = [
  "@anthropic-ai/claude-code@2.1.358",
  "@openai/codex@0.177.3",
  "@google/gemini-cli@0.72.0",
  "@github/copilot@1.0.102",
  "opencode-ai@1.19.5"
]

export const FOLDER = process.env.CLIENTS ?? join(ROOT, "node_modules/.cache/clients")

/** Vitest runs this once, before any file, since the files run side by side and share the folder. */
export const setup = () => {
  mkdirSync(FOLDER, { recursive: true })
  execFileSync("npm", [
    "install",
    "--no-audit",
    "--ignore-scripts",
    "--prefer-offline",
    "--prefix",
    FOLDER,
    ...PACKAGES
  ])
}
