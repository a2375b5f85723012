import { randomUUID } from "node:crypto"
import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Redacted from "effect/Redacted"
import * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { SessionId, SessionState } from "highwater/state"
import * as Line from "../../journal/Line.js"
import type { LedgerError } from "../Error.js"
import { type Documents, LedgerStore, type LineBatches } from "../LedgerStore.js"
import { connect, type Database } from "./Database.js"
import { migrate } from "./migrations.js"

export interface Options {
  readonly url: Redacted.Redacted
  /** 4 unless given. A session uses one at a time. */
  readonly maxConnections?: number | undefined
}

const PAGE_ROWS = 256
const NOTHING = Buffer.alloc(0)

const Bytes = Schema.declare((value): value is Buffer => Buffer.isBuffer(value))
const Taint = Schema.Literal("private", "secret")
const Named = Schema.Struct({ name: Schema.String })

/** The id is in the text, since a query that goes with the lock can have no values. As hex, it cannot be taken for SQL. */
const latestOf = (id: SessionId): string => {
  const session = `U&'${Buffer.from(id).toString("hex").replace(/../g, "\\00$&")}'`
  return `SELECT (SELECT line FROM highwater_records WHERE session = ${session} ORDER BY seq DESC LIMIT 1), taint, untrusted
    FROM (SELECT) AS one LEFT JOIN highwater_states ON session = ${session}`
}

/** Each distinct first column of a primary key, without reading the rows between them. */
const distinct = (column: string, table: string): string =>
  `WITH RECURSIVE found (name) AS (
     SELECT min(${column}) FROM ${table}
     UNION ALL SELECT (SELECT min(${column}) FROM ${table} WHERE ${column} > found.name) FROM found WHERE found.name IS NOT NULL
   ) SELECT name FROM found WHERE name IS NOT NULL`

const makeDocuments = ({ run, rows, locked }: Database): Documents => ({
  read: (name) =>
    Effect.map(
      rows(Schema.Struct({ body: Schema.String }))("SELECT body FROM highwater_documents WHERE name = $1", name),
      ([row]) => row?.body
    ),
  write: (name, text) =>
    run("INSERT INTO highwater_documents VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET body = $2", name, text),
  list: (folder) =>
    Effect.map(rows(Named)("SELECT name FROM highwater_documents WHERE starts_with(name, $1)", `${folder}/`), (found) =>
      found.map(({ name }) => name.slice(folder.length + 1))
    ),
  remove: (name) => run("DELETE FROM highwater_documents WHERE name = $1", name),
  locked: locked("documents")
})

const onDatabase = (database: Database): LedgerStore => {
  const { run, rows, locked } = database
  const documents = makeDocuments(database)
  const names = rows(Named)
  const lineRows = rows(Schema.Struct({ seq: Schema.String, line: Bytes }))
  const stateRows = rows(Schema.Struct({ taint: Taint, untrusted: Schema.Boolean }))
  const stateOf = (id: SessionId) =>
    Effect.map(stateRows("SELECT taint, untrusted FROM highwater_states WHERE session = $1", id), ([state]) => state)

  const latestRows = rows(
    Schema.Struct({ line: Schema.NullOr(Bytes), taint: Schema.NullOr(Taint), untrusted: Schema.NullOr(Schema.Boolean) })
  )
  const latest: LedgerStore["latest"] = (id) =>
    Effect.map(latestRows(latestOf(id)), ([row]) => [
      { last: row?.line ?? undefined, torn: NOTHING },
      row?.taint ? { taint: row.taint, untrusted: row.untrusted !== false } : SessionState.initial
    ])

  const linesOf = (table: string, column: string, key: string, fromSeq: number): LineBatches =>
    Stream.paginateEffect(fromSeq, (seq) =>
      Effect.map(
        lineRows(
          `SELECT seq, line FROM ${table} WHERE ${column} = $1 AND seq >= $2 ORDER BY seq LIMIT ${PAGE_ROWS}`,
          key,
          seq
        ),
        (page) => [
          page.map(({ line }) => line),
          page.length < PAGE_ROWS ? Option.none() : Option.some(Number(page.at(-1)?.seq) + 1)
        ]
      )
    )

  const append: LedgerStore["append"] = (id, lines) =>
    Effect.gen(function* () {
      const first = Line.claimedSeq(lines[0] ?? NOTHING)
      const values = lines.map((_, index) => `($1, $2::bigint + ${index}, $${index + 3})`).join(", ")
      const [row] = yield* names(
        `INSERT INTO highwater_records VALUES ${values} RETURNING xmin::text AS name`,
        id,
        first,
        ...lines
      )
      // The transaction's id too, since another host may have written the very same bytes instead.
      const ours =
        "SELECT session AS name FROM highwater_records WHERE session = $1 AND seq = $2 AND line = $3 AND xmin::text = $4"
      yield* database.proveBy(Effect.map(names(ours, id, first, lines[0], row?.name), (found) => found.length > 0))
    })

  const setAside: LedgerStore["setAside"] = (id, part) =>
    Effect.gen(function* () {
      const name = `${id}@${randomUUID().slice(0, 8)}`
      if (part === "state") {
        const state = yield* stateOf(id)
        return (
          state &&
          (yield* Effect.as(documents.write(`aside/${name}.json`, JSON.stringify(state)), `aside/${name}.json`))
        )
      }
      yield* run(
        "WITH moved AS (DELETE FROM highwater_records WHERE session = $1 RETURNING seq, line) INSERT INTO highwater_aside SELECT $2, seq, line FROM moved",
        id,
        name
      )
      return name
    })

  return {
    sessions: Effect.map(
      names(`${distinct("session", "highwater_records")} UNION SELECT session FROM highwater_states ORDER BY name`),
      (found) => found.flatMap(({ name }) => Option.toArray(SessionId.option(name)))
    ),
    blobsFirst: true,
    lastUses: Effect.map(
      rows(Schema.Struct({ name: Schema.String, start: Bytes }))(
        `SELECT name, (SELECT substring(line FOR 512) FROM highwater_records WHERE session = name ORDER BY seq DESC LIMIT 1) AS start
         FROM (${distinct("session", "highwater_records")}) AS sessions`
      ),
      (found) =>
        new Map(
          found.map(({ name, start }) => [name, Date.parse(/"ts":"([^"]+)"/.exec(String(start))?.[1] ?? "") || 0])
        )
    ),
    latest,
    readState: (id) => Effect.map(latest(id), ([, state]) => state),
    hasState: (id) => Effect.map(stateOf(id), (state) => state !== undefined),
    tail: (id) => Effect.map(latest(id), ([tail]) => tail),
    lineAt: (id, seq) =>
      Effect.map(
        lineRows("SELECT seq, line FROM highwater_records WHERE session = $1 AND seq = $2", id, seq),
        ([row]) => row?.line
      ),
    lines: (id, fromSeq = 0) => linesOf("highwater_records", "session", id, fromSeq),
    asideJournals: Effect.map(names(distinct("name", "highwater_aside")), (found) =>
      found.map(({ name }) => ({
        name,
        session: name.slice(0, name.lastIndexOf("@")),
        lines: linesOf("highwater_aside", "name", name, 0)
      }))
    ),
    locked: (id) => locked(`session ${id}`, latestOf(id)),
    raise: (id, current, label) => {
      const { taint, untrusted } = SessionState.raise(current, label)
      return run(
        "INSERT INTO highwater_states VALUES ($1, $2, $3) ON CONFLICT (session) DO UPDATE SET taint = $2, untrusted = $3",
        id,
        taint,
        untrusted
      )
    },
    append,
    setAside,
    removeJournals: (id) =>
      Effect.zipRight(
        run("DELETE FROM highwater_records WHERE session = $1", id),
        run("DELETE FROM highwater_aside WHERE starts_with(name, $1)", `${id}@`)
      ),
    holdBlobs: database.share("blobs"),
    withoutBlobWriters: locked("blobs"),
    documents
  }
}

/** Sessions in PostgreSQL, for any number of hosts. It connects, and migrates the schema if that is due. */
export const make = ({ url, maxConnections = 4 }: Options): Effect.Effect<LedgerStore, LedgerError, Scope.Scope> =>
  connect(url, maxConnections).pipe(Effect.tap(migrate), Effect.map(onDatabase))

export const layer = (options: Options): Layer.Layer<LedgerStore, LedgerError> =>
  Layer.scoped(LedgerStore, make(options))
