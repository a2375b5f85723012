/** Where a conversation's session starts. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { Label, SessionId, SessionState } from "highwater/state"
import { remotesOfProject } from "../../gate/checkouts.js"
import { conversationsIn, noteConversation } from "../../ledger/conversations.js"
import type { LedgerError } from "../../ledger/Error.js"
import { Ledger } from "../../ledger/Ledger.js"
import { LedgerStore } from "../../ledger/LedgerStore.js"
import { lastReset } from "../../ledger/resets.js"
import { openingOf, sessionExists } from "../../ledger/sessions.js"
import { sessionOfConversation } from "../../model/conversation.js"
import type { KnownEntry } from "../../model/Record.js"
import type { HookClient, HookEvent } from "./HookClient.js"

const UNKNOWN_PAST: Label = { class: "private", untrusted: true }

/** A session that cannot be read could have seen anything. */
const stateOf = (ledger: Ledger, session: SessionId): Effect.Effect<Label> =>
  Effect.match(ledger.view(session), {
    onFailure: () => Label.highest,
    onSuccess: ({ state }) => SessionState.toLabel(state)
  })

const inheritance = (
  client: HookClient,
  event: HookEvent
): Effect.Effect<readonly [string, Label], LedgerError, Ledger | LedgerStore> =>
  Effect.gen(function* () {
    const [ledger, store] = [yield* Ledger, yield* LedgerStore]
    const source = event.kind === "start" ? event.source : ""
    if (source === "startup" || source === "clear") return ["a new conversation", Label.lowest]
    if (source !== "fork") return ["a conversation whose start was not seen", UNKNOWN_PAST]
    const parent = Either.getOrUndefined(sessionOfConversation(client.name, client.parentOf?.(event)))
    if (parent !== undefined && (yield* sessionExists(store, parent)))
      return [`a fork of ${parent}`, yield* stateOf(ledger, parent)]
    const others = (yield* conversationsIn(store, event.cwd)).filter((session) => session.startsWith(`${client.name}-`))
    // A parent that was never seen has an unknown past of its own.
    let label = others.length === 0 || parent !== undefined ? UNKNOWN_PAST : Label.lowest
    for (const other of others)
      if (label.class !== "secret" || !label.untrusted) label = Label.join(label, yield* stateOf(ledger, other))
    return ["a fork of a conversation that could not be found", label]
  })

/** Opens the session unless it has begun. Of hooks that race, one does. */
export const ensureOpen = (
  client: HookClient,
  event: HookEvent,
  session: SessionId
): Effect.Effect<void, LedgerError, Ledger | LedgerStore | FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const store = yield* LedgerStore
    const { last, torn } = yield* store.tail(session)
    if (last === undefined) {
      // A state with no journal is what a crash before the first record leaves, or else the journal was taken away.
      const wasLost =
        torn.length === 0 && (yield* store.hasState(session)) && (yield* lastReset(store, session)).kind !== "removed"
      const [reason, inherited] = yield* inheritance(client, event)
      const label = wasLost ? Label.join(inherited, UNKNOWN_PAST) : inherited
      const entry: KnownEntry = {
        type: "opened",
        reason,
        client: client.name,
        directory: event.cwd,
        remotes: yield* remotesOfProject(yield* FileSystem.FileSystem, event.cwd)
      }
      yield* noteConversation(store, event.cwd, session)
      yield* (yield* Ledger).transact(session, (transaction) =>
        transaction.head === undefined ? transaction.append(entry, { label }) : Effect.void
      )
    } else if (event.kind === "start" || event.kind === "prompt" || event.kind === "other") {
      yield* noteConversation(store, (yield* openingOf(store, session))?.directory ?? event.cwd, session)
    }
  })
