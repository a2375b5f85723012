/** What a command's sandbox has to take account of: its places, and the secrets and protected files in them. */

import * as Effect from "effect/Effect"
import { isWritablePlace } from "../../classify/guarded.js"
import { isWithin, tidy } from "../../classify/path.js"
import { maskVariables } from "../../classify/secrets/index.js"
import { hookSettingsOn } from "../../clients/index.js"
import { CurrentMachine, machineKey } from "../../host/CurrentMachine.js"
import { interned, remember, Workspace } from "../../host/watch/Workspace.js"
import { type Action, isChange, pathsIn } from "../../model/Action.js"
import { projectFolders } from "../../model/HookSettings.js"
import { layersOf, type Policy } from "../../policy/Policy.js"
import { isKnown, isPlain } from "../../sandbox/grants.js"
import { coveredEarlier, currentCovers, noteCovered } from "../../sandbox/standIns/covers.js"
import { standInKey } from "../../sandbox/standIns/key.js"
import { masksFor } from "../../sandbox/standIns/masks.js"
import { withoutOutputs } from "../../sandbox/standIns/outputs.js"
import type { Scene } from "../../sandbox/view.js"
import { newInHome } from "../../workspace/newFolders.js"
import { type Survey, without } from "../../workspace/scan.js"
import { type Context, deskOf, isSecret, type Staging, textsOf } from "../Context.js"
import { noteCommits } from "../gitChanges.js"
import { whilePlanning } from "../standIns/mounted.js"

const meetsPlaceholders = (
  { gate, session }: Context,
  projects: ReadonlyArray<string>,
  actions: ReadonlyArray<Action>
): Staging<boolean> =>
  Effect.gen(function* () {
    if (!isKnown({ actions })) return false
    const folders = projectFolders(hookSettingsOn(yield* CurrentMachine, session))
    // Such a write of a whole project is a chmod -R, or its like.
    const written = isPlain({ actions })
      ? actions.flatMap((action) => (action.kind === "write" ? action.path : []))
      : []
    const whole = yield* gate.confinement.resolve([
      ...written,
      ...actions.flatMap((action) =>
        action.kind === "copy" ? action.from : action.kind === "read" && action.below ? action.path : []
      )
    ])
    return (
      whole.some((path) => projects.some((project) => isWithin(project, path))) ||
      actions.some(
        (action) =>
          action.kind === "write" &&
          action.makes === "folder" &&
          folders.some((name) => tidy(action.path).endsWith(`/${name}`))
      )
    )
  })

type Conversation = Omit<Context, "order">

const NONE: ReadonlyArray<never> = []

/** The covers of the files that hold a secret now. `runsScripts` is for a line that may remove a build's output. */
const coversIn = (context: Conversation, policy: Policy, key: Uint8Array, { secrets }: Survey, runsScripts: boolean) =>
  Effect.gen(function* () {
    const [{ home }, all] = [context.settings, yield* currentCovers(policy, secrets)]
    const holding = yield* remember(
      ["holding", all],
      Effect.sync(() => all.filter(({ file }) => typeof file !== "object" || file.secrets.length > 0))
    )
    yield* noteCovered(deskOf(context), holding)
    const found = runsScripts ? yield* withoutOutputs(home, key, holding) : holding
    // Only a mount can replace a file.
    return (yield* CurrentMachine).platform === "linux" ? yield* masksFor(home, key, policy, found) : found
  })

/** Starts the scan in the background, and makes the masks if asked to, so that the first command waits for neither. */
export const scanAhead = (conversation: Conversation, cwd: string, isConfined: boolean): Staging<void> => {
  const { gate, settings, session } = conversation
  const scan = Effect.gen(function* () {
    const [{ policy }, { confinement }] = [yield* gate.policy, gate]
    const own = yield* confinement.resolve([settings.home, settings.blobs])
    const survey = yield* confinement.survey(yield* confinement.placesFor(session, cwd, []), { named: [], own })
    yield* currentCovers(policy, survey.secrets)
    if (!isConfined || policy.settings.confine === "never" || (yield* confinement.stateOf(session)).taint === "secret")
      return
    // A step that writes what it has read is remembered only once it has found nothing to write.
    const cover = Effect.flatMap(standInKey(settings.home), (key) => coversIn(conversation, policy, key, survey, false))
    yield* Effect.repeatN(Effect.uninterruptible(whilePlanning(cover)), 1)
  })
  return Effect.flatMap(Workspace, (workspace) => workspace.prefetch(scan))
}

/** While nothing changes, each of its members is the same object as before. */
export const sceneFor = (context: Context, cwd: string, actions: ReadonlyArray<Action>): Staging<Scene> =>
  Effect.gen(function* () {
    const { gate, settings, session, order } = context
    const [machine, { policy, broken }] = [yield* CurrentMachine, yield* gate.policy]
    if (broken !== undefined) return yield* broken
    const places = yield* gate.confinement.placesFor(session, cwd, actions.flatMap(pathsIn))
    const own = interned(yield* gate.confinement.resolve([settings.home, settings.blobs]))
    const named = actions.flatMap((action) =>
      action.kind === "copy" ? action.from : action.kind === "read" || action.kind === "search" ? action.path : []
    )
    // A folder that was opened to the whole line is in sight of its scripts.
    for (const action of order?.call.actions ?? [])
      if (action.kind === "write" && action.isShared) named.push(action.path)
    const earlier = (yield* coveredEarlier(deskOf(context))) ?? NONE
    const touched = yield* gate.confinement.resolve(
      actions.flatMap((action) => (isChange(action) || action.kind === "list" ? action.path : []))
    )
    const seesHome = touched.some(
      (path) => (isWithin(path, places.userHome) || isWithin(places.userHome, path)) && !isWritablePlace(path, places)
    )
    const survey = yield* gate.confinement.survey(places, { named, own, earlier, seesHome })
    for (const project of places.projects) yield* noteCommits(deskOf(context), project)
    const [hasSecrets, key] = [yield* isSecret(context), yield* standInKey(settings.home)]
    const covers = hasSecrets ? NONE : yield* coversIn(context, policy, key, survey, !isPlain({ actions }))
    const variables = (): Scene["variables"] => ({
      ...textsOf(machine.environment),
      ...(hasSecrets ? {} : maskVariables(machine.environment, { names: policy.secretNames }, key))
    })
    const lapsed = (): Scene["lapsed"] =>
      interned(without(earlier, [...covers.flatMap(({ names }) => names), ...without(earlier, survey.secrets)]))
    return {
      meetsPlaceholders: yield* meetsPlaceholders(context, places.projects, order?.call.actions ?? actions),
      newInHome: interned(yield* newInHome(touched, places)),
      places,
      survey,
      own,
      covers,
      variables: yield* remember(["variables", policy, key, hasSecrets, machineKey(machine)], Effect.sync(variables)),
      lapsed: hasSecrets ? NONE : yield* remember(["lapsed", earlier, covers, survey.secrets], Effect.sync(lapsed)),
      clients: interned(hookSettingsOn(machine, session)),
      policies: interned(layersOf(policy).map(({ source }) => source)),
      trustedSockets: interned((yield* gate.policyIn(session)).trustedSockets)
    }
  })
