/** What sandboxes with no output of their own have had to say, kept for the next result. */

import { randomUUID } from "node:crypto"
import * as Effect from "effect/Effect"
import { Texts } from "../../model/json.js"
import { type Desk, notesOf, type Noting } from "../../sandbox/sessionNotes.js"

const notices = notesOf("notices", Texts)

export const leaveNotices = (desk: Desk, lines: ReadonlyArray<string>): Noting<void> =>
  lines.length === 0 ? Effect.void : notices.write(desk, randomUUID(), lines)

/** Each is given once. */
export const takeNotices = (desk: Desk): Noting<Array<string>> =>
  Effect.flatMap(notices.all(desk), (all) =>
    Effect.as(
      Effect.forEach(all, ([name]) => notices.remove(desk, name)),
      all.flatMap(([, lines]) => lines)
    )
  )
