/** Which command a socket belongs to. The kernel says which enclosure holds it, so no command can pass for one with a grant. */

import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { type Holder, procOf } from "./holder.js"
import { hasOpen, linkInProc, numbersInProc, readProc } from "./proc.js"

/** It tells apart the commands of one enclosure, which all have the same rights. */
export const JOB_VARIABLE = "HIGHWATER_JOB"

export interface Owner {
  /** The name of its mount namespace. */
  readonly space: string
  /** Its own /proc, if it has processes of its own. */
  readonly proc: string | undefined
  /** Those of the commands that were started in it. */
  readonly tokens: ReadonlyArray<string>
}

export interface Owners {
  readonly add: (owner: Owner) => Effect.Effect<void, never, Scope.Scope>
  /** Takes the link that /proc shows for a socket. */
  readonly of: (socket: string) => string | undefined
}

export const makeOwners = (holder: Holder): Owners => {
  const all = new Set<Owner>()
  return {
    add: (owner) =>
      Effect.suspend(() => (all.add(owner), Effect.addFinalizer(() => Effect.sync(() => all.delete(owner))))),
    of: (socket) => {
      // The youngest process is the likeliest.
      const process = [...[...all].flatMap(({ proc }) => proc ?? []), procOf(holder)]
        .flatMap((proc) =>
          numbersInProc(proc)
            .reverse()
            .map((pid) => `${proc}/${pid}`)
        )
        .find((each) => hasOpen(each, socket))
      if (process === undefined) return undefined
      const [space, variables] = [linkInProc(`${process}/ns/mnt`), readProc(`${process}/environ`)]
      const { tokens = [] } = [...all].find((owner) => owner.space === space) ?? {}
      return tokens.findLast((token) => variables.includes(`${JOB_VARIABLE}=${token}\0`)) ?? tokens.at(-1)
    }
  }
}
