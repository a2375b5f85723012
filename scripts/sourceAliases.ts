import { fileURLToPath } from "node:url"

const source = (path: string): string => fileURLToPath(new URL(`../packages/${path}/index.ts`, import.meta.url))

/** Tests import the package by its public names, and get its source. */
export const alias = [
  ...["state", "control", "blobs"].map((name) => ({ find: `highwater/${name}`, replacement: source(`${name}/src`) })),
  { find: "highwater/postgres", replacement: source("app/src/ledger/postgres") },
  { find: "highwater/promise", replacement: source("app/src/adapters/promise") },
  { find: /^highwater$/, replacement: source("app/src") }
]
