/** The yeses for a project's own repositories and for its lent keys, which its later conversations find in the home. */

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
import { type Cover, isLasting } from "../model/Cover.js"
import { jsonReaderOf, mapOf } from "../model/json.js"

const Yes = {
  /** The conversation in which the person said yes, and when. */
  session: Schema.String,
  ts: Schema.String,
  /** The project's conversations that were secret already, each with the number of its last record. */
  secret: mapOf(Schema.Number)
}

const Remembered = Schema.Struct({ repository: Schema.String, ...Yes })
export type Remembered = typeof Remembered.Type

/** The value of the secret `name` that has this keyed digest may be lent to the host `to`. */
const Lent = Schema.Struct({ name: Schema.String, to: Schema.String, digest: Schema.String, ...Yes })
export type Lent = typeof Lent.Type

const Stored = Schema.Struct({
  yeses: Schema.Array(Remembered),
  lent: Schema.optionalWith(Schema.Array(Lent), { default: () => [] })
})
type Stored = typeof Stored.Type

/** A document that cannot be read remembers nothing, so the person is asked again. */
const readDocument = jsonReaderOf(Stored)

export const projectDocument = (project: string, ending = "json"): string =>
  `projects/${hash("sha256", project).slice(0, 32)}.${ending}`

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

const stored = ({ documents }: LedgerStore, project: string): Effect.Effect<Stored, LedgerError> =>
  Effect.map(documents.read(projectDocument(project)), (text = "") => readDocument(text) ?? { yeses: [], lent: [] })

const update = (
  store: LedgerStore,
  project: string,
  change: (before: Stored) => Stored
): Effect.Effect<void, LedgerError> =>
  store.documents.locked(
    Effect.flatMap(stored(store, project), (before) =>
      store.documents.write(projectDocument(project), `${JSON.stringify({ project, ...change(before) })}\n`)
    )
  )

/**
 * The yeses that still hold. One is forgotten once a conversation of the project has been secret since, and has perhaps
 * written its secrets there. That is read off the sessions, so it holds however a state came to rise.
 */
const holding = <A extends Remembered | Lent>(home: Home, project: string, yeses: ReadonlyArray<A>) =>
  Effect.map(yeses.length === 0 ? Effect.succeed([]) : secretConversations(home, project), (secret) =>
    yeses.filter((yes) => secret.every(([session, seq]) => seq === yes.secret[session]))
  )

export const rememberedIn = (home: Home, project: string): Effect.Effect<ReadonlyArray<Remembered>, LedgerError> =>
  Effect.flatMap(stored(home.store, project), ({ yeses }) => holding(home, project, yeses))

export const lentIn = (home: Home, project: string): Effect.Effect<ReadonlyArray<Lent>, LedgerError> =>
  Effect.flatMap(stored(home.store, project), ({ lent }) => holding(home, project, lent))

/** Keeps those of a yes's covers that reach beyond its conversation. Call it once the yes is in the journal. */
export const remember = (
  home: Home,
  session: SessionId,
  covers: ReadonlyArray<Cover>
): Effect.Effect<void, LedgerError> =>
  Effect.gen(function* () {
    const project = covers.some(isLasting) ? (yield* openingOf(home.store, session))?.project : undefined
    if (project === undefined) return
    const secret = Object.fromEntries(yield* secretConversations(home, project))
    if (session in secret) return
    const yes = { session, ts: new Date(yield* Clock.currentTimeMillis).toISOString(), secret }
    const repositories = covers.flatMap((cover) => (cover.kind === "remembered" ? cover.to : []))
    const keys = covers.filter((cover) => cover.kind === "lend")
    yield* update(home.store, project, ({ yeses, lent }) => ({
      yeses: [
        ...yeses.filter(({ repository }) => !repositories.includes(repository)),
        ...repositories.map((repository) => ({ repository, ...yes }))
      ],
      lent: [
        ...lent.filter((old) => !keys.some(({ name, to }) => name === old.name && to === old.to)),
        ...keys.map(({ name, to, digest }) => ({ name, to, digest, ...yes }))
      ]
    }))
  })

/** Takes back the yeses for a repository, for the keys lent to a host, or for a key by its name. False if none held. */
export const forget = (home: Home, project: string, subject: string): Effect.Effect<boolean, LedgerError> =>
  Effect.gen(function* () {
    const isMeant = (yes: Remembered | Lent): boolean =>
      "repository" in yes ? yes.repository === subject : yes.to === subject || yes.name === subject
    const { yeses, lent } = yield* stored(home.store, project)
    if ((yield* holding(home, project, [...yeses, ...lent].filter(isMeant))).length === 0) return false
    yield* update(home.store, project, (before) => ({
      yeses: before.yeses.filter((yes) => !isMeant(yes)),
      lent: before.lent.filter((yes) => !isMeant(yes))
    }))
    return true
  })
