import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Option from "effect/Option"
import * as Runtime from "effect/Runtime"
import * as Scope from "effect/Scope"

/** Runs handlers beside the read loop, so that one may wait for a frame which the loop has yet to read. */
export interface Dispatcher<E, R> {
  /** Starts at once. Work that is `ordered` first waits for the ordered work before it. */
  readonly start: (work: Effect.Effect<unknown, E, R>, bytes: number, ordered: boolean) => void
  /** Roughly the memory that unfinished work holds. */
  readonly backlog: () => number
  /** Fails as the first handler that fails. */
  readonly failure: Effect.Effect<never, E>
  readonly drained: Effect.Effect<void, E>
}

/** A fiber's own weight, so that a flood of tiny frames counts too. */
const FIBER_BYTES = 2048

export const make = <E, R>(
  onProgress: (backlog: number) => void
): Effect.Effect<Dispatcher<E, R>, never, R | Scope.Scope> =>
  Effect.gen(function* () {
    const fork = Runtime.runFork(yield* Effect.interruptible(Effect.runtime<R>()))
    const failed = yield* Deferred.make<never, E>()
    const running = new Set<Fiber.RuntimeFiber<unknown, E>>()
    yield* Effect.addFinalizer(() => Fiber.interruptAll([...running].reverse()))
    let lastOrdered: Fiber.RuntimeFiber<unknown, E> | undefined
    let backlog = 0

    const noteFailure = (exit: Exit.Exit<unknown, E>): void => {
      if (Exit.isFailure(exit)) Deferred.unsafeDone(failed, Exit.failCause(exit.cause))
    }

    const start: Dispatcher<E, R>["start"] = (work, bytes, ordered) => {
      const before = ordered && lastOrdered !== undefined && running.has(lastOrdered) ? lastOrdered : undefined
      const fiber = fork(before === undefined ? work : Effect.zipRight(Effect.flatten(before.await), work))
      const exit = fiber.unsafePoll()
      if (exit !== null) return noteFailure(exit)
      if (ordered) lastOrdered = fiber
      running.add(fiber)
      backlog += bytes + FIBER_BYTES
      fiber.addObserver((exit) => {
        running.delete(fiber)
        backlog -= bytes + FIBER_BYTES
        noteFailure(exit)
        onProgress(backlog)
      })
    }

    return {
      start,
      backlog: () => backlog,
      failure: Deferred.await(failed),
      drained: Effect.suspend(() => Fiber.awaitAll([...running])).pipe(
        Effect.zipRight(Deferred.poll(failed)),
        Effect.flatMap(Option.getOrElse(() => Effect.void))
      )
    }
  })
