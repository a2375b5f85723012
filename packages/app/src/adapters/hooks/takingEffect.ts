/** Whether an order to confine takes effect. Where one has not, highwater asks instead for the rest of the conversation. */

import { hash } from "node:crypto"
import * as Schema from "@effect/schema/Schema"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { everySession, notesOf } from "../../sandbox/sessionNotes.js"
import { type Context, deskOf, type Staging } from "./confine/stage.js"

type Conversation = Omit<Context, "order">

const failures = notesOf("failed", Schema.String)
const starts = notesOf("started", Schema.Boolean)
/** By client and project, since a project's settings can turn the client's own sandbox on. */
const trials = notesOf("trials", Schema.Struct({ at: Schema.Number, hasPassed: Schema.Boolean }))

/** An upgrade of the client may change the outcome. */
const TRIAL_HOLDS_MILLIS = 24 * 60 * 60 * 1000

const trialName = ({ gate, session }: Conversation): Staging<string> =>
  Effect.map(gate.confinement.openingOf(session), (opening) =>
    hash("sha256", `${session.replace(/-.*/, "")} ${opening?.directory}`)
  )

const noteTrial = (conversation: Conversation, hasPassed: boolean): Staging<void> =>
  Effect.flatMap(Effect.zip(trialName(conversation), Clock.currentTimeMillis), ([name, at]) =>
    trials.write(everySession(conversation.settings.home), name, { at, hasPassed })
  )

/** Undefined if a trial is due. */
export const hasPassedTrial = (conversation: Conversation): Staging<boolean | undefined> =>
  Effect.gen(function* () {
    const trial = yield* trials.read(everySession(conversation.settings.home), yield* trialName(conversation))
    return trial && Math.abs((yield* Clock.currentTimeMillis) - trial.at) < TRIAL_HOLDS_MILLIS
      ? trial.hasPassed
      : undefined
  })

export const noteTrialBegun = (conversation: Conversation): Staging<void> => noteTrial(conversation, false)

export const noteTrialPassed = (conversation: Conversation): Staging<void> => noteTrial(conversation, true)

export const noteStart = (conversation: Conversation, seq: number): Staging<void> =>
  starts.write(deskOf(conversation), String(seq), true)

export const hasStarted = (conversation: Conversation, seq: number): Staging<boolean> =>
  Effect.map(starts.read(deskOf(conversation), String(seq)), Boolean)

export const noteFailure = (conversation: Conversation, why: string): Staging<void> =>
  Effect.zipRight(failures.write(deskOf(conversation), "why", why), noteTrial(conversation, false))

export const whyFailed = (conversation: Conversation): Staging<string | undefined> =>
  failures.read(deskOf(conversation), "why")
