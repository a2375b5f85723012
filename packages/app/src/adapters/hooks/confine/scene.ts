/** What a command's sandbox has to take account of: its places, and the secrets and protected files in them. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { isWithin, tidy } from "../../../classify/path.js"
import { maskVariables } from "../../../classify/secrets/index.js"
import { hookSettingsOn } from "../../../clients/index.js"
import { makeInspector } from "../../../gate/credentialFiles.js"
import { CurrentMachine } from "../../../gate/CurrentMachine.js"
import { without } from "../../../gate/survey.js"
import { type Action, pathsIn } from "../../../model/Action.js"
import { projectFolders } from "../../../model/HookSettings.js"
import { layersOf } from "../../../policy/Policy.js"
import { noteCommits } from "../../../sandbox/gitChanges.js"
import { isKnown, isPlain } from "../../../sandbox/grants.js"
import { coveredEarlier, coversFor, noteCovered } from "../../../sandbox/standIns/covers.js"
import { standInKey } from "../../../sandbox/standIns/key.js"
import { masksFor } from "../../../sandbox/standIns/masks.js"
import { withoutOutputs } from "../../../sandbox/standIns/outputs.js"
import type { Scene } from "../../../sandbox/view.js"
import { type Context, countAsRead, deskOf, isSecret, type Staging, textsOf } from "./Context.js"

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

export const sceneFor = (context: Context, cwd: string, actions: ReadonlyArray<Action>): Staging<Scene> =>
  Effect.gen(function* () {
    const { gate, settings, session, order } = context
    const [fs, machine, { policy, broken }] = [yield* FileSystem.FileSystem, yield* CurrentMachine, yield* gate.policy]
    if (broken !== undefined) return yield* broken
    const places = yield* gate.confinement.placesFor(session, cwd, actions.flatMap(pathsIn))
    const own = yield* gate.confinement.resolve([settings.home, settings.blobs])
    const named = actions.flatMap((action) =>
      action.kind === "copy" ? action.from : action.kind === "read" || action.kind === "search" ? action.path : []
    )
    const earlier = (yield* coveredEarlier(deskOf(context))) ?? []
    const survey = yield* gate.confinement.survey(places, { named, own, earlier })
    for (const folder of (yield* isSecret(context)) ? [] : survey.tooLarge.slice(0, 1))
      yield* countAsRead(context, "a folder that is too large to look through for credentials", folder)
    for (const project of places.projects) yield* noteCommits(deskOf(context), project)
    const hasSecrets = yield* isSecret(context)
    const key = yield* standInKey(settings.home)
    const holding = (hasSecrets ? [] : yield* coversFor(yield* makeInspector(fs, policy), survey.secrets)).filter(
      ({ file }) => typeof file !== "object" || file.secrets.length > 0
    )
    yield* noteCovered(deskOf(context), holding)
    const found = isPlain({ actions }) ? holding : yield* withoutOutputs(settings.home, key, holding)
    // Only a mount can replace a file.
    const covers = machine.platform === "linux" ? yield* masksFor(settings.home, key, policy, found) : found
    const standIns = hasSecrets ? {} : maskVariables(machine.environment, { names: policy.secretNames }, key)
    const letGo = without(earlier, survey.secrets)
    return {
      meetsPlaceholders: yield* meetsPlaceholders(context, places.projects, order?.call.actions ?? actions),
      places,
      survey,
      own,
      covers,
      variables: { ...textsOf(machine.environment), ...standIns },
      lapsed: hasSecrets ? [] : without(earlier, [...covers.flatMap(({ names }) => names), ...letGo]),
      clients: hookSettingsOn(machine, session),
      policies: layersOf(policy).map(({ source }) => source),
      trustedSockets: policy.trustedSockets
    }
  })
