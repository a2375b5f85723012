import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { Digest, NotFound } from "highwater/blobs"
import { referencesTo } from "../evidence/erasure.js"
import { isNotedErased } from "../evidence/keptBlobs.js"
import { homePublicKey } from "../journal/signingKey.js"
import { LedgerStore } from "../ledger/LedgerStore.js"
import type { Failure } from "../model/causes.js"
import { clipped } from "../model/printable.js"
import { CannotDo } from "./Error.js"
import { Locations } from "./Locations.js"

const erasureOf = (digest: Digest) =>
  Effect.gen(function* () {
    const store = yield* LedgerStore
    const { referring, erasures, refresh } = referencesTo(store, digest, yield* homePublicKey((yield* Locations).home))
    // An erasure that can be read counts, whatever has become of other sessions.
    yield* Effect.ignore(refresh)
    if (referring.size > 0) return undefined
    const record = [...erasures.values()].at(-1)
    if (record !== undefined) return `was erased at ${record.ts}: ${clipped(record.reason ?? "")}`
    return (yield* isNotedErased(store, digest)) ? "was erased" : undefined
  })

/** Says that a blob was erased, where the store alone would call it missing. */
export const explainMissingBlob = <A, E extends Failure>(
  read: Effect.Effect<A, E>
): Effect.Effect<A, Failure, LedgerStore | Locations | FileSystem.FileSystem> =>
  Effect.catchAll(read, (error) =>
    error instanceof NotFound
      ? Effect.flatMap(erasureOf(error.digest), (erased) =>
          Effect.fail<Failure>(
            erased === undefined ? error : new CannotDo({ message: `blob ${error.digest} ${erased}` })
          )
        )
      : Effect.fail(error)
  )
