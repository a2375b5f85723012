/** A PostgreSQL of its own, on loopback, for the backend tests and the benchmark. */

import { ok } from "node:assert"
import { execFileSync } from "node:child_process"
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { delimiter, join } from "node:path"
import { freePort } from "./freePort.js"

export interface PostgresServer {
  readonly port: number
  /** Its data directory. */
  readonly data: string
  readonly url: (database?: string, user?: string) => string
  /** As a crash would. */
  readonly stop: () => void
  readonly start: () => void
  readonly remove: () => void
}

const DEBIAN = "/usr/lib/postgresql"

/** The directory of initdb and pg_ctl. Debian keeps them off the PATH. */
export const postgresPrograms = (): string | undefined =>
  [
    ...(process.env.PATH ?? "").split(delimiter),
    ...(existsSync(DEBIAN) ? readdirSync(DEBIAN) : []).map((version) => join(DEBIAN, version, "bin"))
  ].find((directory) => existsSync(join(directory, "initdb")))

export const startPostgres = async (): Promise<PostgresServer> => {
  const programs = postgresPrograms()
  ok(programs, "PostgreSQL's initdb was not found; install its server")
  const [directory, port] = [mkdtempSync(join(tmpdir(), "highwater-pg-")), await freePort()]
  // PostgreSQL refuses to run as root.
  const nobody = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined
  if (nobody) chownSync(directory, nobody.uid, nobody.gid)
  const run = (program: string, ...args: ReadonlyArray<string>): void =>
    void execFileSync(join(programs, program), ["-D", "data", ...args], { ...nobody, cwd: directory, stdio: "pipe" })

  run("initdb", "--username=admin", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
  const start = (): void => run("pg_ctl", "-w", "-l", "log", "-o", `-p ${port} -h 127.0.0.1 -k ''`, "start")
  const stop = (): void => run("pg_ctl", "-w", "-m", "immediate", "stop")
  start()
  return {
    port,
    data: join(directory, "data"),
    url: (database = "postgres", user = "admin") => `postgres://${user}@127.0.0.1:${port}/${database}`,
    start,
    stop,
    remove: () => {
      if (existsSync(join(directory, "data", "postmaster.pid"))) stop()
      rmSync(directory, { recursive: true })
    }
  }
}
