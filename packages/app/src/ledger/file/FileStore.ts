import { randomUUID } from "node:crypto"
import * as Path from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { DurableFile, MemoryFileSystem, SessionId, SessionLock, SpareFile, StateStore } from "highwater/state"
import { failedTo, type StoreFailed } from "../Error.js"
import { type Documents, LedgerStore } from "../LedgerStore.js"
import * as JournalFile from "./JournalFile.js"

export interface Locks {
  readonly sessions: SessionLock.SessionLock
  /** For what all sessions share. */
  readonly home: SessionLock.SessionLock
}

const utf8 = new TextDecoder()
/** Past this many, what is known of the oldest journal is forgotten, and read again at need. */
const MOST_JOURNALS = 256
const BLOBS = SessionId("blobs")
const DOCUMENTS = SessionId("documents")

const orAbsent = <A, B>(step: Effect.Effect<A, PlatformError>, absent: B): Effect.Effect<A | B, PlatformError> =>
  Effect.catchIf(step, DurableFile.isNotFound, () => Effect.succeed(absent))

/** Sessions as files below a home. */
export const make = (
  home: string,
  locks: Locks
): Effect.Effect<LedgerStore, never, FileSystem.FileSystem | Scope.Scope> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const [stateDirectory, journalDirectory, asideDirectory] = [
      Path.join(home, "broker", "sessions"),
      Path.join(home, "journal"),
      Path.join(home, "aside")
    ]
    const files = yield* SpareFile.make
    const states = yield* StateStore.make(stateDirectory)
    const journalPath = (id: SessionId): string => Path.join(journalDirectory, `${SessionId.toFileName(id)}.jsonl`)
    const journals = new Map<SessionId, JournalFile.JournalFile>()
    /** The sessions whose lock is held or awaited. An append relies on what its journal saw under that lock. */
    const inUse = new Map<SessionId, number>()
    const journal = (id: SessionId): JournalFile.JournalFile => {
      const known = journals.get(id)
      if (known !== undefined) return known
      for (const [oldest, file] of journals) {
        if (journals.size < MOST_JOURNALS) break
        if (!inUse.has(oldest) && !file.isStranded()) journals.delete(oldest)
      }
      const file = JournalFile.make(fs, files, journalPath(id))
      journals.set(id, file)
      return file
    }
    const count = (id: SessionId, change: number): void => {
      const holders = (inUse.get(id) ?? 0) + change
      if (holders === 0) inUse.delete(id)
      else inUse.set(id, holders)
    }
    const locked: LedgerStore["locked"] = (id) => (effect) =>
      Effect.acquireUseRelease(
        Effect.sync(() => count(id, 1)),
        () => locks.sessions.withLock(id)(effect),
        () => Effect.sync(() => count(id, -1))
      )
    const failedToRead = (id: SessionId) => (cause: Error) => failedTo(`read the journal ${journalPath(id)}`)(cause)

    const tail: LedgerStore["tail"] = (id) => Effect.mapError(journal(id).tail, failedToRead(id))

    const namesIn = (directory: string, suffix = ""): Effect.Effect<Array<string>, StoreFailed> =>
      Effect.mapBoth(orAbsent(fs.readDirectory(directory), []), {
        onFailure: failedTo(`list ${directory}`),
        onSuccess: (names) =>
          names.filter((name) => name.endsWith(suffix)).map((name) => name.slice(0, name.length - suffix.length))
      })

    const asideJournals = Effect.map(namesIn(asideDirectory, ".jsonl"), (names) =>
      names.map((stem) => {
        const name = Path.join(asideDirectory, `${stem}.jsonl`)
        const file = JournalFile.make(fs, files, name)
        const lines = Stream.mapError(
          Stream.concat(
            file.lines(0),
            Effect.map(file.tail, ({ torn }) => [torn])
          ),
          failedTo(`read ${name}`)
        )
        return { name, session: SessionId.fromFileName(stem.slice(0, stem.lastIndexOf("@"))), lines }
      })
    )

    const setAside: LedgerStore["setAside"] = (id, part) =>
      Effect.gen(function* () {
        const path = part === "state" ? states.path(id) : journalPath(id)
        const info = yield* orAbsent(fs.stat(path), undefined)
        if (info === undefined) return undefined
        const name = Path.join(
          asideDirectory,
          `${SessionId.toFileName(id)}@${randomUUID().slice(0, 8)}${Path.extname(path)}`
        )
        yield* DurableFile.makeDirectory(fs, asideDirectory)
        yield* info.type === "File" ? fs.link(path, name) : DurableFile.rename(fs, path, name)
        yield* DurableFile.syncDirectory(fs, asideDirectory)
        // A state keeps its name until a sound one replaces it: with no file there, it would read as a new session.
        if (part === "journal" && info.type === "File") yield* fs.remove(path)
        return Path.relative(home, name)
      }).pipe(Effect.mapError(failedTo(`set aside the ${part} of session ${id}`)))

    const remove = (path: string): Effect.Effect<void, StoreFailed> =>
      orAbsent(
        Effect.zipRight(orAbsent(fs.remove(path), undefined), DurableFile.syncDirectory(fs, Path.dirname(path))),
        undefined
      ).pipe(Effect.mapError(failedTo(`remove ${path}`)))

    const documents: Documents = {
      read: (name) =>
        Effect.matchEffect(fs.readFile(`${home}${Path.sep}${name}`), {
          onSuccess: (bytes) => Effect.succeed(utf8.decode(bytes)),
          onFailure: (error) =>
            DurableFile.isNotFound(error) ? Effect.succeed(undefined) : failedTo(`read ${Path.join(home, name)}`)(error)
        }),
      write: (name, text) =>
        DurableFile.replace(fs, Path.join(home, name), Buffer.from(text)).pipe(
          Effect.mapError(failedTo(`write ${Path.join(home, name)}`))
        ),
      list: (folder) =>
        Effect.map(namesIn(Path.join(home, folder)), (names) => names.filter((name) => !name.endsWith(".tmp"))),
      remove: (name) =>
        Effect.mapError(orAbsent(fs.remove(Path.join(home, name)), undefined), failedTo(`remove ${name}`)),
      locked: locks.home.withLock(DOCUMENTS)
    }

    return {
      sessions: Effect.zipWith(namesIn(stateDirectory, ".json"), namesIn(journalDirectory, ".jsonl"), (a, b) =>
        [...new Set([...a, ...b])]
          .map(SessionId.fromFileName)
          .filter((name) => SessionId.is(name))
          .sort()
      ),
      lastUses: Effect.flatMap(namesIn(journalDirectory, ".jsonl"), (names) =>
        Effect.forEach(names, (name) =>
          Effect.match(fs.stat(`${journalDirectory}${Path.sep}${name}.jsonl`), {
            onFailure: () => [name, 0] as const,
            onSuccess: ({ mtime }) =>
              [SessionId.fromFileName(name), Option.getOrUndefined(mtime)?.getTime() ?? 0] as const
          })
        )
      ).pipe(Effect.map((uses) => new Map(uses))),
      protects: [home],
      readState: states.read,
      hasState: (id) => Effect.mapError(fs.exists(states.path(id)), failedTo(`look for ${states.path(id)}`)),
      tail,
      // Not Effect.zip, which goes through all of Effect.forEach.
      latest: Effect.fnUntraced(function* (id) {
        return [yield* tail(id), yield* states.read(id)] as const
      }),
      lineAt: (id, seq) => Effect.mapError(journal(id).lineAt(seq), failedToRead(id)),
      lines: (id, fromSeq = 0) => Stream.mapError(journal(id).lines(fromSeq), failedToRead(id)),
      asideJournals,
      locked,
      raise: states.raise,
      append: (id, lines, repair) =>
        Effect.mapError(journal(id).append(lines, repair), (cause) =>
          failedTo(`write the journal ${journalPath(id)}`)(cause)
        ),
      setAside,
      removeJournals: (id) =>
        Effect.flatMap(asideJournals, (aside) =>
          Effect.forEach(
            [journalPath(id), ...aside.filter(({ session }) => session === id).map(({ name }) => name)],
            remove
          )
        ),
      holdBlobs: locks.home.acquire(BLOBS, { shared: true }),
      withoutBlobWriters: locks.home.withLock(BLOBS),
      documents
    }
  })

/** The same, with the home's own locks. */
export const open = (home: string): Effect.Effect<LedgerStore, never, FileSystem.FileSystem | Scope.Scope> =>
  Effect.zip(
    SessionLock.makeFileSystem(Path.join(home, "locks")),
    SessionLock.makeFileSystem(Path.join(home, "locks", "_home"))
  ).pipe(Effect.flatMap(([sessions, shared]) => make(home, { sessions, home: shared })))

export const layer = (home: string): Layer.Layer<LedgerStore, never, FileSystem.FileSystem> =>
  Layer.scoped(LedgerStore, open(home))

/** The same files, in memory. */
export const layerMemory: Layer.Layer<LedgerStore> = Layer.scoped(
  LedgerStore,
  Effect.suspend(() =>
    make("/highwater", { sessions: SessionLock.makeMemory(), home: SessionLock.makeMemory() }).pipe(
      Effect.provideService(FileSystem.FileSystem, MemoryFileSystem.make()),
      Effect.map((store) => ({ ...store, protects: [], lastUses: undefined }))
    )
  )
)
