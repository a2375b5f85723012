import { mkdirSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { scratch } from "../../../state/test/support/scratch.js"
import { followState } from "../../src/egress/followState.js"

it.each([
  ["becomes secret", (path) => writeFileSync(path, '{"taint":"secret","untrusted":false}\n')],
  ["is cut short", (path) => writeFileSync(path, '{"taint":"priv')],
  ["is removed", (path) => rmSync(path)],
  ["becomes a folder", (path) => (rmSync(path), mkdirSync(path))]
])("a connection may not go on once the state %s", (_, change) => {
  const path = join(scratch(), "state.json")
  const isPrivate = followState(path)
  expect(isPrivate()).toBe(true)
  writeFileSync(path, '{"taint":"private","untrusted":true}\n')
  expect(isPrivate()).toBe(true)
  change(path)
  expect(isPrivate()).toBe(false)
})
