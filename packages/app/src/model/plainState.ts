import type { SessionState } from "highwater/state"

/** What a session in this state has read, for someone who does not know the states' names. */
export const hasRead = ({ taint, untrusted }: SessionState): string => {
  if (taint === "secret") return untrusted ? "a secret and a stranger's text" : "a secret"
  return untrusted ? "a stranger's text, and no secret" : "no secret"
}
