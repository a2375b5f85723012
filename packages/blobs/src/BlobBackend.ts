import * as Effect from "effect/Effect"
import * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import type { Digest } from "./Digest.js"
import type { Backend, NotFound } from "./Error.js"

/** Bytes on their way in. Closing the scope without a commit leaves no trace of them. */
export interface Draft {
  readonly write: (bytes: Uint8Array) => Effect.Effect<void, Backend>
  /** Puts what was written under this name, durably and in one step, replacing whatever is there. */
  readonly commit: (name: Digest) => Effect.Effect<void, Backend>
}

/** Raw storage. It neither hashes nor verifies: `BlobStore.make` does both, for every backend. */
export interface BlobBackend {
  readonly draft: Effect.Effect<Draft, Backend, Scope.Scope>
  readonly read: (name: Digest) => Effect.Effect<Uint8Array, Backend | NotFound>
  /** Chunks may have any size. Each is the caller's only until it asks for the next. */
  readonly readStream: (name: Digest) => Stream.Stream<Uint8Array, Backend | NotFound>
  readonly exists: (name: Digest) => Effect.Effect<boolean, Backend>
  /** Succeeds when there is nothing to remove. */
  readonly remove: (name: Digest) => Effect.Effect<void, Backend>
  readonly list: Stream.Stream<Digest, Backend>
}

/** Where a blob lives below a directory or a prefix. */
export const keyOf = (digest: Digest): string => `${digest.slice(0, 2)}/${digest}`
