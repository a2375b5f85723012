/**
 * A confined command could write a client's settings into a project that has none, so empty folders are made to mount
 * over. git does not show an empty folder, and the last sandbox that has them takes them away.
 */

import { hash } from "node:crypto"
import { rmdir } from "node:fs/promises"
import * as Path from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import { isWithin } from "../../classify/path.js"
import { namesIn, readNote, runFolder } from "../../host/notes.js"
import { Processes } from "../../host/Processes.js"
import { jsonReaderOf, Texts } from "../../model/json.js"

const readPaths = jsonReaderOf(Texts)

/** Removing a folder while another sandbox runs would take that sandbox's mount away, so call both under one lock. */
export const makePlaceholders = (
  fs: FileSystem.FileSystem,
  home: string
): {
  readonly take: (id: string, paths: ReadonlyArray<string>) => Effect.Effect<void, PlatformError>
  readonly release: (id: string) => Effect.Effect<void, PlatformError>
  readonly areLeft: Effect.Effect<boolean>
} => {
  const [running, made] = [runFolder(home, "sandboxes"), runFolder(home, "placeholders")]
  return {
    areLeft: Effect.map(namesIn(fs, made), ({ length }) => length > 0),
    take: Effect.fnUntraced(function* (id, paths) {
      for (const folder of [running, made]) yield* fs.makeDirectory(folder, { recursive: true, mode: 0o700 })
      yield* fs.writeFileString(Path.join(running, id), JSON.stringify(paths), { mode: 0o600 })
      // One such as .github/copilot may lack the folder above it too.
      for (const path of paths.flatMap((each) => [Path.dirname(each), each]))
        if (yield* Effect.isSuccess(fs.makeDirectory(path)))
          yield* fs.writeFileString(Path.join(made, hash("sha256", path)), path, { mode: 0o600 })
    }),
    release: Effect.fnUntraced(function* (id) {
      const { isAlive } = yield* Processes
      const all = yield* namesIn(fs, running)
      const ended = all.filter((name) => name === id || !isAlive(Number.parseInt(name)))
      for (const name of ended) yield* fs.remove(Path.join(running, name))
      const held = yield* Effect.forEach(Arr.difference(all, ended), (name) =>
        Effect.map(readNote(fs, Path.join(running, name)), readPaths)
      )
      // A sandbox whose list cannot be read may have any of them.
      const isHeld = (path: string): boolean =>
        held.some((paths) => paths?.some((each) => isWithin(each, path)) ?? true)
      const names = yield* namesIn(fs, made)
      const notes = yield* Effect.forEach(names, (name) =>
        Effect.map(readNote(fs, Path.join(made, name)), (path = "") => ({ name, path }))
      )
      for (const { name, path } of notes
        .filter(({ path }) => !isHeld(path))
        .sort((a, b) => b.path.length - a.path.length)) {
        // It fails, as it should, for a folder that someone has put to use meanwhile.
        yield* Effect.ignore(Effect.tryPromise(() => rmdir(path)))
        yield* fs.remove(Path.join(made, name))
      }
    })
  }
}
