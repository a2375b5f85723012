/** Which sandboxes run, in any session of a home, and which masks each of them has. */

import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import { Processes } from "../../host/Processes.js"
import { Texts } from "../../model/json.js"
import { everySession, notesOf, type Noting } from "../../sandbox/sessionNotes.js"

const Mounted = Schema.Struct({
  session: Schema.String,
  /** The folders in which it could look for a credential. None if no code of a command's runs in it. */
  projects: Texts,
  masks: Texts
})
export type Mounted = typeof Mounted.Type

const mounted = notesOf("mounted", Mounted)

export const noteMounted = (home: string, job: string, note: Mounted): Noting<void> =>
  mounted.write(everySession(home), job, note)

/** The sandboxes that still run. It forgets those that have ended, and the one that `ending` names. */
export const stillMounted = (home: string, ending?: string): Noting<Array<Mounted>> =>
  Effect.gen(function* () {
    const [desk, { isAlive }] = [everySession(home), yield* Processes]
    const running: Array<Mounted> = []
    for (const [job, note] of yield* mounted.all(desk))
      if (job !== ending && isAlive(Number.parseInt(job))) running.push(note)
      else yield* mounted.remove(desk, job)
    return running
  })

const MOST_PLANS = 1024
const plans = Effect.unsafeMakeSemaphore(MOST_PLANS)

/** For a sandbox's plan, from its look at the disk until it is noted here. */
export const whilePlanning: <A, E, R>(effect: Effect.Effect<A, E, R>) => Effect.Effect<A, E, R> = plans.withPermits(1)

/** For a step that must know of every sandbox which could miss what it does. */
export const betweenPlans: <A, E, R>(effect: Effect.Effect<A, E, R>) => Effect.Effect<A, E, R> =
  plans.withPermits(MOST_PLANS)
