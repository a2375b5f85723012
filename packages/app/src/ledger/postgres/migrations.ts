import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import { failedTo, type LedgerError } from "../Error.js"
import type { Database } from "./Database.js"

/** Version N is the first N of these. Add to the end, and never edit one that was released. */
const MIGRATIONS = [
  `CREATE TABLE highwater_migrations (version integer PRIMARY KEY, applied timestamptz NOT NULL DEFAULT now());
   CREATE TABLE highwater_states (
     session text COLLATE "C" PRIMARY KEY,
     taint text NOT NULL CHECK (taint IN ('private', 'secret')),
     untrusted boolean NOT NULL
   );
   CREATE TABLE highwater_records (session text COLLATE "C", seq bigint, line bytea NOT NULL, PRIMARY KEY (session, seq));
   CREATE TABLE highwater_aside (name text COLLATE "C", seq bigint, line bytea NOT NULL, PRIMARY KEY (name, seq));
   CREATE TABLE highwater_documents (name text COLLATE "C" PRIMARY KEY, body text NOT NULL)`
]

const versionOf = ({ rows }: Database): Effect.Effect<number, LedgerError> =>
  Effect.gen(function* () {
    const versions = rows(Schema.Struct({ version: Schema.Number }))
    // A plain query sees tables that were made while this waited for the lock, which the catalogue's cache may not.
    const made = yield* versions(
      "SELECT 0 AS version FROM pg_tables WHERE tablename = 'highwater_migrations' AND schemaname = ANY (current_schemas(false))"
    )
    const [latest] =
      made.length === 0 ? [] : yield* versions("SELECT version FROM highwater_migrations ORDER BY version DESC LIMIT 1")
    return latest?.version ?? 0
  })

/** Needs the right to create tables only when a migration is due. */
export const migrate = (database: Database): Effect.Effect<void, LedgerError> =>
  Effect.gen(function* () {
    const found = yield* versionOf(database)
    if (found > MIGRATIONS.length) {
      return yield* failedTo("use PostgreSQL")(
        new Error(`its schema is at version ${found}, which needs a newer highwater`)
      )
    }
    if (found === MIGRATIONS.length) return
    yield* Effect.gen(function* () {
      let version = yield* versionOf(database)
      for (const migration of MIGRATIONS.slice(version)) {
        yield* database.run(migration)
        yield* database.run("INSERT INTO highwater_migrations (version) VALUES ($1)", ++version)
      }
    }).pipe(database.locked("migrations"))
  })
