import { match, ok } from "node:assert"
import { closeSync, fsyncSync, openSync, readFileSync, writeSync } from "node:fs"
import { join } from "node:path"
import * as Arr from "effect/Array"
import * as Either from "effect/Either"
import * as Line from "../packages/app/src/journal/Line.js"
import { newHome, throughHighwater } from "./Caller.js"
import { BIN, interleaved, median, reportRatio, reportValue, timed, withPeak } from "./measure.js"

/** Keeps a journal's first records, and fills it up by repeating the call and the result that follow them. */
export const repeatJournal = (path: string, kept: number, records: number): void => {
  const real = readFileSync(path, "utf8")
    .split("\n", kept + 2)
    .map((line) => Either.getOrThrow(Line.decode(Buffer.from(line))))
  const [call, result] = real.splice(kept).map(({ record }) => record)
  ok(call && result)
  const file = openSync(path, "w")
  for (const { bytes } of real) writeSync(file, `${bytes.toString()}\n`)
  let prev = real.at(-1)?.hash ?? Line.GENESIS
  for (let first = kept; first < records; first += 1000) {
    const lines = Arr.makeBy(Math.min(1000, records - first), (offset) => {
      const seq = first + offset
      const { bytes, hash } = Line.encode(
        offset % 2 === 0 ? { ...call, seq, prev } : { ...result, seq, prev, call: seq - 1 }
      )
      prev = hash
      return bytes.toString()
    })
    writeSync(file, `${lines.join("\n")}\n`)
  }
  fsyncSync(file)
  closeSync(file)
}

const homeWith = async (records: number): Promise<string> => {
  const home = newHome()
  const caller = throughHighwater(home)
  await timed(2, () => caller.call(100))
  await caller.end()
  repeatJournal(join(home, "journal", "default.jsonl"), 2, records)
  return home
}

const startAndCall = async (home: string): Promise<number> => {
  const start = performance.now()
  const caller = throughHighwater(home)
  await caller.call(100)
  const elapsed = performance.now() - start
  await caller.end()
  return elapsed
}

const verifying = (home: string, records: number): { readonly perSecond: number; readonly peak: number } => {
  const start = performance.now()
  const { output, peak } = withPeak([BIN, "verify", "--home", home])
  match(output, new RegExp(`ok; ${records} records`))
  return { perSecond: (records * 1000) / (performance.now() - start), peak }
}

export const longSession = async (): Promise<void> => {
  const [long, shorter] = [await homeWith(1_000_000), await homeWith(250_000)]
  const runs = Arr.makeBy(3, () => [verifying(long, 1_000_000), verifying(shorter, 250_000)] as const)
  reportValue("`verify`, 1,000,000 records", "records/s", median(runs.map(([{ perSecond }]) => perSecond)), [
    "≥",
    100_000
  ])
  const [ours, baseline] = [median(runs.map(([{ peak }]) => peak)), median(runs.map(([, { peak }]) => peak))]
  reportRatio("Its peak memory, beside that for 250,000", "MiB", { ours, baseline, ratio: ours / baseline }, ["≤", 1.2])
  reportRatio(
    "Start and one call at 1,000,000 records, beside none",
    "ms",
    await interleaved(
      11,
      () => startAndCall(long),
      () => startAndCall(newHome())
    ),
    ["≤", 1.2]
  )
}
