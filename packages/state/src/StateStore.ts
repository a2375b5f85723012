import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as FiberRef from "effect/FiberRef"
import * as Layer from "effect/Layer"
import * as DurableFile from "./DurableFile.js"
import { Unreadable, Write } from "./Error.js"
import type { Label } from "./Label.js"
import * as MemoryFileSystem from "./MemoryFileSystem.js"
import { SessionId } from "./SessionId.js"
import { SessionState } from "./SessionState.js"
import { decode, encode } from "./stateCodec.js"

/** Taint that survives a crash. It takes no lock: hold the `SessionLock` around `read` and `raise`. */
export interface StateStore {
  readonly path: (id: SessionId) => string
  /** Creates nothing. Only a file that does not exist reads as a new session. */
  readonly read: (id: SessionId) => Effect.Effect<SessionState, Unreadable>
  /** Writes `current` raised by `label`, changed or not, and succeeds once that is on disk. */
  readonly raise: (id: SessionId, current: SessionState, label: Label) => Effect.Effect<SessionState, Write>
}

export const StateStore: Context.Tag<StateStore, StateStore> = Context.GenericTag("highwater/state/StateStore")

/** A span costs more than a read does, even when tracing is off. */
const traced =
  (name: string) =>
  <A, E>(effect: Effect.Effect<A, E>): Effect.Effect<A, E> =>
    Effect.withFiberRuntime((fiber) =>
      fiber.getFiberRef(FiberRef.currentTracerEnabled)
        ? Effect.withSpan(effect, name, { captureStackTrace: false })
        : effect
    )

export const make = (directory: string): Effect.Effect<StateStore, never, FileSystem.FileSystem> =>
  Effect.map(FileSystem.FileSystem, (fs) => {
    const prefix = Path.join(directory, Path.sep)
    const path = (id: SessionId): string => `${prefix}${SessionId.toFileName(id)}.json`
    let last: { readonly bytes: Uint8Array; readonly decoded: ReturnType<typeof decode> } | undefined
    const decodeAgain: typeof decode = (bytes) => {
      if (last === undefined || Buffer.compare(last.bytes, bytes) !== 0) last = { bytes, decoded: decode(bytes) }
      return last.decoded
    }
    return {
      path,
      read: (id) =>
        Effect.matchEffect(fs.readFile(path(id)), {
          onFailure: (error) =>
            DurableFile.isNotFound(error)
              ? Effect.succeed(SessionState.initial)
              : Effect.fail(new Unreadable({ path: path(id), detail: error.description ?? error.message })),
          onSuccess: (bytes) =>
            Either.mapLeft(decodeAgain(bytes), (detail) => new Unreadable({ path: path(id), detail }))
        }).pipe(traced("StateStore.read")),
      raise: (id, current, label) => {
        const next = SessionState.raise(current, label)
        return DurableFile.replace(fs, path(id), encode(next)).pipe(
          Effect.mapBoth({ onFailure: (cause) => new Write({ path: path(id), cause }), onSuccess: () => next }),
          traced("StateStore.raise")
        )
      }
    }
  })

export const layerFileSystem = (directory: string): Layer.Layer<StateStore, never, FileSystem.FileSystem> =>
  Layer.effect(StateStore, make(directory))

/** The same steps and codec, over files in memory. */
export const layerMemory: Layer.Layer<StateStore> = Layer.provide(
  layerFileSystem("/sessions"),
  Layer.fresh(MemoryFileSystem.layer)
)
