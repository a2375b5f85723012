/**
 * How a hook and a wrapper find each other. The notes are in `<home>/run` and need not survive a
 * crash: without one, a wrapper decides the call by itself.
 */

import { hash, randomUUID } from "node:crypto"
import type { PlatformError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Schema from "@effect/schema/Schema"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Scope from "effect/Scope"
import { DurableFile, SessionId } from "highwater/state"
import { leaveNote, namesIn, readNote, runFolder } from "../host/notes.js"
import { Processes } from "../host/Processes.js"
import { oncePerBatch } from "../host/sharedReads.js"
import type { Call } from "../model/Call.js"
import { canonicalJson, jsonReaderOf, Texts } from "../model/json.js"
import { Mode } from "../model/Record.js"
import type { Ticket } from "./Ticket.js"

/** What a running wrapper knows of its server, which a hook needs to decide as the wrapper would. */
const Wrapped = Schema.Struct({
  pid: Schema.Number,
  client: Schema.String,
  /** Its name in the policy, and its key in the client's config. */
  name: Schema.String,
  entry: Schema.String,
  cwd: Schema.String,
  policies: Texts,
  use: Texts,
  directories: Texts,
  mode: Schema.optional(Mode),
  /** Set if it uses one session, and follows no client's. */
  session: Schema.optional(Schema.String)
})
export type Wrapped = typeof Wrapped.Type

const readWrapped = jsonReaderOf(Wrapped)

const readAnnounced = jsonReaderOf(Schema.Struct({ client: Schema.String, session: Schema.String, seq: Schema.Int }))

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
  Effect.gen(function* () {
    const { isAlive } = yield* Processes
    const running: Array<Wrapped> = []
    for (const name of yield* namesIn(fs, runFolder(home, "wrappers"))) {
      const path = runFolder(home, "wrappers", name)
      const wrapped = isAlive(Number(name))
        ? readWrapped(yield* readNote(fs, path))
        : yield* Effect.as(Effect.ignore(fs.remove(path)), undefined)
      if (wrapped !== undefined) running.push(wrapped)
    }
    return running
  })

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
        `${now}.${callKey(call)}.${call.id === undefined ? "none" : short(call.id)}.${randomUUID()}`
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
      const { session = "", seq = 0, client: owner } = readAnnounced(yield* readNote(fs, path)) ?? {}
      if (id === undefined && client !== "default" && client !== owner) continue
      if (SessionId.is(session) && (yield* Effect.isSuccess(fs.remove(path))))
        return { session, seq, isSame: itsKey === key }
    }
    return undefined
  })
}
