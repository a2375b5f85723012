/** A call that a hook has decided already is recorded once, in its conversation's session. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import type { AdmitOptions } from "../../gate/admit.js"
import type { Gate, GateError } from "../../gate/Gate.js"
import { makeTakeAnnouncement } from "../../gate/handoff.js"
import type { Ticket } from "../../gate/Ticket.js"
import type { Call } from "../../model/Call.js"
import { textField } from "../../model/json.js"

export type Admit = (call: Call, options: AdmitOptions, params: unknown) => Effect.Effect<Ticket, GateError>

/** The id that the client gave the hook too. */
const idIn = (params: unknown): string | undefined =>
  textField(params, "_meta", "claudecode/toolUseId") ?? textField(params, "_meta", "callId")

export const makeAdmit = (
  gate: Gate,
  home: string,
  client: string
): Effect.Effect<Admit, never, FileSystem.FileSystem> =>
  Effect.map(FileSystem.FileSystem, (fs) => {
    const takeAnnouncement = makeTakeAnnouncement(fs, home, client)
    return (call, options, params) => {
      // A further round of a call stays in the session of the first.
      if (options.resumes?.named) return gate.admit({ ...call, session: options.resumes.session }, options)
      return Effect.flatMap(
        takeAnnouncement({ tool: call.tool, arguments: call.arguments, id: idIn(params) }),
        (found) => (found === undefined ? gate.admit(call, options) : gate.adopt(call, options, found))
      )
    }
  })
