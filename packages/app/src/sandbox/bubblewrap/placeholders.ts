/**
 * A confined command could write a client's settings into a project that has none, so empty folders are made to mount
 * over. git does not show an empty folder, and the last sandbox to end takes them away.
 */

import { hash } from "node:crypto"
import { rmdir } from "node:fs/promises"
import * as Path from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { namesIn, readNote, runFolder } from "../../gate/notes.js"
import { Processes } from "../../gate/Processes.js"

/** Removing a folder while another sandbox runs would take that sandbox's mount away, so call both under one lock. */
export const makePlaceholders = (
  fs: FileSystem.FileSystem,
  home: string
): {
  /** It gives the time at which the oldest sandbox of the session that still runs began. */
  readonly take: (id: string, session: string, paths: ReadonlyArray<string>) => Effect.Effect<number, PlatformError>
  readonly release: (id: string) => Effect.Effect<void, PlatformError>
} => {
  const [running, made] = [runFolder(home, "sandboxes"), runFolder(home, "placeholders")]
  return {
    take: Effect.fnUntraced(function* (id, session, paths) {
      const [{ isAlive }, now] = [yield* Processes, yield* Clock.currentTimeMillis]
      for (const folder of [running, made]) yield* fs.makeDirectory(folder, { recursive: true, mode: 0o700 })
      const others = (yield* namesIn(fs, running)).filter((name) => isAlive(Number.parseInt(name)))
      const notes = yield* Effect.forEach(others, (name) => readNote(fs, Path.join(running, name)))
      yield* fs.writeFileString(Path.join(running, id), `${now} ${session}`, { mode: 0o600 })
      // One such as .github/copilot may lack the folder above it too.
      for (const path of paths.flatMap((each) => [Path.dirname(each), each]))
        if (yield* Effect.isSuccess(fs.makeDirectory(path)))
          yield* fs.writeFileString(Path.join(made, hash("sha256", path)), path, { mode: 0o600 })
      return Math.min(...notes.flatMap((note) => (note?.endsWith(` ${session}`) ? [Number.parseInt(note)] : [])))
    }),
    release: Effect.fnUntraced(function* (id) {
      const { isAlive } = yield* Processes
      const all = yield* namesIn(fs, running)
      const ended = all.filter((name) => name === id || !isAlive(Number.parseInt(name)))
      for (const name of ended) {
        yield* Effect.ignore(fs.remove(runFolder(home, "bridges", name), { recursive: true }))
        yield* fs.remove(Path.join(running, name))
      }
      const names = ended.length === all.length ? yield* namesIn(fs, made) : []
      const notes = yield* Effect.forEach(names, (name) =>
        Effect.map(readNote(fs, Path.join(made, name)), (path = "") => ({ name, path }))
      )
      for (const { name, path } of notes.sort((a, b) => b.path.length - a.path.length)) {
        // It fails, as it should, for a folder that someone has put to use meanwhile.
        yield* Effect.ignore(Effect.tryPromise(() => rmdir(path)))
        yield* fs.remove(Path.join(made, name))
      }
    })
  }
}
