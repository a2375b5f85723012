/** Sets one sandbox up: its places, what is covered in them, and its variables. */

import { randomUUID } from "node:crypto"
import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { DurableFile } from "highwater/state"
import { isGuardedName, isWritablePlace } from "../../classify/guarded.js"
import { isWithin } from "../../classify/path.js"
import { isDotenv } from "../../classify/secrets/index.js"
import { lookAround } from "../../host/consult.js"
import { CurrentMachine, machineKey } from "../../host/CurrentMachine.js"
import { remember } from "../../host/watch/Workspace.js"
import { isChange, isContact, isOpaque } from "../../model/Action.js"
import type { Environment, Machine } from "../../model/Machine.js"
import { type Copy, makeCopies } from "../../sandbox/copies.js"
import { type Grants, isPlain, NO_GRANTS } from "../../sandbox/grants.js"
import { enterPrivate } from "../../sandbox/privateHome.js"
import { isVisible, type View } from "../../sandbox/SandboxPolicy.js"
import { isByValue } from "../../sandbox/standIns/covers.js"
import { SED_FUNCTION } from "../../sandbox/standIns/sed.js"
import { makeCaches, toolVariables } from "../../sandbox/tools.js"
import { openedBy, protectedInTrees, revealedBy, type Scene, untouchableIn, viewOf } from "../../sandbox/view.js"
import type { Doings } from "../../shell/Findings.js"
import { credentialsFor } from "../../workspace/credentials.js"
import { type Context, deskOf, isSecret, type Staging, textsOf } from "../Context.js"
import { standInNotice } from "../explain/standInNotices.js"
import { HIDDEN_HOME } from "../terms.js"
import { allowListFor } from "./allowed.js"
import type { Staged } from "./Staged.js"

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

export interface Wanted {
  readonly argv: ReadonlyArray<string>
  readonly cwd: string
  /** It holds no secret, since it is the scene's, or comes from another sandbox. */
  readonly environment: Environment
  readonly scene: Scene
  /** What runs in it. */
  readonly doings: ReadonlyArray<Doings>
  readonly grants?: Grants | undefined
  /** What a line that is not split reads. Its git has no grants, and so starts its own hooks. */
  readonly reads?: ReadonlyArray<string> | undefined
  /** Set if only the shell runs in it, and opens no file that another program could have tampered with. */
  readonly isInert?: boolean | undefined
  readonly isHook?: boolean | undefined
}

/** git's hooks and pre-commit put the person's edits aside for a while, and cannot do with read-only files. */
const copiesFor = (context: Context, job: string, { scene, isHook }: Wanted, view: View): Staging<Array<Copy>> =>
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

const NO_COVERS: Scene["covers"] = []

export const stage = (context: Context, wanted: Wanted): Staging<Staged> =>
  Effect.gen(function* () {
    const { settings, session, order } = context
    const job = randomUUID()
    const { argv, cwd, environment, doings, isInert, grants: own = NO_GRANTS } = wanted
    const [machine, hasSecrets] = [yield* CurrentMachine, yield* isSecret(context)]
    const scene = { ...wanted.scene, covers: hasSecrets ? NO_COVERS : coversIn(wanted.scene, doings, machine) }
    const shared = (order?.call.actions ?? []).flatMap((action) =>
      action.kind === "write" && action.isShared ? action.path : []
    )
    const fs = yield* FileSystem.FileSystem
    for (const folder of shared.filter((path) => path.endsWith("/"))) yield* DurableFile.makeDirectory(fs, folder)
    const grants = {
      ...own,
      reads: wanted.reads ?? own.reads,
      narrowWrites: [...own.narrowWrites, ...shared.map((path) => path.replace(/(?<=.)\/$/, ""))]
    }
    const credentials = credentialsFor(grants.uses, machine, scene.places)
    if (!doings.every(isPlain)) yield* makeCaches(cwd, doings)
    const allowList = yield* allowListFor(context, scene.places)
    const hasGit = doings.some(({ git }) => git.length > 0)
    // A git with no grants starts its hooks in its own sandbox. The record knows whether it has any.
    const runsHooks = wanted.isHook || (hasGit && own === NO_GRANTS && order?.call.actions?.some(isOpaque))
    const purpose = { cwd, grants, credentials, isPlain: doings.every(isPlain) && !runsHooks, hasGit, hasSecrets }
    const { variables: _, lapsed: __, ...viewed } = scene
    const shown = yield* remember(
      ["view", allowList, machineKey(machine), JSON.stringify(purpose), ...Object.values(viewed)],
      lookAround((around) => viewOf(scene, allowList, purpose, around))
    )
    yield* enterPrivate(deskOf(context), shown, argv)

    const runsScripts = !isInert && (runsHooks || !doings.every(isPlain))
    const copies = runsScripts ? yield* copiesFor(context, job, { ...wanted, isHook: runsHooks }, shown) : []
    const view = copies.length === 0 ? shown : { ...shown, copies }
    const real = Object.entries(textsOf(machine.environment)).filter(
      ([name]) =>
        name in environment &&
        (credentials.hasVariable(name) || (hasSecrets && environment[name] === scene.variables[name]))
    )
    const masks = view.standIns.flatMap(({ mask }) => mask ?? [])
    const mayEdit = view.standIns.some(({ isWritable }) => isWritable)
    const isGit = hasGit && own !== NO_GRANTS && !isInert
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
    const runsGit = isGit && doings.some(({ git }) => git.some(({ command }) => command !== "config"))
    // A login in a URL need not be the person's.
    const hasOwnLogin =
      grants.uses.some((use) => use === "git" || use === "gh") && !/\bhttps?:\/\/[^\s/]*@/i.test(argv.join(" "))
    const tools = yield* lookAround((around) => toolVariables(cwd, doings, environment, around))
    return {
      context,
      job,
      policy: {
        view,
        isOffline:
          purpose.isPlain && doings.every(({ actions, needs }) => needs.size === 0 && !actions.some(isContact)),
        usesSsh: grants.uses.some((use) => /^(git|gh|ssh)$/.test(use)),
        hooks: runsGit ? grants.hooks : undefined,
        helpers: grants.helpers,
        logins: grants.logins,
        untouchable:
          runsScripts && scene.places.repositories.length > 0
            ? yield* remember(
                ["untouchable", view],
                Effect.sync(() => untouchableIn(scene, shown, copies))
              )
            : undefined
      },
      command: {
        argv,
        cwd,
        variables: {
          ...textsOf(environment),
          ...Object.fromEntries(real),
          ...(mayEdit && SED_FUNCTION),
          ...tools,
          [HIDDEN_HOME]: settings.home
        }
      },
      granted: { hosts: grants.hosts, sendsTo: grants.sendsTo, hasOwnLogin },
      hasGrants: [grants.hosts, grants.uses, order?.record.hosts ?? [], allowed, copies].some(
        ({ length }) => length > 0
      ),
      meetsPlaceholders: scene.meetsPlaceholders,
      mounted: { session, masks, projects: isInert ? [] : scene.places.projects },
      watched: isInert
        ? undefined
        : {
            job,
            scene,
            view,
            seq: order?.record.seq,
            granted: allowed,
            lapsed: scene.lapsed.filter((each) => !ownToWrite.includes(each) && isVisible(each.real, view))
          },
      lines: yield* standInNotice(deskOf(context), scene, view, doings, cwd),
      configs: doings.every(isPlain)
        ? []
        : scene.places.repositories
            .map((folder) => Path.join(folder, "config"))
            .filter((path) => view.readOnly.includes(path)),
      asksAs: isGit && grants.hooks.length + grants.helpers.length > 0 ? "git" : undefined
    }
  })
