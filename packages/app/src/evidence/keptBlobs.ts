/** Blobs that a person stored by hand. No journal refers to them, so a note does. */

import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { BlobStore, Digest } from "highwater/blobs"
import type { Stores } from "../gate/layers.js"
import type { LedgerError } from "../ledger/Error.js"
import { LedgerStore } from "../ledger/LedgerStore.js"
import type { Failure } from "../model/causes.js"

const FOLDER = "kept"
const ERASED = "erased\n"

export const putKept = <R>(bytes: Stream.Stream<Uint8Array, Failure, R>): Effect.Effect<Digest, Failure, R | Stores> =>
  Effect.gen(function* () {
    const { holdBlobs, documents } = yield* LedgerStore
    yield* holdBlobs
    const digest = yield* (yield* BlobStore.BlobStore).putStream(bytes)
    yield* documents.locked(documents.write(`${FOLDER}/${digest}`, "kept\n"))
    return digest
  }).pipe(Effect.scoped)

export const keptBlobs = ({ documents }: LedgerStore): Effect.Effect<ReadonlySet<string>, LedgerError> =>
  Effect.map(documents.list(FOLDER), (names) => new Set(names))

export const noteErased = ({ documents }: LedgerStore, digest: Digest): Effect.Effect<void, LedgerError> =>
  documents.locked(
    Effect.flatMap(documents.read(`${FOLDER}/${digest}`), (note) =>
      note === undefined ? Effect.void : documents.write(`${FOLDER}/${digest}`, ERASED)
    )
  )

export const isNotedErased = ({ documents }: LedgerStore, digest: Digest): Effect.Effect<boolean, LedgerError> =>
  Effect.map(documents.read(`${FOLDER}/${digest}`), (note) => note === ERASED)
