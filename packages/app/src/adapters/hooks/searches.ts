/** A search that no sandbox covers is judged by its result. One whose result never comes counts as having read it all. */

import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import { type Context, deskOf, type Staging } from "../../exec/Context.js"
import type { Call } from "../../model/Call.js"
import type { JournalRecord } from "../../model/Record.js"
import { notesOf } from "../../sandbox/sessionNotes.js"

type Conversation = Omit<Context, "order">

const awaited = notesOf("searches", Schema.Int)

export const awaitResult = (
  conversation: Conversation,
  { actions = [] }: Call,
  { seq, confined }: JournalRecord
): Staging<void> =>
  actions.some((action) => action.kind === "search" && (action.isOfGit || confined !== "highwater"))
    ? awaited.write(deskOf(conversation), String(seq), seq)
    : Effect.void

export const resultCame = (
  conversation: Conversation,
  { seq, shows }: JournalRecord,
  isWhole: boolean
): Staging<void> =>
  Effect.gen(function* () {
    if (shows !== "files") return
    if (!isWhole) yield* conversation.gate.conversations.assumeRead(conversation.session, seq)
    yield* awaited.remove(deskOf(conversation), String(seq))
  })

/** For the moment before a call that could send. Nothing tells a result that is late from one that is lost. */
export const giveUpOnResults = (conversation: Conversation): Staging<void> =>
  Effect.gen(function* () {
    const { gate, session } = conversation
    for (const [name, seq] of yield* awaited.all(deskOf(conversation))) {
      yield* gate.conversations.assumeRead(session, seq)
      yield* awaited.remove(deskOf(conversation), name)
    }
  })
