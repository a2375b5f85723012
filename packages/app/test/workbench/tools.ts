import { execFileSync } from "node:child_process"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { ROOT } from "../support/paths.js"

export const TOOLS = process.env.WORKBENCH_TOOLS ?? join(ROOT, "node_modules/.cache/workbench")

const PACKAGES = ["go-nocgo", "gradle", "pnpm", "rust", "uv", "bun", "yarn", "twine"]

export const installTools = () => {
  if (!existsSync(join(TOOLS, "bin/twine")))
    execFileSync("micromamba", ["create", "-q", "-y", "-p", TOOLS, "-c", "conda-forge", ...PACKAGES])
}
