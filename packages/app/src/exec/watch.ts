/** What mounts cannot stop is found by looking: a covered file that was replaced from outside, and a protected file that appeared. */

import { randomUUID } from "node:crypto"
import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Schema from "@effect/schema/Schema"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Record from "effect/Record"
import { type Label, SessionId } from "highwater/state"
import { DEPENDENCIES } from "../classify/files.js"
import { apartFromWorkTree, readGitConfig, runsPrograms } from "../classify/gitConfig.js"
import { actingAtOnce, isWritablePlace } from "../classify/guarded.js"
import { mayStay } from "../classify/hookSettings.js"
import { isWithin } from "../classify/path.js"
import { isDotenv } from "../classify/secrets/index.js"
import type { Gate } from "../gate/Gate.js"
import { consult } from "../host/consult.js"
import { Processes } from "../host/Processes.js"
import { interned, remember } from "../host/watch/Workspace.js"
import type { Failure } from "../model/causes.js"
import { mapOf, Texts } from "../model/json.js"
import { clipped, shellWord } from "../model/printable.js"
import { takeCopiesBack } from "../sandbox/copies.js"
import { identities } from "../sandbox/identity.js"
import { Sandbox } from "../sandbox/Sandbox.js"
import type { View } from "../sandbox/SandboxPolicy.js"
import { type Desk, everySession, notesOf, type Noting } from "../sandbox/sessionNotes.js"
import { coversFor } from "../sandbox/standIns/covers.js"
import type { Scene } from "../sandbox/view.js"
import { makeInspector } from "../workspace/credentialFiles.js"
import { Secret, type Survey } from "../workspace/scan.js"

const { String: text, Number: number, optional, Struct } = Schema

const Watch = Struct({
  /** The record that ordered it. */
  seq: optional(number),
  /** The name of its copies. */
  job: optional(text),
  since: number,
  places: Struct({
    projects: Texts,
    repositories: Texts,
    temporary: Texts,
    others: Texts,
    guarded: Texts,
    userHome: text
  }),
  own: Texts,
  /** The covered files, each with what tells it from another at the same path. */
  credentials: mapOf(text),
  guarded: mapOf(text),
  /** The credentials that were gone or empty when it was planned, and so have no cover. */
  lapsed: Schema.Array(Secret),
  /** The protected entries that were there, each with where it leads or what it runs. Absent if it can write none. */
  present: optional(mapOf(text)),
  /** The name and the identity of each of those in the project, by which it is known again after a move. */
  known: Texts,
  /** The folders that could not be looked into. */
  closed: Texts,
  /** The files that would act at once, that it could make, and that are not there. */
  atOnce: Texts,
  placeholders: Texts,
  /** What it was allowed to write. */
  granted: Texts
})
type Watch = typeof Watch.Type

const watches = notesOf("sandboxes", Watch)
/** Protected files that an allowed call writes, each with its time. */
const expected = notesOf("expected", Struct({ paths: Texts, at: number }))

type Looking<A> = Effect.Effect<A, Failure, FileSystem.FileSystem | Sandbox>

const SECRET: Label = { class: "secret", untrusted: false }
const LONGEST_SETTINGS = 1024 * 1024
const DAY_MILLIS = 24 * 60 * 60 * 1000

const marksOf = (fs: FileSystem.FileSystem, paths: ReadonlyArray<string>): Effect.Effect<Record<string, string>> =>
  Effect.map(
    identities(fs, paths),
    Record.map((identity, path) => `${Path.basename(path)} ${identity}`)
  )

/** Any file that turns up at one of these differs from what was there. */
const asAbsent = (paths: ReadonlyArray<string>): Record<string, string> =>
  Object.fromEntries(paths.map((path) => [path, ""]))

/** `git init` makes a config and a folder of hooks, which count only once they run something. */
const activeIn = (fs: FileSystem.FileSystem, { guarded }: Survey, places: Watch["places"]) =>
  remember(
    ["active", guarded, interned(places)],
    consult(fs, (disk) =>
      Object.fromEntries(
        guarded.flatMap(({ path, real }) => {
          if (!isWritablePlace(Path.dirname(path), places) && !places.projects.includes(Path.dirname(path))) return []
          if (/\.git\/(.*\/)?config(\.worktree)?$/.test(path)) {
            const settings = readGitConfig(disk.text(path))
            const running = (path.includes(".git/modules/") ? apartFromWorkTree(settings) : settings).filter(
              (setting) => runsPrograms([setting]) || setting[0] === "core.hookspath"
            )
            return running.length === 0 ? [] : [[path, JSON.stringify(running)]]
          }
          // Another sandbox's placeholder may have gone since the survey.
          if (!disk.exists(path) && disk.link(path) === undefined) return []
          if (path.endsWith("/.git") || /\/worktrees\/[^/]+\/commondir$/.test(path)) return []
          const isEmpty = disk.isDirectory(path) && disk.names(path).every((name) => name.endsWith(".sample"))
          return isEmpty ? [] : [[path, real]]
        })
      )
    )
  )

export interface Watched {
  readonly job: string
  readonly scene: Scene
  readonly view: View
  readonly seq: number | undefined
  readonly granted: ReadonlyArray<string>
  readonly lapsed: ReadonlyArray<Secret>
}

/** What a watch starts from, and the paths whose change calls for a check. */
const baselineOf = ({ scene, view, granted, lapsed }: Watched, isByName: boolean) =>
  Effect.gen(function* () {
    const [fs, { places, own }] = [yield* FileSystem.FileSystem, scene]
    const { closed } = scene.survey
    const nearest = (path: string, among: ReadonlyArray<string>): number =>
      Math.max(-1, ...among.filter((place) => place !== path && isWithin(path, place)).map(({ length }) => length))
    const inWritable = (path: string): boolean => nearest(path, view.writable) > nearest(path, view.readOnly)
    const mayWrite = places.projects.some((project) => !view.readOnly.includes(project))
    const hidden = [
      ...view.standIns.map(({ path }) => path),
      ...view.redacted.flatMap(({ path }) => (scene.covers.some(({ real }) => real === path) ? path : [])),
      ...view.hidden.filter((path) => ![...own, ...closed].includes(path))
    ]
    const atOnce = actingAtOnce(places, scene.clients).filter(
      (path) => inWritable(path) && !granted.some((each) => isWithin(path, each))
    )
    const existing = yield* identities(fs, atOnce)
    const present = mayWrite ? yield* activeIn(fs, scene.survey, places) : undefined
    // What a command names is looked through too, but any script could have put a file there unseen.
    const [project = "/"] = places.projects
    const wasWatched = (path: string): boolean =>
      isWithin(path, project) &&
      !Path.relative(project, path)
        .split("/")
        .some((name) => DEPENDENCIES.has(name))
    const watch: Omit<Watch, "since"> = {
      places,
      own,
      credentials: isByName ? {} : { ...asAbsent(hidden), ...(yield* identities(fs, hidden)) },
      lapsed,
      guarded: yield* identities(fs, isByName ? [] : view.readOnly.filter(inWritable)),
      present,
      known: Object.values(yield* marksOf(fs, Object.keys(present ?? {}).filter(wasWatched))),
      closed,
      atOnce: atOnce.filter((path) => !(path in existing)),
      placeholders: view.placeholders,
      granted
    }
    const paths = [
      ...Object.keys(watch.credentials),
      ...lapsed.map(({ real }) => real),
      ...Object.keys(watch.guarded),
      ...watch.atOnce
    ]
    return { watch, paths: interned(paths) }
  })

/** Begins to watch an enclosure. It gives the paths whose change calls for a check. */
export const beginWatch = (
  desk: Desk,
  id: string,
  watched: Watched,
  isByName: boolean
): Looking<ReadonlyArray<string>> =>
  Effect.gen(function* () {
    const { job, seq, view, scene, granted, lapsed } = watched
    const { places, own, clients, survey } = scene
    const { watch, paths } = yield* remember(
      ["baseline", view, places, own, clients, survey, JSON.stringify([granted, lapsed, isByName])],
      baselineOf(watched, isByName)
    )
    yield* watches.write(desk, id, { ...watch, seq, job, since: yield* Clock.currentTimeMillis })
    return paths
  })

export const dropWatch: (desk: Desk, id: string) => Noting<void> = watches.remove

/** So that no running sandbox is blamed for what an allowed call writes. */
export const expectWrites = (home: string, paths: ReadonlyArray<string>): Looking<void> =>
  Effect.gen(function* () {
    const [desk, at] = [everySession(home), yield* Clock.currentTimeMillis]
    for (const [name, note] of yield* expected.all(desk))
      if (at - note.at > DAY_MILLIS) yield* expected.remove(desk, name)
    yield* expected.write(desk, randomUUID(), { paths, at })
  })

/** It gives the new path, unless the file stays. */
export const moveAside = (fs: FileSystem.FileSystem, path: string): Effect.Effect<string | undefined> =>
  Effect.gen(function* () {
    const aside = `${path}.set-aside-${yield* Clock.currentTimeMillis}`
    const content = yield* consult(fs, (disk) => disk.part(path, LONGEST_SETTINGS))
    if (content.length < LONGEST_SETTINGS && mayStay(path, content.toString())) return undefined
    return (yield* Effect.isSuccess(fs.rename(path, aside))) ? aside : undefined
  })

export const sayAppeared = (path: string): string =>
  `${clipped(path, 300)} is new, and a client, git or a shell acts on such a file by itself. A command may have put it there, so the person should read it and then run: highwater trust --file ${clipped(shellWord(path), 300)}`

export const sayClosed = (folder: string): string =>
  `${clipped(folder, 300)} cannot be looked through for secrets and protected files, so confined commands cannot open it until: chmod u+rx ${clipped(shellWord(folder), 300)}`

export interface Finding {
  readonly lines: ReadonlyArray<string>
  /** A protected file whose mount is lost and cannot be put back, so that the sandbox may not go on. */
  readonly lost?: string | undefined
}

/** A credential that the sandbox finds with no cover. `now` has the identities of the covered ones. */
const exposedIn = (
  gate: Gate,
  { credentials, lapsed }: Watch,
  now: Record<string, string>
): Looking<string | undefined> =>
  Effect.gen(function* () {
    const replaced = Object.entries(credentials).flatMap(([path, identity]): Array<Secret> =>
      (now[path] ?? identity) === identity ? [] : [{ path, real: path, by: isDotenv(path) ? "name" : "policy" }]
    )
    if (replaced.length + lapsed.length === 0) return undefined
    const inspector = yield* makeInspector(yield* FileSystem.FileSystem, (yield* gate.policy).policy)
    const covers = yield* coversFor(inspector, [...replaced, ...lapsed])
    return covers.find(({ file }) => typeof file !== "object" || file.secrets.length > 0)?.path
  })

/** Protects each protected file that was replaced from outside, and gives the first for which that fails. */
const protectAgain = (desk: Desk, id: string, watch: Watch, now: Record<string, string>): Looking<string | undefined> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    // A protected file that is gone can only be made anew, and that is reported. A client's folder would act at once.
    const replaced = Object.keys(watch.guarded).filter((path) =>
      path in now ? now[path] !== watch.guarded[path] : watch.placeholders.includes(path)
    )
    if (replaced.length === 0) return undefined
    for (const path of replaced) if (!(path in now)) yield* Effect.ignore(fs.makeDirectory(path))
    const before = yield* identities(fs, replaced)
    if (yield* Effect.isFailure((yield* Sandbox).protect(id, replaced))) return replaced[0]
    yield* watches.update(desk, id, (latest) => latest && { ...latest, guarded: { ...latest.guarded, ...before } })
    return undefined
  })

/** With `isThorough`, its places are looked through again. */
const check = (gate: Gate, desk: Desk, id: string, watch: Watch, isThorough: boolean): Looking<Finding> =>
  Effect.gen(function* () {
    const [fs, { confinement }, session] = [yield* FileSystem.FileSystem, gate, SessionId(desk.session)]
    const { places, own, seq } = watch
    const lines: Array<string> = []
    const paths = interned([...Object.keys(watch.credentials), ...Object.keys(watch.guarded), ...watch.atOnce])
    const now = yield* remember(["identities", paths], identities(fs, paths))
    const lost = yield* protectAgain(desk, id, watch, now)
    const state = yield* confinement.stateOf(session)
    const exposed = state.taint === "secret" ? undefined : yield* exposedIn(gate, watch, now)
    if (exposed !== undefined) {
      const reason = "a credential that was replaced while a confined command could read it"
      yield* confinement.note(session, seq, { reason, cause: exposed, label: SECRET })
    }
    const notes =
      isThorough || watch.atOnce.some((path) => path in now) ? yield* expected.all(everySession(desk.home)) : []
    const allowed = [...watch.granted, ...notes.flatMap(([, note]) => (note.at >= watch.since ? note.paths : []))]
    for (const path of watch.atOnce.filter((each) => each in now && !allowed.includes(each))) {
      const aside = yield* moveAside(fs, path)
      if (aside === undefined) continue
      lines.push(`${clipped(path, 300)} would act at once, so it was moved to ${clipped(Path.basename(aside))}.`)
      yield* confinement.note(session, seq, { reason: "a file that would act at once was moved aside", cause: path })
    }
    if (isThorough && watch.present !== undefined) {
      const survey = yield* confinement.survey(places, { named: [], own })
      const present = yield* activeIn(fs, survey, places)
      const appeared = Object.keys(present).filter((path) => present[path] !== watch.present?.[path])
      const isAllowed = (path: string): boolean => allowed.some((each) => isWithin(path, each) || isWithin(each, path))
      const marks = yield* marksOf(fs, appeared)
      const wasMoved = (path: string): boolean =>
        watch.present?.[path] === undefined && watch.known.includes(marks[path] ?? "")
      const strangers = yield* Effect.filter(
        appeared.filter((path) => !isAllowed(path) && !wasMoved(path)),
        (path) => Effect.negate(confinement.isReported(path))
      )
      if (strangers.length > 0)
        yield* confinement.note(session, seq, {
          reason: "a protected file appeared",
          cause: strangers.join(" and ").slice(0, 300),
          strangers
        })
      const shut = survey.closed.filter(
        (folder) => !watch.closed.includes(folder) && places.projects.some((project) => isWithin(folder, project))
      )
      lines.push(...strangers.map(sayAppeared), ...shut.map(sayClosed))
      if (appeared.some(isAllowed)) yield* expectWrites(desk.home, appeared.filter(isAllowed))
      if (appeared.length + shut.length > 0)
        yield* watches.update(desk, id, (latest) => latest && { ...latest, present, closed: survey.closed })
    }
    return { lines, lost }
  })

/** Checks one sandbox. A sandbox that is not watched needs no check. */
export const checkSandbox = (gate: Gate, desk: Desk, id: string, isThorough: boolean): Looking<Finding> =>
  Effect.flatMap(watches.read(desk, id), (watch) =>
    watch === undefined ? Effect.succeed<Finding>({ lines: [] }) : check(gate, desk, id, watch, isThorough)
  )

/** The last check of a sandbox that has ended. */
export const endWatch = (gate: Gate, desk: Desk, id: string): Looking<Array<string>> =>
  Effect.gen(function* () {
    const watch = yield* watches.read(desk, id)
    const { lines = [] } = watch === undefined ? {} : yield* check(gate, desk, id, { ...watch, guarded: {} }, true)
    yield* watches.remove(desk, id)
    return [...lines]
  })

/** The ids of the session's watched sandboxes that still run. */
export const runningIn = (desk: Desk): Noting<Array<string>> =>
  Effect.zipWith(watches.all(desk), Processes, (all, { isAlive }) =>
    all.map(([id]) => id).filter((id) => isAlive(Number.parseInt(id)))
  )

/** Checks each sandbox of a session. One whose resident was killed gets its last check here. */
export const checkSession = (gate: Gate, desk: Desk): Looking<Array<string>> =>
  Effect.gen(function* () {
    const { isAlive } = yield* Processes
    const lines: Array<string> = []
    for (const [id, watch] of yield* watches.all(desk)) {
      const isOver = !isAlive(Number.parseInt(id))
      lines.push(
        ...(yield* check(gate, desk, id, isOver ? { ...watch, credentials: {}, lapsed: [], guarded: {} } : watch, true))
          .lines
      )
      if (isOver) yield* Effect.zipRight(watches.remove(desk, id), takeCopiesBack(desk, watch.job ?? id))
    }
    return lines
  })
