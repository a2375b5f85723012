/**
 * How a hook and a wrapper find each other, with no daemon. The notes are in `<home>/run` and need not survive a
 * crash: without one, a wrapper decides the call by itself.
 */

import { hash } from "node:crypto"
import * as Path from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Scope from "effect/Scope"
import { DurableFile, SessionId } from "highwater/state"
import type { Call } from "../model/Call.js"
import { canonicalJson, field, parseJson, textField } from "../model/json.js"
import type { Mode } from "../model/Record.js"
import { count, optional, oneOf, struct, text, texts } from "../model/shapes.js"
import { oncePerBatch } from "./sharedReads.js"
import type { Ticket } from "./Ticket.js"

/** What a running wrapper knows of its server, which a hook needs to decide as the wrapper would. */
export interface Wrapped {
  readonly pid: number
  readonly client: string
  /** Its name in the policy, and its key in the client's config. */
  readonly name: string
  readonly entry: string
  readonly cwd: string
  readonly policies: ReadonlyArray<string>
  readonly use: ReadonlyArray<string>
  readonly directories: ReadonlyArray<string>
  readonly mode: Mode | undefined
}

const isWrapped = struct<Wrapped>({
  pid: count,
  client: text,
  name: text,
  entry: text,
  cwd: text,
  policies: texts,
  use: texts,
  directories: texts,
  mode: optional(oneOf("enforce", "observe"))
})

export const runFolder = (home: string, ...names: ReadonlyArray<string>): string => Path.join(home, "run", ...names)

export const isAlive = (pid: number): boolean => Either.isRight(Either.try(() => process.kill(pid, 0)))

export const leaveNote = (
  fs: FileSystem.FileSystem,
  path: string,
  value: unknown
): Effect.Effect<void, PlatformError> => {
  const write = fs.writeFile(path, Buffer.from(JSON.stringify(value)), { mode: 0o600 })
  return Effect.catchIf(write, DurableFile.isNotFound, () =>
    Effect.zipRight(DurableFile.makeDirectory(fs, Path.dirname(path)), write)
  )
}

export const namesIn = (fs: FileSystem.FileSystem, folder: string): Effect.Effect<Array<string>> =>
  Effect.orElseSucceed(fs.readDirectory(folder), () => [])

export const readNote = (fs: FileSystem.FileSystem, path: string): Effect.Effect<unknown> =>
  Effect.match(fs.readFileString(path), { onFailure: () => undefined, onSuccess: parseJson })

export const registerWrapper = (
  fs: FileSystem.FileSystem,
  home: string,
  wrapped: Wrapped
): Effect.Effect<void, never, Scope.Scope> => {
  const path = runFolder(home, "wrappers", String(wrapped.pid))
  return Effect.acquireRelease(
    Effect.ignore(
      Effect.zipRight(leaveNote(fs, path, wrapped), DurableFile.makeDirectory(fs, runFolder(home, "calls")))
    ),
    () => Effect.ignore(fs.remove(path))
  )
}

export const runningWrappers = (fs: FileSystem.FileSystem, home: string): Effect.Effect<Array<Wrapped>> =>
  Effect.flatMap(namesIn(fs, runFolder(home, "wrappers")), (names) =>
    Effect.forEach(names, (name) => {
      const path = runFolder(home, "wrappers", name)
      return isAlive(Number(name)) ? readNote(fs, path) : Effect.ignore(fs.remove(path))
    })
  ).pipe(Effect.map((notes) => notes.filter(isWrapped)))

type Announced = Pick<Call, "tool" | "arguments" | "id">

const short = (value: unknown): string => hash("sha256", canonicalJson(value)).slice(0, 24)
const callKey = (call: Announced): string => short([call.tool ?? "", call.arguments ?? {}])

/** A question may stay on the screen this long before its call arrives. */
const ANNOUNCED_MILLIS = 24 * 60 * 60 * 1000

/** `id` is the client's own, where the client also sends it to the server. Without one, the call is found by its arguments. */
export const announce = (
  fs: FileSystem.FileSystem,
  home: string,
  call: Announced,
  client: string,
  { session, seq }: Ticket
): Effect.Effect<void, PlatformError> =>
  Effect.flatMap(Clock.currentTimeMillis, (now) =>
    leaveNote(
      fs,
      runFolder(
        home,
        "calls",
        `${now}.${callKey(call)}.${call.id === undefined ? "none" : short(call.id)}.${process.pid}`
      ),
      { client, session, seq }
    )
  )

export interface Announcement {
  readonly session: SessionId
  readonly seq: number
  /** False if only the id is the same: something changed the arguments after the hook saw them. */
  readonly isSame: boolean
}

/** Gives a function that takes the announcement of a call, which no other wrapper then finds. */
export const makeTakeAnnouncement = (
  fs: FileSystem.FileSystem,
  home: string,
  client: string
): ((call: Announced) => Effect.Effect<Announcement | undefined>) => {
  const listed = oncePerBatch(namesIn(fs, runFolder(home, "calls")))
  return Effect.fnUntraced(function* (call) {
    const names = yield* listed
    if (names.length === 0) return undefined
    const [now, key, id] = [yield* Clock.currentTimeMillis, callKey(call), call.id && short(call.id)]
    for (const name of names.toSorted().reverse()) {
      const [time, itsKey, itsId] = name.split(".")
      const path = runFolder(home, "calls", name)
      if (now - Number(time) > ANNOUNCED_MILLIS) yield* Effect.ignore(fs.remove(path))
      if (id === undefined ? itsKey !== key : itsId !== id) continue
      const note = yield* readNote(fs, path)
      const [session = "", seq] = [textField(note, "session"), field(note, "seq")]
      if (id === undefined && client !== "default" && client !== textField(note, "client")) continue
      if (SessionId.is(session) && count(seq) && (yield* Effect.isSuccess(fs.remove(path))))
        return { session, seq, isSame: itsKey === key }
    }
    return undefined
  })
}
