/** Sets one sandbox up: its places, what is covered in them, and its variables. */

import * as Path from "node:path"
import * as Effect from "effect/Effect"
import { isGuardedName, isWritablePlace } from "../../../classify/guarded.js"
import { isWithin } from "../../../classify/path.js"
import { isDotenv } from "../../../classify/secrets/index.js"
import type { Doings } from "../../../classify/shell/Findings.js"
import { lookAround } from "../../../gate/consult.js"
import { CurrentMachine } from "../../../gate/CurrentMachine.js"
import { raises } from "../../../gate/raises.js"
import { onlyLooks } from "../../../gate/readCommand.js"
import { isChange, isOpaque } from "../../../model/Action.js"
import { BUILTIN } from "../../../model/Call.js"
import type { Failure } from "../../../model/causes.js"
import type { Environment, Machine } from "../../../model/Machine.js"
import { type Copy, makeCopies } from "../../../sandbox/copies.js"
import { credentialsFor } from "../../../sandbox/credentials.js"
import { type Grants, isPlain, NO_GRANTS } from "../../../sandbox/grants.js"
import { nextFreeId } from "../../../sandbox/jobIds.js"
import { enterPrivate } from "../../../sandbox/privateHome.js"
import { Sandbox } from "../../../sandbox/Sandbox.js"
import { isVisible, type View } from "../../../sandbox/SandboxPolicy.js"
import { isByValue } from "../../../sandbox/standIns/covers.js"
import { noteMounted } from "../../../sandbox/standIns/mounted.js"
import { SED_FUNCTION } from "../../../sandbox/standIns/sed.js"
import { makeCaches, toolVariables } from "../../../sandbox/tools.js"
import { openedBy, protectedInTrees, revealedBy, type Scene, untouchableIn, viewOf } from "../../../sandbox/view.js"
import { beginWatch } from "../../../sandbox/watch.js"
import type { Sandboxed } from "../messages.js"
import { HIDDEN_HOME } from "../terms.js"
import { allowListFor } from "./allowed.js"
import { type Context, deskOf, isSecret, type Staging, textsOf } from "./Context.js"
import { standInNotice } from "./standInNotices.js"

export const withRealPaths = ({ gate }: Context, grants: Grants): Effect.Effect<Grants> => {
  const { resolve } = gate.confinement
  // A link is itself what is taken away, and not what it leads to.
  const ofEntries = (paths: ReadonlyArray<string>) =>
    Effect.map(resolve(paths.map((each) => Path.dirname(each))), (folders) =>
      paths.map((path, at) => Path.join(folders[at] ?? "", Path.basename(path)))
    )
  return Effect.map(
    Effect.all({
      writes: resolve(grants.writes),
      narrowWrites: resolve(grants.narrowWrites),
      removes: ofEntries(grants.removes),
      secrets: resolve(grants.secrets),
      secretWrites: resolve(grants.secretWrites)
    }),
    (real) => ({ ...grants, ...real })
  )
}

/** Whether these need no network and change no file, so that their sandbox can do without both. */
export const areQuiet = (all: ReadonlyArray<Doings>): boolean =>
  all.every(
    ({ actions, git, programs }) =>
      onlyLooks(actions) && git.every((use) => use.onlyLooks) && !programs.has("nc") && !programs.has("netcat")
  )

/** A program with a grant, and each that it starts, is found where no sandbox can have put it. */
export const safePath = (path: string | undefined, { places }: Scene, real: ReadonlyArray<string>): string =>
  (path ?? "")
    .split(Path.delimiter)
    .filter(
      (folder, at) =>
        Path.isAbsolute(folder) && ![folder, real[at] ?? folder].some((form) => isWritablePlace(`${form}/x`, places))
    )
    .join(Path.delimiter) || "/usr/bin:/bin"

/** The covers that a sandbox gets. Where no file can be replaced, the project's programs would not start without their `.env`. */
const coversIn = ({ covers, places }: Scene, doings: ReadonlyArray<Doings>, { platform }: Machine): Scene["covers"] =>
  platform === "linux" || doings.every(isPlain)
    ? covers
    : covers.filter(
        (cover) =>
          !(isDotenv(cover.path) && isByValue(cover)) ||
          !places.projects.some((project) => isWithin(cover.path, project) && !isWithin(places.userHome, project))
      )

/** Such a connection leaves no record, so it must neither need a yes nor raise the session. */
const isHarmlessToReach = (
  { gate, session }: Context,
  cwd: string,
  place: string,
  ownPorts: ReadonlyArray<number>
): Effect.Effect<boolean, Failure> =>
  Effect.gen(function* () {
    const to = place.startsWith("/") ? { socket: place } : { host: "localhost", port: place.replace("localhost:", "") }
    const actions = [{ kind: "connect", to } as const]
    const { verdict, label } = yield* gate.check(
      { server: BUILTIN, tool: "connect", session, cwd, arguments: { host: place }, actions },
      { ownPorts: Effect.succeed(ownPorts) }
    )
    return verdict === "allow" && !raises(yield* gate.confinement.stateOf(session), label)
  })

export interface Wanted {
  readonly job: string
  readonly argv: ReadonlyArray<string>
  readonly cwd: string
  /** It holds no secret, since it is the scene's, or comes from another sandbox. */
  readonly environment: Environment
  readonly scene: Scene
  /** What runs in it. */
  readonly doings: ReadonlyArray<Doings>
  readonly grants?: Grants | undefined
  /** Set if only the shell runs in it, and opens no file that another program could have tampered with. */
  readonly isInert?: boolean | undefined
  readonly isQuiet: boolean
  readonly isHook?: boolean | undefined
}

/** git's hooks and pre-commit put the person's edits aside for a while, and cannot do with read-only files. */
const copiesFor = (context: Context, { job, scene, isHook }: Wanted, view: View): Staging<Array<Copy>> =>
  Effect.gen(function* () {
    const hasPreCommit = yield* lookAround(({ disk }) =>
      scene.places.projects.some((project) => disk.exists(Path.join(project, ".pre-commit-config.yaml")))
    )
    if ((yield* CurrentMachine).platform !== "linux" || !(isHook || hasPreCommit)) return []
    const covered = [...view.hidden, ...view.standIns.map(({ path }) => path)]
    const all = protectedInTrees(scene, view)
    const paths = all.filter(
      (path) =>
        !all.some((folder) => folder !== path && isWithin(path, folder)) &&
        !covered.some((secret) => isWithin(secret, path) || isWithin(path, secret))
    )
    return yield* makeCopies(deskOf(context), job, paths, view.writable)
  })

export const stage = (context: Context, wanted: Wanted): Staging<Sandboxed> =>
  Effect.gen(function* () {
    const { settings, session, order } = context
    const { job, argv, cwd, environment, doings, isInert, isQuiet, grants: own = NO_GRANTS } = wanted
    const [machine, hasSecrets] = [yield* CurrentMachine, yield* isSecret(context)]
    const scene = { ...wanted.scene, covers: hasSecrets ? [] : coversIn(wanted.scene, doings, machine) }
    const shared = (order?.call.actions ?? []).flatMap((action) =>
      action.kind === "write" && action.isShared ? action.path : []
    )
    const grants = { ...own, narrowWrites: [...own.narrowWrites, ...shared] }
    const credentials = credentialsFor(grants.uses, machine, scene.places)
    if (!doings.every(isPlain)) yield* makeCaches(cwd, doings)
    const allowList = yield* allowListFor(context, scene.places)
    const purpose = { cwd, grants, credentials, isPlain: doings.every(isPlain), onlyLooks: isQuiet, hasSecrets }
    const shown = yield* lookAround((around) => viewOf(scene, allowList, purpose, around))
    yield* enterPrivate(deskOf(context), shown, argv)
    const hasGit = doings.some(({ git }) => git.length > 0)
    // A git with no grants starts its hooks in its own sandbox. The record knows whether it has any.
    const runsHooks = wanted.isHook || (hasGit && own === NO_GRANTS && order?.call.actions?.some(isOpaque))
    const runsScripts = !isInert && (runsHooks || !doings.every(isPlain))
    const copies = runsScripts ? yield* copiesFor(context, { ...wanted, isHook: runsHooks }, shown) : []
    const view = { ...shown, copies }
    const real = Object.entries(textsOf(machine.environment)).filter(
      ([name]) =>
        name in environment &&
        (credentials.hasVariable(name) || (hasSecrets && environment[name] === scene.variables[name]))
    )
    const masks = view.standIns.flatMap(({ mask }) => mask ?? [])
    const mayEdit = view.standIns.some(({ isWritable }) => isWritable)
    yield* noteMounted(settings.home, job, { session, masks, projects: isInert ? [] : scene.places.projects })
    const isGit = hasGit && own !== NO_GRANTS && !isInert
    const tellsJobs = !job.includes("-") && /\$\{?[!$]|\bjobs\b/.test(order?.command ?? "")
    const launch = yield* (yield* Sandbox).prepare({
      id: job,
      session,
      argv,
      cwd,
      view,
      variables: {
        ...textsOf(environment),
        ...Object.fromEntries(real),
        ...(mayEdit && SED_FUNCTION),
        ...(isQuiet ? {} : yield* lookAround((around) => toolVariables(cwd, doings, environment, around))),
        [HIDDEN_HOME]: settings.home
      },
      firstPid: tellsJobs ? yield* nextFreeId(deskOf(context)) : undefined,
      hasNetwork: !isQuiet && !isInert,
      usesSsh: grants.uses.some((use) => /^(git|gh|ssh)$/.test(use)),
      mayReach: (place, ownPorts) =>
        [...grants.hosts, ...(order?.record.hosts ?? [])].includes(place)
          ? Effect.succeed(true)
          : isHarmlessToReach(context, cwd, place, ownPorts),
      hooks:
        isGit && doings.some(({ git }) => git.some(({ command }) => command !== "config")) ? grants.hooks : undefined,
      helpers: grants.helpers,
      untouchable: runsScripts && scene.places.repositories.length > 0 ? untouchableIn(scene, shown, copies) : undefined
    })
    const made = doings
      .flatMap(({ actions }) => actions.filter(isChange))
      .filter((change) => "repository" in change || ("makes" in change && change.makes === "checkout"))
    // A new file needs no grant, though its writing was judged.
    const judged = yield* context.gate.confinement.resolve(
      (order?.call.actions ?? []).flatMap((action) => (action.kind === "write" && !action.makes ? action.path : []))
    )
    const allowed = [
      ...[...grants.writes, ...grants.narrowWrites, ...judged].filter((path) => isGuardedName(path, machine)),
      ...openedBy(scene, { ...grants, removes: [] }),
      ...grants.trees,
      ...(doings.every(isPlain)
        ? (yield* context.gate.confinement.resolve(made.map(({ path }) => path))).filter(
            (path) => !scene.places.projects.includes(path)
          )
        : [])
    ]
    const ownToWrite = revealedBy(
      { covers: scene.lapsed },
      { ...grants, secrets: [...grants.secrets, ...judged] },
      credentials
    )
    const seq = order?.record.seq
    return {
      launch,
      ordered: { session, seq, job, hosts: grants.hosts, mayWrite: !isQuiet },
      lines: yield* standInNotice(deskOf(context), scene, view, doings, cwd),
      watched: isInert
        ? []
        : yield* beginWatch(deskOf(context), job, {
            scene,
            view,
            seq,
            granted: allowed,
            lapsed: scene.lapsed.filter((each) => !ownToWrite.includes(each) && isVisible(each.real, view)),
            isByName: launch.kind === "seatbelt"
          }),
      configs: doings.every(isPlain)
        ? []
        : scene.places.repositories
            .map((folder) => Path.join(folder, "config"))
            .filter((path) => view.readOnly.includes(path)),
      tellsJobs,
      stateFile: Path.join(settings.home, "broker", "sessions", `${session}.json`),
      asksAs: isGit && grants.hooks.length + grants.helpers.length > 0 ? "git" : undefined
    }
  })
