import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Option from "effect/Option"
import * as Runtime from "effect/Runtime"
import * as Scope from "effect/Scope"

/** Runs handlers beside the read loop, so that one may wait for a frame which the loop has yet to read. */
export interface Dispatcher<E, R> {
  /** Work that is `ordered` waits for the ordered work before it. Other work waits for nothing. */
  readonly add: (work: Effect.Effect<unknown, E, R>, bytes: number, ordered: boolean) => void
  /** Starts what was added. */
  readonly flush: () => void
  /** Roughly the memory that unfinished work holds. */
  readonly backlog: () => number
  /** Fails as the first handler that fails. */
  readonly failure: Effect.Effect<never, E>
  readonly drained: Effect.Effect<void, E>
}

interface Job<E, R> {
  readonly work: Effect.Effect<unknown, E, R>
  readonly weight: number
  readonly ordered: boolean
}

/** A fiber's own weight, so that a flood of tiny frames counts too. */
const FIBER_BYTES = 2048

export const make = <E, R>(
  onProgress: (backlog: number) => void
): Effect.Effect<Dispatcher<E, R>, never, R | Scope.Scope> =>
  Effect.gen(function* () {
    const fork = Runtime.runFork(yield* Effect.interruptible(Effect.runtime<R>()))
    const failed = yield* Deferred.make<never, E>()
    const workers = new Set<Fiber.RuntimeFiber<void, E>>()
    yield* Effect.addFinalizer(() => Fiber.interruptAll([...workers]))
    const ready: Array<Job<E, R>> = []
    /** The ordered jobs that wait behind the one that is running, if one is. */
    let behind: Array<Job<E, R>> | undefined
    let backlog = 0

    const perform = (job: Job<E, R>): Effect.Effect<void, E, R> =>
      Effect.flatMap(job.work, () => {
        onProgress((backlog -= job.weight))
        const following = job.ordered ? behind?.shift() : undefined
        if (following !== undefined) return perform(following)
        if (job.ordered) behind = undefined
        return takeNext()
      })

    const takeNext = (): Effect.Effect<void, E, R> => {
      for (let job; (job = ready.shift()) !== undefined;) {
        if (!job.ordered) return perform(job)
        if (behind === undefined) {
          behind = []
          return perform(job)
        }
        behind.push(job)
      }
      return Effect.void
    }

    let broken = false
    const noteExit = (exit: Exit.Exit<void, E>): void => {
      broken ||= Exit.isFailure(exit)
      if (Exit.isFailure(exit)) Deferred.unsafeDone(failed, Exit.failCause(exit.cause))
    }

    return {
      add: (work, bytes, ordered) => {
        backlog += bytes + FIBER_BYTES
        ready.push({ work, weight: bytes + FIBER_BYTES, ordered })
      },
      // Most handlers never wait, so one fiber does job after job, and another starts only when it is held up.
      flush: () => {
        while (ready.length > 0 && !broken) {
          const worker = fork(takeNext())
          workers.add(worker)
          worker.addObserver((exit) => {
            workers.delete(worker)
            noteExit(exit)
          })
        }
      },
      backlog: () => backlog,
      failure: Deferred.await(failed),
      drained: Effect.suspend(() => Fiber.awaitAll([...workers])).pipe(
        Effect.zipRight(Deferred.poll(failed)),
        Effect.flatMap(Option.getOrElse(() => Effect.void))
      )
    }
  })
