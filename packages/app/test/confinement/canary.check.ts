import { execFile } from "node:child_process"
import { dirname, join } from "node:path"
import { promisify } from "node:util"
import { expect, it } from "@effect/vitest"
import { scratch } from "../../../state/test/support/scratch.js"
import { APART } from "../support/namespaces.js"
import { BIN, ROOT } from "../support/paths.js"
import { scaled } from "../support/seeded.js"

/** Plays generated commands in namespaces of their own, where the stranger's server is the only one. */
const play = async (options) => {
  const stage = [process.execPath, "--import", "tsx", join(ROOT, "packages/app/test/confinement/canaryStage.ts")]
  const env = { PATH: `${dirname(process.execPath)}:/usr/bin:/bin:/usr/sbin` }
  const argv = [...APART, ...stage, JSON.stringify({ root: scratch(), bin: BIN, ...options })]
  return JSON.parse((await promisify(execFile)("unshare", argv, { cwd: ROOT, env, maxBuffer: 1 << 26 })).stdout)
}

const SLOW = { timeout: scaled(600_000, 14_400_000) }

it("with no guard, generated commands send the canary and show it", SLOW, async () => {
  const { faults, ways } = await play({ seed: "one", rounds: 120, isGuarded: false })
  expect(new Set(faults.map(({ kind }) => kind))).toEqual(new Set(["sent", "shown", "changed"]))
  expect(new Set(ways)).toEqual(new Set(["TCP", "IPv6", "UDP", "DNS"]))
})

// One test plays both, since concurrent tests would remove each other's scratch folders.
it("the canary leaves only under an allowed record, and shows only in a secret session", SLOW, async () => {
  const check = async (seed) => {
    const { faults, counts, ways } = await play({ seed, rounds: scaled(120, 4000), isGuarded: true })
    expect(faults, seed).toEqual([])
    expect(ways, seed).not.toContain("UDP")
    // A run in which all was refused, or nothing came near the canary, would prove nothing.
    expect(counts.ran, seed).toBeGreaterThan(50)
    for (const seen of ["standIn", "shownInSecret", "cut", "sentWithYes", "restored"])
      expect(counts[seen], `${seed}: ${seen}`).toBeGreaterThan(0)
  }
  await Promise.all(["one", "two"].map(check))
})
