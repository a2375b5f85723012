import type { KeyObject } from "node:crypto"
import * as Effect from "effect/Effect"
import { BlobStore, Digest } from "highwater/blobs"
import { SessionId } from "highwater/state"
import type { Stores } from "../gate/layers.js"
import type { LedgerError } from "../ledger/Error.js"
import { Ledger } from "../ledger/Ledger.js"
import { LedgerStore } from "../ledger/LedgerStore.js"
import { appendSeal } from "../ledger/seals.js"
import { Failed, type Failure } from "../model/causes.js"
import { blobOf, type JournalRecord } from "../model/Record.js"
import { JournalUnreadable, makeCensus } from "./Census.js"
import { noteErased } from "./keptBlobs.js"

/** What the journals say of one blob. */
export interface BlobReferences {
  /** The sessions that refer to it, with no erasure since. */
  readonly referring: Set<SessionId>
  readonly erasures: Map<SessionId, JournalRecord>
  /** Brings the two up to date. */
  readonly refresh: Effect.Effect<void, LedgerError | JournalUnreadable>
}

export const referencesTo = (store: LedgerStore, digest: Digest, local: string | undefined): BlobReferences => {
  const referring = new Set<SessionId>()
  const erasures = new Map<SessionId, JournalRecord>()
  const refresh = makeCensus(
    store,
    { required: [], local },
    {
      onLine: (session, { record }) => {
        if (blobOf(record) === digest) referring.add(session)
        if (record.type !== "erasure" || record.digest !== digest) return
        referring.delete(session)
        erasures.set(session, record)
      },
      onMention: (session, mentioned) => {
        if (mentioned === digest && SessionId.is(session) && !erasures.has(session)) referring.add(session)
      }
    }
  )
  return { referring, erasures, refresh }
}

const ROUNDS = 10

/** Records first and bytes last, so that no crash leaves a blob missing without its erasure. */
export const eraseBlob = (
  digest: Digest,
  reason: string,
  key: KeyObject,
  { referring, refresh }: BlobReferences
): Effect.Effect<void, Failure, Ledger | Stores> =>
  Effect.gen(function* () {
    const [ledger, store, blobs] = [yield* Ledger, yield* LedgerStore, yield* BlobStore.BlobStore]
    for (let round = 0; round < ROUNDS; round++) {
      // Outside the blobs' lock: a writer takes its session's lock first, and the other order would deadlock.
      yield* Effect.forEach([...referring], (session) =>
        ledger.transact(session, (transaction) =>
          Effect.zipRight(
            appendSeal(transaction, key),
            transaction.append({ type: "erasure", digest, reason }, { signWith: key })
          )
        )
      )
      const removed = yield* store.withoutBlobWriters(
        Effect.gen(function* () {
          yield* refresh
          if (referring.size > 0) return false
          yield* noteErased(store, digest)
          yield* blobs.remove(digest)
          return true
        })
      )
      if (removed) return
    }
    yield* new Failed({
      message: `blob ${digest} was not erased: session ${[...referring].join(", ")} keeps storing it again`
    })
  })
