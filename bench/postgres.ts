import { randomBytes } from "node:crypto"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as ManagedRuntime from "effect/ManagedRuntime"
import * as Redacted from "effect/Redacted"
import { Gate, Ledger, PolicySource, Symlinks } from "highwater"
import { BlobStore } from "highwater/blobs"
import { PostgresStore } from "highwater/postgres"
import { SessionId } from "highwater/state"
import pg from "pg"
import { counted } from "../packages/app/src/model/printable.js"
import { postgresPrograms, startPostgres } from "../scripts/servers/postgresServer.js"
import { rate } from "./Caller.js"
import { interleaved, reportRatio, timed } from "./measure.js"

const CONNECTIONS = 16

/** The plain statements of one append, with a line as long as ours. A call is two of them. */
const bareAppend = async (pool: pg.Pool, session: string, lock: number, line: Buffer): Promise<void> => {
  const client = await pool.connect()
  await client.query(`BEGIN; SELECT pg_advisory_xact_lock(${lock})`)
  const { rows } = await client.query<{ seq: string }>(
    "SELECT seq, line FROM highwater_records WHERE session = $1 ORDER BY seq DESC LIMIT 1",
    [session]
  )
  await client.query("SELECT taint, untrusted FROM highwater_states WHERE session = $1", [session])
  await client.query("INSERT INTO highwater_records VALUES ($1, $2, $3)", [
    session,
    Number(rows[0]?.seq ?? -1) + 1,
    line
  ])
  await client.query("COMMIT")
  client.release()
}

export const postgres = async (): Promise<void> => {
  if (postgresPrograms() === undefined)
    return console.log("| PostgreSQL: not measured, since its server is not installed | | | | | |")
  const server = await startPostgres()
  const pool = new pg.Pool({ connectionString: server.url(), max: CONNECTIONS })
  const runtime = ManagedRuntime.make(
    Layer.provideMerge(
      Ledger.layer(),
      Layer.mergeAll(
        PostgresStore.layer({ url: Redacted.make(server.url()), maxConnections: CONNECTIONS }),
        BlobStore.layerMemory,
        PolicySource.layerText("version: 1", ["memory"]),
        Symlinks.layerMemory()
      )
    )
  )
  try {
    for (const sessions of [64, 8, 1]) {
      const gates = await runtime.runPromise(
        Effect.all(Arr.makeBy(sessions, (lane) => Gate.make({ session: SessionId(`ours-${sessions}-${lane}`) })))
      )
      const guarded = gates.map((gate) =>
        gate.guard({ server: "notes", tool: "read_graph" }, Effect.succeed("x".repeat(100)))
      )
      const [each, line] = [Math.ceil(400 / sessions), randomBytes(500)]
      const bareCall = (lane: number) => timed(2, () => bareAppend(pool, `bare-${sessions}-${lane}`, lane, line))
      const ourCall = (lane: number) => runtime.runPromise(guarded[lane] ?? Effect.dieMessage("no such lane"))
      if (sessions === 64) for (const call of [ourCall, bareCall]) await rate(sessions, 80, call)
      const rates = await interleaved(
        11,
        () => rate(sessions, each, ourCall),
        () => rate(sessions, each, bareCall)
      )
      reportRatio(`PostgreSQL, ${counted(sessions, "session")}, beside the bare driver`, "calls/s", rates, ["≥", 0.5])
    }
  } finally {
    await Promise.all([runtime.dispose(), pool.end()])
    server.remove()
  }
}
