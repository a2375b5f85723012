import type { Label } from "./Label.js"

/** A session's high-water mark. It is never public, since the user's own prompt is private. */
export interface SessionState {
  readonly taint: "private" | "secret"
  readonly untrusted: boolean
}

const initial: SessionState = { taint: "private", untrusted: false }

export const SessionState = {
  initial,
  raise: (current: SessionState, label: Label): SessionState => ({
    taint: current.taint === "secret" || label.class === "secret" ? "secret" : "private",
    untrusted: current.untrusted || label.untrusted
  }),
  /** Whether `a` is at least as high as `b` in both values. */
  covers: (a: SessionState, b: SessionState): boolean =>
    (a.taint === "secret" || b.taint === "private") && (a.untrusted || !b.untrusted),
  equals: (a: SessionState, b: SessionState): boolean => a.taint === b.taint && a.untrusted === b.untrusted,
  toLabel: (state: SessionState): Label => ({ class: state.taint, untrusted: state.untrusted }),
  describe: (state: SessionState): string => (state.untrusted ? `${state.taint}, untrusted` : state.taint)
}
