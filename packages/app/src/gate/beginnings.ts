/** Where a conversation's session starts. */

import * as Path from "node:path"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { Label, SessionId, SessionState } from "highwater/state"
import { isGuardedLink, mayBeProject } from "../classify/guarded.js"
import { checkoutAt, remotesOfProject } from "../git/checkouts.js"
import { conversationsIn, latestConversation, noteConversation } from "../ledger/conversations.js"
import type { LedgerError } from "../ledger/Error.js"
import { lastReset } from "../ledger/resets.js"
import { openingOf, sessionExists } from "../ledger/sessions.js"
import { EXEC_CLIENT, type Origin } from "../model/conversation.js"
import type { KnownEntry } from "../model/Record.js"
import { realPaths } from "../workspace/places.js"
import { staysInProject } from "./leavesProject.js"
import { projectAt } from "./remembered.js"
import type { Workings } from "./Workings.js"

export interface Beginning<R = never> {
  readonly client: string
  readonly directory: string
  /** The other folders that the client was given. */
  readonly folders?: Effect.Effect<ReadonlyArray<string>, never, R> | undefined
  readonly origin: Origin
  /** The session that a fork came from, if that can be found. */
  readonly parent?: Effect.Effect<SessionId | undefined, never, R> | undefined
}

const UNKNOWN_PAST: Label = { class: "private", untrusted: true }

/** A session that cannot be read could have seen anything. */
export const stateOf = ({ ledger }: Workings, session: SessionId): Effect.Effect<Label> =>
  Effect.match(ledger.view(session), {
    onFailure: () => Label.highest,
    onSuccess: ({ state }) => SessionState.toLabel(state)
  })

const othersThere = ({ store }: Workings, { client, directory }: Beginning<unknown>) =>
  Effect.map(conversationsIn(store, directory), (all) => all.filter((session) => session.startsWith(`${client}-`)))

const LIVE_MILLIS = 30 * 60 * 1000

/** The conversations that may have started a subagent just now: the latest there, and those that are still at work. */
const kinOf = (workings: Workings, session: SessionId, beginning: Beginning<unknown>) =>
  Effect.gen(function* () {
    const { ledger, store } = workings
    const [now, latest] = [yield* Clock.currentTimeMillis, yield* latestConversation(store, beginning.directory)]
    const others = (yield* othersThere(workings, beginning)).filter((other) => other !== session)
    const live = yield* Effect.filter(others, (other) =>
      Effect.match(ledger.view(other), {
        onFailure: () => false,
        onSuccess: ({ head }) =>
          head !== undefined &&
          head.record.type !== "seal" &&
          (other === latest || now - Date.parse(head.record.ts) < LIVE_MILLIS)
      })
    )
    const theirs = yield* Effect.forEach(live, (other) => openingOf(store, other))
    return [...new Set([...live, ...theirs.flatMap((opening) => opening?.kin ?? [])])]
  })

const inheritance = <R>(
  workings: Workings,
  beginning: Beginning<R>,
  hasKin: boolean
): Effect.Effect<readonly [string, Label], LedgerError, R> =>
  Effect.gen(function* () {
    const [{ store }, { origin, parent: findParent = Effect.succeed(undefined) }] = [workings, beginning]
    if (hasKin) return ["a subagent whose parent is not named", Label.lowest]
    if (origin === "new") return ["a new conversation", Label.lowest]
    if (origin !== "fork") return ["a conversation whose start was not seen", UNKNOWN_PAST]
    const parent = yield* findParent
    if (parent !== undefined && (yield* sessionExists(store, parent)))
      return [`a fork of ${parent}`, yield* stateOf(workings, parent)]
    const others = yield* othersThere(workings, beginning)
    // A parent that was never seen has an unknown past of its own.
    let label = others.length === 0 || parent !== undefined ? UNKNOWN_PAST : Label.lowest
    for (const other of others)
      if (label.class !== "secret" || !label.untrusted) label = Label.join(label, yield* stateOf(workings, other))
    return ["a fork of a conversation that could not be found", label]
  })

/** A protected file in the project that is labelled as a stranger's. The client may load it with no event. */
const strangersInstructions = ({ sources: { labels, fs, machine, symlinks } }: Workings, directory: string) =>
  Effect.gen(function* () {
    const index = yield* labels.read
    if (fs === undefined || index.entries.size === 0) return undefined
    const root = (yield* checkoutAt(fs, directory))?.root ?? (yield* symlinks.resolve([directory]))[0] ?? directory
    const labelled = index.within(root).filter((path) => index.at(path)?.untrusted && isGuardedLink(path, machine))
    return Option.getOrUndefined(
      yield* Effect.findFirst(labelled, (path) => Effect.orElseSucceed(fs.exists(path), () => true))
    )
  })

/** Whether all that a conversation begins with is its project's. A fork begins with what its parent has read. */
const beginsInProject = <R>({ ledger, store }: Workings, { origin, parent }: Beginning<R>, project: string) =>
  Effect.gen(function* () {
    const session = origin === "fork" ? yield* parent ?? Effect.succeed(undefined) : undefined
    if (session === undefined) return origin === "new"
    const stays = yield* Effect.match(ledger.view(session), { onFailure: () => false, onSuccess: staysInProject })
    return stays && (yield* openingOf(store, session))?.project === project
  })

export const begin = <R>(
  workings: Workings,
  session: SessionId,
  beginning: Beginning<R>
): Effect.Effect<void, LedgerError, R> =>
  Effect.gen(function* () {
    const { ledger, store, sources } = workings
    const { client, directory } = beginning
    const { last, torn } = yield* store.tail(session)
    if (last !== undefined) return
    // A state with no journal is what a crash before the first record leaves, or else the journal was taken away.
    const wasLost =
      torn.length === 0 && (yield* store.hasState(session)) && (yield* lastReset(store, session)).kind !== "removed"
    const kin = beginning.origin === "subagent" ? yield* kinOf(workings, session, beginning) : []
    const [reason, inherited] = yield* inheritance(workings, beginning, kin.length > 0)
    const cause = yield* strangersInstructions(workings, directory)
    const label = wasLost || cause !== undefined ? Label.join(inherited, UNKNOWN_PAST) : inherited
    // Where they lead now is the person's choice. Later, a command could have changed a link.
    const folders = yield* realPaths(sources, yield* beginning.folders ?? Effect.succeed([]))
    const remotes = sources.fs === undefined ? [] : yield* remotesOfProject(sources.fs, directory)
    const found = sources.fs && (yield* projectAt(sources.fs, directory))
    // A repository that holds the user's whole folder, as one of dotfiles does, is no project.
    const project = found !== undefined && mayBeProject(Path.dirname(found), sources.machine) ? found : undefined
    const isInProject = project === undefined || (!wasLost && (yield* beginsInProject(workings, beginning, project)))
    const entry: KnownEntry = {
      type: "opened",
      reason,
      client,
      directory,
      remotes,
      project,
      kin: beginning.origin === "subagent" ? kin : undefined,
      cause,
      folders: folders.length === 0 ? undefined : folders
    }
    // After an exec, `status` and `log` still mean the agent's conversation.
    for (const folder of [directory, project])
      if (folder !== undefined) yield* noteConversation(store, folder, session, client !== EXEC_CLIENT)
    const past: KnownEntry = { type: "message", reason, leftProject: "began with another conversation's past" }
    yield* ledger.transact(session, (transaction) =>
      transaction.head === undefined
        ? Effect.zipRight(transaction.append(entry, { label }), isInProject ? Effect.void : transaction.append(past))
        : Effect.void
    )
  })

export const resume = ({ store }: Workings, session: SessionId, directory: string): Effect.Effect<void, LedgerError> =>
  Effect.gen(function* () {
    if (yield* sessionExists(store, session))
      yield* noteConversation(store, (yield* openingOf(store, session))?.directory ?? directory, session)
  })
