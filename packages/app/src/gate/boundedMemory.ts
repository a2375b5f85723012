/** A guard with no home. It keeps each conversation's state for good, and of its records only as many as fit. */

import { generateKeyPairSync } from "node:crypto"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { BlobStore, type Digest, MemoryBackend } from "highwater/blobs"
import type { SessionId } from "highwater/state"
import * as FileStore from "../ledger/file/FileStore.js"
import { LedgerStore } from "../ledger/LedgerStore.js"
import { oldSessions, retire } from "../ledger/retire.js"
import type { PolicyError } from "../policy/Error.js"
import { Gate } from "./Gate.js"
import { layerOnStoresInMemory, type MemoryOptions, MOST_SESSIONS, type Services } from "./layers.js"

const MOST_RECORD_BYTES = 16 * 1024 * 1024
const MOST_PAYLOAD_BYTES = 32 * 1024 * 1024
/** A longer payload is a blob, which can go without its conversation's approvals. */
const INLINE_BYTES = 1024
const DAY_MILLIS = 24 * 60 * 60 * 1000

/** The oldest go first, and the newest stays whatever its size. */
class LatestBlobs extends Map<Digest, Uint8Array> {
  #bytes = 0

  override set(digest: Digest, bytes: Uint8Array): this {
    this.delete(digest)
    this.#bytes += bytes.length
    for (const oldest of this.keys()) {
      if (this.#bytes <= MOST_PAYLOAD_BYTES) break
      this.delete(oldest)
    }
    return super.set(digest, bytes)
  }

  override delete(digest: Digest): boolean {
    this.#bytes -= this.get(digest)?.length ?? 0
    return super.delete(digest)
  }
}

/** Nobody verifies these notes of removal. */
const throwawayKey = () => generateKeyPairSync("ed25519").privateKey

/** Past the limit, it removes the records of the conversations that have rested longest. */
const bounded = Effect.gen(function* () {
  const [store, key, isFull] = [yield* LedgerStore, throwawayKey(), yield* Effect.makeLatch()]
  /** In the order of their last use. */
  const sizes = new Map<SessionId, number>()
  let total = 0
  const setSize = (session: SessionId, size: number): void => {
    total += size - (sizes.get(session) ?? 0)
    sizes.delete(session)
    if (size > 0) sizes.set(session, size)
  }
  const counting: LedgerStore = {
    ...store,
    append: (session, lines, repair) =>
      Effect.tap(store.append(session, lines, repair), () => {
        setSize(
          session,
          lines.reduce((sum, line) => sum + line.length, sizes.get(session) ?? 0)
        )
        return total > MOST_RECORD_BYTES ? isFull.open : Effect.void
      }),
    removeJournals: (session) => Effect.map(store.removeJournals(session), () => setSize(session, 0))
  }
  const makeRoom = Effect.gen(function* () {
    yield* Effect.zipRight(isFull.await, isFull.close)
    for (const session of sizes.keys()) {
      if (total <= MOST_RECORD_BYTES) break
      yield* Effect.ignore(retire(counting, session, key))
    }
  })
  yield* Effect.forkScoped(Effect.forever(makeRoom))
  return counting
})

const keepDays = Effect.gen(function* () {
  const [{ policy }, store, key] = [
    yield* Effect.flatMap(Gate, (gate) => gate.policy),
    yield* LedgerStore,
    throwawayKey()
  ]
  const days = policy.settings.keep?.days
  if (days === undefined) return
  const removeOld = Effect.gen(function* () {
    const before = (yield* Clock.currentTimeMillis) - days * DAY_MILLIS
    for (const session of (yield* oldSessions(store, before)).old) yield* retire(store, session, key, before)
  })
  yield* Effect.forkScoped(Effect.forever(Effect.delay(Effect.ignore(removeOld), "1 hour")))
})

export const layerBounded = (options: MemoryOptions): Layer.Layer<Services, PolicyError> =>
  Layer.scopedDiscard(keepDays).pipe(
    Layer.provideMerge(layerOnStoresInMemory({ ...options, inlineMax: INLINE_BYTES, mostSessions: MOST_SESSIONS })),
    Layer.provideMerge(
      Layer.merge(
        Layer.provide(Layer.scoped(LedgerStore, bounded), FileStore.layerMemory),
        Layer.sync(BlobStore.BlobStore, () => BlobStore.make(MemoryBackend.make(new LatestBlobs())))
      )
    )
  )
