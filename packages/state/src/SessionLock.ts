import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import * as DurableFile from "./DurableFile.js"
import { LockFailed, LockTimeout } from "./Error.js"
import { SessionId } from "./SessionId.js"

export type LockError = LockFailed | LockTimeout

export interface Mode {
  /** Shared holders keep out exclusive ones, and not each other. */
  readonly shared?: boolean
}

/** Exclusive across fibers and processes, and freed by the kernel when its holder dies. Not re-entrant. */
export interface SessionLock {
  /** Holds the lock until the scope closes. The wait can be interrupted. */
  readonly acquire: (id: SessionId, mode?: Mode) => Effect.Effect<void, LockError, Scope.Scope>
  readonly withLock: (id: SessionId) => <A, E, R>(effect: Effect.Effect<A, E, R>) => Effect.Effect<A, E | LockError, R>
}

export const SessionLock: Context.Tag<SessionLock, SessionLock> = Context.GenericTag("highwater/state/SessionLock")

export interface Options {
  /** How long to wait for another holder: 10 seconds unless given. */
  readonly timeout?: Duration.DurationInput
}

/** What a backend supplies: an attempt that never waits, whose success lasts as long as the scope. */
export interface Backend {
  readonly path: (id: SessionId) => string
  readonly open: (id: SessionId, shared: boolean) => Effect.Effect<Effect.Effect<boolean, Error>, Error, Scope.Scope>
}

export const make = (backend: Backend, options: Options = {}): SessionLock => {
  const millis = Duration.toMillis(options.timeout ?? "10 seconds")

  // Polled, because a blocking wait in the kernel cannot be interrupted.
  const poll = (attempt: Effect.Effect<boolean, Error>): Effect.Effect<boolean, Error> =>
    Effect.gen(function* () {
      const deadline = (yield* Clock.currentTimeMillis) + millis
      while ((yield* Clock.currentTimeMillis) < deadline) {
        yield* Effect.sleep(1)
        if (yield* attempt) return true
      }
      return false
    })

  const acquire: SessionLock["acquire"] = (id, mode) =>
    backend.open(id, mode?.shared ?? false).pipe(
      Effect.flatMap((attempt) => Effect.flatMap(attempt, (held) => (held ? Effect.succeed(true) : poll(attempt)))),
      Effect.matchEffect({
        onFailure: (cause): Effect.Effect<void, LockError> => new LockFailed({ path: backend.path(id), cause }),
        onSuccess: (held) => (held ? Effect.void : new LockTimeout({ path: backend.path(id), millis }))
      })
    )

  return {
    acquire,
    withLock: (id) => (effect) =>
      Effect.scopedWith((scope) => Effect.zipRight(Scope.extend(acquire(id), scope), effect))
  }
}

/** Locks `<directory>/<id>`. The file is never removed: two holders could otherwise lock two files of one name. */
export const makeFileSystem = (
  directory: string,
  options?: Options
): Effect.Effect<SessionLock, never, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    // Loaded at first use, so that the rest of the package works where the addon has no build.
    const loadAddon = yield* Effect.cached(
      Effect.uninterruptible(
        Effect.mapError(
          Effect.tryPromise(() => import("fs-native-extensions")),
          asError
        )
      )
    )
    const path = (id: SessionId): string => Path.join(directory, SessionId.toFileName(id))
    // The kernel's lock belongs to an open file, so a descriptor for each holder keeps fibers apart too.
    const open: Backend["open"] = (id, shared) => {
      const openFile = fs.open(path(id), { flag: "a+", mode: 0o600 })
      return Effect.zipWith(
        Effect.uninterruptible(loadAddon),
        Effect.catchIf(openFile, DurableFile.isNotFound, () =>
          Effect.zipRight(DurableFile.makeDirectory(fs, directory), openFile)
        ),
        (addon, file) =>
          Effect.mapError(
            Effect.try(() => addon.default.tryLock(file.fd, { shared })),
            asError
          )
      )
    }
    return make({ path, open }, options)
  })

const asError = ({ error }: Cause.UnknownException): Error =>
  error instanceof Error ? error : new Error(String(error))

export const makeMemory = (options?: Options): SessionLock => {
  const holders = new Set<{ readonly id: SessionId; readonly shared: boolean }>()
  const open: Backend["open"] = (id, shared) =>
    Effect.acquireRelease(
      Effect.sync(() => ({ id, shared })),
      (self) => Effect.sync(() => holders.delete(self))
    ).pipe(
      Effect.map((self) =>
        Effect.sync(() => {
          const free = [...holders].every((other) => other.id !== id || (shared && other.shared))
          if (free) holders.add(self)
          return free
        })
      )
    )
  return make({ path: (id) => id, open }, options)
}

export const layerFileSystem = (
  directory: string,
  options?: Options
): Layer.Layer<SessionLock, never, FileSystem.FileSystem> =>
  Layer.effect(SessionLock, makeFileSystem(directory, options))

export const layerMemory: Layer.Layer<SessionLock> = Layer.sync(SessionLock, () => makeMemory())
