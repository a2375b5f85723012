/** One program of a line, about to start. Its words are known now, so it is read again, and gets what is allowed for those. */

import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { isMeant, remotesIn } from "../../classify/gitConfig.js"
import { isWithin, tidy } from "../../classify/path.js"
import { STAND_IN } from "../../classify/secrets/index.js"
import { isTrustVariable } from "../../egress/trust.js"
import { allDoings, onlyLooks, shownBy } from "../../gate/readCommand.js"
import { checkoutAt } from "../../git/checkouts.js"
import { lookAround } from "../../host/consult.js"
import { CurrentMachine } from "../../host/CurrentMachine.js"
import { type Action, isContact } from "../../model/Action.js"
import { projectFolders } from "../../model/HookSettings.js"
import { clipped, shellLine } from "../../model/printable.js"
import { startsHook } from "../../sandbox/environment.js"
import { getsReads, grantable, type Grants, grantsFor, isPlain } from "../../sandbox/grants.js"
import type { PartRequest } from "../../sandbox/partRequests.js"
import { Sandbox } from "../../sandbox/Sandbox.js"
import { revealedBy, type Scene } from "../../sandbox/view.js"
import { needsOnlyProcesses } from "../../shell/exceptions.js"
import type { Doings } from "../../shell/Findings.js"
import type { GitUse } from "../../shell/Run.js"
import { isHarmlessSetting, steersPrograms } from "../../shell/variables.js"
import { noteNewFolders } from "../../workspace/newFolders.js"
import { searchPath } from "../../workspace/places.js"
import { type Context, countAsRead, deskOf, type Staging, textsOf } from "../Context.js"
import { foreignIn, sourcesOf } from "../gitChanges.js"
import type { Job } from "../Job.js"
import { workflowsPushedBy } from "../pushedWorkflows.js"
import { submodulesRun } from "../submodules.js"
import { runningIn } from "../watch.js"
import { unjudgedReads, unseenReads } from "./allowed.js"
import { COPIED_INSTEAD, linksAcrossMounts, withoutLinking } from "./hardLinks.js"
import { goesBeyond } from "./line.js"
import { sceneFor } from "./scene.js"
import { asCommand, asProgram, BASH } from "./shells.js"
import { safePath, stage, withRealPaths } from "./stage.js"
import type { PartPlan } from "./Staged.js"

const chosen = (environment: PartRequest["environment"], isKept: (name: string, value: string) => boolean) =>
  Object.fromEntries(Object.entries(environment).filter(([name, value]) => isKept(name, value)))

/** The protected files that this program's git would fill with content that is not the person's. */
const foreignWrites = (context: Context, uses: ReadonlyArray<GitUse>): Staging<Array<Action>> =>
  Effect.gen(function* () {
    const paths: Array<string> = []
    for (const use of uses) {
      const checkout = yield* checkoutAt(yield* FileSystem.FileSystem, use.directory)
      const sources = checkout && sourcesOf(use, checkout)
      if (checkout && sources)
        paths.push(...(yield* foreignIn(context.gate, deskOf(context), checkout, sources, "noting")))
    }
    return paths.map((path) => ({ kind: "write", path }))
  })

/** Whether git fetches only branches and tags, and from a remote that the project had when the conversation began. */
const fetchesOwn = ({ gate, session }: Context, { actions }: Doings): Staging<boolean> =>
  Effect.gen(function* () {
    const { remotes = [] } = (yield* gate.confinement.openingOf(session)) ?? {}
    const fs = yield* FileSystem.FileSystem
    return yield* Effect.every(actions.filter(isContact), ({ kind, to }) =>
      kind !== "fetch" || !("directory" in to) || to.isForeign
        ? Effect.succeed(false)
        : Effect.map(checkoutAt(fs, to.directory), (checkout) =>
            [...remotesIn(checkout?.settings ?? [], checkout?.root ?? "")]
              .filter(([name]) => isMeant(to.remote, name))
              .every(([, repositories]) => repositories.every((each) => remotes.includes(each)))
          )
    )
  })

/** A copy of a secret has no cover in a sandbox that runs already, nor under another name of its target's. */
const countExposedCopy = (context: Context, { covers }: Scene, { actions, programs }: Doings): Staging<void> =>
  Effect.gen(function* () {
    const [fs, { resolve }, { platform }] = [
      yield* FileSystem.FileSystem,
      context.gate.confinement,
      yield* CurrentMachine
    ]
    const onlyMoves = [...programs].every((name) => name === "mv" || name === "git") && programs.has("mv")
    for (const copy of actions.filter((action) => action.kind === "copy").filter(({ isFiltered }) => !isFiltered)) {
      const [from = "", to = ""] = yield* resolve([copy.from, copy.path])
      // A mount follows its file to a new name. Seatbelt's rules do not.
      const keepsCover = platform === "linux" && onlyMoves && Path.dirname(from) === Path.dirname(to)
      const copied = covers.filter((cover) => isWithin(cover.real, from) || isWithin(from, cover.real))
      for (const { real, names } of copied) {
        // A file that is secret only by the name of a link to it hands no label on, unless that link is what is copied.
        const isLabelled = names.some(({ path }) => path === real || isWithin(tidy(copy.from), path))
        const target = to + real.slice(from.length)
        const isShared = yield* Effect.match(fs.stat(target), {
          onFailure: () => false,
          onSuccess: ({ type, nlink }) =>
            type !== "Directory" && (type !== "File" || Option.exists(nlink, (count) => count > 1))
        })
        const isLinked = (yield* resolve([target]))[0] !== target || /^\/(dev|proc)\//.test(target)
        // No cover can be put on a path whose name is no text.
        if (
          isShared ||
          isLinked ||
          !isLabelled ||
          target.includes("\uFFFD") ||
          (!keepsCover && (yield* runningIn(deskOf(context))).length > 0)
        )
          return yield* countAsRead(context, "a secret that is copied to where a confined command could read it", real)
      }
    }
  })

/** A program that gets a real credential, to copy or remove it, must not show it on the way. */
const countShown = (context: Context, scene: Scene, { actions }: Doings, grants: Grants): Staging<void> =>
  Effect.gen(function* () {
    const shown = yield* context.gate.confinement.resolve(actions.flatMap(shownBy))
    const secret = revealedBy(scene, { ...grants, checkouts: [] }, { files: [] }).find(({ real }) =>
      shown.some((path) => isWithin(real, path) || isWithin(path, real))
    )
    if (secret !== undefined)
      yield* countAsRead(context, "a secret that one program both changes and reads", secret.real)
  })

/** It matters where git, or gh through git, has credentials or may write protected files. A remote may be on this machine. */
const strayLinkFor = ({ gate }: Context, { places }: Scene, { git, needs }: Doings, grants: Grants, cwd: string) =>
  Effect.gen(function* () {
    const directories = [...git.map(({ directory }) => directory), ...(needs.has("gh") ? [cwd] : [])]
    if (directories.length === 0 || [...grants.uses, ...grants.trees, ...grants.configs].length === 0) return undefined
    const fs = yield* FileSystem.FileSystem
    const checkouts = yield* Effect.forEach(directories, (directory) => checkoutAt(fs, directory))
    const folders = checkouts.flatMap((each) => (each === undefined ? [] : [each.own, each.common]))
    return yield* gate.confinement.strayLinkIn([...folders, ...places.repositories])
  })

/** git would fail to remove the empty folders that keep a sandbox from writing a client's settings. */
const sparingPlaceholders = (
  argv: ReadonlyArray<string>,
  { git }: Doings,
  { clients }: Scene,
  roots: ReadonlyArray<string>
) =>
  lookAround(({ disk }) => {
    const at = git.some(({ command }) => command === "clean") ? argv.indexOf("clean") + 1 : 0
    const empty = projectFolders(clients).filter((name) =>
      roots.every((root) => disk.names(Path.join(root, name)).length === 0)
    )
    return at === 0 ? argv : argv.toSpliced(at, 0, ...empty.flatMap((name) => ["-e", `/${name}`]))
  })

export const planPart = (
  context: Context,
  parent: Pick<Job, "asksAs" | "lineVariables">,
  request: PartRequest
): Staging<PartPlan> =>
  Effect.gen(function* () {
    const [{ gate, session }, from] = [context, parent.asksAs ?? "shell"]
    const { argv, cwd, environment: asked } = request
    const own = textsOf((yield* CurrentMachine).environment)
    const reading = yield* gate.confinement.read(shellLine(argv), { cwd, session })
    const scene = yield* sceneFor(context, cwd, reading.actions)
    const wanted = { cwd, scene, doings: allDoings(reading) }
    const shell = (from === "shell" && context.shell) || BASH
    const isOnPath = yield* lookAround(({ disk }) =>
      searchPath(asked.PATH, cwd).some((folder) => disk.exists(Path.resolve(folder, argv[0] ?? "")))
    )
    const asGiven = asCommand(shell, argv, isOnPath)
    const inBase = (environment: Record<string, string>) =>
      stage(context, {
        ...wanted,
        argv: asGiven,
        environment,
        isHook: from === "git"
      })
    // git's own variables may hold credentials. A hook gets the line's, such as an activated environment's, and what git adds.
    // A filter does not, since git may feed it a secret, and the line's PATH could put any program in its place.
    if (from === "git")
      return yield* inBase({
        ...((startsHook(argv) && parent.lineVariables) || scene.variables),
        ...chosen(asked, isHarmlessSetting),
        ...chosen(asked, (name) => /^GIT_(?!CONFIG_(COUNT|KEY_|VALUE_)|SSH|NO_REPLACE)/.test(name))
      })
    const [part] = reading.parts
    if (part === undefined || reading.parts.length > 1 || reading.shell.actions.length > 0) return yield* inBase(asked)

    if (yield* linksAcrossMounts(context, scene, part)) {
      const plan = yield* planPart(context, parent, { ...request, argv: withoutLinking(argv) })
      return "lines" in plan ? { ...plan, lines: [...plan.lines, COPIED_INSTEAD] } : plan
    }

    const PATH = safePath(
      asked.PATH,
      scene,
      yield* gate.confinement.resolve(
        asked.PATH?.split(Path.delimiter).map((folder) => Path.resolve(cwd, folder)) ?? []
      )
    )
    // A number that the sandbox gave a process means another, or none, on this machine.
    if (needsOnlyProcesses(part))
      return (yield* (yield* Sandbox).namesProcess(session, argv.join(" ").split(/\W+/)))
        ? yield* inBase(asked)
        : { argv: asProgram(BASH, argv), variables: { ...own, PATH } }
    if (yield* submodulesRun(gate, part.git, scene.survey)) return yield* inBase(asked)
    const foreign = isPlain(part) ? yield* foreignWrites(context, part.git) : []
    const actions = grantable(part)
    const ownPorts = (yield* Sandbox).servedPorts(session)
    const reads = getsReads(part) ? yield* unjudgedReads(context, scene.places, part.actions) : []
    const judged = [...actions, ...reads, ...foreign, ...(yield* workflowsPushedBy(deskOf(context), part.git))]
    const escapes = actions.some(({ kind }) => kind === "escape")
    // Without its grants, git would leave half a tree, and the others would fail in a way that misleads.
    const isNeeded = escapes || part.needs.size > 0 || part.git.length > 0
    const objection =
      judged.length === 0 ? undefined : yield* gate.confinement.objectionTo(context, cwd, judged, ownPorts, isNeeded)
    if (objection !== undefined && isNeeded)
      return {
        refusal: `${argv[0]} was not started: ${objection}. Run it again by itself, with no computed word, and the person is asked if the policy allows that.`
      }
    if (objection !== undefined) return yield* inBase(asked)
    if (escapes) {
      const set = chosen(
        asked,
        (name, value) =>
          !steersPrograms(name) &&
          !isTrustVariable(name) &&
          !/^(DOCKER|CLOUDSDK|RSYNC|SANDBOX|npm_config)_/.test(name) &&
          !value.includes(STAND_IN)
      )
      return { argv: asProgram(BASH, argv), variables: { ...own, ...set, PATH } }
    }

    const grants = yield* withRealPaths(context, yield* grantsFor(part, actions))
    if (!isPlain(part)) return yield* stage(context, { ...wanted, argv: asGiven, environment: asked, grants })
    const needsNothing =
      part.git.every((use) => use.onlyLooks) &&
      (onlyLooks(part.actions) ||
        (part.needs.size === 0 && !part.actions.some(isContact) && !(yield* goesBeyond(scene, grants))))
    const isBeyond = (yield* unseenReads(context, scene.places, part.actions)).length > 0
    if (needsNothing && grants.checkouts.length === 0 && !isBeyond) return yield* inBase(asked)
    const stray = yield* strayLinkFor(context, scene, part, grants, cwd)
    if (stray !== undefined)
      return {
        refusal: `${argv[0]} was not started: ${clipped(stray, 300)} is a link out of git's own folder, or could hide one, and git would follow it with its grants. Remove it, or put HIGHWATER_UNCONFINED=1 before the command.`
      }
    if (argv[0] === "mkdir") yield* noteNewFolders(deskOf(context), grants.writes, scene.places)
    yield* countExposedCopy(context, scene, part)
    yield* countShown(context, scene, part, grants)
    const words = yield* sparingPlaceholders(argv, part, scene, grants.trees)
    const environment = { ...scene.variables, ...chosen(asked, isHarmlessSetting), PATH }
    const staged = yield* stage(context, {
      ...wanted,
      argv: asProgram(shell, words),
      environment,
      grants
    })
    const [use] = part.git.filter(({ command, isBlind }) => command === "fetch" || command === "pull" || isBlind)
    const isOwn = use !== undefined && !use.isBlind && (yield* fetchesOwn(context, part))
    const after = {
      fetches: isOwn ? use.directory : undefined,
      blind: !isOwn && use?.sources ? use.directory : undefined
    }
    return { ...staged, ...after, policy: { ...staged.policy, isSolitary: true } }
  })
