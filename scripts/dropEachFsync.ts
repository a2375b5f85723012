/** Takes each fsync out of the source in turn, as it is loaded, and demands that a test then fails. */

import { ok } from "node:assert"
import { readdirSync, readFileSync } from "node:fs"
import * as Path from "node:path"
import { startVitest } from "vitest/node"
import { alias } from "./sourceAliases.js"

const FSYNC = /\b(file|handle)\.sync\b|\b(DurableFile\.)?syncDirectory(?=\()/g
const TESTS = ["powerLoss", "reserve", "StateStore", "BlobStore"]

const sites = readdirSync("packages", { recursive: true, encoding: "utf8" })
  .filter((name) => /^\w+\/src\/.*\.ts$/.test(name))
  .flatMap((name) => {
    const file = Path.resolve("packages", name)
    const text = readFileSync(file, "utf8")
    return [...text.matchAll(FSYNC)].map(({ 0: found, index }) => ({
      file,
      place: `packages/${name}:${text.slice(0, index).split("\n").length}`,
      without:
        text.slice(0, index) +
        (found.endsWith(".sync") ? "Effect.void" : "(() => Effect.void)") +
        text.slice(index + found.length)
    }))
  })

const failsWith = async (file: string, text: string): Promise<boolean> => {
  const plugins = [{ name: "drop-fsync", load: (id: string) => (id === file ? text : undefined) }]
  const options = {
    config: false as const,
    watch: false,
    bail: 1,
    reporters: [{}],
    testTimeout: 90_000,
    dir: "packages",
    root: "packages"
  }
  const vitest = await startVitest("test", TESTS, options, { plugins, resolve: { alias } })
  await vitest.close()
  const tests = vitest.state.getTestModules().flatMap((module) => [...module.children.allTests()])
  ok(tests.length > 0, "no test ran")
  return tests.some((test) => test.result().state === "failed")
}

ok(!(await failsWith("", "")), "the tests fail with every fsync in place")
let unnoticed = 0
for (const { file, place, without } of sites) {
  const noticed = await failsWith(file, without)
  console.log(`${noticed ? "noticed  " : "UNNOTICED"} ${place}`)
  if (!noticed) unnoticed++
}
process.exit(unnoticed === 0 ? 0 : 1)
