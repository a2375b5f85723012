/** Messages that arrived together can share one look at the policy, the pointer and the disk. Later ones look again. */

import * as Effect from "effect/Effect"

/** The batch that each fiber works for. Setting a FiberRef would copy all of a fiber's others for each message. */
const batches = new WeakMap<object, object>()

/** Each must run in a fiber that does nothing outside a batch. */
export const asOneBatch = <A>(effects: ReadonlyArray<Effect.Effect<A>>): Array<Effect.Effect<A>> => {
  const token = {}
  return effects.map((effect) =>
    Effect.withFiberRuntime((fiber) => {
      batches.set(fiber, token)
      return effect
    })
  )
}

/** Reads once for each key in a batch. */
export const sharedByKey = <A, E>(): ((key: string, read: Effect.Effect<A, E>) => Effect.Effect<A, E>) => {
  let last: { readonly token: object; readonly values: Map<string, Effect.Effect<A>> } | undefined
  return (key, read) =>
    Effect.withFiberRuntime((fiber) => {
      const token = batches.get(fiber)
      if (token === undefined) return read
      if (last?.token !== token) last = { token, values: new Map() }
      const { values } = last
      return values.get(key) ?? Effect.tap(read, (value) => void values.set(key, Effect.succeed(value)))
    })
}

export const oncePerBatch = <A, E>(read: Effect.Effect<A, E>): Effect.Effect<A, E> => sharedByKey<A, E>()("", read)
