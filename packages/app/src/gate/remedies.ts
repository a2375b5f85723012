/** What a refusal tells the person to do. */

import { SessionId } from "highwater/state"
import { BUILTIN, type Call } from "../model/Call.js"
import { clipped, shellWord } from "../model/printable.js"
import type { Decision } from "../policy/decide.js"
import { allRules } from "../policy/matchRules.js"
import type { Policy } from "../policy/Policy.js"

export interface Advice {
  /** What a person must add to a highwater command to reach this home. */
  readonly homeFlags?: string | undefined
  readonly session?: SessionId | undefined
  readonly client?: SessionId | undefined
}

const freshStart = ({ homeFlags = "", session, client }: Advice, call: Call): string => {
  if (call.session !== undefined && call.session !== session) return "start a new conversation, which begins clean"
  return session === undefined
    ? `close their conversations and run \`highwater session new${client === undefined ? "" : ` --client ${client}`}${homeFlags}\``
    : "close their conversations and start again under another session id"
}

export const remedyFor = (
  policy: Policy,
  call: Call,
  { approval, rule, matched, judged }: Decision,
  advice: Advice
): string => {
  const { homeFlags = "" } = advice
  const undescribed =
    call.server !== BUILTIN && allRules(policy, call.server).length === 0
      ? ` No rule describes this server; \`highwater policy draft ${shellWord(call.server)}${homeFlags}\` writes a start.`
      : ""
  if (judged?.forbidden !== undefined) return "Only the person can do that, outside the agent."
  if (approval !== undefined)
    return `Do not work around this. Tell the person: they can run \`highwater approve ${approval}${homeFlags}\` in their own terminal, and the same call then passes once.${undescribed}`
  if (matched.by.verdict?.verdict === "deny")
    return `This cannot be approved. Only the person can change ${clipped(rule)} in the policy.`
  return `This cannot be approved. The person can ${freshStart(advice, call)}.${undescribed}`
}
