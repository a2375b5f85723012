import { fileURLToPath } from "node:url"

const source = (name: string): string => fileURLToPath(new URL(`packages/${name}/src/index.ts`, import.meta.url))

const project = (name: string, include: string): object => ({
  resolve: {
    alias: [
      ...["state", "control", "blobs"].map((name) => ({ find: `highwater/${name}`, replacement: source(name) })),
      { find: "highwater/postgres", replacement: source("app").replace("index.ts", "postgres/index.ts") },
      { find: /^highwater$/, replacement: source("app") }
    ]
  },
  test: { name, include: [include], testTimeout: 90_000, hookTimeout: 120_000 }
})

export default ["state", "control", "blobs", "app"].map((name) => project(name, `packages/${name}/test/**/*.test.ts`))
