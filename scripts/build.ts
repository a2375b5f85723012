/** Builds dist/: the libraries with tsc, and the bin and the report's page as bundles. */

import { execFileSync } from "node:child_process"
import { chmodSync, copyFileSync, rmSync, writeFileSync } from "node:fs"
import * as JSONSchema from "@effect/schema/JSONSchema"
import { build, type BuildOptions } from "esbuild"
import * as Yaml from "yaml"
import { PolicyFile } from "../packages/app/src/policy/codec.js"
import { READY, READY_NAMES } from "../packages/app/src/policy/ready.js"
import { notices } from "./notices.js"

const SOURCE = "packages/app/src"

rmSync("dist", { recursive: true, force: true })
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "tsconfig.build.json"], { stdio: "inherit" })

const servers = Object.fromEntries(READY_NAMES.map((name) => [name, { rules: READY[name].rules }]))
writeFileSync(
  "policies/ready.yaml",
  `# The ready policies, in the format of policy.yaml. The build writes this from ${SOURCE}/policy/ready.ts.\n` +
    Yaml.stringify({ version: 1, servers }, { aliasDuplicateObjects: false, lineWidth: 120 })
)
writeFileSync("policy.schema.json", `${JSON.stringify(JSONSchema.make(PolicyFile), null, 2)}\n`)

await build({
  entryPoints: [`${SOURCE}/report/page/page.ts`, `${SOURCE}/report/page/page.css`],
  outdir: "dist/page",
  bundle: true,
  minify: true
})

const forNode = {
  outdir: "dist/bin",
  bundle: true,
  platform: "node",
  target: "node20",
  minify: !process.env.UNMINIFIED,
  metafile: true,
  // jsonc-parser's CommonJS build hides its imports from a bundler.
  mainFields: ["module", "main"],
  external: ["fs-native-extensions", "koffi", "pg-native"]
} satisfies BuildOptions

const bundles = [
  // Each of these is one file, so that an upgrade cannot take a part of it away from a running process.
  await build({
    ...forNode,
    entryPoints: {
      highwater: `${SOURCE}/cli/entries/bin.ts`,
      resident: `${SOURCE}/cli/entries/resident.ts`,
      link: `${SOURCE}/resident/client/link.ts`,
      inNetwork: `${SOURCE}/sandbox/bubblewrap/inNetwork.ts`,
      inside: `${SOURCE}/resident/client/inside.ts`,
      probe: `${SOURCE}/sandbox/seatbelt/probe.ts`
    },
    format: "cjs",
    outExtension: { ".js": ".cjs" },
    define: { "import.meta.url": "__filename", "import.meta.filename": "__filename" }
  }),
  // The command line is split at each import(), so that a wrapper does not parse what it never runs.
  await build({
    ...forNode,
    entryPoints: [`${SOURCE}/cli/entries/main.ts`],
    format: "esm",
    splitting: true,
    banner: {
      js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);'
    }
  })
]
for (const name of ["confine.sh", "hook.sh", "link.sh", "part.sh", "inside.sh"])
  copyFileSync(`${SOURCE}/resident/client/${name}`, `dist/bin/${name}`)
copyFileSync(`${SOURCE}/sandbox/wholeGit.sh`, "dist/bin/wholeGit.sh")
chmodSync("dist/bin/highwater.cjs", 0o755)
writeFileSync("dist/bin/NOTICES.txt", notices(bundles.flatMap(({ metafile }) => Object.keys(metafile.inputs))))
