/** Build options for the bundles that start at every call. Each takes out work that is done on loading and never used. */

import { createRequire } from "node:module"
import type { BuildOptions, Plugin } from "esbuild"

const ENTRIES = "./packages/app/src/cli/entries"

/** esbuild copies all of a Node module's exports for each file that imports it. This takes those in use, once. */
const nodeModulesOnce: Plugin = {
  name: "node-modules-once",
  setup: (build) => {
    build.onResolve({ filter: /^node:/ }, ({ path, kind }) =>
      kind === "import-statement" ? { path, namespace: "once", sideEffects: false } : undefined
    )
    build.onLoad({ filter: /./, namespace: "once" }, ({ path }) => ({
      contents: [
        `const all = /* @__PURE__ */ (() => require("${path}"))()`,
        "export default all",
        ...Object.keys(createRequire(import.meta.url)(path)).map(
          (name) => `export const ${name} = /* @__PURE__ */ (() => all.${name})()`
        )
      ].join("\n")
    }))
  }
}

const plainPlatformErrors: Plugin = {
  name: "plain-platform-errors",
  setup: (build) =>
    build.onResolve({ filter: /^(@effect\/platform\/Error|\.\.?\/Error\.js)$/ }, ({ path, importer }) =>
      path.startsWith("@") || /@effect[/\\]platform[/\\]/.test(importer)
        ? build.resolve(`${ENTRIES}/platformErrors.ts`, { kind: "import-statement", resolveDir: "." })
        : undefined
    )
}

export const quickStart = {
  plugins: [nodeModulesOnce, plainPlatformErrors],
  // Effect looks at both as it loads, for its logger and its clock, and that makes Node set up streams and perf_hooks.
  define: { "process.stdout": "undefined", performance: "undefined" }
} satisfies BuildOptions
