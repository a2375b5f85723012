/** Where one shell runs all of a conversation's commands, no event says which directory the last one left it in. */

import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import { type Context, deskOf, type Staging } from "../../exec/Context.js"
import { lookAround } from "../../host/consult.js"
import { type Call, commandOf } from "../../model/Call.js"
import type { JournalRecord } from "../../model/Record.js"
import { notesOf } from "../../sandbox/sessionNotes.js"

type Conversation = Omit<Context, "order">

/** The directory now, and the one that each running command may end in. */
const directories = notesOf("directories", Schema.String)

export const shellDirectory = (conversation: Conversation): Staging<string | undefined> =>
  directories.read(deskOf(conversation), "now")

/** A confined command has a shell of its own. */
export const expectMove = (conversation: Conversation, call: Call, { seq, confined }: JournalRecord): Staging<void> =>
  Effect.gen(function* () {
    const command = confined === "highwater" ? undefined : commandOf(call)
    const { endsIn: [end] = [] } = command === undefined ? {} : yield* conversation.gate.confinement.read(command, call)
    if (end !== undefined) yield* directories.write(deskOf(conversation), String(seq), end)
  })

export const followMove = (conversation: Conversation, { seq }: JournalRecord): Staging<void> =>
  Effect.gen(function* () {
    const desk = deskOf(conversation)
    const end = yield* directories.read(desk, String(seq))
    if (end === undefined) return
    if (yield* lookAround(({ disk }) => disk.isDirectory(end))) yield* directories.write(desk, "now", end)
    yield* directories.remove(desk, String(seq))
  })
