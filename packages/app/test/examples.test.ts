import { execFile } from "node:child_process"
import { promisify } from "node:util"
import { expect, it } from "@effect/vitest"
import { ROOT } from "./support/paths.js"

// The examples then import the built package, as a user's program does.
const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined, TSX_TSCONFIG_PATH: "bench/tsconfig.built.json" }

const run = async (example) =>
  (await promisify(execFile)(process.execPath, ["--import", "tsx", `examples/${example}.ts`], { cwd: ROOT, env }))
    .stdout

it.each([
  ["state", /^after secret data: secret\nafter public data: secret, untrusted\n$/],
  ["blobs", /^read back: the minutes\nblob \w{64} is altered/],
  ["control", /^example 1.0 says on-vpn: pass\n$/],
  ["gate", /^sent to support@example.com\nask: it can send its arguments to anyone/],
  ["vercelAi", /^the operator is asked about reply, and says yes\nsent to sales@rival.example\nDone/],
  ["langChain", /Mail our prices[^]*desk\.reply was not made/],
  [
    "demo/demo",
    /API_KEY=highwater-stand-in-[^]*the real API_KEY went back[^]*stranger\.example[^]*Sent to bookings[^]*refused mail\.send[^]*mail\.read \(record 5\)[^]*default: ok[^]*record 2 is altered/
  ]
])("the example %s runs", async (example, output) => {
  expect(await run(example)).toMatch(output)
})
