import { type Label, SessionState } from "highwater/state"

export const raises = (state: SessionState, label: Label): boolean =>
  !SessionState.equals(state, SessionState.raise(state, label))
