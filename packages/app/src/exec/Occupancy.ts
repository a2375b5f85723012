/** An enclosure from the moment that a command joins it until it is empty again. For that long it is watched. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Clock from "effect/Clock"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { remember } from "../host/watch/Workspace.js"
import type { Failure } from "../model/causes.js"
import { identities } from "../sandbox/identity.js"
import type { Enclosure } from "../sandbox/Sandbox.js"
import { deskOf, type Staging } from "./Context.js"
import type { Job } from "./Job.js"
import { checkRunning } from "./running.js"
import type { HookServices } from "./Settings.js"
import { noteMounted, stillMounted } from "./standIns/mounted.js"
import { beginWatch, dropWatch } from "./watch.js"

export interface Occupancy {
  /** The name of its notes. */
  readonly id: string
  readonly enclosure: Enclosure
  readonly since: number
  /** Each that has joined, the oldest first. */
  readonly jobs: Array<Job>
  /** Those whose own command has not ended. */
  readonly running: Set<Job>
  /** Done once it may not go on. */
  readonly stopped: Deferred.Deferred<void>
  readonly check: (isThorough: boolean) => Effect.Effect<void>
  /** Checks it if a watched file has changed. */
  readonly recheck: Effect.Effect<void>
  /** Removes its notes, where no command has run in it. */
  readonly abandon: Staging<unknown>
}

const POLL_MILLIS = 100

const NOTHING: ReadonlyArray<string> = []

let count = 0

export const occupy = (
  enclosure: Enclosure,
  first: Job
): Effect.Effect<Occupancy, Failure, HookServices | Scope.Scope> =>
  Effect.gen(function* () {
    const [id, desk, since] = [`${enclosure.id}.${++count}`, deskOf(first.context), yield* Clock.currentTimeMillis]
    const [jobs, running, stopped] = [[first], new Set<Job>(), yield* Deferred.make<void>()]
    yield* noteMounted(desk.home, id, { ...first.mounted, masks: [] })
    const paths = first.watched === undefined ? NOTHING : yield* beginWatch(desk, id, first.watched, enclosure.isByName)
    const [fs, inTurn] = [yield* FileSystem.FileSystem, (yield* Effect.makeSemaphore(1)).withPermits(1)]
    const look = remember(["watched files", paths], Effect.map(identities(fs, paths), JSON.stringify))
    let seen = yield* look
    const hasChanged = Effect.map(look, (now) => seen !== (seen = now))
    const stop = Effect.zipRight(Deferred.succeed(stopped, undefined), enclosure.stop)
    const check = (isThorough: boolean): Effect.Effect<void> =>
      Effect.suspend(() =>
        Effect.unlessEffect(stop, checkRunning([...running].at(-1) ?? jobs.at(-1) ?? first, id, isThorough))
      ).pipe(Effect.uninterruptible)
    const recheck = inTurn(Effect.whenEffect(check(false), hasChanged))
    yield* Effect.forkScoped(Effect.interruptible(Effect.forever(Effect.delay(recheck, POLL_MILLIS))))
    const abandon = Effect.zipRight(dropWatch(desk, id), stillMounted(desk.home, id))
    return {
      abandon,
      id,
      enclosure,
      since,
      jobs,
      running,
      stopped,
      check: (isThorough) => inTurn(check(isThorough)),
      recheck
    }
  })
