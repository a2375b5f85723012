/** Every figure is a ratio of two things that were measured turn about, in one run. */

import { strictEqual } from "node:assert"
import { execFileSync, spawnSync } from "node:child_process"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fileURLToPath } from "node:url"

export const BIN = fileURLToPath(new URL("../dist/bin/highwater.cjs", import.meta.url))
export const beside = (name: string): string => fileURLToPath(new URL(name, import.meta.url))

const root = mkdtempSync(join(tmpdir(), "highwater-bench-"))
process.on("exit", () => rmSync(root, { recursive: true, force: true }))
export const newDirectory = (): string => mkdtempSync(join(root, "d"))

export const median = (values: ReadonlyArray<number>): number =>
  values.toSorted((a, b) => a - b)[values.length >> 1] ?? NaN

/** Milliseconds for each of so many runs. */
export const timed = async (runs: number, work: (run: number) => unknown): Promise<number> => {
  const start = performance.now()
  for (let run = 0; run < runs; run++) await work(run)
  return (performance.now() - start) / runs
}

export interface Comparison {
  readonly ours: number
  readonly baseline: number
  /** The median of the rounds' own ratios. */
  readonly ratio: number
}

/** The first round warms both up and is not counted. Who goes first alternates. */
export const interleaved = async (
  rounds: number,
  ours: () => Promise<number>,
  baseline: () => Promise<number>
): Promise<Comparison> => {
  const samples: Array<readonly [number, number]> = []
  for (let round = 0; round <= rounds; round++) {
    const early = round % 2 === 0 ? await baseline() : undefined
    samples.push([await ours(), early ?? (await baseline())])
  }
  const counted = samples.slice(1)
  return {
    ours: median(counted.map(([a]) => a)),
    baseline: median(counted.map(([, b]) => b)),
    ratio: median(counted.map(([a, b]) => a / b))
  }
}

export type Target = readonly ["≤" | "≥", number]

const shown = (value: number): string => (value >= 100 ? Math.round(value).toLocaleString("en") : value.toPrecision(3))

const row = (cells: ReadonlyArray<string>, value: number, [sense, bound]: Target): void =>
  console.log(
    `| ${[...cells, `${sense} ${bound.toLocaleString("en")}`, (sense === "≤" ? value <= bound : value >= bound) ? "met" : "**missed**"].join(" | ")} |`
  )

export const reportRatio = (work: string, unit: string, { ours, baseline, ratio }: Comparison, target: Target): void =>
  row([work, `${shown(ours)} ${unit}`, `${shown(baseline)} ${unit}`, `${ratio.toFixed(2)} ×`], ratio, target)

export const reportValue = (work: string, unit: string, value: number, target: Target): void =>
  row([work, `${shown(value)} ${unit}`, "", ""], value, target)

export const residentMiB = (pid: number | undefined): number =>
  Number(execFileSync("ps", ["-o", "rss=", "-p", String(pid)], { encoding: "utf8" })) / 1024

/** Runs Node, and gives its output and the most MiB that it had resident. */
export const withPeak = (
  args: ReadonlyArray<string>,
  output: "pipe" | "ignore" = "pipe"
): { readonly output: string; readonly peak: number } => {
  const { stdout, stderr, status } = spawnSync(process.execPath, ["--require", beside("raw/peak.cjs"), ...args], {
    encoding: "utf8",
    stdio: ["ignore", output, "pipe"]
  })
  strictEqual(status, 0, stdout + stderr)
  return { output: stdout, peak: Number(stderr) / 1024 }
}
