/** `highwater exec`, which speaks to the resident as a client with one tool does. */

import * as Schema from "@effect/schema/Schema"
import { EXEC_CLIENT } from "../model/conversation.js"
import type { EventClient } from "./Client.js"
import { eventReader } from "./events.js"
import { shell } from "./tools.js"

/** What it is told, before its command and after it. */
export const Reply = Schema.Struct({
  verdict: Schema.optional(Schema.Literal("allow", "ask", "deny")),
  /** The question, the refusal, or what the sandbox was in the way of. */
  text: Schema.optional(Schema.String),
  /** The line of shell that runs the command confined. */
  launcher: Schema.optional(Schema.String)
})
export type Reply = typeof Reply.Type

export const EXEC_TOOL = "exec"

export const terminal: EventClient = {
  name: EXEC_CLIENT,
  files: () => [],
  tools: [[EXEC_TOOL, shell("command")]],
  read: eventReader({
    kinds: { before: "before", after: "after", end: "end" },
    originOf: () => "new",
    own: Schema.Unknown
  }),
  answer: (_, { verdict, reason, question, command }): Reply => ({
    verdict,
    text: verdict === "ask" ? question.replace(/ \(with no dialog: .*\)/, "") : reason,
    launcher: command
  }),
  tell: (_, text): Reply => ({ text }),
  noOpinion: (): Reply => ({}),
  canAsk: () => true,
  sharesTerminal: true
}
