import { expect, it } from "@effect/vitest"
import * as Either from "effect/Either"
import { readConnection } from "../../src/ledger/postgres/libpq.js"
import { Home } from "../support/Home.js"

const TCP = "postgres://db.example/agents"
const SOCKET = "postgres:///agents?host=/run/db"

/** The refusal, or what each attempt would use for TLS. */
const read = (url, env = {}) =>
  Either.match(readConnection(url, env), {
    onLeft: ({ message }) => message,
    onRight: ({ attempts }) => attempts.map(({ ssl }) => ssl && { ...ssl, checkServerIdentity: undefined })
  })

it.each([
  ["PGSERVICE", "service", "prod"],
  ["PGHOSTADDR", "hostaddr", "192.0.2.1"],
  ["PGLOADBALANCEHOSTS", "load_balance_hosts", "random"],
  ["PGTARGETSESSIONATTRS", "target_session_attrs", "primary"],
  ["PGMINPROTOCOLVERSION", "min_protocol_version", "3.2"],
  ["PGREQUIREAUTH", "require_auth", "scram-sha-256"],
  ["PGCHANNELBINDING", "channel_binding", "require"],
  ["PGGSSENCMODE", "gssencmode", "require"],
  ["PGGSSDELEGATION", "gssdelegation", "1"],
  ["PGGSSLIB", "gsslib", "gssapi"],
  ["PGKRBSRVNAME", "krbsrvname", "other"],
  ["PGSSLCERTMODE", "sslcertmode", "require"],
  ["PGSSLCRLDIR", "sslcrldir", "lists"],
  ["PGSSLSNI", "sslsni", "0"],
  ["PGSSLCOMPRESSION", "sslcompression", "1"],
  ["PGSSLMINPROTOCOLVERSION", "ssl_min_protocol_version", "TLSv9"]
])("%s is refused by name as %s is, unless the URL overrides it", (variable, name, value) => {
  expect(read(TCP, { [variable]: value })).toMatch(new RegExp(`^the variable ${variable}\\b.* is not supported`))
  expect(read(`${TCP}?${name}=${value}`)).toMatch(new RegExp(`^${name}\\b.* is not supported`))
  expect(read(`${TCP}?${name}=`, { [variable]: value })).toEqual(read(TCP))
})

it("a variable that asks for nothing, or that libpq would not act on here, stops nothing", () => {
  expect(read(TCP, { PGSSLSNI: "1", PGSERVICE: "", PGSERVICEFILE: "a", PGREQUIREPEER: "db" })).toEqual(read(TCP))
  for (const url of [SOCKET, `${TCP}?sslmode=disable`])
    expect(read(url, { PGSSLCRLDIR: "lists", PGSSLCRL: "absent.crl" })).toEqual([false])
  expect(read(SOCKET, { PGREQUIREPEER: "db" })).toBe("the variable PGREQUIREPEER is not supported")
})

it.each([
  [TCP, {}, true],
  [TCP, { PGREQUIRESSL: "1" }, false],
  [TCP, { PGREQUIRESSL: "0" }, true],
  [TCP, { PGREQUIRESSL: "1", PGSSLMODE: "prefer" }, true],
  [`${TCP}?sslmode=disable`, { PGREQUIRESSL: "1" }, true],
  [`${TCP}?ssl=true`, { PGSSLMODE: "disable" }, false],
  [`${TCP}?sslmode=`, { PGSSLMODE: "require" }, false],
  ["", { PGHOST: "db.example", PGSSLMODE: "require" }, false]
])("%s with %j may go unencrypted: %s", (url, env, isAllowed) => {
  expect(read(url, env).map(Boolean).includes(false)).toBe(isAllowed)
})

it("the variables for revocation lists and TLS versions reach the connection", () => {
  const home = new Home()
  const lists = ["AAAA", "BBBB"].map((body) => `-----BEGIN X509 CRL-----\n${body}\n-----END X509 CRL-----`)
  const env = {
    PGSSLMODE: "verify-full",
    PGSSLCRL: home.write("two.crl", lists.join("\n")),
    PGSSLMINPROTOCOLVERSION: "TLSv1.2",
    PGSSLMAXPROTOCOLVERSION: "TLSv1.3"
  }
  expect(read(TCP, env)).toMatchObject([{ crl: lists, minVersion: "TLSv1.2", maxVersion: "TLSv1.3" }])
  expect(read(TCP, { PGSSLCRL: home.write("empty.crl", "") })).toContain("holds no revocation list")
})
