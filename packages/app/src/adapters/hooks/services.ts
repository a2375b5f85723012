/** What a hook and a confined command stand on. They start for every call, so they load as little as they can. */

import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Scope from "effect/Scope"
import { BlobStore, FileBackend } from "highwater/blobs"
import { leaveNote, readNote, type Wrapped } from "../../gate/handoff.js"
import { type Decode, PolicySource, watchPolicy } from "../../gate/policyFiles.js"
import * as Symlinks from "../../gate/Symlinks.js"
import * as FileStore from "../../ledger/file/FileStore.js"
import * as Ledger from "../../ledger/Ledger.js"
import { LedgerStore } from "../../ledger/LedgerStore.js"
import { field, isObject } from "../../model/json.js"
import type { Decoded } from "../../policy/compile.js"
import { PolicyError } from "../../policy/Error.js"

export interface HookOptions {
  readonly home: string
  readonly blobs: string
  /** What a person must add to a command to reach this home. */
  readonly homeFlags: string
  /** The policy last, after its bases. With none, the home's. */
  readonly policies: ReadonlyArray<string>
  /** Decodes a policy's text. It is asked only for a text that has not been seen before. */
  readonly decode: Decode
  /** Tells one build's cache from another's. */
  readonly version: string
}

export type HookServices = Ledger.Ledger | LedgerStore | Symlinks.Symlinks | FileSystem.FileSystem

const isDecoded = (value: unknown): value is Decoded =>
  field(value, "file", "version") === 1 && isObject(field(value, "lines"))

/** Reading YAML would take a third of a hook's time, so a decoded policy is kept under the hash of its text. */
const cached =
  (fs: FileSystem.FileSystem, { home, decode, version }: HookOptions): Decode =>
  (text, digest) => {
    const path = Path.join(home, "cache", `policy-${version}-${digest}.json`)
    const keep = (decoded: Decoded) => Effect.ignore(leaveNote(fs, path, decoded))
    return Effect.flatMap(readNote(fs, path), (kept) =>
      isDecoded(kept) ? Effect.succeed(kept) : Effect.tap(decode(text, digest), keep)
    )
  }

export const policyFor = (
  options: HookOptions,
  wrapped?: Wrapped
): Effect.Effect<PolicySource, PolicyError, FileSystem.FileSystem> =>
  Effect.flatMap(FileSystem.FileSystem, (fs) => {
    const files = wrapped?.policies.length ? wrapped.policies : options.policies
    const settings = { use: wrapped?.use, optional: files.length === 0, bases: files.slice(0, -1) }
    return watchPolicy(files.at(-1) ?? Path.join(options.home, "policy.yaml"), settings, fs, cached(fs, options))
  })

export const withHookServices = <A, E>(
  { home, blobs }: HookOptions,
  effect: Effect.Effect<A, E, HookServices | Scope.Scope>
): Effect.Effect<A, E, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const store = yield* FileStore.open(home)
    const stores = Context.make(LedgerStore, store).pipe(
      Context.add(BlobStore.BlobStore, BlobStore.make(yield* FileBackend.make(blobs)))
    )
    const ledger = yield* Effect.provide(Ledger.make({ protect: [blobs] }), stores)
    return yield* Effect.provide(
      effect,
      stores.pipe(Context.add(Ledger.Ledger, ledger), Context.add(Symlinks.Symlinks, Symlinks.onDisk))
    )
  }).pipe(Effect.scoped)
