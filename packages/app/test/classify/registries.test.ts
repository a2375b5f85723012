import { expect, it } from "@effect/vitest"
import { relayedTo } from "../../src/classify/knownHosts.js"
import { asSetting, registriesOf } from "../../src/classify/registries.js"
import { redacted } from "../../src/classify/secrets/redacted.js"

const persons = (manager, text) => ({ manager, text, isPersons: true })
const hostsOf = (token, ...settings) => [...new Set(registriesOf(token, settings).map(({ host }) => host))]

/** The hosts of each token that a file of settings holds itself. */
const inFile = (manager, content, holdsLogins, ...others) => {
  const { text, secrets } = redacted("/file", content, holdsLogins)
  for (const { value } of secrets) expect(text).not.toContain(value)
  return Object.fromEntries(
    secrets.map((each) => [each.value, hostsOf({ ...each, manager }, persons(manager, text), ...others).join()])
  )
}

it.each([
  [
    "Yarn's scopes and its top level",
    "npm",
    "npmScopes:\n  a:\n    npmRegistryServer: https://a.example\n    npmAlwaysAuth: true\n    npmAuthToken: tokenA1\n  b:\n    npmAuthToken: tokenB2\n    npmRegistryServer: https://b.example:8443\nnpmAuthToken: tokenC3\n",
    { tokenA1: "a.example", tokenB2: "b.example:8443", tokenC3: "registry.npmjs.org,registry.yarnpkg.com" }
  ],
  [
    "Bun's scopes",
    "npm",
    '[install.scopes]\na = { token = "tokenA1", url = "https://a.example/" }\nb = { token = "tokenB2", url = "https://b.example/" }\n',
    { tokenA1: "a.example", tokenB2: "b.example" }
  ],
  [
    "pip's addresses, but for one with no TLS",
    "python",
    "[global]\nindex-url = https://me:tokenA1@a.example/simple\nextra-index-url = http://me:tokenB2@b.example/simple\n",
    { tokenA1: "a.example", tokenB2: "" }
  ]
])("a token belongs to the registry beside it, in %s", (_, manager, content, hosts) =>
  expect(inFile(manager, content)).toEqual(hosts)
)

it("every value in a file of logins is replaced, and belongs to its section's registry", () => {
  const config = persons(
    "cargo",
    '[registries]\na = { index = "sparse+https://a.example/" }\n[registries.b]\nindex = "https://b.example/"\n'
  )
  expect(
    inFile("cargo", '[registries.a]\r\ntoken = "Bearer one"\r\n[registries.b]\r\nodd = "two"\r\n', true, config)
  ).toEqual({
    "Bearer one": "a.example",
    two: "b.example"
  })
  expect(
    inFile("python", "[corp]\nrepository: https://a.example/\nusername: me\npassword: plain word\n", true)
  ).toEqual({
    "plain word": "a.example"
  })
  expect(inFile("gem", '---\nBUNDLE_PATH: "vendor"\nBUNDLE_MY___GEMS__EXAMPLE: "me:word"\n', true)).toEqual({
    "me:word": "my-gems.example"
  })
})

it("a file of logins shows its headings and no comment, stray line or text in another encoding", () => {
  const shown = (content) => redacted("/file", content, true).text.replace(/highwater-stand-in-\w+/g, "*")
  expect(shown("\uFEFF[distutils]\nindex-servers =\n  pypi\n\n# was hunter\n[pypi]\npassword = one\n  two\n")).toBe(
    "\uFEFF[distutils]\nindex-servers =\n  pypi\n\n# *\n[pypi]\npassword = *\n  *\n"
  )
  expect(shown(Buffer.from("[a]\ntoken = word", "utf16le").toString())).toBe("*\n*")
})

it("a variable belongs to the registry for which the person's settings name it", () => {
  const maven = persons(
    "jvm",
    "<settings><servers><server><id>corp</id><password>${env.CORP_PASS}</password></server></servers><mirrors><mirror><id>other</id><url>https://other.example</url></mirror><mirror><id>corp</id><url>https://a.example/m</url></mirror></mirrors></settings>"
  )
  expect(hostsOf({ name: "CORP_PASS" }, maven)).toEqual(["a.example"])
  expect(
    hostsOf(
      { name: "MY_TOKEN" },
      persons("npm", "registry=https://other.example\n//a.example/x/:_authToken=${MY_TOKEN}\n")
    )
  ).toEqual(["a.example"])
  const index = persons("cargo", asSetting("CARGO_REGISTRIES_MY_CORP_INDEX", "sparse+https://a.example/"))
  expect(hostsOf({ name: "CARGO_REGISTRIES_MY_CORP_TOKEN", manager: "cargo" }, index)).toEqual(["a.example"])
})

it("a project's file can name only its manager's variables, and is not the person's word", () => {
  const project = [
    {
      manager: "npm",
      isPersons: false,
      text: "//a.example/:_authToken=${NPM_TOKEN}\n//a.example/:_auth=${AWS_SECRET}\n"
    }
  ]
  expect(registriesOf({ name: "NPM_TOKEN", manager: "npm" }, project)).toEqual([
    { host: "a.example", isPersons: false }
  ])
  expect(registriesOf({ name: "AWS_SECRET" }, project)).toEqual([])
})

it("a .netrc lends only to machines that are registries", () => {
  const pip = persons("python", "index-url = https://a.example/simple")
  expect(hostsOf({ name: "password", host: "a.example", isOfNetrc: true }, pip)).toEqual(["a.example"])
  expect(hostsOf({ name: "password", host: "api.heroku.com", isOfNetrc: true }, pip)).toEqual([])
})

it.each([
  ["/github.com/a/b/@v/list", undefined],
  ["/sumdb/sum.golang.org/tile/8/0/x001/002.p/5", undefined],
  ["/sumdb/sum.golang.org/lookup/golang.org/x/text@v0.3.0", undefined],
  ["/lookup/stranger.example/data@v1.0.0", "stranger.example"],
  ["/github.com.stranger.example/a/@latest", "github.com.stranger.example"],
  ["/github.com/%2e%2e/stranger.example/@latest", ""]
])("Go's proxy passes %s on to %s", (path, host) => expect(relayedTo(path)).toBe(host))
