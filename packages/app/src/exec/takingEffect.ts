/** Whether a client heeds the rewrite that confines a command. Once it has not, highwater asks instead in that conversation. */

import { hash } from "node:crypto"
import * as Schema from "@effect/schema/Schema"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { everySession, notesOf } from "../sandbox/sessionNotes.js"
import { type Context, deskOf, type Staging } from "./Context.js"

type Conversation = Omit<Context, "order">

const replacements = notesOf("replaced", Schema.Boolean)
const starts = notesOf("started", Schema.Boolean)
/** By client and project, since a project's settings can turn the client's own sandbox on. */
const trials = notesOf("trials", Schema.Struct({ at: Schema.Number, hasPassed: Schema.Boolean, tries: Schema.Int }))

/** An upgrade of the client may change the outcome. */
const TRIAL_HOLDS_MILLIS = 24 * 60 * 60 * 1000
/** A trial may fail by chance, as on a busy machine. Each makes a command longer, which the client may ask about. */
const MOST_TRIES = 3

const trialName = ({ gate, session }: Conversation): Staging<string> =>
  Effect.map(gate.confinement.openingOf(session), (opening) =>
    hash("sha256", `${session.replace(/-.*/, "")} ${opening?.directory}`)
  )

const noteTrial = (conversation: Conversation, hasPassed: boolean, tries: number): Staging<void> =>
  Effect.flatMap(Effect.zip(trialName(conversation), Clock.currentTimeMillis), ([name, at]) =>
    trials.write(everySession(conversation.settings.home), name, { at, hasPassed, tries })
  )

const latestTrial = (conversation: Conversation) =>
  Effect.gen(function* () {
    const trial = yield* trials.read(everySession(conversation.settings.home), yield* trialName(conversation))
    return trial && Math.abs((yield* Clock.currentTimeMillis) - trial.at) < TRIAL_HOLDS_MILLIS ? trial : undefined
  })

export const hasPassedTrial = (conversation: Conversation): Staging<boolean> =>
  Effect.map(latestTrial(conversation), (trial) => trial?.hasPassed === true)

/** False if no further trial is due. */
export const beginTrial = (conversation: Conversation): Staging<boolean> =>
  Effect.gen(function* () {
    const tries = (yield* latestTrial(conversation))?.tries ?? 0
    if (tries < MOST_TRIES) yield* noteTrial(conversation, false, tries + 1)
    return tries < MOST_TRIES
  })

export const noteTrialPassed = (conversation: Conversation): Staging<void> => noteTrial(conversation, true, 0)

export const noteStart = (conversation: Conversation, seq: number): Staging<void> =>
  starts.write(deskOf(conversation), String(seq), true)

export const hasStarted = (conversation: Conversation, seq: number): Staging<boolean> =>
  Effect.map(starts.read(deskOf(conversation), String(seq)), Boolean)

export const noteReplaced = (conversation: Conversation): Staging<void> =>
  Effect.zipRight(replacements.write(deskOf(conversation), "rewrite", true), noteTrial(conversation, false, 0))

export const wasReplaced = (conversation: Conversation): Staging<boolean> =>
  Effect.map(replacements.read(deskOf(conversation), "rewrite"), Boolean)
