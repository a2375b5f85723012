import { execFileSync } from "node:child_process"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { ROOT } from "../support/paths.js"

export const TOOLS = process.env.WORKBENCH_TOOLS ?? join(ROOT, "node_modules/.cache/workbench")
export const FROM_NPM = join(TOOLS, "npm/node_modules")
export const BUN = `@oven/bun-linux-${process.arch === "arm64" ? "aarch64" : "x64"}`

const PACKAGES = ["go-nocgo", "gradle", "pnpm", "rust", "uv", "yarn", "twine"]

export const installTools = () => {
  if (!existsSync(join(TOOLS, "bin/twine")))
    execFileSync("micromamba", ["create", "-q", "-y", "-p", TOOLS, "-c", "conda-forge", ...PACKAGES])
  // conda-forge has no Yarn 1, and its Bun cannot publish.
  if (!existsSync(FROM_NPM))
    execFileSync("npm", ["install", "--prefix", join(TOOLS, "npm"), "--ignore-scripts", "yarn@1", BUN])
}
