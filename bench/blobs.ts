import { strictEqual } from "node:assert"
import { createHash, randomBytes, randomFillSync, randomUUID } from "node:crypto"
import { rmSync } from "node:fs"
import { mkdir, open, rename } from "node:fs/promises"
import { join } from "node:path"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import cacache from "cacache"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { BlobStore } from "highwater/blobs"
import { beside, BIN, interleaved, newDirectory, reportRatio, reportValue, timed, withPeak } from "./measure.js"

const syncDirectory = async (path: string): Promise<void> => {
  const directory = await open(path, "r")
  await directory.sync()
  await directory.close()
}

const rawDurablePut = async (root: string, bytes: Buffer): Promise<void> => {
  const digest = createHash("sha256").update(bytes).digest("hex")
  const [shard, temporary] = [join(root, digest.slice(0, 2)), join(root, randomUUID())]
  const file = await open(temporary, "wx", 0o600)
  await file.writeFile(bytes)
  await file.sync()
  await file.close()
  if ((await mkdir(shard, { recursive: true })) !== undefined) await syncDirectory(root)
  await rename(temporary, join(shard, digest))
  await syncDirectory(shard)
}

/** As an Effect program would run them. */
const inOneFiber = async (runs: number, step: () => Effect.Effect<unknown, Error>): Promise<number> =>
  (await timed(1, () => Effect.runPromise(Effect.forEach(Arr.range(1, runs), step, { discard: true })))) / runs

export const blobs = async (): Promise<void> => {
  const sizes = [
    ["1 KiB", 1 << 10, 300, 15, 1.25],
    ["1 MiB", 1 << 20, 30, 15, 1.25],
    ["256 MiB", 256 << 20, 1, 5, 0.6]
  ] as const
  for (const [name, size, runs, rounds, getBound] of sizes) {
    const [ourRoot, rawRoot, cache] = [newDirectory(), newDirectory(), newDirectory()]
    const store = Effect.runSync(
      Effect.provide(BlobStore.BlobStore, Layer.provide(BlobStore.layerFileSystem(ourRoot), NodeFileSystem.layer))
    )
    const bytes = randomBytes(size)
    const fresh = (): Buffer => randomFillSync(bytes, 0, 8)
    const puts = await interleaved(
      rounds,
      () => inOneFiber(runs, () => store.put(fresh())),
      () => timed(runs, () => rawDurablePut(rawRoot, fresh()))
    )
    reportRatio(`Blob put, ${name}, beside a raw durable put`, "ms", puts, ["≤", 1.25])

    const digest = await Effect.runPromise(store.put(bytes))
    const integrity = String(await cacache.put(cache, "key", bytes, { algorithms: ["sha256"] }))
    const gets = await interleaved(
      rounds,
      () => inOneFiber(runs, () => store.get(digest)),
      () => timed(runs, () => cacache.get.byDigest(cache, integrity))
    )
    reportRatio(`Blob get, ${name}, beside cacache`, "ms", gets, ["≤", getBound])

    if (runs === 1) {
      const [file, home] = [join(ourRoot, digest.slice(0, 2), digest), newDirectory()]
      const peaks = [
        ["put", file],
        ["get", digest]
      ].map((args) => withPeak([BIN, "blob", ...args, "--home", home], "ignore").peak)
      reportValue(`Resident in \`blob put\` and \`blob get\`, ${name}`, "MiB", Math.max(...peaks), ["≤", 128])
      rmSync(home, { recursive: true })
      const { output, peak } = withPeak([beside("built/streamBlob.mjs"), file, rawRoot])
      strictEqual(Number(output), size)
      reportValue(`The same through the unbundled library, with no borrowing`, "MiB", peak, ["≤", 128])
    }
    for (const directory of [ourRoot, rawRoot, cache]) rmSync(directory, { recursive: true })
  }
}
