import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import { type BlobError, BlobStore } from "highwater/blobs"
import { type SessionId, SessionState } from "highwater/state"
import type * as Line from "../journal/Line.js"
import type { Payload } from "../model/Record.js"
import * as Batch from "./Batch.js"
import { failedTo, type LedgerError } from "./Error.js"
import { makeFiberPool } from "./FiberPool.js"
import { LedgerStore } from "./LedgerStore.js"
import { lastReset } from "./resets.js"
import * as View from "./View.js"

/** One state and one chain for each session, shared by any number of processes. */
export interface Ledger {
  /** Runs a job under the session's lock, and succeeds once its records are on disk. A job must not wait, and may be run again. */
  readonly transact: <A, E>(
    session: SessionId,
    job: (transaction: Batch.Transaction) => Effect.Effect<A, E>
  ) => Effect.Effect<A, E | LedgerError>
  /** Takes no lock and creates nothing. */
  readonly view: (session: SessionId) => Effect.Effect<View.View, LedgerError>
  /** A payload's bytes, verified if they are in a blob. */
  readonly read: (payload: Payload) => Effect.Effect<Buffer, BlobError>
  /** Paths that no call through a gate on this ledger may name. */
  readonly protects?: ReadonlyArray<string> | undefined
  /** The last line that this process added to each session. */
  readonly written: Effect.Effect<ReadonlyMap<SessionId, Line.Line>>
}

export const Ledger: Context.Tag<Ledger, Ledger> = Context.GenericTag("highwater/Ledger")

export const INLINE_MAX = 64 * 1024

export interface Options {
  /** The longest payload that stays in the journal, 64 KiB at most. With 0, every payload can be erased. */
  readonly inlineMax?: number | undefined
  readonly protect?: ReadonlyArray<string> | undefined
  /** How many sessions it keeps the last record of, by which it notices a journal that was cut. All unless given. */
  readonly mostSessions?: number | undefined
  /** Set if something seals what is written, so that a session past that number is forgotten only once it is sealed. */
  readonly seal?: boolean | undefined
}

/** Bounds how long the lock is held, and how much is lost to one failed write. */
const MOST_JOBS = 128

interface Waiter {
  /** Gives the step that hands the job's outcome to its caller. */
  readonly run: (batch: Batch.Batch) => Effect.Effect<() => void>
  readonly fail: (cause: Cause.Cause<LedgerError>) => void
}

interface Writer {
  readonly waiting: Array<Waiter>
  busy: boolean
  seen: Line.Line | undefined
  stateExists: boolean
  inForce?: Line.Line | undefined
}

/** Fails if the journal no longer holds what this process saw: only a running writer can notice a cut tail. */
const checkContinuity = (
  store: LedgerStore,
  session: SessionId,
  seen: Line.Line,
  { head, state }: View.Loaded
): Effect.Effect<void, LedgerError> =>
  Effect.gen(function* () {
    if (!SessionState.covers(state, seen.record.state)) return yield* View.stateBelow(session, state, seen.record.state)
    if (head?.hash === seen.hash || head?.record.prev === seen.hash) return
    if ((yield* store.lineAt(session, seen.record.seq))?.equals(seen.bytes)) return
    if ((yield* lastReset(store, session)).ts >= seen.record.ts) return
    return yield* View.journalDamaged(
      session,
      `it was cut, replaced or deleted, and no longer holds record ${seen.record.seq}`
    )
  })

export const make = (
  options: Options = {}
): Effect.Effect<Ledger, never, LedgerStore | BlobStore.BlobStore | Scope.Scope> =>
  Effect.gen(function* () {
    const store = yield* LedgerStore
    const blobs = yield* BlobStore.BlobStore
    const clock = yield* Effect.clock
    const pool = yield* makeFiberPool
    const storage = { store, blobs, inlineMax: Math.min(options.inlineMax ?? INLINE_MAX, INLINE_MAX) }
    const writers = new Map<SessionId, Writer>()
    const written = new Map<SessionId, Line.Line>()

    const runJobs = Effect.fnUntraced(function* (
      session: SessionId,
      writer: Writer,
      jobs: ReadonlyArray<Waiter>,
      holdBlobs: Effect.Effect<void, LedgerError>
    ) {
      const loaded = yield* View.load(store, session, writer.seen)
      if (writer.seen !== undefined && writer.seen !== loaded.head) {
        writer.inForce = undefined
        yield* checkContinuity(store, session, writer.seen, loaded)
      }
      writer.stateExists ||= yield* store.hasState(session)
      const now = clock.unsafeCurrentTimeMillis()
      const batch = yield* Batch.open(storage, session, loaded, {
        now,
        holdBlobs,
        stateExists: writer.stateExists,
        known: writer
      })
      const answers: Array<() => void> = []
      for (const job of jobs) answers.push(yield* job.run(batch))
      const head = yield* Effect.uninterruptible(batch.commit)
      return { answers, head, wrote: head !== loaded.head }
    })

    const writeBatch = (session: SessionId, writer: Writer): Effect.Effect<void> => {
      let jobs: Array<Waiter> | undefined
      let blobsHeld: Scope.CloseableScope | undefined
      const holdBlobs = Effect.suspend(() =>
        blobsHeld === undefined
          ? Effect.flatMap(Scope.make(), (scope) =>
              Scope.extend(store.holdBlobs, scope).pipe(
                Effect.onError(() => Scope.close(scope, Exit.void)),
                Effect.map(() => void (blobsHeld = scope))
              )
            )
          : Effect.void
      )
      const underLock = Effect.suspend(() =>
        runJobs(session, writer, (jobs = writer.waiting.splice(0, MOST_JOBS)), holdBlobs)
      )
      return Effect.flatMap(Effect.exit(store.locked(session)(underLock)), (exit) => {
        if (Exit.isFailure(exit)) {
          writer.inForce = undefined
          for (const job of jobs ?? writer.waiting.splice(0)) job.fail(exit.cause)
        } else {
          const { answers, head, wrote } = exit.value
          writer.seen = head ?? writer.seen
          if (wrote && head !== undefined) written.set(session, head)
          for (const answer of answers) answer()
        }
        return blobsHeld === undefined ? Effect.void : Scope.close(blobsHeld, Exit.void)
      })
    }

    const drain = (session: SessionId, writer: Writer): Effect.Effect<void> =>
      Effect.flatMap(writeBatch(session, writer), () => {
        writer.busy = writer.waiting.length > 0
        return writer.busy ? drain(session, writer) : Effect.void
      })

    const newWriter = (session: SessionId): Writer => {
      for (const [oldest, { busy }] of writers) {
        if (writers.size < (options.mostSessions ?? Infinity)) break
        if (!busy && writers.delete(oldest) && (!options.seal || written.get(oldest)?.record.type === "seal"))
          written.delete(oldest)
      }
      const writer = { waiting: [], busy: false, seen: undefined, stateExists: false }
      writers.set(session, writer)
      return writer
    }

    const enqueue = <A, E>(
      session: SessionId,
      job: (transaction: Batch.Transaction) => Effect.Effect<A, E>,
      uploads?: Batch.Uploads
    ): Effect.Effect<A, E | LedgerError> =>
      Effect.async((resume) => {
        const writer = writers.get(session) ?? newWriter(session)
        writer.waiting.push({
          run: (batch) => Effect.flatMap(batch.run(job, uploads), (exit) => Effect.succeed(() => resume(exit))),
          fail: (cause) => resume(Exit.failCause(cause))
        })
        if (writer.busy) return
        writer.busy = true
        // A fiber of its own, started later: callers that are ready now join the batch, and none can abandon the others.
        pool.start(drain(session, writer))
      })

    const uploadingFirst: Ledger["transact"] = (session, job) =>
      Effect.gen(function* () {
        const uploads: Batch.Uploads = { stored: new Set() }
        for (;;) {
          const exit = yield* Effect.exit(enqueue(session, job, uploads))
          if (Exit.isSuccess(exit) || uploads.owed === undefined) return yield* exit
          uploads.stored.add(yield* Effect.mapError(blobs.put(uploads.owed), failedTo("store the payload")))
          uploads.owed = undefined
        }
      })

    return {
      transact: store.blobsFirst ? uploadingFirst : (session, job) => enqueue(session, job),
      protects: options.protect,
      view: (session) =>
        Effect.map(View.load(store, session), ({ state, head }) => ({
          session,
          state,
          head,
          ...View.readers(store, session, head === undefined ? [] : [head])
        })),
      read: (payload) =>
        "text" in payload
          ? Effect.succeed(Buffer.from(payload.text))
          : Effect.map(blobs.get(payload.blob), (bytes) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)),
      written: Effect.sync(() => new Map(written))
    }
  })

export const layer = (options?: Options): Layer.Layer<Ledger, never, LedgerStore | BlobStore.BlobStore> =>
  Layer.scoped(Ledger, make(options))
