import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import * as DurableFile from "./DurableFile.js"
import { LockFailed, LockTimeout } from "./Error.js"
import { SessionId } from "./SessionId.js"
import * as SpareFile from "./SpareFile.js"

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

/** One would-be holder's own handle on a lock. */
export interface Claim {
  /** Never waits. */
  readonly attempt: Effect.Effect<boolean, Error>
  /** Ends when another attempt may succeed. Without it, attempts are a millisecond apart. */
  readonly freed?: Effect.Effect<void>
  /** Ends the claim, and the lock if it was taken. */
  readonly release: Effect.Effect<void>
}

export interface Backend {
  readonly path: (id: SessionId) => string
  readonly claim: (id: SessionId, shared: boolean) => Effect.Effect<Claim, Error>
}

export const make = (backend: Backend, options: Options = {}): SessionLock => {
  const millis = Duration.toMillis(options.timeout ?? "10 seconds")

  // Polled, because a blocking wait in the kernel cannot be interrupted.
  const poll = ({ attempt, freed }: Claim): Effect.Effect<boolean, Error> =>
    Effect.gen(function* () {
      const deadline = (yield* Clock.currentTimeMillis) + millis
      for (let left = millis; left > 0; left = deadline - (yield* Clock.currentTimeMillis)) {
        yield* freed === undefined
          ? Effect.sleep(1)
          : Effect.raceFirst(Effect.interruptible(freed), Effect.interruptible(Effect.sleep(left)))
        if (yield* attempt) return true
      }
      return false
    })

  /** Run it uninterruptibly. Only the wait is given back to `restore`. */
  const take = (
    id: SessionId,
    shared: boolean,
    restore: <A, E>(wait: Effect.Effect<A, E>) => Effect.Effect<A, E>
  ): Effect.Effect<Claim, LockError> => {
    const failed = (cause: Error): LockFailed => new LockFailed({ path: backend.path(id), cause })
    const waitFor = (claim: Claim): Effect.Effect<Claim, LockError> =>
      Effect.mapError(restore(poll(claim)), failed).pipe(
        Effect.flatMap((held) => (held ? Effect.succeed(claim) : new LockTimeout({ path: backend.path(id), millis }))),
        Effect.onError(() => claim.release)
      )
    return Effect.matchEffect(backend.claim(id, shared), {
      onFailure: failed,
      onSuccess: (claim) =>
        Effect.matchEffect(claim.attempt, {
          onFailure: (cause) => Effect.zipRight(claim.release, failed(cause)),
          onSuccess: (held) => (held ? Effect.succeed(claim) : waitFor(claim))
        })
    })
  }

  return {
    acquire: (id, mode) =>
      Effect.uninterruptibleMask((restore) =>
        Effect.flatMap(take(id, mode?.shared ?? false, restore), ({ release }) => Effect.addFinalizer(() => release))
      ),
    withLock: (id) => (effect) =>
      Effect.uninterruptibleMask((restore) =>
        Effect.flatMap(take(id, false, restore), ({ release }) =>
          Effect.flatMap(Effect.exit(restore(effect)), (exit) => Effect.zipRight(release, exit))
        )
      )
  }
}

type Addon = (typeof import("fs-native-extensions"))["default"]

/** Locks `<directory>/<id>`. The file is never removed: two holders could otherwise lock two files of one name. */
export const makeFileSystem = (
  directory: string,
  options?: Options
): Effect.Effect<SessionLock, never, FileSystem.FileSystem | Scope.Scope> =>
  Effect.zipWith(FileSystem.FileSystem, SpareFile.make, (fs, files) => {
    const prefix = Path.join(directory, Path.sep)
    const path = (id: SessionId): string => prefix + SessionId.toFileName(id)
    let loaded: Addon | undefined

    // The kernel's lock belongs to an open file, so a descriptor for each holder keeps fibers apart too.
    const claimWith = (addon: Addon, id: SessionId, shared: boolean): Effect.Effect<Claim, Error> => {
      const take = files.take(path(id))
      const opened = Effect.catchIf(take, DurableFile.isNotFound, () =>
        Effect.zipRight(DurableFile.makeDirectory(fs, directory), take)
      )
      return Effect.map(opened, (lease) => ({
        attempt: Effect.try({ try: () => addon.tryLock(lease.file.fd, { shared }), catch: asError }),
        release: Effect.matchEffect(
          Effect.try(() => addon.unlock(lease.file.fd)),
          { onFailure: () => lease.close, onSuccess: () => files.keep(lease) }
        )
      }))
    }

    const claim: Backend["claim"] = (id, shared) =>
      loaded === undefined
        ? // Loaded at first use, so that the rest of the package works where the addon has no build.
          Effect.flatMap(Effect.tryPromise({ try: () => import("fs-native-extensions"), catch: asError }), (module) =>
            claimWith((loaded = module.default), id, shared)
          )
        : claimWith(loaded, id, shared)
    return make({ path, claim }, options)
  })

const asError = (error: unknown): Error => (error instanceof Error ? error : new Error(String(error)))

export const makeMemory = (options?: Options): SessionLock => {
  const holders = new Set<{ readonly id: SessionId; readonly shared: boolean }>()
  const waiters = new Set<() => void>()
  const claim: Backend["claim"] = (id, shared) =>
    Effect.sync(() => {
      const self = { id, shared }
      const isFree = (): boolean => [...holders].every((other) => other.id !== id || (shared && other.shared))
      return {
        attempt: Effect.sync(() => isFree() && holders.add(self).has(self)),
        // Woken and not polled, so that a wait ends under a test clock too.
        freed: Effect.async<void>((resume) => {
          const wake = (): void => {
            if (isFree() && waiters.delete(wake)) resume(Effect.void)
          }
          waiters.add(wake)
          wake()
          return Effect.sync(() => waiters.delete(wake))
        }),
        release: Effect.sync(() => holders.delete(self) && waiters.forEach((wake) => wake()))
      }
    })
  return make({ path: (id) => id, claim }, options)
}

export const layerFileSystem = (
  directory: string,
  options?: Options
): Layer.Layer<SessionLock, never, FileSystem.FileSystem> =>
  Layer.scoped(SessionLock, makeFileSystem(directory, options))

export const layerMemory: Layer.Layer<SessionLock> = Layer.sync(SessionLock, () => makeMemory())
