import { join } from "node:path"
import { fileURLToPath } from "node:url"

export const ROOT = fileURLToPath(new URL("../../../../", import.meta.url))
export const BIN = join(ROOT, "dist/bin/highwater.cjs")

export const testServer = (name, ...args) => [
  process.execPath,
  join(ROOT, `packages/app/test/servers/${name}.mjs`),
  ...args
]

export const realServer = (name, ...args) => [
  process.execPath,
  join(ROOT, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`),
  ...args
]
