/** Builds dist/: the libraries with tsc, and the bin and the report's page as bundles. */

import { execFileSync } from "node:child_process"
import { chmodSync, copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { build } from "esbuild"
import * as Yaml from "yaml"
import { notices } from "./notices.js"

const BIN = "dist/bin/highwater.cjs"

rmSync("dist", { recursive: true, force: true })
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "tsconfig.build.json"], { stdio: "inherit" })

// Reading the YAML at each start would take a tenth of a wrapper's start-up.
writeFileSync("dist/ready.json", JSON.stringify(Yaml.parse(readFileSync("policies/ready.yaml", "utf8"))))

await build({
  entryPoints: ["packages/app/src/report/page/page.ts", "packages/app/src/report/page/page.css"],
  outdir: "dist/page",
  bundle: true,
  minify: true
})

// A module that is imported with import() is in the bundle too, and runs only when it is asked for.
const { metafile } = await build({
  entryPoints: ["packages/app/src/cli/main.ts"],
  outfile: "dist/bin/bundle.js",
  bundle: true,
  format: "cjs",
  platform: "node",
  target: "node20",
  minify: true,
  metafile: true,
  // jsonc-parser's CommonJS build hides its imports from a bundler.
  mainFields: ["module", "main"],
  external: ["fs-native-extensions", "koffi", "pg-native"],
  supported: { "dynamic-import": false },
  define: { "import.meta.url": "__filename" },
  banner: { js: "(function (require, __filename) {" },
  footer: { js: "})" }
})
writeFileSync("dist/bin/NOTICES.txt", notices(Object.keys(metafile.inputs)))
copyFileSync("packages/app/src/cli/launch.cjs", BIN)
chmodSync(BIN, 0o755)

// One short run, so that the cache holds what a wrapper compiles on its way to the first message.
const home = mkdtempSync(join(tmpdir(), "highwater-build-"))
const saveCache = `const { script, cache } = require("./${BIN}"); process.on("exit", () => fs.writeFileSync(cache, script.createCachedData()))`
const wrapper = ["run", "--home", home, "--name", "build", "--use", "filesystem", "--", process.execPath, "-e", "0"]
execFileSync(process.execPath, ["-e", saveCache, "highwater", ...wrapper], {
  input: '{"jsonrpc":"2.0","id":1,"method":"ping"}\n',
  env: { SystemRoot: process.env.SystemRoot }
})
rmSync(home, { recursive: true })
