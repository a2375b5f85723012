/**
 * How an ordered command line runs. It has one sandbox, unless a program of it needs a grant. Then the shell has one, and
 * each program has its own, so that no grant reaches another.
 */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { SessionId } from "highwater/state"
import { isWithin } from "../../classify/path.js"
import type { Order } from "../../gate/confinement.js"
import type { Gate } from "../../gate/Gate.js"
import { allDoings, knownGitIn } from "../../gate/readCommand.js"
import { checkoutAt } from "../../git/checkouts.js"
import { lookAround } from "../../host/consult.js"
import { CurrentMachine } from "../../host/CurrentMachine.js"
import { type Action, isChange, pathsIn } from "../../model/Action.js"
import { Failed } from "../../model/causes.js"
import { clipped, printable, shellLine } from "../../model/printable.js"
import { grantable, type Grants, grantsFor, isPlain, NO_GRANTS, readBy } from "../../sandbox/grants.js"
import { Sandbox } from "../../sandbox/Sandbox.js"
import { beyondBase, openedBy, reopenedBy, revealedBy, type Scene } from "../../sandbox/view.js"
import type { Doings, Part } from "../../shell/Findings.js"
import type { ShellReading } from "../../shell/readShell.js"
import { isOfShell } from "../../shell/simpleCommand.js"
import { credentialsFor } from "../../workspace/credentials.js"
import { type Context, countAsRead, type Staging } from "../Context.js"
import { storedBy } from "../gitChanges.js"
import type { Settings } from "../Settings.js"
import { NOT_RUN } from "../terms.js"
import { foldersAroundNew, unseenReads } from "./allowed.js"
import { withFirstFolder } from "./firstFolder.js"
import { linksAcrossMounts } from "./hardLinks.js"
import { withOwnWords } from "./ownWords.js"
import { sceneFor } from "./scene.js"
import { asReadBy, BASH } from "./shells.js"
import { stage, withRealPaths } from "./stage.js"
import type { Staged } from "./Staged.js"

export const notOrdered = (): Failed => new Failed({ message: "no hook has ordered this command to be confined" })

/** Without a record, the command is one that no hook announced. */
export const contextOf = (
  gate: Gate,
  settings: Settings,
  session: string | undefined,
  seq: number | undefined
): Staging<Context> =>
  Effect.gen(function* () {
    if (session === undefined || !SessionId.is(session)) return yield* notOrdered()
    const order = seq === undefined ? undefined : yield* gate.confinement.orderAt(session, seq)
    return seq !== undefined && order === undefined ? yield* notOrdered() : { gate, settings, session, order }
  })

/** `env` takes over a part's own variables, so that none of them reaches our programs. */
const withLaunchers = (command: string, parts: ReadonlyArray<Part>, launcherFor: (part: Part) => string): string =>
  parts
    .toSorted((a, b) => b.at - a.at)
    .reduce(
      (text, part) =>
        `${text.slice(0, part.at)}${launcherFor(part)} ${part.hasAssignments ? "env " : ""}${text.slice(part.at)}`,
      command
    )

/** A word that is computed now is known when the program starts, and so may not stand in the way of a grant. */
const atBest = (doings: Doings): Doings => ({
  ...doings,
  actions: doings.actions.filter((action) => action.kind !== "opaque" || action.cause !== "computed")
})

export const goesBeyond = (scene: Scene, grants: Grants): Staging<boolean> =>
  Effect.map(CurrentMachine, (machine) => {
    const credentials = credentialsFor(grants.uses, machine, scene.places)
    return (
      [
        beyondBase(scene, { ...grants, writes: [...grants.writes, ...grants.narrowWrites] }),
        openedBy(scene, grants),
        reopenedBy(scene, grants),
        revealedBy(scene, grants, credentials),
        grants.trees
      ].some(({ length }) => length > 0) ||
      grants.uses.includes("signing") ||
      Object.entries(scene.variables).some(
        ([name, value]) => credentials.hasVariable(name) && value !== machine.environment[name]
      )
    )
  })

const needsOwnSandbox = (context: Context, scene: Scene, part: Part): Staging<boolean> =>
  Effect.gen(function* () {
    const needsMachine = part.needs.has("processes") || part.actions.some(({ kind }) => kind === "escape")
    if (needsMachine || (["git", "gh", "ssh"] as const).some((need) => part.needs.has(need))) return true
    if (yield* linksAcrossMounts(context, scene, part)) return true
    const grants = yield* withRealPaths(context, yield* grantsFor(atBest(part), grantable(atBest(part))))
    return (grants.hosts.length > 0 && context.order?.record.sends !== "none") || (yield* goesBeyond(scene, grants))
  })

/** The shell opens the files of redirections. Beside code that is not known, it gets those files and nothing around them. */
const grantsOfShell = (context: Context, scene: Scene, reading: ShellReading): Staging<Grants> =>
  Effect.gen(function* () {
    const { shell } = reading
    const writes = shell.actions
      .filter(isChange)
      .filter(({ kind }) => kind !== "remove")
      .map(({ path }) => path)
    const grants = yield* withRealPaths(context, { ...NO_GRANTS, writes, secretWrites: writes })
    if (isPlain(reading)) return grants
    const fs = yield* FileSystem.FileSystem
    for (const path of beyondBase(scene, grants)) yield* Effect.ignore(fs.writeFileString(path, "", { flag: "wx" }))
    const mayRead = shell.actions.some((action) => action.kind !== "list" && !isChange(action))
    return { ...NO_GRANTS, narrowWrites: grants.writes, secretWrites: mayRead ? [] : grants.secretWrites }
  })

/** What a line's plain programs read outside the base, where something else runs beside them and must not get it. */
const readsApart = (context: Context, reading: ShellReading): Staging<Array<Action>> =>
  Effect.gen(function* () {
    const reads = allDoings(reading)
      .map(atBest)
      .filter(isPlain)
      .flatMap(({ actions }) => actions.filter((action) => readBy(action).length > 0))
    const isSingle = isPlain(reading) && allDoings(reading).filter(({ actions }) => actions.length > 0).length < 2
    if (isSingle || reads.length === 0) return []
    const named = [
      ...reading.actions.filter((action) => !reads.includes(action)).flatMap(pathsIn),
      ...(reading.endsIn ?? [])
    ]
    const places = yield* context.gate.confinement.placesFor(context.session, (yield* CurrentMachine).cwd, named)
    return yield* unseenReads(context, places, reads)
  })

/** What git stores, any later command can read. So storing a secret counts as reading it. */
const countStored = (context: Context, { covers }: Scene, reading: ShellReading): Staging<void> =>
  Effect.gen(function* () {
    for (const use of knownGitIn(reading).filter(({ stores }) => stores !== undefined)) {
      // A folder that the line has yet to make holds nothing now.
      if (!(yield* lookAround(({ disk }) => disk.isDirectory(use.directory)))) continue
      const root = (yield* checkoutAt(yield* FileSystem.FileSystem, use.directory))?.root
      const near = covers.filter(({ path, real }) => root !== undefined && isWithin(path, root) && path === real)
      if (root === undefined || near.length === 0) continue
      const directory = (yield* context.gate.confinement.resolve([use.directory]))[0] ?? root
      const stored = (yield* storedBy({ ...use, directory }, root)).find((file) =>
        near.some(({ path }) => isWithin(file, path))
      )
      if (stored !== undefined) return yield* countAsRead(context, "a secret that git is about to store", stored)
    }
  })

/** A shell that may run unknown code gets no folder to look through, where a pattern would match nothing and not say why. */
const whyCannotMatch = (context: Context, { places }: Scene, reading: ShellReading): Staging<string | undefined> =>
  Effect.gen(function* () {
    const cause = reading.shell.actions.find((action) => action.kind === "opaque")
    const [folder] = cause === undefined ? [] : (yield* unseenReads(context, places, reading.globs)).flatMap(readBy)
    return (
      folder &&
      printable(
        `highwater: this line was not started. It has a pattern in ${clipped(folder, 300)}, which is hidden from its shell because ${cause?.why}. Run ls or find there by itself and name the files, or the person can add the folder to paths.readable in the policy.`
      )
    )
  })

/** One sandbox with the base alone. */
export const inBase = (context: Context, argv: ReadonlyArray<string>, reading: ShellReading): Staging<Staged> =>
  Effect.gen(function* () {
    const { cwd } = yield* CurrentMachine
    const [scene, doings] = [yield* sceneFor(context, cwd, reading.actions), allDoings(reading)]
    return yield* stage(context, {
      argv,
      cwd,
      environment: scene.variables,
      scene,
      doings
    })
  })

export const carryOut = (
  context: Context,
  order: Order,
  argvFor: (command: string) => ReadonlyArray<string>
): Staging<Staged> =>
  Effect.gen(function* () {
    const { gate, session } = context
    const [command, { call }] = [yield* withFirstFolder(context, order), order]
    const { cwd } = yield* CurrentMachine
    const asRead = asReadBy(
      context.shell ?? BASH,
      command,
      yield* gate.confinement.read(command, { cwd: call.cwd, session })
    )
    const doings = allDoings(asRead)
    const apart = yield* readsApart(context, asRead)
    const scene = yield* sceneFor(
      context,
      cwd,
      // The shell opens the files of its redirections itself, and needs their stand-ins.
      asRead.actions.filter(
        (action) => !apart.includes(action) || (action.kind !== "list" && asRead.shell.actions.includes(action))
      )
    )
    const writes = yield* grantsOfShell(context, scene, asRead)
    const hasWrites = yield* goesBeyond(scene, writes)
    // What a redirection may write must not reach a word that turns out to be a program.
    const reading = hasWrites ? asRead : yield* withOwnWords(asRead)
    const { shell, parts } = reading
    const refusal = yield* whyCannotMatch(context, scene, reading)
    if (refusal !== undefined)
      return yield* inBase(context, ["/bin/sh", "-c", `printf '%s\\n' "$0" >&2; exit ${NOT_RUN}`, refusal], reading)
    yield* countStored(context, scene, reading)
    const wanted = { cwd, environment: scene.variables, scene }
    // The shell expands the patterns in each program's words, and opens its redirections.
    const isAlone = isPlain(shell) && [...shell.programs].every((name) => isOfShell(name))
    // What its programs read apart has no stand-ins here, so only a shell that opens no file to read gets that.
    const isBlind = isAlone && shell.actions.every(({ kind }) => kind === "list" || kind === "write")
    const ofParts = isBlind || apart.length === 0 ? parts.filter(isPlain).flatMap(({ actions }) => actions) : []
    const reads = isPlain(shell) ? [...shell.actions, ...ofParts].flatMap(readBy) : []
    const grants = { ...writes, reads }
    const isSplit =
      apart.length > 0 || hasWrites || (yield* Effect.exists(parts, (part) => needsOwnSandbox(context, scene, part)))
    if (!isSplit)
      return yield* stage(context, { ...wanted, argv: argvFor(command), doings, reads: isPlain(reading) ? reads : [] })

    const launcher = shellLine(yield* (yield* Sandbox).partLauncher)
    const split = withLaunchers(command, parts, ({ isFed }) => `${launcher} ${Number(isFed)}`)
    const isInert = isAlone && (isPlain(reading) || shell.actions.every(({ kind }) => kind === "list"))
    // A shell that opens no file to read may see the folder in which its line makes another, so that it can cd there.
    const around = isBlind ? yield* foldersAroundNew(reading.actions) : []
    const staged = yield* stage(context, {
      ...wanted,
      argv: argvFor(split),
      doings: [{ ...shell, git: [] }],
      grants: { ...grants, reads: [...reads, ...around] },
      isInert
    })
    return { ...staged, asksAs: "shell" }
  })
