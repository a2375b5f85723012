/** The yeses for a project's own repositories, which its later conversations find in the home. */

import { hash } from "node:crypto"
import * as Path from "node:path"
import type * as FileSystem from "@effect/platform/FileSystem"
import * as Schema from "@effect/schema/Schema"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { SessionId } from "highwater/state"
import { checkoutAt } from "../git/checkouts.js"
import { consult } from "../host/consult.js"
import { conversationsIn } from "../ledger/conversations.js"
import type { LedgerError } from "../ledger/Error.js"
import type { Ledger } from "../ledger/Ledger.js"
import type { LedgerStore } from "../ledger/LedgerStore.js"
import { openingOf } from "../ledger/sessions.js"
import type { Cover } from "../model/Cover.js"
import { jsonReaderOf, mapOf } from "../model/json.js"

const Remembered = Schema.Struct({
  repository: Schema.String,
  /** The conversation in which the person said yes, and when. */
  session: Schema.String,
  ts: Schema.String,
  /** The project's conversations that were secret already, each with the number of its last record. */
  secret: mapOf(Schema.Number)
})
export type Remembered = typeof Remembered.Type

/** A document that cannot be read remembers nothing, so the person is asked again. */
const readDocument = jsonReaderOf(Schema.Struct({ project: Schema.String, yeses: Schema.Array(Remembered) }))

const documentOf = (project: string): string => `projects/${hash("sha256", project).slice(0, 32)}.json`

interface Home {
  readonly ledger: Ledger
  readonly store: LedgerStore
}

/**
 * The folder that the project at this path is known by: its repository's `.git`, which all of its worktrees share. Any
 * command can write a `.git` file that names a repository, so a worktree counts only if that repository names it too.
 */
export const projectAt = (fs: FileSystem.FileSystem, path: string): Effect.Effect<string | undefined> =>
  Effect.gen(function* () {
    const checkout = yield* checkoutAt(fs, path)
    if (checkout === undefined) return undefined
    const { root, own, common } = checkout
    const real = (folder: string) => Effect.orElseSucceed(fs.realPath(folder), () => folder)
    if (own === root) return root
    const named = yield* consult(fs, (disk) => disk.text(Path.join(own, "gitdir")).trim())
    const isWorktree =
      Path.dirname(own) === Path.join(common, "worktrees") &&
      (yield* real(Path.dirname(Path.resolve(own, named)))) === root
    return isWorktree ? yield* real(common) : Path.join(root, ".git")
  })

/** Each with the number of its last record. One that cannot be read may be secret. */
const secretConversations = ({ ledger, store }: Home, project: string) =>
  Effect.gen(function* () {
    // Earlier releases noted a conversation by its directory alone.
    const noted = yield* Effect.forEach([project, Path.dirname(project)], (folder) => conversationsIn(store, folder))
    const found = yield* Effect.forEach(new Set(noted.flat()), (session) =>
      Effect.match(ledger.view(session), {
        onFailure: () => [[session, 0] as const],
        onSuccess: ({ state, head }) => {
          const { seq = 0, type } = head?.record ?? {}
          return state.taint === "secret" ? [[session, type === "seal" ? seq - 1 : seq] as const] : []
        }
      })
    )
    return found.flat()
  })

const stored = ({ documents }: LedgerStore, project: string): Effect.Effect<ReadonlyArray<Remembered>, LedgerError> =>
  Effect.map(documents.read(documentOf(project)), (text = "") => readDocument(text)?.yeses ?? [])

const update = (
  store: LedgerStore,
  project: string,
  change: (yeses: ReadonlyArray<Remembered>) => ReadonlyArray<Remembered>
): Effect.Effect<void, LedgerError> =>
  store.documents.locked(
    Effect.flatMap(stored(store, project), (yeses) =>
      store.documents.write(documentOf(project), `${JSON.stringify({ project, yeses: change(yeses) })}\n`)
    )
  )

/**
 * The yeses that still hold. One is forgotten once a conversation of the project has been secret since, and has perhaps
 * written its secrets there. That is read off the sessions, so it holds however a state came to rise.
 */
export const rememberedIn = (home: Home, project: string): Effect.Effect<ReadonlyArray<Remembered>, LedgerError> =>
  Effect.gen(function* () {
    const yeses = yield* stored(home.store, project)
    const secret = yeses.length === 0 ? [] : yield* secretConversations(home, project)
    return yeses.filter((yes) => secret.every(([session, seq]) => seq === yes.secret[session]))
  })

/** Keeps those of a yes's covers that reach beyond its conversation. Call it once the yes is in the journal. */
export const remember = (
  home: Home,
  session: SessionId,
  covers: ReadonlyArray<Cover>
): Effect.Effect<void, LedgerError> =>
  Effect.gen(function* () {
    const repositories = covers.flatMap((cover) => (cover.kind === "remembered" ? cover.to : []))
    const project = repositories.length === 0 ? undefined : (yield* openingOf(home.store, session))?.project
    if (project === undefined) return
    const secret = Object.fromEntries(yield* secretConversations(home, project))
    if (session in secret) return
    const ts = new Date(yield* Clock.currentTimeMillis).toISOString()
    yield* update(home.store, project, (yeses) => [
      ...yeses.filter(({ repository }) => !repositories.includes(repository)),
      ...repositories.map((repository) => ({ repository, session, ts, secret }))
    ])
  })

export const forget = (store: LedgerStore, project: string, repository: string): Effect.Effect<void, LedgerError> =>
  update(store, project, (yeses) => yeses.filter((yes) => yes.repository !== repository))
