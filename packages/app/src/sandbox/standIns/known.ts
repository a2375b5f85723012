/** Whether a result holds the real value of a secret that we know of. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { secretsInVariables, telltales } from "../../classify/secrets/index.js"
import { CurrentMachine } from "../../host/CurrentMachine.js"
import { Recent } from "../../host/watch/Recent.js"
import { remember } from "../../host/watch/Workspace.js"
import type { Policy } from "../../policy/Policy.js"
import { makeInspector } from "../../workspace/credentialFiles.js"
import type { Secret } from "../../workspace/scan.js"
import { isWhole } from "./covers.js"

const MOST_REMEMBERED = 10_000

/** In memory only. A file that is gone keeps its entry, since its values may still turn up, as in git's history. */
const lastValues = new Recent<ReadonlyArray<string>>(MOST_REMEMBERED)

const valuesIn = Effect.fnUntraced(function* (policy: Policy, files: ReadonlyArray<Secret>) {
  const { inspect } = yield* makeInspector(yield* FileSystem.FileSystem, policy)
  const valuesOf = (secret: Secret) =>
    Effect.map(inspect(secret.path, secret.real, isWhole(secret)), (file) => ({
      path: secret.path,
      values:
        file === "absent"
          ? (lastValues.get(secret.real) ?? [])
          : lastValues.set(secret.real, typeof file === "object" ? telltales(file.secrets) : [])
    }))
  const listed = files.filter(({ path }) => policy.secretPaths(path, { directories: [], disk: {} }) !== false)
  return yield* Effect.forEach(listed, valuesOf, { concurrency: 8 })
})

/** The file or the variable whose value one of the texts holds. What `given` holds too is no news to the model. */
export const knownSecretIn = (
  policy: Policy,
  files: ReadonlyArray<Secret>,
  texts: ReadonlyArray<string>,
  given: ReadonlyArray<string>
): Effect.Effect<string | undefined, never, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const [text, input] = [texts.join("\n"), given.join("\n")]
    const isShown = (values: ReadonlyArray<string>): boolean =>
      values.some((value) => text.includes(value) && !input.includes(value))
    const known = yield* remember(["known values", policy, files], valuesIn(policy, files))
    const variable = secretsInVariables((yield* CurrentMachine).environment, { names: policy.secretNames }).find(
      (each) => isShown(telltales([each]))
    )
    return known.find(({ values }) => isShown(values))?.path ?? (variable && `the variable ${variable.name}`)
  })
