import { randomBytes } from "node:crypto"
import { once } from "node:events"
import { writeFileSync } from "node:fs"
import * as Net from "node:net"
import { join } from "node:path"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { afterAll, beforeAll, describe, expect, it } from "@effect/vitest"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Redacted from "effect/Redacted"
import * as Stream from "effect/Stream"
import { Ledger } from "highwater"
import { BlobStore, Conformance, Digest, S3Backend } from "highwater/blobs"
import { PostgresStore } from "highwater/postgres"
import pg from "pg"
import { onTestFinished, vi } from "vitest"
import { startPostgres } from "../../../../scripts/servers/postgresServer.js"
import { startSeaweed } from "../../../../scripts/servers/seaweedServer.js"
import { checks } from "../ledger/ledgerConformance.js"
import { Home, POLICY } from "../support/Home.js"
import { blocksIn, inShell, shellExample } from "../support/manual.js"
import { ROOT } from "../support/paths.js"

let postgres, seaweed
beforeAll(async () => {
  postgres = await startPostgres()
  seaweed = await startSeaweed("evidence")
})
afterAll(async () => {
  postgres?.remove()
  await seaweed?.remove()
})

const query = async (url, text) => {
  const client = new pg.Client(url)
  await client.connect()
  return client.query(text).finally(() => client.end())
}

let count = 0
const newDatabase = async () => {
  await query(postgres.url(), `CREATE DATABASE db${++count}`)
  return `db${count}`
}

const s3 = (overrides) =>
  S3Backend.make({
    bucket: "evidence",
    prefix: `a b/${++count}`,
    region: "us-east-1",
    endpoint: seaweed.env.AWS_ENDPOINT_URL,
    accessKeyId: seaweed.env.AWS_ACCESS_KEY_ID,
    secretAccessKey: Redacted.make(seaweed.env.AWS_SECRET_ACCESS_KEY),
    pageSize: 3,
    ...overrides
  }).pipe(Effect.provide(NodeFileSystem.layer))

/** Hosts with homes of their own, and one session between them. */
const team = async (size, url) => {
  const prefix = `team${++count}`
  const shared = {
    HIGHWATER_STORE: url ?? postgres.url(await newDatabase()),
    HIGHWATER_BLOBS: `s3://evidence/${prefix}`,
    HIGHWATER_SESSION: "shared"
  }
  return Arr.makeBy(size, () => {
    const home = new Home()
    Object.assign(home.env, seaweed.env, shared)
    return Object.assign(home, { prefix })
  })
}

const recordsOf = async (home) =>
  (await home.ok("log", "--json"))
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))

describe("the ledger on PostgreSQL", () => {
  for (const [name, check] of Object.entries(checks)) {
    it(name, async () => {
      const store = PostgresStore.layer({ url: Redacted.make(postgres.url(await newDatabase())) })
      await Effect.runPromise(
        Effect.provide(check, Layer.provideMerge(Ledger.layer(), Layer.merge(store, BlobStore.layerMemory)))
      )
    })
  }
})

describe("blobs on S3", () => {
  for (const { name, run } of Conformance.checks) it.live(name, () => Effect.flatMap(s3(), run))

  it.live("a blob too long for memory goes through a file", () =>
    Effect.gen(function* () {
      const store = BlobStore.make(yield* s3())
      const digest = yield* store.putStream(Stream.fromIterable(Arr.makeBy(20, () => randomBytes(1 << 20))))
      expect(yield* store.check(digest)).toBe(20 << 20)
    })
  )

  it.live("a wrong key is no answer of 'not there'", () =>
    Effect.gen(function* () {
      const store = BlobStore.make(yield* s3({ secretAccessKey: Redacted.make("wrong") }))
      expect((yield* Effect.flip(store.has(Digest.of(Buffer.alloc(0))))).message).toContain("403")
    })
  )
})

it("hosts share a session, its approvals and its pins, and its export verifies with neither server", async () => {
  const [one, two, admin] = await team(3)
  one.write("home/policy.yaml", `${POLICY}keep: { secrets: true }\n`)
  one.write("tools.json", JSON.stringify({ pages: [["x", "web", "secret"].map((name) => ({ name }))] }))
  const [reader, sender] = [one.wrap("a"), two.wrap("b")]
  expect(await Promise.all([reader.verdict("x"), sender.verdict("send")])).toEqual(["allow", "allow"])
  await reader.call("web")
  await admin.ok("approve", (await sender.call("send")).refusal.approval, "--yes")
  expect([await sender.verdict("send"), await sender.verdict("send")]).toEqual(["allow", "ask"])
  await reader.request("tools/list")
  expect(await admin.json("pins", "list")).toMatchObject([{ server: "a" }])
  await reader.call("secret")
  expect(await sender.verdict("send")).toBe("deny")
  await Promise.all([reader.end(), sender.end()])
  expect(Object.keys(one.snapshot()).toSorted()).toEqual(["policy.yaml", "seal.key", "seal.pub"])

  const { blob } = (await recordsOf(admin)).findLast(({ type }) => type === "result").payload
  const key = `/${admin.prefix}/${blob.slice(0, 2)}/${blob}`
  await admin.ok("report", "--out", "page.html")
  await admin.ok("export", "--out", "evidence.tar")
  await new Home().ok("verify", "--bundle", admin.file("evidence.tar"))
  await seaweed.request(key, { method: "PUT", body: "altered" })
  expect(await admin.cli("verify")).toMatchObject({ status: 1, stdout: expect.stringContaining(`${blob} is altered`) })
  await admin.ok("erase", blob, "--reason", "altered", "--yes")
  expect([(await seaweed.request(key)).status, (await admin.cli("verify")).status]).toEqual([404, 0])
})

it.each([
  ["PostgreSQL", () => postgres],
  ["S3", () => seaweed]
])("with %s stopped, calls are refused with the cause; once it is back they go on", async (name, server) => {
  const [home] = await team(1)
  const peer = home.wrap()
  await peer.call("x")
  await server().stop()
  const refused = await peer.call("secret")
  await server().start()
  expect(refused.text).toMatch(new RegExp(`refused.*${name}.*store-failed`))
  expect([await peer.verdict("secret"), home.received().length]).toEqual(["allow", 2])
  await peer.end()
  expect(await home.ok("verify")).toContain("5 records")
})

it.each([
  ["after the server took the COMMIT", true, "allow", 4],
  ["before it did", false, "deny", 2]
])("a connection that is lost %s neither drops nor doubles a record", async (_, delivered, verdict, records) => {
  let armed = false
  const relay = Net.createServer((client) => {
    const server = Net.connect(postgres.port, "127.0.0.1")
    for (const socket of [client, server]) socket.on("error", () => {})
    server.pipe(client)
    client.on("end", () => server.end())
    client.on("data", (bytes) => {
      if (!armed || !bytes.includes("COMMIT\0")) return void server.write(bytes)
      armed = false
      client.destroy()
      server.end(delivered ? bytes : "")
    })
  })
  await once(relay.listen(0, "127.0.0.1"), "listening")
  onTestFinished(() => void relay.close())
  const [home] = await team(1, postgres.url(await newDatabase()).replace(postgres.port, relay.address().port))
  const peer = home.wrap()
  await peer.call("x")
  armed = true
  expect([await peer.verdict("x"), armed]).toEqual([verdict, false])
  expect([(await recordsOf(home)).length, home.received().length]).toEqual([records, records / 2])
  expect(await peer.verdict("x")).toBe("allow")
  await home.ok("verify")
})

it("the grants in the docs are enough for a wrapper, and do not let it rewrite the chain", async () => {
  const database = await newDatabase()
  const [admin] = await team(1, postgres.url(database))
  await admin.ok("session", "list")
  const [grants] = blocksIn("docs/deployment.md", "sql")
  await query(postgres.url(database), grants)
  const url = postgres.url(database, "highwater_wrapper")
  const [host] = await team(1, url)
  const peer = host.wrap()
  await peer.initialize()
  expect([
    await peer.verdict("web"),
    await peer.verdict("secret"),
    await peer.verdict("send"),
    await peer.end()
  ]).toEqual(["allow", "allow", "deny", 0])
  expect(peer.stderr).toBe("")
  await expect(query(url, "DELETE FROM highwater_records")).rejects.toThrow("permission denied")

  await query(url, "UPDATE highwater_states SET taint = 'private'")
  expect((await host.wrap().call("x")).text).toContain("broker-state-damaged")
  await admin.ok("session", "recover", "shared", "--yes")
  expect(await host.wrap().verdict("send")).toBe("deny")
})

describe("keep.days on a shared store", () => {
  const keeping = (days) => `${POLICY}keep: { days: ${days} }\n`
  const daysAgo = async (days, work) => {
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() - days * 24 * 60 * 60 * 1000 })
    await work().finally(() => vi.useRealTimers())
  }
  const rows = async (host, table, where) =>
    (await query(host.env.HIGHWATER_STORE, `SELECT 1 FROM highwater_${table} WHERE ${where}`)).rowCount
  const has = async (host, session) => (await rows(host, "records", `session = '${session}'`)) > 0
  const eventually = (look) => expect.poll(look, { timeout: 20_000 })

  it("removes what no host needs, and leaves its state", async () => {
    const [one, other] = await team(2)
    // S3 refuses a request from such a clock, and a secret call's payload would go there.
    await daysAgo(100, () => one.play(["web"], ["--session", "ancient"]))
    await daysAgo(99, () => one.play(["x"], ["--session", "followed"]))
    await daysAgo(40, () => one.play(["x"], ["--session", "old"]))
    other.write("home/policy.yaml", keeping(200))
    await other.wrap("a", ["--session", "followed"]).initialize()
    await eventually(() => rows(one, "documents", "name IN ('keeps/200', 'in-use/followed')")).toBe(2)
    // As if the other host kept for 60 days, and had removed nothing yet.
    await query(one.env.HIGHWATER_STORE, "UPDATE highwater_documents SET name = 'keeps/60' WHERE name = 'keeps/200'")

    one.write("home/policy.yaml", keeping(30))
    await one.wrap().initialize()
    await eventually(() => has(one, "ancient")).toBe(false)
    expect(await has(one, "old")).toBe(true)
    expect(await has(one, "followed")).toBe(true)
    expect(await one.state("ancient")).toBe("private, untrusted")
    await one.ok("verify", "ancient")
  })

  it("says so where the wrapper's role may not remove, and leaves no note of a removal", async () => {
    const database = await newDatabase()
    const [admin] = await team(1, postgres.url(database))
    await daysAgo(40, () => admin.play(["x"], ["--session", "old"]))
    const [grants] = blocksIn("docs/deployment.md", "sql")
    await query(postgres.url(database), grants.replaceAll("highwater_wrapper", "adds_only"))
    const [host] = await team(1, postgres.url(database, "adds_only"))
    host.write("home/policy.yaml", keeping(30))
    const peer = host.wrap()
    await eventually(() => peer.stderr).toMatch(/keep.days was not applied.*permission denied/)
    expect(await has(admin, "old")).toBe(true)
    expect(await rows(admin, "documents", "name = 'resets/old.json'")).toBe(0)
  })
})

it("the manual's example keeps a session in both servers", async () => {
  const [home] = await team(1)
  const script = shellExample("docs/deployment.md", 3)
    .replace(/postgres:[^']+/, home.env.HIGHWATER_STORE)
    .replace("/srv/docs", home.root)
  const unset = { HIGHWATER_STORE: "", HIGHWATER_BLOBS: "", PATH: `${ROOT}/node_modules/.bin:${home.env.PATH}` }
  const peer = home.start(inShell(script, "exec"), unset)
  await peer.initialize()
  await peer.call("read_text_file", { path: home.write("long.txt", "x".repeat(100_000)) })
  expect(await peer.end(), peer.stderr).toBe(0)
  expect(await home.ok("verify", "ticket-4711", "--blobs", "s3://evidence/highwater")).toContain("ticket-4711: ok")
})

it("a newer schema is refused, and no error shows the password", async () => {
  const url = postgres.url(await newDatabase(), "admin:s3cr3t")
  const [home] = await team(1, url)
  await home.ok("session", "list")
  await query(url, "INSERT INTO highwater_migrations VALUES (99)")
  for (const [store, cause] of [
    [url, "needs a newer highwater"],
    [`${url}x`, "does not exist"],
    ["postgres://admin:s3cr3t@[", "PostgreSQL"]
  ]) {
    const { status, stderr } = await home.cli("session", "list", "--store", store)
    expect([status, stderr]).toEqual([1, expect.stringContaining(cause)])
    expect(stderr).not.toContain("s3cr3t")
  }
})

it("a URL means what it means to psql, or is refused by name, and never gets weaker in silence", async () => {
  const [home, server] = [new Home(), await startPostgres()]
  onTestFinished(server.remove)
  const [key, certificate] = ["key", "crt"].map((name) => join(server.data, `server.${name}`))
  const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
  await home.exec(["openssl", ...request.split(" "), "-keyout", key, "-out", certificate])
  await home.exec(["chown", `--reference=${server.data}`, key])
  const [empty, revoked] = ["empty", "revoked"].map((name) => join(server.data, `${name}.crl`))
  const ca = ["openssl", "ca", "-keyfile", key, "-cert", certificate, "-md", "sha256", "-config"]
  ca.push(home.write("ca.cnf", `[ca]\ndefault_ca = own\n[own]\ndatabase = ${home.write("index.txt", "")}\n`))
  await home.exec([...ca, "-gencrl", "-crldays", "1", "-out", empty])
  await home.exec([...ca, "-revoke", certificate])
  await home.exec([...ca, "-gencrl", "-crldays", "1", "-out", revoked])
  const verified = `sslmode=verify-full&sslrootcert=${certificate}&host=localhost`
  await query(server.url(), "ALTER SYSTEM SET ssl = on")
  await query(server.url(), "ALTER SYSTEM SET ssl_max_protocol_version = 'TLSv1.2'")
  writeFileSync(join(server.data, "pg_hba.conf"), "hostssl all all 127.0.0.1/32 trust\n")
  server.stop()
  server.start()

  for (const [parameters, status, said] of [
    ["", 0, /^$/],
    ["sslmode=prefer", 0, /does not verify the server's certificate/],
    ["sslmode=require", 0, /does not verify the server's certificate/],
    [`sslmode=verify-ca&sslrootcert=${certificate}`, 0, /does not verify the server's name/],
    [verified, 0, /^$/],
    [`${verified}&sslcrl=${empty}`, 0, /^$/],
    [`${verified}&sslcrl=${revoked}`, 1, /certificate revoked/],
    [`${verified}&ssl_min_protocol_version=TLSv1.3`, 1, /protocol version/],
    [`sslmode=verify-full&sslrootcert=${certificate}`, 1, /altnames/],
    ["sslrootcert=system", 1, /self.signed/],
    ["sslmode=disable", 1, /no encryption/],
    ["channel_binding=require", 1, /channel_binding=require is not supported/],
    ["sslcrldir=lists", 1, /sslcrldir is not supported/]
  ])
    expect(
      await home.cli("session", "list", "--blobs", "blobs", "--store", `${server.url()}?${parameters}`),
      parameters
    ).toMatchObject({
      status,
      stderr: expect.stringMatching(said)
    })
})

it("a blob goes up while no transaction is open, and a commit waits for the replicas", async () => {
  const database = await newDatabase()
  const url = postgres.url(database)
  await query(url, `ALTER DATABASE ${database} SET synchronous_commit = local`)
  const open = []
  await Effect.gen(function* () {
    const blobs = yield* BlobStore.BlobStore
    const count = Effect.promise(() =>
      query(url, "SELECT FROM pg_stat_activity WHERE datname = current_database() AND state = 'idle in transaction'")
    )
    const put = (bytes) =>
      Effect.zipRight(
        Effect.map(count, ({ rowCount }) => open.push(rowCount)),
        blobs.put(bytes)
      )
    const ledger = yield* Effect.provideService(Ledger.make(), BlobStore.BlobStore, { ...blobs, put })
    yield* Effect.promise(() =>
      query(url, "ALTER TABLE highwater_records ADD setting text DEFAULT current_setting('synchronous_commit')")
    )
    yield* ledger.transact("s", (transaction) =>
      transaction.append({ type: "message" }, { payload: Buffer.alloc(100_000) })
    )
  }).pipe(
    Effect.scoped,
    Effect.provide([PostgresStore.layer({ url: Redacted.make(url) }), BlobStore.layerMemory]),
    Effect.runPromise
  )
  expect([open, (await query(url, "SELECT setting FROM highwater_records")).rows]).toEqual([[0], [{ setting: "on" }]])
})
