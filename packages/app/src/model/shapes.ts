/** Guards for the JSON that highwater itself stores. A hook reads it at each start, where Schema would cost a third. */

import { isObject } from "./json.js"

export type Guard<A> = (value: unknown) => value is A

export const text = (value: unknown): value is string => typeof value === "string"
export const flag = (value: unknown): value is boolean => typeof value === "boolean"
export const count = (value: unknown): value is number => typeof value === "number"

export const oneOf =
  <const A>(...values: ReadonlyArray<A>): Guard<A> =>
  (value): value is A =>
    values.some((each) => each === value)

export const either =
  <A, B>(a: Guard<A>, b: Guard<B>): Guard<A | B> =>
  (value): value is A | B =>
    a(value) || b(value)

export const optional = <A>(guard: Guard<A>): Guard<A | undefined> => either(oneOf(undefined), guard)

export const listOf =
  <A>(item: Guard<A>): Guard<ReadonlyArray<A>> =>
  (value): value is ReadonlyArray<A> =>
    Array.isArray(value) && value.every(item)

export const mapOf =
  <A>(item: Guard<A>): Guard<Readonly<Record<string, A>>> =>
  (value): value is Readonly<Record<string, A>> =>
    isObject(value) && Object.values(value).every(item)

export const struct = <A>(fields: { readonly [Key in keyof A]: Guard<A[Key]> }): Guard<A> => {
  const guards = Object.entries<Guard<unknown>>(fields)
  return (value): value is A => isObject(value) && guards.every(([key, guard]) => guard(value[key]))
}

export const texts = listOf(text)
export const label = struct({ class: oneOf("public", "private", "secret"), untrusted: flag })
