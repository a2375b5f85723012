import { parseEnv } from "node:util"
import { expect, it } from "@effect/vitest"
import { telltales } from "../../../src/classify/secrets/index.js"
import { DIALECTS, dotenvFile, expectFaithful } from "../../support/dotenvFiles.js"
import { GITHUB_TOKEN, masked, PRIVATE_KEY, RANDOM_WORD, restored, secretsOf } from "../../support/masking.js"
import { scaled, seeded } from "../../support/seeded.js"

const utf8 = (text) => Buffer.from(text, "latin1").toString()

it("Node reads the same names and harmless values from a stand-in file", () => {
  const random = seeded("node")
  for (let round = 0; round < scaled(300, 20_000); round++) {
    const file = dotenvFile(random, DIALECTS.node)
    // Node 20 misreads a comment on a last line that has no line break.
    const parse = (text) => parseEnv(`${utf8(text)}\n`)
    expectFaithful(file, parse(file.text), parse(masked(file.text)))
  }
})

const FILES = [".env", ".envrc", ".npmrc", "gradle.properties", "settings.xml", ".netrc"]

it.each(FILES)("any bytes in %s come back the same", (name) => {
  const random = seeded(name)
  const words = "TOKEN|DB_PW|A|export |machine |password |<password>|</password>|https://|a.example|hunter2".split("|")
  const marks = "=|=|:|@|/|#| | |\n|\n|\r\n|\"|'|`|\\|${A}|$(a b)|${A:-|}|\xFF|\xEF\xBB\xBF|\xA0".split("|")
  const pieces = [...words, ...marks, GITHUB_TOKEN, RANDOM_WORD, PRIVATE_KEY]
  for (let round = 0; round < scaled(500, 50_000); round++) {
    const text = Array.from({ length: 1 + random(24) }, () => pieces[random(pieces.length)]).join("")
    expect(restored(masked(text, name), name).content).toBe(text)
  }
})

it.each(FILES)("a long text that is made to be slow is read to its end in %s", (name) => {
  const token = `ghp_FAKE${RANDOM_WORD}`
  const pieces = [
    "a",
    " ",
    ".",
    "\\",
    "\n",
    "#",
    '\nA="',
    "A=${A:-",
    "$(",
    "a://",
    "a://a:",
    "TOKEN=a ",
    "<a>",
    "<![CDATA[",
    "eyJ"
  ]
  for (const piece of [...pieces, "-----BEGIN PRIVATE KEY-----"]) {
    const text = `X=${piece.repeat(scaled(2 ** 15, 2 ** 20) / piece.length)}\n\n# ${token}\n`
    expect(masked(text, name).includes(token), `the token after ${piece} is shown`).toBe(false)
    expect(telltales(secretsOf(text, name)), `the token after ${piece} is known`).toContain(token)
  }
})
