/** How a member's policy is joined to its base. */

import type { Sends, Verdict } from "../model/Record.js"

/** Each from the loosest to the strictest. */
export const ORDER = {
  class: ["public", "private", "secret"],
  untrusted: [false, true],
  sends: ["none", "trusted", "public"],
  verdict: ["allow", "ask", "deny"],
  mode: ["observe", "enforce"],
  confine: ["never", "always"],
  covers: ["destination", "call"],
  trusted: [true, false]
} as const

export const stricter =
  <A>(order: ReadonlyArray<A>) =>
  (a: A, b: A): A =>
    order.indexOf(b) > order.indexOf(a) ? b : a

export const stricterVerdict = stricter<Verdict>(ORDER.verdict)
export const stricterSends = stricter<Sends>(ORDER.sends)

/**
 * Where both set a value, the stricter counts, and where one does, that one. `floor` is given under a locked key: it
 * is what the base alone gives when it sets nothing, and a member's value then counts only if it is stricter.
 */
export const join = <A>(
  pick: (a: A, b: A) => A,
  base: A | undefined,
  member: A | undefined,
  floor?: A
): A | undefined => {
  if (member === undefined) return base
  if (base !== undefined) return pick(base, member)
  return floor === undefined || pick(floor, member) === member ? member : undefined
}
