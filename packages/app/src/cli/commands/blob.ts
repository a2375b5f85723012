import { open } from "node:fs/promises"
import * as NodeStream from "@effect/platform-node/NodeStream"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { BlobStore, Digest } from "highwater/blobs"
import { putKept } from "../../evidence/keptBlobs.js"
import { asError, asFailed } from "../../model/causes.js"
import { command, JSON_FLAG, type Register } from "../Cli.js"
import { CannotDo } from "../Error.js"
import { explainMissingBlob } from "../explainMissingBlob.js"
import { withLedger } from "../stores.js"
import * as Terminal from "../Terminal.js"
import { parseDigest } from "../values.js"

/** Through one buffer, since the store has taken each chunk before it asks for the next. */
const readFile = (file: string): Stream.Stream<Uint8Array, unknown> =>
  Effect.acquireRelease(Effect.tryPromise({ try: () => open(file), catch: asFailed }), (handle) =>
    Effect.promise(() => handle.close())
  ).pipe(
    Effect.map((handle) => {
      const buffer = Buffer.allocUnsafe(1024 * 1024)
      return Stream.repeatEffect(
        Effect.tryPromise({
          try: async () => buffer.subarray(0, (await handle.read(buffer, 0, buffer.length, null)).bytesRead),
          catch: asFailed
        })
      )
    }),
    Stream.unwrapScoped,
    Stream.takeWhile((bytes) => bytes.length > 0)
  )

const put = (file: string, json: boolean | undefined) =>
  Effect.gen(function* () {
    const { stdin } = yield* Terminal.Terminal
    const source = file === "-" ? NodeStream.fromReadable(() => stdin, asFailed) : readFile(file)
    const digest = yield* putKept(
      Stream.mapError(source, (cause) => new CannotDo({ message: `cannot read ${file}: ${asError(cause).message}` }))
    )
    yield* Terminal.show(json, { digest }, [digest])
  })

const get = (digest: Digest) =>
  Effect.flatMap(BlobStore.BlobStore, (blobs) =>
    explainMissingBlob(Stream.runForEach(blobs.getStream(digest, { borrow: true }), Terminal.writePayload))
  )

const has = (digest: Digest, json: boolean | undefined) =>
  Effect.gen(function* () {
    const present = yield* (yield* BlobStore.BlobStore).has(digest)
    yield* Terminal.show(json, { digest, present }, [present ? "yes" : "no"])
    return present ? 0 : 1
  })

export const blob: Register = ({ program, act }) => {
  const group = command(program, "blob", "store and read bytes by their hash", "blob put notes.txt")
  command(group, "put", "store a file, and print its digest", "blob put notes.txt")
    .argument("<file>", "the file, or - for stdin")
    .option(...JSON_FLAG)
    .action((file, { json }) => act(withLedger(put(file, json))))
  command(group, "get", "write a blob to stdout, verified", "blob get 9f86d081… > notes.txt")
    .argument("<digest>", "its SHA-256", parseDigest)
    .action((digest) => act(withLedger(get(digest))))
  command(group, "has", "tell whether a blob is there; status 1 if not", "blob has 9f86d081…")
    .argument("<digest>", "its SHA-256", parseDigest)
    .option(...JSON_FLAG)
    .action((digest, { json }) => act(withLedger(has(digest, json))))
}
