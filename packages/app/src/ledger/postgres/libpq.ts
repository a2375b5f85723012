/** What a URL and the PG* variables mean to psql, in the terms of the Node driver, which reads some of it otherwise. */

import { existsSync, readFileSync } from "node:fs"
import { homedir } from "node:os"
import * as Path from "node:path"
import type { ConnectionOptions, SecureVersion } from "node:tls"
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

interface Setting {
  readonly variable: string
  /** The driver cannot do what another value asks. An empty list allows none. */
  readonly only?: ReadonlyArray<string>
  /** libpq acts on it only over this kind of connection. */
  readonly over?: "tls" | "socket"
}

const TLS_VERSIONS: ReadonlyArray<SecureVersion> = ["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"]

/** Each of libpq's parameters that has a variable, except those whose variable the driver reads itself. */
const SETTINGS: Readonly<Record<string, Setting>> = {
  service: { variable: "PGSERVICE", only: [] },
  hostaddr: { variable: "PGHOSTADDR", only: [] },
  load_balance_hosts: { variable: "PGLOADBALANCEHOSTS", only: ["disable"] },
  target_session_attrs: { variable: "PGTARGETSESSIONATTRS", only: ["any"] },
  connect_timeout: { variable: "PGCONNECT_TIMEOUT" },
  min_protocol_version: { variable: "PGMINPROTOCOLVERSION", only: ["3.0"] },
  max_protocol_version: { variable: "PGMAXPROTOCOLVERSION", only: ["3.0", "3.2", "latest"] },
  require_auth: { variable: "PGREQUIREAUTH", only: [] },
  requirepeer: { variable: "PGREQUIREPEER", only: [], over: "socket" },
  channel_binding: { variable: "PGCHANNELBINDING", only: ["disable", "prefer"] },
  gssencmode: { variable: "PGGSSENCMODE", only: ["disable", "prefer"] },
  gssdelegation: { variable: "PGGSSDELEGATION", only: ["0"] },
  gsslib: { variable: "PGGSSLIB", only: [] },
  krbsrvname: { variable: "PGKRBSRVNAME", only: ["postgres"] },
  sslmode: {
    variable: "PGSSLMODE",
    only: ["disable", "allow", "prefer", "require", "verify-ca", "verify-full", "no-verify"]
  },
  sslrootcert: { variable: "PGSSLROOTCERT" },
  sslcert: { variable: "PGSSLCERT" },
  sslkey: { variable: "PGSSLKEY" },
  sslcertmode: { variable: "PGSSLCERTMODE", only: ["allow"] },
  sslcrl: { variable: "PGSSLCRL" },
  sslcrldir: { variable: "PGSSLCRLDIR", only: [], over: "tls" },
  sslsni: { variable: "PGSSLSNI", only: ["1"], over: "tls" },
  sslcompression: { variable: "PGSSLCOMPRESSION", only: ["0"], over: "tls" },
  ssl_min_protocol_version: { variable: "PGSSLMINPROTOCOLVERSION", only: TLS_VERSIONS },
  ssl_max_protocol_version: { variable: "PGSSLMAXPROTOCOLVERSION", only: TLS_VERSIONS }
}
const SETTLED = new Set([...Object.keys(SETTINGS), "ssl", "uselibpqcompat", "dbname"])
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

/** Node reads only the first list of a file. */
const revocationLists = (file: Buffer | undefined): Array<string> | undefined => {
  const lists = file?.toString().match(/-----BEGIN X509 CRL-----[^-]+-----END X509 CRL-----/g)
  if (lists === null) throw new Error("the file of sslcrl, PGSSLCRL or root.crl holds no revocation list in PEM form")
  return lists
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
  const version = (name: string): SecureVersion | undefined => TLS_VERSIONS.find((each) => each === given(name))
  const own = {
    ca,
    crl: (ca ?? given("sslcrl")) === undefined ? undefined : revocationLists(file("sslcrl", "root.crl")),
    cert: file("sslcert", "postgresql.crt"),
    key: file("sslkey", "postgresql.key"),
    minVersion: version("ssl_min_protocol_version"),
    maxVersion: version("ssl_max_protocol_version")
  }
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

/** The URL comes before a variable. libpq takes `ssl=true` and PGREQUIRESSL for older ways to give the mode. */
const valueOf = (name: string, parameters: ReadonlyMap<string, string>, env: NodeJS.ProcessEnv): string | undefined => {
  const [inUrl, inVariable] = [parameters.get(name), env[SETTINGS[name]?.variable ?? ""]]
  if (name !== "sslmode") return (inUrl ?? inVariable) || undefined
  if (inUrl) return inUrl
  if (parameters.get("ssl") === "true") return "require"
  return inVariable || (env.PGREQUIRESSL?.startsWith("1") ? "require" : undefined)
}

const unsupported = (name: string, value: string, only: ReadonlyArray<string>): string =>
  only.length === 0
    ? `${name} is not supported`
    : `${name}=${clipped(value)} is not supported; it may be ${only.join(" or ")}`

export const readConnection = (url: string, env: NodeJS.ProcessEnv): Either.Either<Connection, Error> =>
  Either.try({
    catch: asError,
    try: () => {
      const [, server = "", database = "", query = ""] = /^(\w+:\/\/[^/?]*)([^?]*)\??(.*)$/s.exec(url) ?? []
      // To libpq a plus is a plus, and the last of two values counts.
      const parameters = new Map(new URLSearchParams(query.replaceAll("+", "%2B")))
      const given = (name: string): string | undefined => valueOf(name, parameters, env)
      const unknown = [...parameters.keys()].find((name) => !SETTLED.has(name) && !PASSED_ON.has(name))
      if (unknown !== undefined) throw new Error(`the URL's parameter ${clipped(unknown)} is not supported`)
      const host = parameters.get("host") || decodeURIComponent(server.replace(/^.*(@|\/\/)/, "")) || env.PGHOST || ""
      if (host.includes(",")) throw new Error("a list of several hosts, in the URL or PGHOST, is not supported")
      const isSocket = host.startsWith("/") || /^(socket:)?\//.test(url)
      const wasVerified =
        !parameters.has("uselibpqcompat") &&
        (given("sslmode") !== undefined || ["ssl", "sslrootcert", "sslcert"].some((name) => parameters.has(name)))
      const attempts: Array<Attempt> = isSocket ? [{ ssl: false }] : attemptsFor(given, wasVerified)
      const mayUse = { socket: isSocket, tls: attempts.some(({ ssl }) => ssl !== false) }
      for (const [name, { variable, only, over }] of Object.entries(SETTINGS)) {
        const value = given(name)
        if (value === undefined || only === undefined || only.includes(value) || (over && !mayUse[over])) continue
        throw new Error(unsupported(parameters.get(name) ? name : `the variable ${variable}`, value, only))
      }
      const rest = new URLSearchParams([...parameters].filter(([name]) => PASSED_ON.has(name))).toString()
      const dbname = parameters.get("dbname")
      const path = dbname === undefined ? database : `/${encodeURI(dbname)}`
      return {
        url: server === "" ? url : `${server}${path}${rest && `?${rest}`}`,
        attempts,
        connectMillis: Number(given("connect_timeout")) * 1000 || undefined
      }
    }
  })
