import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import type { BlobBackend } from "./BlobBackend.js"
import type { Digest } from "./Digest.js"
import { NotFound } from "./Error.js"

/** Pass a map of your own to look at, or to damage, what is stored. */
export const make = (objects: Map<Digest, Uint8Array> = new Map()): BlobBackend => {
  const read: BlobBackend["read"] = (digest) =>
    Effect.suspend(() => {
      const bytes = objects.get(digest)
      return bytes === undefined ? new NotFound({ digest }) : Effect.succeed(Buffer.from(bytes))
    })
  return {
    draft: Effect.sync(() => {
      const parts: Array<Uint8Array> = []
      return {
        write: (bytes) => Effect.sync(() => void parts.push(Buffer.from(bytes))),
        commit: (name) => Effect.sync(() => void objects.set(name, Buffer.concat(parts)))
      }
    }),
    read,
    readStream: (digest) => Stream.fromEffect(read(digest)),
    exists: (digest) => Effect.sync(() => objects.has(digest)),
    remove: (digest) => Effect.sync(() => void objects.delete(digest)),
    list: Stream.suspend(() => Stream.fromIterable([...objects.keys()]))
  }
}
