/** Prints the table of docs/performance.md. Name some parts to run only those. */

import { ok } from "node:assert"
import { cpus, totalmem } from "node:os"
import { blobs } from "./blobs.js"
import { calls, memory } from "./calls.js"
import { control } from "./control.js"
import { longSession } from "./longSession.js"
import { postgres } from "./postgres.js"
import { start } from "./start.js"

const parts = { calls, start, longSession, memory, control, blobs, postgres }
const wanted = process.argv.slice(2)
ok(
  wanted.every((name) => name in parts),
  `the parts are ${Object.keys(parts).join(", ")}`
)

console.log(
  `${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, ${process.platform}, Node ${process.versions.node}\n`
)
console.log("| Work | highwater | Baseline | Ratio | Target | |\n|---|---|---|---|---|---|")
for (const [name, part] of Object.entries(parts)) if (wanted.length === 0 || wanted.includes(name)) await part()
