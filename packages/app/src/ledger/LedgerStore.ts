import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import type { Label, SessionId, SessionState } from "highwater/state"
import type { LedgerError } from "./Error.js"
import type { Repair, Tail } from "./file/JournalFile.js"

type Io<A> = Effect.Effect<A, LedgerError>
export type LineBatches = Stream.Stream<Array<Buffer>, LedgerError>

/** Small named texts beside the sessions: clients' pointers, pins, and notes on blobs. */
export interface Documents {
  readonly read: (name: string) => Io<string | undefined>
  /** Durable when it succeeds. Call it inside `locked`. */
  readonly write: (name: string, text: string) => Io<void>
  /** The names that start with `<folder>/`, without that. */
  readonly list: (folder: string) => Io<ReadonlyArray<string>>
  /** Not durable, and so only for a note that may as well come back. */
  readonly remove?: (name: string) => Io<void>
  readonly locked: <A, E, R>(effect: Effect.Effect<A, E, R>) => Effect.Effect<A, E | LedgerError, R>
}

/** Where sessions are kept. A store holds bytes and locks; `Ledger` holds the rules, once, for every store. */
export interface LedgerStore {
  /** Every session that has a state or a journal. */
  readonly sessions: Io<ReadonlyArray<SessionId>>
  /** When each session was last written, in milliseconds, if that can be told without opening it. */
  readonly lastUses?: Io<ReadonlyMap<string, number>>
  /** The paths that hold the sessions, which no call may name. */
  readonly protects?: ReadonlyArray<string>
  /** Set if holding a lock ties up a connection, so that blobs must be stored before it is taken. */
  readonly blobsFirst?: boolean
  readonly readState: (id: SessionId) => Io<SessionState>
  readonly hasState: (id: SessionId) => Io<boolean>
  readonly tail: (id: SessionId) => Io<Tail>
  /** Both at once. The state is read no earlier than the tail, so that a rise in between still looks sound. */
  readonly latest: (id: SessionId) => Io<readonly [Tail, SessionState]>
  readonly lineAt: (id: SessionId, seq: number) => Io<Buffer | undefined>
  readonly lines: (id: SessionId, fromSeq?: number) => LineBatches
  /** The journals that recovery set aside. */
  readonly asideJournals: Io<
    ReadonlyArray<{ readonly name: string; readonly session: string; readonly lines: LineBatches }>
  >

  /** Holds the session's lock. What the effect wrote is durable when this succeeds. The next five need it. */
  readonly locked: (id: SessionId) => <A, E, R>(effect: Effect.Effect<A, E, R>) => Effect.Effect<A, E | LedgerError, R>
  readonly raise: (id: SessionId, current: SessionState, label: Label) => Io<unknown>
  readonly append: (id: SessionId, lines: ReadonlyArray<Buffer>, repair: Repair) => Io<void>
  /** Keeps the journal, or a copy of the state, under another name, which it gives. */
  readonly setAside: (id: SessionId, part: "state" | "journal") => Io<string | undefined>
  /** Removes the session's journals, those set aside too. */
  readonly removeJournals: (id: SessionId) => Io<void>
  /** Keeps `withoutBlobWriters` out until the scope has closed and the records are durable. */
  readonly holdBlobs: Effect.Effect<void, LedgerError, Scope.Scope>

  /** Runs while no record that names a new blob is on its way. */
  readonly withoutBlobWriters: <A, E, R>(effect: Effect.Effect<A, E, R>) => Effect.Effect<A, E | LedgerError, R>
  readonly documents: Documents
}

export const LedgerStore: Context.Tag<LedgerStore, LedgerStore> = Context.GenericTag("highwater/LedgerStore")
