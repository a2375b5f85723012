import { X509Certificate } from "node:crypto"
import { Duplex, Readable } from "node:stream"
import { buffer, text } from "node:stream/consumers"
import { connect } from "node:tls"
import { brotliCompressSync, gzipSync } from "node:zlib"
import { expect, it } from "@effect/vitest"
import * as Dns from "dns-packet"
import * as Effect from "effect/Effect"
import { makeAuthority, makeCertificate } from "../../src/egress/certificates.js"
import { claimIn } from "../../src/egress/claimedName.js"
import { hiding } from "../../src/egress/hiding.js"
import { certificatesInStore, javaStore } from "../../src/egress/javaStore.js"
import { hostsFile, makeNames } from "../../src/egress/names.js"
import { proxiesIn } from "../../src/egress/proxies.js"

const helloTo = (servername) =>
  new Promise((write) => connect({ servername, socket: new Duplex({ read() {}, write }) }))

it("a hello's server name is found however it is cut into chunks and records", async () => {
  const hello = await helloTo("a.example")
  for (let end = 1; end < hello.length; end++) expect(claimIn(hello.subarray(0, end), 443)).toBe("incomplete")
  const record = (body) => Buffer.concat([hello.subarray(0, 3), Buffer.of(body.length >> 8, body.length & 255), body])
  for (let at = 6; at < hello.length; at++)
    expect(claimIn(Buffer.concat([record(hello.subarray(5, at)), record(hello.subarray(at))]), 443)).toEqual({
      name: "a.example"
    })
})

it("another protocol that begins like a hello is left alone, except on the web's port", () => {
  const message = Buffer.of(0x16, 3, 0, 0, 1, 9, 9)
  expect(claimIn(message, 27_017)).toEqual({ name: undefined })
  expect(claimIn(message, 443)).toBe("malformed")
})

it("a key is hidden wherever a stream is cut, and the rest comes through", async () => {
  const whole = "a sk-sk-12345 b sk-1"
  for (let at = 1; at < whole.length; at++) {
    const chunks = [whole.slice(0, at), whole.slice(at)].map((each) => Buffer.from(each))
    expect(await text(Readable.from(chunks).pipe(hiding(["sk-12345"])))).toBe("a sk-******** b sk-1")
  }
})

it.each([
  ["gzip", gzipSync],
  ["br", brotliCompressSync]
])("an answer in %s passes unchanged, and ends before a key", async (encoding, compress) => {
  const through = (bytes) =>
    buffer(Readable.from([bytes.subarray(0, 9), bytes.subarray(9)]).pipe(hiding(["sk-12345"], encoding)))
  const list = "a list ".repeat(100_000)
  expect(await through(compress(list))).toEqual(compress(list))
  await expect(through(compress(`${list}sk-12345`))).rejects.toThrow("may hold a key")
})

it.each([
  ["[http]\n\tproxy = http://me:pw@proxy.example:3128\n", "http://me:pw@proxy.example:3128"],
  ['[http]\nproxy = "proxy.example:8080"\nproxy = "socks5://a:1"', "http://proxy.example:8080"],
  [
    "<proxy><username>me</username><password>p@w</password><host>proxy.example</host><port>81</port></proxy>",
    "http://me:p%40w@proxy.example:81"
  ],
  ["systemProp.https.proxyHost=proxy.example\r\nsystemProp.https.proxyPort=81\r\n", "http://proxy.example:81"]
])("the settings %j name a proxy", (settings, url) => expect(proxiesIn(settings)).toEqual([url]))

const addressOf = (names, name, type = "A") =>
  Dns.decode(Effect.runSync(names.answer(Dns.encode({ type: "query", questions: [{ type, name }] }), () => undefined)))
    .answers[0]?.data

it("each name gets an address of its own, which leads back to it, and is the same for the next resident", () => {
  const names = makeNames(true)
  const all = Array.from({ length: 2000 }, (_, index) => `h${index}.example`)
  for (const type of ["A", "AAAA"]) expect(all.map((name) => names.hostAt(addressOf(names, name, type)))).toEqual(all)
  const next = makeNames(false)
  expect(next.hostAt(addressOf(names, "h0.example"))).toBeUndefined()
  expect(addressOf(next, "H0.Example")).toBe(addressOf(names, "h0.example"))
  expect(addressOf(next, "h0.example", "AAAA")).toBeUndefined()
  expect(names.hostAt("::ffff:203.0.113.5")).toBe("203.0.113.5")
  expect(Effect.runSync(names.answer(Buffer.from("no query"), () => undefined))).toBeUndefined()
})

it("a sandbox's hosts file keeps only the names that mean this machine anywhere", () =>
  expect(hostsFile("# a\r\n127.0.0.1\tapp.test pypi.org # b\r\n10.0.0.5 db\n::1 six\n", "box")).toBe(
    "127.0.0.1 localhost\n127.0.0.1 app.test\n::1 six\n127.0.0.1 box\n"
  ))

it("a certificate is the authority's for one host, and Java's store gives it back", async () => {
  const authority = await makeAuthority(Date.now())
  const [root, leaf] = [authority, await makeCertificate(authority, "a.example", Date.now())].map(
    ({ cert }) => new X509Certificate(cert)
  )
  expect(leaf.verify(root.publicKey)).toBe(true)
  expect(leaf.subjectAltName).toBe("DNS:a.example")
  expect(leaf.ca).toBe(false)
  expect(certificatesInStore(javaStore([leaf.raw, leaf.raw]))).toEqual([leaf.raw, leaf.raw])
  expect(certificatesInStore(javaStore([root.raw]))).toEqual([root.raw])
})
