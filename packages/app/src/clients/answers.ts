/** The form of answer that Claude Code began, and that most clients take. */

import type { Answer } from "./Client.js"
import type { BeforeEvent, HookEvent } from "./events.js"

export const deciding = ({ input }: BeforeEvent, { verdict, reason, question, command }: Answer): unknown => {
  const decision =
    verdict === "allow"
      ? undefined
      : { permissionDecision: verdict, permissionDecisionReason: verdict === "ask" ? question : reason }
  const updatedInput = command === undefined ? undefined : { ...input, command }
  return (
    (decision ?? updatedInput) && { hookSpecificOutput: { hookEventName: "PreToolUse", ...decision, updatedInput } }
  )
}

export const telling = ({ name }: HookEvent, text: string, isForPerson: boolean): unknown => ({
  systemMessage: isForPerson ? text : undefined,
  hookSpecificOutput: { hookEventName: name, additionalContext: text }
})
