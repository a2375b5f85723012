/** Builds dist/: the libraries with tsc, and the bin and the report's page as bundles. */

import { execFileSync } from "node:child_process"
import { createHash } from "node:crypto"
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { build, type BuildOptions } from "esbuild"
import * as Yaml from "yaml"
import { notices } from "./notices.js"
import { quickStart } from "./quickStart.js"

const BIN = "dist/bin/highwater.cjs"
const CLI = "packages/app/src/cli"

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

// A module that is imported with import() is in its bundle too, and runs only when it is asked for.
const forNode = {
  outdir: "dist/bin",
  bundle: true,
  format: "cjs",
  platform: "node",
  target: "node20",
  minify: !process.env.UNMINIFIED,
  metafile: true,
  // jsonc-parser's CommonJS build hides its imports from a bundler.
  mainFields: ["module", "main"],
  external: ["koffi", "pg-native"],
  alias: { "fs-native-extensions": `./${CLI}/entries/lockAddon.ts` },
  supported: { "dynamic-import": false },
  define: { "import.meta.url": "__filename" }
} satisfies BuildOptions

const forLauncher = {
  ...forNode,
  banner: { js: "(function (require, __filename) {" },
  footer: { js: "})" }
} satisfies BuildOptions

const launched = [
  await build({ ...forLauncher, entryPoints: { bundle: `${CLI}/main.ts` } }),
  await build({
    ...forLauncher,
    ...quickStart,
    define: { ...forNode.define, ...quickStart.define },
    entryPoints: ["hook", "foreground", "supervisor"].map((name) => `${CLI}/entries/${name}.ts`)
  })
]
const required = await build({
  ...forNode,
  entryPoints: [`${CLI}/entries/policyDecoder.ts`],
  outExtension: { ".js": ".cjs" }
})
writeFileSync(
  "dist/bin/NOTICES.txt",
  notices([...launched, required].flatMap(({ metafile }) => Object.keys(metafile.inputs)))
)

// The launcher reads a bundle as Latin-1, which is quickest, and so no other character may stand in one unescaped.
const stamp = createHash("sha256")
for (const path of launched.flatMap(({ metafile }) => Object.keys(metafile.outputs))) {
  const text = readFileSync(path, "utf8").replace(
    /[\u0080-\uffff]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`
  )
  writeFileSync(path, text)
  stamp.update(text)
}
writeFileSync(BIN, readFileSync(`${CLI}/launch.cjs`, "utf8").replace("BUILD", stamp.digest("hex").slice(0, 12)), {
  mode: 0o755
})

// One short run, so that the cache holds what a wrapper compiles on its way to the first message.
const home = mkdtempSync(join(tmpdir(), "highwater-build-"))
const wrapper = ["run", "--home", home, "--name", "build", "--use", "filesystem", "--", process.execPath, "-e", "0"]
execFileSync(process.execPath, [BIN, ...wrapper], {
  input: '{"jsonrpc":"2.0","id":1,"method":"ping"}\n',
  env: { SystemRoot: process.env.SystemRoot }
})
rmSync(home, { recursive: true })
