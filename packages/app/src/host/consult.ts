/** Lets pure code see the disk. It runs on what is known so far, and runs again once what it asked for is looked up. */

import type { PlatformError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type { Disk, Surroundings } from "../model/Disk.js"
import { CurrentMachine } from "./CurrentMachine.js"
import type { Input } from "./watch/Inputs.js"
import { Reads } from "./watch/Workspace.js"

const AT_ONCE = 8

/** `lookUp` gives undefined for a key that is not known yet. Only the result of a run with no such key counts. */
export const withLookUps = <A, Value>(
  compute: (lookUp: (key: string) => Value | undefined) => A,
  find: (key: string) => Effect.Effect<Value>,
  findNow?: (key: string) => Value | undefined
): Effect.Effect<A> => {
  const round = (known: Map<string, Value>): Effect.Effect<A> => {
    const missing = new Set<string>()
    const result = compute((key) => {
      if (known.has(key) || missing.has(key)) return known.get(key)
      const value = findNow?.(key)
      return value === undefined ? void missing.add(key) : (known.set(key, value), value)
    })
    if (missing.size === 0) return Effect.succeed(result)
    const learn = (key: string) => Effect.map(find(key), (value) => known.set(key, value))
    // Forking costs more than a few looks do.
    const concurrency = missing.size > AT_ONCE * 2 ? AT_ONCE : 1
    return Effect.flatMap(Effect.forEach(missing, learn, { concurrency, discard: true }), () => round(known))
  }
  return Effect.suspend(() => round(new Map()))
}

const LONGEST_TEXT = 4 * 1024 * 1024
const NOTHING = Buffer.alloc(0)

/** Opening a pipe would wait for a writer, so only a plain file is read. One in /proc gives its size as 0. */
export const readPart = (
  fs: FileSystem.FileSystem,
  path: string,
  bytes: number
): Effect.Effect<Buffer, PlatformError> =>
  Effect.gen(function* () {
    const { type, size } = yield* fs.stat(path)
    if (type !== "File") return NOTHING
    if (size <= Math.abs(bytes)) return Buffer.from(yield* fs.readFile(path))
    const file = yield* fs.open(path)
    const buffer = Buffer.allocUnsafe(Math.abs(bytes))
    yield* file.seek(bytes < 0 ? Number(size) + bytes : 0, "start")
    return buffer.subarray(0, Number(yield* file.read(buffer)))
  }).pipe(Effect.scoped)

export interface Found {
  readonly bytes?: Buffer
  readonly names?: ReadonlyArray<string>
  readonly type?: FileSystem.File.Type
  readonly link?: string
}

/** The answer to a question about a path, if the disk can give it at once. */
export type FindNow = (question: string, path: string, reads: Set<Input> | undefined) => Found | undefined

/** The resident has one, which saves it from reading a command again for each round of questions. */
export class Immediate extends Context.Reference<Immediate>()("highwater/Immediate", {
  defaultValue: (): FindNow => () => undefined
}) {}

/** A key is a question, a space, and a path. A number of bytes is the question for a file's content. */
const partsOf = (key: string): [question: string, path: string] => [
  key.slice(0, key.indexOf(" ")),
  key.slice(key.indexOf(" ") + 1)
]

const find = (fs: FileSystem.FileSystem, key: string): Effect.Effect<Found> => {
  const [question, path] = partsOf(key)
  const found: Effect.Effect<Found, unknown> =
    question === "names"
      ? Effect.map(fs.readDirectory(path), (names) => ({ names }))
      : question === "type"
        ? fs.stat(path)
        : question === "link"
          ? Effect.map(fs.readLink(path), (link) => ({ link }))
          : Effect.map(readPart(fs, path, Number(question)), (bytes) => ({ bytes }))
  return Effect.orElseSucceed(found, () => ({}))
}

/** Without a FileSystem, the disk is empty. */
export const consult = <A>(fs: FileSystem.FileSystem | undefined, compute: (disk: Disk) => A): Effect.Effect<A> =>
  Effect.flatMap(Effect.zip(Immediate, Reads), ([findNow, reads]) =>
    withLookUps<A, Found>(
      (lookUp) => {
        const part: Disk["part"] = (path, bytes) => lookUp(`${bytes} ${path}`)?.bytes ?? NOTHING
        return compute({
          part,
          text: (path) => part(path, LONGEST_TEXT).toString(),
          names: (folder) => lookUp(`names ${folder}`)?.names ?? [],
          exists: (path) => lookUp(`type ${path}`)?.type !== undefined,
          isDirectory: (path) => lookUp(`type ${path}`)?.type === "Directory",
          link: (path) => lookUp(`link ${path}`)?.link
        })
      },
      (key) => (fs === undefined ? Effect.succeed({}) : find(fs, key)),
      fs && ((key) => findNow(...partsOf(key), reads))
    )
  )

/** The same, with the machine's facts too. */
export const lookAround = <A>(compute: (around: Surroundings) => A): Effect.Effect<A, never, FileSystem.FileSystem> =>
  Effect.flatMap(FileSystem.FileSystem, (fs) =>
    Effect.flatMap(CurrentMachine, (machine) => consult(fs, (disk) => compute({ machine, disk })))
  )
