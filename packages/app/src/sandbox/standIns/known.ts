/** Whether a result holds the real value of a secret that we know of. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { secretsInVariables, telltales } from "../../classify/secrets/index.js"
import { makeInspector } from "../../gate/credentialFiles.js"
import { CurrentMachine } from "../../gate/CurrentMachine.js"
import type { Secret } from "../../gate/survey.js"
import type { Policy } from "../../policy/Policy.js"
import { isWhole } from "./covers.js"

const MOST_REMEMBERED = 10_000

/** In memory only. A file that is gone keeps its entry, since its values may still turn up, as in git's history. */
const remembered = new Map<string, { readonly version: string; readonly values: ReadonlyArray<string> }>()

/** The file or the variable whose value one of the texts holds. What `given` holds too is no news to the model. */
export const knownSecretIn = (
  policy: Policy,
  files: ReadonlyArray<Secret>,
  texts: ReadonlyArray<string>,
  given: ReadonlyArray<string>
): Effect.Effect<string | undefined, never, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const [fs, { environment }] = [yield* FileSystem.FileSystem, yield* CurrentMachine]
    const { inspect } = yield* makeInspector(fs, policy)
    const valuesOf = Effect.fnUntraced(function* (secret: Secret) {
      const [info, before] = [yield* Effect.option(fs.stat(secret.real)), remembered.get(secret.real)]
      if (Option.isNone(info)) return before?.values ?? []
      const version = JSON.stringify([info.value.ino, info.value.mtime, Number(info.value.size), policy.hash])
      if (before?.version === version) return before.values
      const file = yield* inspect(secret.path, secret.real, isWhole(secret))
      const values = typeof file === "object" ? telltales(file.secrets) : []
      if (remembered.size >= MOST_REMEMBERED) remembered.clear()
      remembered.set(secret.real, { version, values })
      return values
    })
    const [text, input] = [texts.join("\n"), given.join("\n")]
    const isShown = (values: ReadonlyArray<string>): boolean =>
      values.some((value) => text.includes(value) && !input.includes(value))
    const all = yield* Effect.forEach(files, valuesOf, { concurrency: 8 })
    const variable = secretsInVariables(environment, { names: policy.secretNames }).find((each) =>
      isShown(telltales([each]))
    )
    return files[all.findIndex(isShown)]?.path ?? (variable && `the variable ${variable.name}`)
  })
