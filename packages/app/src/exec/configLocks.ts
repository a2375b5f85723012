/** git makes a lock before it finds that it cannot write its config, and a script may say nothing of that. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { Workspace } from "../host/watch/Workspace.js"
import { identities } from "../sandbox/identity.js"

/** It gives the step that tells which of these configs git has meanwhile tried to write in vain. */
export const watchConfigs = (
  configs: ReadonlyArray<string>
): Effect.Effect<Effect.Effect<Array<string>>, never, FileSystem.FileSystem | Scope.Scope> =>
  Effect.gen(function* () {
    const [fs, { onEntry }, locked] = [yield* FileSystem.FileSystem, yield* Workspace, new Set<string>()]
    const before = yield* identities(fs, configs)
    for (const path of configs) yield* onEntry(`${path}.lock`, () => locked.add(path))
    return Effect.map(identities(fs, configs), (now) => [...locked].filter((path) => now[path] === before[path]))
  })
