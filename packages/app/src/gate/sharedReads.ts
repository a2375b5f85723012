/** Messages that arrived together can share one look at the policy, the pointer and the disk's links. Later ones look again. */

import * as Effect from "effect/Effect"
import * as FiberRef from "effect/FiberRef"

/** Holds a new token for each batch of messages. */
const batch = FiberRef.unsafeMake<object | undefined>(undefined)

/** Each must run in a fiber that does nothing outside a batch. */
export const asOneBatch = <A>(effects: ReadonlyArray<Effect.Effect<A>>): Array<Effect.Effect<A>> => {
  const join = FiberRef.set(batch, {})
  return effects.map((effect) => Effect.flatMap(join, () => effect))
}

export const oncePerBatch = <A, E>(read: Effect.Effect<A, E>): Effect.Effect<A, E> => {
  let last: { readonly token: object; readonly value: Effect.Effect<A> } | undefined
  return Effect.withFiberRuntime((fiber) => {
    const token = fiber.getFiberRef(batch)
    if (token === undefined) return read
    return last?.token === token
      ? last.value
      : Effect.flatMap(read, (value) => (last = { token, value: Effect.succeed(value) }).value)
  })
}
