import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { knownHost, PRIVATE_REGISTRY } from "../../src/classify/knownHosts.js"
import { maskVariables } from "../../src/classify/secrets/index.js"
import { lend } from "../../src/egress/lending.js"
import { whyNotReading } from "../../src/egress/reading.js"

const reads = (line, body) => {
  const [, method, host, path] = /^(\w+) ([^/]+)(.*)/.exec(line)
  const request = {
    method,
    path,
    headers: [],
    hasBody: body !== undefined,
    body: Effect.succeed(body && Buffer.from(body))
  }
  return Effect.runSync(whyNotReading(knownHost(host) ?? PRIVATE_REGISTRY, request)) === undefined
}
const [GRAPHQL, LFS] = ["POST api.github.com/graphql", "POST github.com/a/b.git/info/lfs/objects/batch"]

it.each([
  ["GET registry.npmjs.org/@a%2fb"],
  ["GET gitlab.example/api/v4/projects/1/packages/npm/auth/-/auth-1.0.0.tgz"],
  ["GET corp.example/api/npm/all/tokens"],
  ["POST registry.yarnpkg.com/-/npm/v1/security/audits", "{}"],
  ["GET github.com/a/b/info/refs?service=git-upload-pack"],
  [
    GRAPHQL,
    '{"query":"query($query: String!) { search(query: $query) { ...A } } fragment A on B { mutation }","variables":{"query":"a"}}'
  ],
  [LFS, '{"operation":"download"}']
])("%s %s reads", (line, body) => expect(reads(line, body)).toBe(true))

it.each([
  ["GET registry.npmjs.org/-/npm/v1/%74okens"],
  ["GET gitlab.example/api/v4/projects/1/variables?packages/"],
  ["GET corp.example/artifactory/api/security/apiKey"],
  ["GET rubygems.org//api/v1/api_key.json"],
  ["GET github.com/a/b/info/refs?service=git%2dreceive-pack"],
  ["POST pypi.org/-/npm/v1/security/audits", "{}"],
  ["POST registry.npmjs.org/left/..%2f/-/npm/v1/security/audits", "{}"],
  [GRAPHQL, '{"query":"{ a }","Query":"mutation { a }"}'],
  [GRAPHQL, '{"\\u0071uery":"mutation { a }","query":"{ a }"}'],
  [GRAPHQL, '{"query":"# a\\nmutation { a }"}'],
  [GRAPHQL, "not JSON"],
  [GRAPHQL],
  [LFS, '{"operation":"upload"}']
])("%s %s does not", (line, body) => expect(reads(line, body)).toBe(false))

const KEY = Buffer.alloc(32, 1)
const standIn = (name, value) => maskVariables({ [name]: value }, { names: () => true }, KEY)[name]
const basic = (text) => `Basic ${Buffer.from(text).toString("base64")}`
const lending = (authorization, secret) =>
  lend({ path: "/a/b", isSecure: true, headers: [["Authorization", authorization]] }, [{ secret }], KEY)

it.each([
  [
    "npm's _auth, which is in base 64 already",
    `Basic ${standIn("A", "bWU6d29yZA==")}`,
    { name: "A", value: "bWU6d29yZA==" },
    basic("me:word")
  ],
  ["a token as the user's name", basic(`${standIn("A", "word")}:`), { name: "A", value: "word" }, basic("word:")],
  [
    "Bundler's user and password in one",
    basic(`${standIn("A", "me:word")}:`),
    { name: "A", value: "me:word" },
    basic("me:word")
  ],
  [
    "a URL's escaped password",
    basic("me:highwater-stand-in-1246"),
    { mark: "highwater-stand-in-1246", value: "a%40b+c", host: "https://a" },
    basic("me:a@b+c")
  ],
  [
    "npm's _password, which npm decodes",
    basic(`me:${Buffer.from(standIn("A", "d29yZA=="), "base64").toString()}`),
    { name: "//a.example/a/:_password", value: "d29yZA==" },
    basic("me:word")
  ]
])("%s is lent", (_, sent, secret, real) =>
  expect(lending(sent, { name: "", ...secret }).headers).toEqual([["Authorization", real]])
)

it.each([
  ["another name", standIn("B", "word"), "word"],
  ["another value", standIn("A", "other"), "word"],
  ["a value that would start a further header", standIn("A", "a\r\nb: c"), "a\r\nb: c"]
])("a stand-in for %s is not", (_, word, value) =>
  expect(lending(`Bearer ${word}`, { name: "A", value })).toMatchObject({ lent: [], hasUnlent: true })
)

it("the person's real value, which a secret session has, is no stranger's", () => {
  expect(lending(basic("me:word"), { name: "A", value: "word" }).hasForeign).toBe(false)
  expect(lending(basic("me:words"), { name: "A", value: "word" }).hasForeign).toBe(true)
})

it("a stranger's key counts as the user's name beside our stand-in, and anywhere in the query", () => {
  const login = basic(`sk_live_0123456789abcdefgh:${standIn("A", "word")}`)
  expect(lending(login, { name: "A", value: "word" })).toMatchObject({ hasForeign: true, lent: [] })
  for (const path of ["/a?b?&key=theirs", "/a?b;API_KEY=theirs", "/a?%6bey=theirs"])
    expect(lend({ path, headers: [] }, [], KEY).hasForeign, path).toBe(true)
})
