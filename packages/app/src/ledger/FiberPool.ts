/** Fibers that are used again. Forking one for each message would be the largest cost of a call after its fsyncs. */

import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Runtime from "effect/Runtime"
import * as Scope from "effect/Scope"

export interface FiberPool {
  /** Work starts once the caller has yielded, in the order given, and ends with the pool's scope at the latest. */
  readonly start: (work: Effect.Effect<unknown>) => void
  /** Runs the effects at once, and gives their results in order. */
  readonly all: <A>(effects: ReadonlyArray<Effect.Effect<A>>) => Effect.Effect<Array<A>>
}

const MOST_IDLE = 256

export const makeFiberPool: Effect.Effect<FiberPool, never, Scope.Scope> = Effect.gen(function* () {
  const fork = Runtime.runFork(yield* Effect.interruptible(Effect.runtime()))
  const fibers = new Set<Fiber.Fiber<void>>()
  const idle: Array<(work: Effect.Effect<unknown>) => void> = []
  yield* Effect.addFinalizer(() => {
    idle.length = 0
    return Fiber.interruptAll([...fibers])
  })

  const nextWork = Effect.async<unknown>((resume) => void idle.push(resume))
  const carryOn = (): Effect.Effect<void> => (idle.length < MOST_IDLE ? waitForMore : Effect.void)
  const waitForMore: Effect.Effect<void> = Effect.flatMap(nextWork, carryOn)

  const start: FiberPool["start"] = (work) => {
    const resume = idle.pop()
    if (resume !== undefined) return resume(work)
    const fiber = fork(Effect.flatMap(work, carryOn), { immediate: false })
    fibers.add(fiber)
    fiber.addObserver(() => fibers.delete(fiber))
  }

  const all = <A>(effects: ReadonlyArray<Effect.Effect<A>>): Effect.Effect<Array<A>> =>
    Effect.async((resume) => {
      const results: Array<A> = []
      let unfinished = effects.length
      const onFailure = (cause: Cause.Cause<never>): void => resume(Effect.failCause(cause))
      effects.forEach((effect, index) => {
        const onSuccess = (value: A): void => {
          results[index] = value
          if (--unfinished === 0) resume(Effect.succeed(results))
        }
        start(Effect.matchCause(effect, { onFailure, onSuccess }))
      })
      if (effects.length === 0) resume(Effect.succeed(results))
    })

  return { start, all }
})
