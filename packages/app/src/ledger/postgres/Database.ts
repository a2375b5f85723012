/** Queries and locked transactions, with the ledger's errors. */

import { hash } from "node:crypto"
import { Socket } from "node:net"
import * as Reactivity from "@effect/experimental/Reactivity"
import * as Schema from "@effect/schema/Schema"
import * as PgClient from "@effect/sql-pg/PgClient"
import type { Connection as SqlConnection } from "@effect/sql/SqlConnection"
import type { SqlError } from "@effect/sql/SqlError"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as Redacted from "effect/Redacted"
import * as Schedule from "effect/Schedule"
import * as Scope from "effect/Scope"
import { LockTimeout } from "highwater/state"
import { asError } from "../../model/causes.js"
import { field, textField } from "../../model/json.js"
import { failedTo, type LedgerError } from "../Error.js"
import { readConnection } from "./libpq.js"

type Step<A> = Effect.Effect<A, LedgerError>

export interface Database {
  /** Runs in the transaction that is open around it, if one is. */
  readonly run: (text: string, ...values: ReadonlyArray<unknown>) => Step<unknown>
  readonly rows: <A>(
    row: Schema.Schema<A>
  ) => (text: string, ...values: ReadonlyArray<unknown>) => Step<ReadonlyArray<A>>
  /**
   * A transaction under this advisory lock. Inside another, it only adds the lock. `likely` is a query with no values
   * that the effect may start with. It is sent along with the lock, which saves a round trip.
   */
  readonly locked: (
    name: string,
    likely?: string
  ) => <A, E, R>(effect: Effect.Effect<A, E, R>) => Effect.Effect<A, E | LedgerError, R>
  /** Holds a shared lock until the open transaction ends or, without one, the scope. */
  readonly share: (name: string) => Effect.Effect<void, LedgerError, Scope.Scope>
  /** Tells the open transaction how to find out that it was committed, should the answer be lost. */
  readonly proveBy: (landed: Step<boolean>) => Effect.Effect<void>
}

interface Transaction {
  readonly connection: SqlConnection
  /** After a failed statement, COMMIT rolls back and reports no error. */
  failure?: LedgerError
  landed?: Step<boolean>
  /** Good until the next statement. */
  prefetched?: { readonly text: string; readonly rows: unknown } | undefined
}

const Transaction = Context.GenericTag<Transaction>("highwater/postgres/Transaction")

const LOCK_MILLIS = 10_000
/** A connection that is silent for this long is given up, by both ends. */
const SILENCE_MILLIS = 20_000
const LOCK_NOT_AVAILABLE = "55P03"

const TIMEOUTS = `SET LOCAL lock_timeout = ${LOCK_MILLIS}; SET LOCAL idle_in_transaction_session_timeout = ${SILENCE_MILLIS}`

const lockOn = (name: string, kind: "" | "_shared" = ""): string =>
  `SELECT pg_advisory_xact_lock${kind}(${hash("sha256", `highwater ${name}`, "buffer").readBigInt64BE()})`

const toLedgerError = (error: SqlError): LedgerError => {
  if (field(error.cause, "code") === LOCK_NOT_AVAILABLE)
    return new LockTimeout({ path: "in PostgreSQL", millis: LOCK_MILLIS })
  // A host with several addresses fails with one error for each, and no message of its own.
  return failedTo("use PostgreSQL")(
    asError(error.cause instanceof AggregateError ? error.cause.errors[0] : error.cause)
  )
}

const impatientSocket = (): Socket => {
  const socket = new Socket()
  return socket.setTimeout(SILENCE_MILLIS, () =>
    socket.destroy(new Error(`it was silent for ${SILENCE_MILLIS / 1000} s`))
  )
}

/** An unreachable server is no better under another mode. */
const isUnreachable = ({ cause }: SqlError): boolean =>
  cause instanceof AggregateError ||
  /^E(CONNREFUSED|NOTFOUND|HOSTUNREACH|NOENT)$/.test(textField(cause, "code") ?? "") ||
  /timed out|timeout/.test(asError(cause).message)

const openPool = (
  url: Redacted.Redacted,
  maxConnections: number
): Effect.Effect<PgClient.PgClient, LedgerError, Scope.Scope> =>
  Effect.gen(function* () {
    const connection = yield* Either.mapLeft(
      readConnection(Redacted.value(url), process.env),
      failedTo("use PostgreSQL")
    )
    const errors: Array<SqlError> = []
    for (const { ssl, warning } of connection.attempts) {
      const opened = yield* PgClient.make({
        url: Redacted.make(connection.url),
        ssl,
        maxConnections,
        applicationName: "highwater",
        connectTimeout: connection.connectMillis ?? LOCK_MILLIS,
        stream: impatientSocket
      }).pipe(Effect.provideServiceEffect(Reactivity.Reactivity, Reactivity.make), Effect.either)
      if (Either.isRight(opened))
        return yield* Effect.as(warning === undefined ? Effect.void : Effect.logWarning(warning), opened.right)
      errors.push(opened.left)
      if (isUnreachable(opened.left)) break
    }
    // What the server itself said, such as a wrong password, tells more than a refused mode does.
    const telling = errors.find(({ cause }) => field(cause, "severity") !== undefined) ?? errors.at(-1)
    return yield* telling === undefined ? Effect.dieMessage("no connection was tried") : toLedgerError(telling)
  })

export const connect = (
  url: Redacted.Redacted,
  maxConnections: number
): Effect.Effect<Database, LedgerError, Scope.Scope> =>
  Effect.gen(function* () {
    const sql = yield* openPool(url, maxConnections)
    const lax = yield* Effect.mapError(
      sql.unsafe("SELECT WHERE current_setting('synchronous_commit') IN ('off', 'local')"),
      toLedgerError
    )
    const settings = lax.length === 0 ? TIMEOUTS : `${TIMEOUTS}; SET LOCAL synchronous_commit = on`
    const current = Effect.map(Effect.serviceOption(Transaction), Option.getOrUndefined)

    const runIn = (transaction: Transaction, text: string, values: ReadonlyArray<unknown> = []): Step<unknown> =>
      Effect.suspend(() => {
        const { prefetched } = transaction
        transaction.prefetched = undefined
        if (prefetched?.text === text) return Effect.succeed(prefetched.rows)
        return Effect.mapError(
          transaction.connection.executeUnprepared(text, values, undefined),
          (error) => (transaction.failure ??= toLedgerError(error))
        )
      })
    const run: Database["run"] = (text, ...values) =>
      Effect.flatMap(current, (open) =>
        open === undefined ? Effect.mapError(sql.unsafe(text, values), toLedgerError) : runIn(open, text, values)
      )

    /** Rolled back with the scope, unless it was committed. The client's own transactions die on a failed commit. */
    const begin = (lock: string, likely?: string) =>
      Effect.gen(function* () {
        const transaction: Transaction = { connection: yield* Effect.mapError(sql.reserve, toLedgerError) }
        let ended = false
        yield* Effect.addFinalizer(() => (ended ? Effect.void : Effect.ignore(runIn(transaction, "ROLLBACK"))))
        const results = yield* runIn(
          transaction,
          `BEGIN ISOLATION LEVEL READ COMMITTED; ${settings}; ${lock}; ${likely ?? ""}`
        )
        if (likely !== undefined && Array.isArray(results))
          transaction.prefetched = { text: likely, rows: results.at(-1) }
        const commit = Effect.suspend(
          () => transaction.failure ?? Effect.map(runIn(transaction, "COMMIT"), () => (ended = true))
        )
        return { transaction, commit: Effect.uninterruptible(commit) }
      })

    /** The lock is free only once the doubtful transaction has ended, one way or the other. */
    const settleDoubt = (name: string, landed: Step<boolean>): Effect.Effect<boolean> =>
      locked(name)(landed).pipe(
        Effect.retry(Schedule.upTo(Schedule.spaced(100), 3000)),
        Effect.orElseSucceed(() => false)
      )

    const transact = <A, E, R>(
      name: string,
      likely: string | undefined,
      effect: Effect.Effect<A, E, R>
    ): Effect.Effect<A, E | LedgerError, R> =>
      Effect.scopedWith((scope) =>
        Effect.gen(function* () {
          const { transaction, commit } = yield* Scope.extend(begin(lockOn(name), likely), scope)
          const value = yield* Effect.provideService(effect, Transaction, transaction)
          return { value, committed: yield* Effect.either(commit), landed: transaction.landed }
        })
      ).pipe(
        Effect.tap(({ committed, landed }) =>
          Either.isRight(committed) || landed === undefined
            ? committed
            : Effect.unlessEffect(committed, settleDoubt(name, landed))
        ),
        Effect.map(({ value }) => value)
      )

    const locked: Database["locked"] = (name, likely) => (effect) =>
      Effect.flatMap(current, (open) =>
        open === undefined ? transact(name, likely, effect) : Effect.zipRight(runIn(open, lockOn(name)), effect)
      )

    return {
      run,
      locked,
      rows: (row) => {
        const decode = Schema.decodeUnknownOption(Schema.Array(row))
        const unexpected = () => failedTo("use PostgreSQL")(new Error("a table holds what highwater does not write"))
        return (text, ...values) =>
          Effect.flatMap(run(text, ...values), (rows) => Either.fromOption(decode(rows), unexpected))
      },
      share: (name) =>
        Effect.flatMap(current, (open) =>
          Effect.asVoid(open === undefined ? begin(lockOn(name, "_shared")) : runIn(open, lockOn(name, "_shared")))
        ),
      proveBy: (landed) =>
        Effect.map(current, (open) => {
          if (open !== undefined) open.landed = landed
        })
    }
  })
