/** What a URL means to psql, in the terms of the Node driver, which reads some of it otherwise. */

import { existsSync, readFileSync } from "node:fs"
import { homedir } from "node:os"
import * as Path from "node:path"
import type { ConnectionOptions } from "node:tls"
import * as Either from "effect/Either"
import { asError } from "../../model/causes.js"
import { clipped } from "../../model/printable.js"

export interface Attempt {
  readonly ssl: false | ConnectionOptions
  /** Set if the first release would have refused a connection this weak under this URL. */
  readonly warning?: string | undefined
}

export interface Connection {
  /** Without the parameters that are settled here. */
  readonly url: string
  /** The first of these that connects is kept. */
  readonly attempts: ReadonlyArray<Attempt>
  readonly connectMillis: number | undefined
}

const VARIABLES: Readonly<Record<string, string>> = {
  sslmode: "PGSSLMODE",
  sslrootcert: "PGSSLROOTCERT",
  sslcert: "PGSSLCERT",
  sslkey: "PGSSLKEY",
  channel_binding: "PGCHANNELBINDING",
  gssencmode: "PGGSSENCMODE",
  target_session_attrs: "PGTARGETSESSIONATTRS",
  connect_timeout: "PGCONNECT_TIMEOUT"
}
/** The driver cannot do what another value asks. */
const ONLY: Readonly<Record<string, ReadonlyArray<string>>> = {
  channel_binding: ["disable", "prefer"],
  gssencmode: ["disable", "prefer"],
  target_session_attrs: ["any"],
  sslmode: ["disable", "allow", "prefer", "require", "verify-ca", "verify-full", "no-verify"]
}
const SETTLED = new Set([...Object.keys(VARIABLES), "ssl", "uselibpqcompat", "dbname"])
const PASSED_ON = new Set(
  "host port user password options application_name fallback_application_name client_encoding sslnegotiation statement_timeout lock_timeout query_timeout idle_in_transaction_session_timeout".split(
    " "
  )
)
const DRIVERS_SSL: Readonly<Record<string, string>> = {
  true: "require",
  "1": "require",
  "0": "disable",
  "no-verify": "no-verify"
}

const attemptsFor = (given: (name: string) => string | undefined, wasVerified: boolean): Array<Attempt> => {
  const isSystem = given("sslrootcert") === "system"
  const mode = given("sslmode") ?? DRIVERS_SSL[given("ssl") ?? ""] ?? (isSystem ? "verify-full" : "prefer")
  if (isSystem && mode !== "verify-full") throw new Error(`sslrootcert=system needs sslmode=verify-full, not ${mode}`)
  const plain: Attempt = { ssl: false }
  if (mode === "disable") return [plain]
  const file = (name: string, usual: string): Buffer | undefined => {
    const path = given(name) ?? Path.join(homedir(), ".postgresql", usual)
    return given(name) !== undefined || existsSync(path) ? readFileSync(path) : undefined
  }
  const ca = isSystem ? undefined : file("sslrootcert", "root.crt")
  const own = { ca, cert: file("sslcert", "postgresql.crt"), key: file("sslkey", "postgresql.key") }
  const full: Attempt = { ssl: own }
  if (mode === "verify-full" || (mode === "verify-ca" && ca === undefined)) return [full]
  const checksIssuer = ca !== undefined && mode !== "no-verify"
  const encrypted: Attempt = { ssl: { ...own, rejectUnauthorized: checksIssuer, checkServerIdentity: () => undefined } }
  const asPsql = { allow: [plain, encrypted], prefer: [encrypted, plain] }[mode] ?? [encrypted]
  if (!wasVerified || mode === "no-verify") return asPsql
  const warned = ({ ssl }: Attempt): Attempt => ({
    ssl,
    warning: `the connection to PostgreSQL ${ssl === false ? "is not encrypted" : `does not verify the server's ${checksIssuer ? "name" : "certificate"}`}, which sslmode=${mode} allows; sslmode=verify-full refuses that`
  })
  return [full, ...asPsql.map(warned)]
}

export const readConnection = (url: string, env: NodeJS.ProcessEnv): Either.Either<Connection, Error> =>
  Either.try({
    catch: asError,
    try: () => {
      const [, server = "", database = "", query = ""] = /^(\w+:\/\/[^/?]*)([^?]*)\??(.*)$/s.exec(url) ?? []
      if (server === "") return { url, attempts: [{ ssl: false }], connectMillis: undefined }
      // To libpq a plus is a plus, and the last of two values counts.
      const parameters = new Map(new URLSearchParams(query.replaceAll("+", "%2B")))
      const given = (name: string): string | undefined =>
        parameters.get(name) || env[VARIABLES[name] ?? ""] || undefined
      const unknown = [...parameters.keys()].find((name) => !SETTLED.has(name) && !PASSED_ON.has(name))
      if (unknown !== undefined) throw new Error(`the URL's parameter ${clipped(unknown)} is not supported`)
      for (const [name, values] of Object.entries(ONLY)) {
        const value = given(name)
        if (value !== undefined && !values.includes(value))
          throw new Error(`${name}=${clipped(value)} is not supported; it may be ${values.join(" or ")}`)
      }
      const host = parameters.get("host") ?? (decodeURIComponent(server.replace(/^.*(@|\/\/)/, "")) || env.PGHOST || "")
      if (host.includes(",")) throw new Error("a URL with several hosts is not supported")
      const wasVerified =
        !parameters.has("uselibpqcompat") &&
        (given("sslmode") !== undefined || ["ssl", "sslrootcert", "sslcert"].some((name) => parameters.has(name)))
      const rest = new URLSearchParams([...parameters].filter(([name]) => PASSED_ON.has(name))).toString()
      const dbname = parameters.get("dbname")
      return {
        url: `${server}${dbname === undefined ? database : `/${encodeURI(dbname)}`}${rest && `?${rest}`}`,
        attempts: host.startsWith("/") ? [{ ssl: false }] : attemptsFor(given, wasVerified),
        connectMillis: Number(given("connect_timeout")) * 1000 || undefined
      }
    }
  })
