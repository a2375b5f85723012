/** Builds dist/: the libraries with tsc, and the bin as a bundle, which starts four times sooner than the modules do. */

import { execFileSync } from "node:child_process"
import { chmodSync, rmSync, writeFileSync } from "node:fs"
import { build } from "esbuild"
import { notices } from "./notices.js"

rmSync("dist", { recursive: true, force: true })
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "tsconfig.build.json"], { stdio: "inherit" })

const { metafile } = await build({
  entryPoints: { highwater: "packages/app/src/cli/main.ts" },
  outdir: "dist/bin",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  minify: true,
  metafile: true,
  // jsonc-parser's CommonJS build hides its imports from a bundler.
  mainFields: ["module", "main"],
  external: ["fs-native-extensions", "koffi", "pg-native"],
  banner: { js: 'import{createRequire as $require}from"node:module";const require=$require(import.meta.url);' }
})
chmodSync("dist/bin/highwater.js", 0o755)
writeFileSync("dist/bin/NOTICES.txt", notices(Object.keys(metafile.inputs)))

await build({
  entryPoints: ["packages/app/src/report/page/page.ts", "packages/app/src/report/page/page.css"],
  outdir: "dist/page",
  bundle: true,
  minify: true
})
