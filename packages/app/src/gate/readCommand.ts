/** From a shell command to its actions, with what only the disk can tell of its programs. */

import * as Path from "node:path"
import * as Effect from "effect/Effect"
import { maySteer, runsPrograms } from "../classify/gitConfig.js"
import { isWritablePlace } from "../classify/guarded.js"
import { isLoopback } from "../classify/host.js"
import { knownHost } from "../classify/knownHosts.js"
import { isWithin } from "../classify/path.js"
import { isDotenv } from "../classify/secrets/index.js"
import { checkoutAt, hooksOf, personalConfig, plansToRun, withIncludes } from "../git/checkouts.js"
import { consult } from "../host/consult.js"
import { remember } from "../host/watch/Workspace.js"
import type { LedgerError } from "../ledger/Error.js"
import { openingOf } from "../ledger/sessions.js"
import { type Action, type Confiner, isChange, isContact, isOpaque, type Opacity } from "../model/Action.js"
import { type Call, commandOf } from "../model/Call.js"
import { escapesWithMore, isSpared } from "../shell/exceptions.js"
import type { Doings, Part } from "../shell/Findings.js"
import { isKnownProgram } from "../shell/programs.js"
import { readShell, type ShellReading } from "../shell/readShell.js"
import type { GitUse } from "../shell/Run.js"
import { isOfShell } from "../shell/simpleCommand.js"
import { placesOf, searchPath } from "../workspace/places.js"
import { trustedIn } from "./approvals.js"
import { withProjectTrust } from "./projectTrust.js"
import type { Workings } from "./Workings.js"

export const allDoings = ({ shell, parts }: ShellReading): Array<Doings> => [shell, ...parts]

/** The commands of git in a line that run no program which a repository or an option names. */
export const knownGitIn = (reading: ShellReading): Array<GitUse> =>
  allDoings(reading).flatMap(({ git, actions }) =>
    actions.some((action) => action.kind === "opaque" && action.cause === "steered") ? [] : git
  )

const opaque = (cause: Opacity, why: string): Action => ({ kind: "opaque", cause, why })

/** Only the repository that the conversation began in has been guarded all along, unless a command made its config. */
const whyNotPersons = ({ sources: { fs, labels } }: Workings, project: string, { directory }: GitUse) =>
  Effect.gen(function* () {
    const checkout = fs && (yield* checkoutAt(fs, directory))
    if (fs === undefined || checkout === undefined) return undefined
    if (yield* plansToRun(fs, checkout)) return "the rebase that is under way runs a program"
    const personal = yield* personalConfig(fs, checkout)
    if (personal.settings.some(([key]) => key === "?")) return "git could not list its config"
    // A submodule's config says where its work tree is.
    const settings = checkout.settings.filter(
      ([key, value]) => key !== "core.worktree" || Path.resolve(checkout.own, value) !== checkout.root
    )
    if (!maySteer(settings)) return undefined
    const isPersons =
      (yield* checkoutAt(fs, project))?.common === checkout.common &&
      (yield* labels.read).at(Path.join(checkout.common, "config")) === undefined
    if (runsPrograms(isPersons ? withIncludes({ ...checkout, settings }, personal) : settings, isPersons))
      return "the repository's config makes git run a program"
    return isPersons ? undefined : "the repository's config has a setting that is not known"
  })

/** The folders that only a package manager or root writes to. */
const isSystems = (folder: string): boolean => /^(\/usr(\/local)?)?\/s?bin$/.test(folder)

/** The known programs whose name the PATH finds first in a place that a sandbox can write. */
const plantedAmong = (workings: Workings, names: ReadonlyArray<string>, cwd: string, project: string) =>
  Effect.gen(function* () {
    const { fs, machine, symlinks } = workings.sources
    const folders = searchPath(machine.environment.PATH, cwd)
    const found = yield* consult(fs, (disk) =>
      names.flatMap((name) => {
        const [first] = folders.filter((folder) => disk.exists(Path.join(folder, name)))
        return first === undefined || isSystems(first) ? [] : [Path.join(first, name)]
      })
    )
    if (found.length === 0) return []
    const places = yield* placesOf(workings.sources, (yield* workings.policy).policy, { directory: project }, [cwd])
    const real = yield* symlinks.resolve(found)
    return found
      .filter((path, at) => isWithin(path, cwd) || isWritablePlace(real[at] ?? path, places))
      .map((path) => Path.basename(path))
  })

const trustedForSession = ({ ledger }: Workings, session: Call["session"], kind: "runs" | "writes") =>
  Effect.map(session === undefined ? Effect.succeed([]) : Effect.flatMap(ledger.view(session), trustedIn), (covers) =>
    covers.flatMap((cover) => (cover.kind === kind ? cover.to : []))
  )

const extensible = <A extends Doings>(doings: A): A => ({ ...doings, actions: [...doings.actions] })

/** Reads a command. A program that the disk shows not to be the known one, or to run something else, is opaque in it. */
export const readCommand = (
  workings: Workings,
  command: string,
  { cwd = workings.sources.machine.cwd, session }: Pick<Call, "cwd" | "session">
): Effect.Effect<ShellReading, LedgerError> =>
  Effect.gen(function* () {
    const { fs, machine } = workings.sources
    const { TMPDIR, USER } = machine.environment
    const variables = { HOME: machine.userHome, TMPDIR, USER }
    const opening = session && (yield* openingOf(workings.store, session))
    const policy = yield* withProjectTrust(workings.store, (yield* workings.policy).policy, opening?.project)
    const trustedPrograms = [...policy.trustedPrograms, ...(yield* trustedForSession(workings, session, "runs"))]
    // The plan's reading is the decision's, unless a file that the line's words depend on has changed in between.
    const known = yield* remember(
      ["reading", command, cwd, JSON.stringify([variables, trustedPrograms])],
      consult(fs, (disk) => readShell(command, { cwd, variables, disk, trustedPrograms }))
    )
    const reading = { ...known, shell: extensible(known.shell), parts: known.parts.map(extensible) }
    const project = opening?.directory ?? cwd
    const names = new Set(allDoings(reading).flatMap(({ programs }) => [...programs]))
    const relied = [...names].filter(
      (name) => (isKnownProgram(name) && !isOfShell(name)) || trustedPrograms.includes(name)
    )
    const planted = yield* plantedAmong(workings, relied, cwd, project)
    const more: Array<Action> = []
    for (const doings of allDoings(reading)) {
      const found = planted
        .filter((name) => doings.programs.has(name))
        .map((name) => opaque("steered", `${name} is found in a folder that a command can write`))
      for (const use of new Map(doings.git.map((each) => [each.directory, each])).values()) {
        const why = yield* whyNotPersons(workings, project, use)
        if (why !== undefined) found.push(opaque("steered", why))
      }
      // Trust in a program is none in what is started with it.
      if (escapesWithMore({ ...doings, actions: [...doings.actions, ...found] }))
        found.push({ kind: "escape", program: `${[...doings.programs].join(" with ")} in this way` })
      doings.actions.push(...found)
      more.push(...found)
    }
    return { ...reading, actions: [...reading.actions, ...more] }
  })

/** Hooks are the project's code. Our sandbox starts them apart from git, and elsewhere they make git opaque. */
const hooksAmong = ({ sources: { fs } }: Workings, uses: ReadonlyArray<GitUse>) =>
  Effect.gen(function* () {
    for (const { directory, hooks } of uses) {
      const checkout = fs && (yield* checkoutAt(fs, directory))
      if (fs === undefined || checkout === undefined) continue
      const configured = (yield* personalConfig(fs, checkout)).settings.flatMap(([key, event]) =>
        /^hook\..*\.event$/.test(key) ? event : []
      )
      const name = [...(yield* hooksOf(fs, checkout)), ...configured].find((each) => hooks.test(each))
      if (name) return [opaque("unbounded", `git runs the project's ${name} hook`)]
    }
    return []
  })

/** A program with an option that is not known gets no grant, so the host that it names is opened to the whole line. A registry and GitHub are not, since each request there is judged. */
const sharedHosts = ({ actions }: Doings): Array<Action> =>
  actions.some((action) => action.kind === "opaque" && action.cause === "steered")
    ? actions
        .filter(isContact)
        .flatMap(({ to }) =>
          "host" in to && !isLoopback(to.host) && knownHost(to.host) === undefined
            ? [{ kind: "connect", to: { host: to.host, port: to.port }, isShared: true } as const]
            : []
        )
    : []

/** Whether a line does nothing that a sandbox could be in the way of. */
export const onlyLooks = (actions: ReadonlyArray<Action>): boolean =>
  actions.every(({ kind }) => kind === "read" || kind === "search" || kind === "list" || kind === "credential")

export const shownBy = (action: Action): Array<string> =>
  action.kind === "read" || (action.kind === "search" && !action.isOfGit) ? [action.path] : []

/** A program that packs a file or sends it has to have the real one, or its result would be wrong. */
const withStandIns = ({ actions, parts }: ShellReading): Array<Action> => {
  const storesOrSends = (part: Part): boolean =>
    part.actions.some(
      (action) =>
        isContact(action) ||
        (isChange(action) && !part.programs.has("sed") && !(action.kind === "write" && isDotenv(action.path)))
    )
  if (parts.some((part) => part.isFed && part.actions.some(isContact))) return [...actions]
  const real = new Set(parts.filter(storesOrSends).flatMap((part) => part.actions.flatMap(shownBy)))
  return actions.map((action) =>
    shownBy(action).some((path) => !real.has(path)) ||
    (action.kind === "copy" && action.isFiltered && !real.has(action.from))
      ? { ...action, takesStandIns: true }
      : action
  )
}

const readsDotenv = ({ sources: { symlinks } }: Workings, actions: ReadonlyArray<Action>): Effect.Effect<boolean> => {
  const paths = actions.flatMap(shownBy)
  return Effect.map(symlinks.resolve(paths), (real) => [...paths, ...real].some((path = "") => isDotenv(path)))
}

export const describeCommand = <E, R>(
  workings: Workings,
  call: Call,
  confiner: Effect.Effect<Confiner, E, R>
): Effect.Effect<Call, LedgerError | E, R> =>
  Effect.gen(function* () {
    const command = commandOf(call)
    if (command === undefined) return call
    const reading = yield* readCommand(workings, command, call)
    const all = allDoings(reading)
    const opened = reading.actions.some(isOpaque) ? yield* trustedForSession(workings, call.session, "writes") : []
    const actions = [
      ...(call.actions ?? []),
      // Only a mount can replace a file.
      ...(workings.sources.machine.platform === "linux" ? withStandIns(reading) : reading.actions),
      ...opened.map((path): Action => ({ kind: "write", path, isShared: true })),
      ...all.flatMap(sharedHosts),
      ...(yield* hooksAmong(
        workings,
        all.flatMap(({ git }) => git)
      )),
      ...(workings.sources.machine.platform === "win32"
        ? [opaque("syntax", "its paths are in another shell's form")]
        : []),
      ...(reading.wantsUnconfined ? [opaque("requested", "it asks to run unconfined")] : [])
    ]
    const given: Confiner = reading.wantsUnconfined
      ? { by: "nobody", why: "HIGHWATER_UNCONFINED is set" }
      : yield* confiner
    const isPlain = !actions.some(isOpaque)
    const sandbox: Confiner =
      given.by === "highwater"
        ? {
            ...given,
            isSpared:
              (isPlain &&
                isSpared(command, all, given.rewrites === true && !(yield* readsDotenv(workings, actions)))) ||
              undefined
          }
        : given
    return { ...call, actions, sandbox, givesPage: isPlain && reading.givesPage }
  })
