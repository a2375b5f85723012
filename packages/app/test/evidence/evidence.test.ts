import { execFileSync } from "node:child_process"
import { generateKeyPairSync } from "node:crypto"
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as TestClock from "effect/TestClock"
import { Digest } from "highwater/blobs"
import { Label } from "highwater/state"
import { SimulatedDisk } from "../../../state/test/support/SimulatedDisk.js"
import { findGarbage } from "../../src/evidence/garbage.js"
import * as Line from "../../src/journal/Line.js"
import { sign } from "../../src/journal/Signature.js"
import { Ledger } from "../../src/ledger/Ledger.js"
import { keepSealed } from "../../src/ledger/seals.js"
import { Home, POLICY } from "../support/Home.js"
import { bootOn, guarded, inspected, SESSION } from "../support/onDisk.js"
import { ROOT } from "../support/paths.js"

const JOURNAL = "home/journal/default.jsonl"
const blobFile = (digest) => `home/blobs/${digest.slice(0, 2)}/${digest}`

/** A sealed session of five records, whose record 3 holds a secret in a blob. */
const withSecret = async () => {
  const home = new Home(`${POLICY}keep: { secrets: true }\n`)
  await home.play(["web", ["secret", { size: 7 }]])
  return { home, digest: home.records()[3].payload.blob }
}

const expectFinding = async (home, args, finding) =>
  expect(await home.cli("verify", ...args)).toMatchObject({ status: 1, stdout: expect.stringMatching(finding) })

const strangersKey = (home) => {
  const { privateKey, publicKey } = generateKeyPairSync("ed25519")
  home.write("other.key", privateKey.export({ type: "pkcs8", format: "pem" }))
  home.write("other.pub", publicKey.export({ type: "spki", format: "pem" }))
  return privateKey
}

describe("seals", () => {
  it("a kept head shows a cut tail, and verify changes nothing", async () => {
    const { home } = await withSecret()
    await home.wrap().call("x")
    expect(await home.ok("verify")).toMatch(/1 seal, 2 records after the last\n.*this home's key/)
    const head = (await home.ok("seal")).trim()
    await home.ok("verify", "--head", head)
    home.write(JOURNAL, `${home.lines().slice(0, 5).join("\n")}\n`)
    const before = home.snapshot()
    await expectFinding(home, ["--head", head], /tail was cut off/)
    expect(home.snapshot()).toEqual(before)
  })

  it("--public-key fails on any other signer, and on a chain with its seals taken out", async () => {
    const { home } = await withSecret()
    strangersKey(home)
    const unsealed = `${home.lines().slice(0, 4).join("\n")}\n`
    await home.ok("verify", "--public-key", "home/seal.pub")
    await home.play(["x"], ["--key", "other.key"])
    expect(await home.ok("verify")).toContain("NOT this home's key")
    await expectFinding(home, ["--public-key", "home/seal.pub"], /record 7 is signed by another key/)
    await home.ok("verify", "--public-key", "home/seal.pub", "--public-key", "other.pub")
    home.write(JOURNAL, unsealed)
    await expectFinding(home, ["--public-key", "home/seal.pub"], /no seal by the given key/)
  })

  it("a journal with no seal verifies and can be appended to", async () => {
    const { home } = await withSecret()
    home.write(JOURNAL, `${home.lines().slice(0, 4).join("\n")}\n`)
    expect(await home.ok("verify")).toContain("no seal")
    await home.play(["x"])
    expect(await home.ok("verify")).toContain("7 records, 1 seal")
  })

  it("a damaged chain is neither sealed nor exported", async () => {
    const { home } = await withSecret()
    home.write(JOURNAL, home.read(JOURNAL).replace('"web"', '"wet"'))
    for (const args of [["seal"], ["export", "--out", "out.tar"]])
      expect(await home.cli(...args)).toMatchObject({ status: 1, stderr: expect.stringContaining("record 0") })
    expect(readdirSync(home.root).filter((name) => name.startsWith("out"))).toEqual([])
  })

  it.effect("come at intervals while calls flow, and not while none do", () =>
    Effect.gen(function* () {
      yield* keepSealed(Effect.succeed(generateKeyPairSync("ed25519").privateKey))
      yield* guarded("x")
      for (const _ of [1, 2, 3]) yield* TestClock.adjust("30 seconds")
      expect((yield* inspected()).records.map(({ type }) => type)).toEqual(["call", "result", "seal"])
    }).pipe(Effect.scoped, Effect.provide(bootOn(new SimulatedDisk())))
  )
})

describe("bundles", () => {
  const independently = (home, ...args) => home.exec(["bash", join(ROOT, "examples/verify.sh"), ...args])
  const unpacked = async () => {
    const { home, digest } = await withSecret()
    await home.ok("export", "--out", "evidence.tar")
    rmSync(home.path, { recursive: true })
    mkdirSync(home.path)
    execFileSync("tar", ["-xf", home.file("evidence.tar"), "-C", home.path])
    return { home, digest, repack: () => execFileSync("tar", ["-cf", home.file("evidence.tar"), "-C", home.path, "."]) }
  }

  it("verify where there is no home, and with sha256sum, jq and openssl alone", async () => {
    const { home, repack } = await unpacked()
    const args = ["verify", "--bundle", "evidence.tar", "--home", "nowhere", "--public-key", "home/seal.pub"]
    expect(await home.ok(...args)).toContain("default: ok; 6 records")
    repack()
    await home.ok(...args)
    expect(existsSync(home.file("nowhere"))).toBe(false)
    expect(await independently(home, "home")).toMatchObject({
      status: 0,
      stdout: expect.stringContaining(JSON.parse(home.lines()[5]).hash)
    })
  })

  it.each([
    [
      "a changed record",
      (home) => home.write(JOURNAL, home.read(JOURNAL).replace('"web"', '"wet"')),
      /record 0 is altered/
    ],
    ["a dropped record", (home) => home.write(JOURNAL, `${home.lines().slice(1).join("\n")}\n`), /record 0 is missing/],
    [
      "a cut tail",
      (home) => home.write(JOURNAL, `${home.lines().slice(0, 3).join("\n")}\n`),
      /does not end with a seal/
    ],
    ["a swapped blob", (home, digest) => home.write(blobFile(digest), "other"), /record 3: blob \w+ is altered/],
    ["a deleted blob", (home, digest) => rmSync(home.file(blobFile(digest))), /record 3: blob \w+ is missing/],
    [
      "a lowered state",
      (home) => home.write("home/broker/sessions/default.json", '{"taint":"private","untrusted":true}\n'),
      /lower than its journal/
    ],
    ["another key", (home) => (strangersKey(home), home.write("home/seal.pub", home.read("other.pub"))), /seal\.pub/]
  ])("%s is found by both verifiers", async (_, tamper, finding) => {
    const { home, digest, repack } = await unpacked()
    tamper(home, digest)
    repack()
    await expectFinding(home, ["--bundle", "evidence.tar"], finding)
    expect((await independently(home, "home")).status).toBe(1)
  })

  it("a second journal, a cut archive and a file that is no archive are refused", async () => {
    const { home } = await unpacked()
    const archive = readFileSync(home.file("evidence.tar"))
    execFileSync("tar", ["-rf", home.file("evidence.tar"), "-C", home.path, "journal/default.jsonl"])
    await expectFinding(home, ["--bundle", "evidence.tar"], /does not belong/)
    for (const bytes of [archive.subarray(0, 3000), "text".repeat(500), ""]) {
      expect(await home.cli("verify", "--bundle", home.write("bad.tar", bytes))).toMatchObject({
        status: 1,
        stderr: expect.stringMatching(/^highwater: cannot verify the bundle.*\n$/)
      })
    }
  })
})

describe("erase", () => {
  it("removes the bytes, leaves a signed record in each session, and is told from loss", async () => {
    const { home, digest } = await withSecret()
    await home.play(["web", ["secret", { size: 7 }]], ["--session", "other"])
    expect((await home.cli("erase", digest, "--reason", "a leaked key")).status).toBe(2)
    await home.ok("erase", digest, "--reason", "a leaked key", "--yes")
    expect(existsSync(home.file(blobFile(digest)))).toBe(false)
    expect((await home.json("verify")).sessions).toMatchObject([
      { ok: true, erased: [digest] },
      { ok: true, erased: [digest] }
    ])
    expect((await home.cli("blob", "get", digest)).stderr).toMatch(/was erased at .*: a leaked key/)
    await home.ok("export", "--out", "evidence.tar")
    expect(await home.ok("verify", "--bundle", "evidence.tar")).toContain("was erased")
    expect((await home.exec(["bash", join(ROOT, "examples/verify.sh"), "home", "default"])).status).toBe(0)
  })

  it.each([
    ["unsigned", (record) => record],
    ["signed by a stranger", (record, home) => sign(record, strangersKey(home))]
  ])("an erasure that is %s does not explain a deleted blob", async (_, forge) => {
    const { home, digest } = await withSecret()
    rmSync(home.file(blobFile(digest)))
    const {
      hash,
      record: { ts, state }
    } = JSON.parse(home.lines().at(-1))
    const erasure = forge(
      { v: 1, seq: 5, prev: hash, session: "default", ts, type: "erasure", state, digest, reason: "none" },
      home
    )
    appendFileSync(home.file(JOURNAL), `${Line.encode(erasure).bytes.toString()}\n`)
    await expectFinding(home, [], /record 5 is a forged erasure[^]*is missing/)
    expect((await home.cli("blob", "get", digest)).stderr).toContain("is missing")
  })

  it("--inline-max 0 makes every payload erasable, and a blob that was put can be erased too", async () => {
    const home = new Home()
    await home.play([["x", { text: "a phone number" }]], ["--inline-max", "0"])
    expect(home.read(JOURNAL)).not.toContain("phone")
    const digest = (await home.ok("blob", "put", home.write("file", "mine"))).trim()
    await home.ok("erase", digest, "--reason", "done", "--yes")
    expect((await home.cli("blob", "get", digest)).stderr).toContain("was erased")
  })
})

describe("gc", () => {
  it("takes a removed session's blobs, and leaves its state and what was put", async () => {
    const { home, digest } = await withSecret()
    const kept = (await home.ok("blob", "put", home.write("file", "mine"))).trim()
    expect((await home.json("gc", "--dry-run")).unused).toEqual([])
    const ofSession = [home.records()[2].payload.blob, digest].toSorted((a, b) => a.localeCompare(b))
    await home.ok("session", "remove", "default", "--yes")
    expect((await home.json("gc", "--dry-run")).unused.toSorted()).toEqual(ofSession)
    expect([(await home.cli("gc")).status, existsSync(home.file(blobFile(digest)))]).toEqual([2, true])
    home.write("home/blobs/tmp-left-by-a-crash", "secret")
    expect((await home.json("gc", "--yes")).removed.toSorted()).toEqual(ofSession)
    expect(Object.keys(home.snapshot()).filter((name) => name.startsWith("blobs"))).toEqual([blobFile(kept).slice(5)])
    await home.ok("verify")
    expect((await home.cli("session", "new", "default", "--yes")).status).toBe(1)
    expect((await home.play(["send"]))[0].refusal.verdict).toBe("deny")
  })

  it("removes nothing while a journal is unreadable, and counts it once it is set aside", async () => {
    const { home, digest } = await withSecret()
    const orphan = home.write(blobFile(Digest.of(Buffer.from("orphan"))), "orphan")
    appendFileSync(home.file(JOURNAL), "damage\n")
    expect([(await home.cli("gc", "--yes")).status, existsSync(orphan)]).toEqual([1, true])
    await home.ok("session", "recover", "default", "--yes")
    mkdirSync(home.file("home/aside/x@1.jsonl"))
    expect([(await home.cli("gc", "--yes")).status, existsSync(orphan)]).toEqual([1, true])
    rmSync(home.file("home/aside/x@1.jsonl"), { recursive: true })
    await home.ok("gc", "--yes")
    expect([existsSync(orphan), existsSync(home.file(blobFile(digest)))]).toEqual([false, true])
  })

  it("refuses a store that other homes may share", async () => {
    const home = new Home()
    mkdirSync(home.file("shared"))
    symlinkSync(home.file("shared"), home.file("home/blobs"))
    for (const flags of [[], ["--blobs", "shared"], ["--blobs", "s3://bucket/prefix"]]) {
      expect(await home.cli("gc", "--yes", ...flags)).toMatchObject({
        status: 1,
        stderr: expect.stringContaining("other homes may share")
      })
    }
  })

  it.live("spares a blob whose record is about to land", () =>
    Effect.gen(function* () {
      const [stored, land] = [yield* Deferred.make(), yield* Deferred.make()]
      const slowJob = (turn) =>
        Effect.all([
          turn.append({ type: "message" }, { label: Label.highest, payload: Buffer.from("x") }),
          Deferred.succeed(stored, true),
          land
        ])
      const writer = yield* Effect.fork((yield* Ledger).transact(SESSION, slowJob))
      yield* stored
      const garbage = yield* findGarbage
      const collector = yield* Effect.fork(garbage.collect)
      yield* Effect.delay(Deferred.succeed(land, true), 50)
      yield* Fiber.join(writer)
      expect([garbage.digests.length, yield* Fiber.join(collector), (yield* inspected()).ok]).toEqual([1, [], true])
    }).pipe(Effect.provide(bootOn(new SimulatedDisk())))
  )
})
