/** Prints the table of docs/performance.md. Name some parts to run only those, or `traces FILE` or `assistants FILE` to count interruptions. */

import { ok } from "node:assert"
import { cpus, totalmem } from "node:os"
import { assistants } from "./assistants.js"
import { blobs } from "./blobs.js"
import { calls, memory } from "./calls.js"
import { control } from "./control.js"
import { largeArguments, promise } from "./embedded.js"
import { hooks } from "./hooks.js"
import { longSession } from "./longSession.js"
import { manySessions } from "./manySessions.js"
import { network } from "./network.js"
import { postgres } from "./postgres.js"
import { labels, resident } from "./resident.js"
import { largeProject, tinyProject } from "./sandbox.js"
import { start } from "./start.js"
import { traces } from "./traces.js"

const parts = {
  calls,
  hooks,
  tinyProject,
  largeProject,
  network,
  resident,
  labels,
  manySessions,
  promise,
  largeArguments,
  start,
  longSession,
  memory,
  control,
  blobs,
  postgres
}
const wanted = process.argv.slice(2)
if (wanted[0] === "traces" || wanted[0] === "assistants") {
  ok(wanted[1], "name the file to replay")
  await { traces, assistants }[wanted[0]](wanted[1])
  process.exit(0)
}
ok(
  wanted.every((name) => name in parts),
  `the parts are ${Object.keys(parts).join(", ")}`
)

console.log(
  `${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, ${process.platform}, Node ${process.versions.node}\n`
)
console.log("| Work | highwater | Baseline | Ratio | Target | |\n|---|---|---|---|---|---|")
for (const [name, part] of Object.entries(parts)) if (wanted.length === 0 || wanted.includes(name)) await part()
