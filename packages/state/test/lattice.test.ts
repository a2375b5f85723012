import { expect, it } from "@effect/vitest"
import * as fc from "effect/FastCheck"
import { SessionId, SessionState } from "highwater/state"

const label = fc.record({ class: fc.constantFrom("public", "private", "secret"), untrusted: fc.boolean() })

it("no sequence of labels lowers a state, and the state is their highest", () => {
  fc.assert(
    fc.property(fc.array(label), (labels) => {
      let state = SessionState.initial
      for (const next of labels) {
        const raised = SessionState.raise(state, next)
        expect(SessionState.covers(raised, state)).toBe(true)
        expect(SessionState.covers(state, raised)).toBe(SessionState.equals(state, raised))
        state = raised
      }
      expect(state).toEqual({
        taint: labels.some((each) => each.class === "secret") ? "secret" : "private",
        untrusted: labels.some((each) => each.untrusted)
      })
    }),
    { seed: 1 }
  )
})

it("a session id is safe as a file name", () => {
  expect(["a", "0.b_c-d", "a".repeat(128)].filter((id) => !SessionId.is(id))).toEqual([])
  expect(["", "..", ".a", "-a", "a/b", "A", "a\n", "a".repeat(129)].filter((id) => SessionId.is(id))).toEqual([])
})
