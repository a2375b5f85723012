import { randomUUID } from "node:crypto"
import * as Path from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Schedule from "effect/Schedule"
import * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { type BlobBackend, keyOf } from "./BlobBackend.js"
import { Digest } from "./Digest.js"
import { Backend, NotFound } from "./Error.js"

const READ_BYTES = 1024 * 1024
const onWindows = process.platform === "win32"

const because = (reason: string) => (error: PlatformError) => error._tag === "SystemError" && error.reason === reason
const isAbsent = because("NotFound")
const failedTo = (operation: string) => (cause: Error) => new Backend({ operation, cause })

/** Stores raw bytes at `<directory>/<first two hex digits>/<digest>`, readable by their owner alone. */
export const make = (directory: string): Effect.Effect<BlobBackend, never, FileSystem.FileSystem> =>
  Effect.map(FileSystem.FileSystem, (fs) => {
    const root = Path.resolve(directory)
    const pathOf = (digest: Digest): string => Path.join(root, keyOf(digest))
    const readError = (digest: Digest) => (error: PlatformError) =>
      isAbsent(error) ? new NotFound({ digest }) : failedTo("read")(error)

    const syncDirectory = (path: string): Effect.Effect<void, PlatformError> =>
      onWindows ? Effect.void : Effect.scoped(Effect.flatMap(fs.open(path, { flag: "r" }), (handle) => handle.sync))

    // A directory that exists may be a racing writer's, not yet synced, so each is synced once by this store too.
    const durable = new Set<string>()
    const attempted = new Set<string>()
    const ensureDirectory = (path: string): Effect.Effect<void, PlatformError> =>
      Effect.gen(function* () {
        if (durable.has(path)) return
        const parent = Path.dirname(path)
        if (parent !== path && (parent === root || attempted.has(parent) || !(yield* fs.exists(parent)))) {
          yield* ensureDirectory(parent)
        }
        attempted.add(path)
        yield* Effect.catchIf(fs.makeDirectory(path, { mode: 0o700 }), because("AlreadyExists"), () => Effect.void)
        yield* syncDirectory(parent)
        durable.add(path)
      })

    const inDirectory = <A, R>(
      path: string,
      step: Effect.Effect<A, PlatformError, R>
    ): Effect.Effect<A, PlatformError, R> => {
      const attempt = Effect.suspend(() => (durable.has(path) ? step : Effect.zipRight(ensureDirectory(path), step)))
      // Someone may have removed the directory since it was made.
      return Effect.catchIf(attempt, isAbsent, () =>
        Effect.zipRight(
          Effect.sync(() => durable.clear()),
          attempt
        )
      )
    }

    // Windows refuses to rename over a file while a reader or a racing writer has it open.
    const rename = (from: string, to: string): Effect.Effect<void, PlatformError> =>
      onWindows
        ? Effect.retry(fs.rename(from, to), { times: 40, schedule: Schedule.spaced(25), until: isAbsent })
        : fs.rename(from, to)

    const draft: BlobBackend["draft"] = Effect.gen(function* () {
      const temporary = Path.join(root, `tmp-${randomUUID()}`)
      let renamed = false
      yield* Effect.addFinalizer(() => (renamed ? Effect.void : Effect.ignore(fs.remove(temporary))))
      const whileOpen = yield* Effect.acquireRelease(Scope.make(), Scope.close)
      const file = yield* Scope.extend(inDirectory(root, fs.open(temporary, { flag: "wx", mode: 0o600 })), whileOpen)
      return {
        write: (bytes: Uint8Array) =>
          bytes.length === 0 ? Effect.void : Effect.mapError(file.writeAll(bytes), failedTo("write")),
        commit: (name: Digest) =>
          Effect.gen(function* () {
            const shard = Path.dirname(pathOf(name))
            yield* file.sync
            yield* Scope.close(whileOpen, Exit.void)
            yield* inDirectory(shard, rename(temporary, pathOf(name)))
            renamed = true
            yield* syncDirectory(shard)
          }).pipe(Effect.mapError(failedTo("write")))
      }
    }).pipe(Effect.mapError(failedTo("write")))

    const namesIn = (path: string): Stream.Stream<string, Backend> =>
      fs.readDirectory(path).pipe(
        Effect.catchIf(isAbsent, () => Effect.succeed([])),
        Effect.mapError(failedTo("list")),
        Stream.fromIterableEffect
      )

    return {
      draft,
      read: (digest) => Effect.mapError(fs.readFile(pathOf(digest)), readError(digest)),
      readStream: (digest) =>
        Effect.gen(function* () {
          const file = yield* fs.open(pathOf(digest), { flag: "r" })
          const buffer = Buffer.allocUnsafe(Math.min(Number((yield* file.stat).size) + 1, READ_BYTES))
          return Stream.repeatEffect(Effect.map(file.read(buffer), (count) => buffer.subarray(0, Number(count))))
        }).pipe(
          Stream.unwrapScoped,
          Stream.takeWhile((bytes) => bytes.length > 0),
          Stream.mapError(readError(digest))
        ),
      exists: (digest) =>
        Effect.matchEffect(fs.stat(pathOf(digest)), {
          onSuccess: () => Effect.succeed(true),
          onFailure: (error) => (isAbsent(error) ? Effect.succeed(false) : failedTo("look up")(error))
        }),
      remove: (digest) =>
        fs.remove(pathOf(digest)).pipe(
          // An earlier removal may have failed before its sync.
          Effect.catchIf(isAbsent, () => Effect.void),
          Effect.zipRight(syncDirectory(Path.dirname(pathOf(digest)))),
          Effect.catchIf(isAbsent, () => Effect.void),
          Effect.mapError(failedTo("remove"))
        ),
      list: namesIn(root).pipe(
        Stream.filter((name) => /^[0-9a-f]{2}$/.test(name)),
        Stream.flatMap((shard) => namesIn(Path.join(root, shard))),
        Stream.filterMap((name) => Digest.option(name))
      )
    }
  })
