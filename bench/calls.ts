import { type Caller, newHome, rate, throughFloor, throughHighwater } from "./Caller.js"
import { interleaved, median, reportRatio, residentMiB, timed } from "./measure.js"

export const calls = async (): Promise<void> => {
  const [ours, floor] = [throughHighwater(), throughFloor()]
  for (const caller of [ours, floor]) await timed(5000, () => caller.call(100))

  for (const [name, size, runs, bound] of [
    ["100 B", 100, 200, 2],
    ["32 KiB", 32 << 10, 100, 2],
    ["4 MiB", 4 << 20, 4, 1.5]
  ] as const) {
    const latency = (caller: Caller) => () => timed(runs, () => caller.call(size))
    reportRatio(`A call with a result of ${name}`, "ms", await interleaved(15, latency(ours), latency(floor)), [
      "≤",
      bound
    ])
  }
  const throughput = (caller: Caller) => () => rate(32, 60, () => caller.call(100))
  reportRatio("100 B, 32 in flight", "calls/s", await interleaved(11, throughput(ours), throughput(floor)), ["≥", 0.25])
  const named = throughHighwater(newHome(), ["--session", "named"])
  await rate(32, 160, () => named.call(100))
  reportRatio("The same, in a named session", "calls/s", await interleaved(11, throughput(named), throughput(floor)), [
    "≥",
    0.25
  ])
  await Promise.all([ours.end(), named.end(), floor.end()])
}

export const memory = async (): Promise<void> => {
  const ours = throughHighwater()
  const samples: Array<number> = []
  for (let step = 0; step < 50; step++) {
    await rate(8, 250, () => ours.call(100))
    samples.push(residentMiB(ours.pid))
  }
  await ours.end()
  const [early, late] = [median(samples.slice(10, 20)), median(samples.slice(40))]
  reportRatio(
    "A wrapper after 100,000 calls, beside after 30,000",
    "MiB",
    { ours: late, baseline: early, ratio: late / early },
    ["≤", 1.1]
  )
}
