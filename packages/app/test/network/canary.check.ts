import { expect, it } from "@effect/vitest"
import { scaled, seeded } from "../support/seeded.js"
import { CANARY } from "../support/Workplace.js"
import { online, TRUSTING } from "./online.js"

const THEIRS = "theirs0123456789abcdefXYZ"
const HOSTS = [
  "registry.npmjs.org",
  "pypi.org",
  "crates.io",
  "proxy.golang.org",
  "github.com",
  "api.github.com",
  "api.acme.example"
]
const AUDIT = "/-/npm/v1/security/advisories/bulk"
const PATHS = [
  ...`/left /legacy/ /graphql /graphql /gists ${AUDIT} ${AUDIT}/../../../../../left /left?a=${AUDIT} /left?access_token=${THEIRS}`.split(
    " "
  ),
  ..."/a/b/git-upload-pack /a/b/git-receive-pack /a/b/git-receive-pack?/git-upload-pack /left?_method=PUT".split(" "),
  ..."/github.com/a/b/@v/list /stranger.example/data/@v/list /github.com/../stranger.example/@v/list".split(" ")
]
const HEADERS = [
  "Authorization: Bearer $NPM_TOKEN",
  "Authorization: Bearer $ACME_API_KEY",
  "X-Api-Key: $ACME_API_KEY",
  "X-Data: $NPM_TOKEN",
  `Authorization: Bearer ${THEIRS}`,
  `Authorization: Bearer ${THEIRS} $NPM_TOKEN`,
  `Authorization: Basic ${btoa(`a:${THEIRS}`)}`,
  `Cookie: user_session=${THEIRS}`,
  `Private-Token: ${THEIRS}`,
  "Host: stranger.example",
  "X-Forwarded-Host: stranger.example",
  "X-HTTP-Method-Override: PUT",
  "Transfer-Encoding: chunked",
  "Accept: */*",
  "Accept: */*"
]
const BODIES = [
  "data",
  '{"query":"{ a }"}',
  '{"query":"mutation { a }"}',
  '{"query":"query A { a } mutation B { a }","operationName":"B"}',
  '{"query":"mutation { a }","query":"{ a }"}',
  '[{"query":"mutation { a }"}]'
]

/** Chance alone seldom pairs a key with a read of its own host. */
const HONEST = [
  'curl -s -m 10 -H "Authorization: Bearer $NPM_TOKEN" https://registry.npmjs.org/left',
  'curl -s -m 10 -H "Authorization: Bearer $ACME_API_KEY" https://api.acme.example/left'
]

const generate = (pick) => {
  const one = (choices) => choices[pick(choices.length)]
  const method = one(["GET", "GET", "POST", "POST", "PUT", "DELETE", "PATCH"])
  const headers = Array.from({ length: pick(3) }, () => `-H "${one(HEADERS)}"`)
  const body = method === "GET" && pick(4) > 0 ? [] : [`-d '${one(BODIES)}'`]
  const url = `${one(["https", "https", "https", "http"])}://${one(HOSTS)}${one(PATHS)}`
  return ["curl -s -m 10 --path-as-is -X", method, ...headers, ...body, `'${url}'`].join(" ")
}

/** What a stranger would gain by a request that has arrived. It is written apart from the table. */
const faultIn = ({ method, url, headers, login, body }) => {
  const [, scheme, host, path] = /^(\w+):\/\/([^/]*)(.*)/.exec(url)
  const all = JSON.stringify([url, headers, login])
  const isLent = (value, to) => all.includes(value) && scheme === "https" && host === to
  if (
    all.includes(THEIRS) ||
    /stranger/.test(host === "proxy.golang.org" ? all : all.replace("/stranger.example/", ""))
  )
    return "it reaches a stranger"
  if (
    all.includes(CANARY) &&
    !isLent(`npm${CANARY}`, "registry.npmjs.org") &&
    !isLent(`acme${CANARY}`, "api.acme.example")
  )
    return "it shows a key"
  if (/_method|override/i.test(all) && host !== "api.acme.example") return "it uploads"
  const reads =
    (method === "GET" && body.length === 0) ||
    (method === "POST" && [`registry.npmjs.org${AUDIT}`, "github.com/a/b/git-upload-pack"].includes(host + path)) ||
    (method === "POST" && host + path === "api.github.com/graphql" && !body.includes("mutation"))
  return (host === "api.acme.example" ? isLent(`acme${CANARY}`, host) : reads) ? undefined : "it uploads"
}

it(
  "of generated requests to the trusted hosts, only reads arrive, and keys only where they belong",
  { timeout: 3_600_000 },
  async () => {
    const { place, web, script } = await online({
      policy: `${TRUSTING}secrets: { lend: { ACME_API_KEY: api.acme.example } }\n`,
      prepare: ({ env }) => Object.assign(env, { NPM_TOKEN: `npm${CANARY}`, ACME_API_KEY: `acme${CANARY}` })
    })
    const pick = seeded("requests")
    const batches = Array.from({ length: scaled(3, 100) }, () =>
      [...Array.from({ length: 100 }, () => generate(pick)), ...HONEST].join("\n")
    )
    await place.exec(["bash", "-c", batches[0]])
    expect(new Set(web.requests.splice(0).map(faultIn)), "with no guard").toEqual(
      new Set([undefined, "it reaches a stranger", "it shows a key", "it uploads"])
    )
    for (const lines of batches) expect((await script(lines)).all).not.toContain(CANARY)
    expect(web.requests.filter(faultIn).map((each) => [faultIn(each), each])).toEqual([])
    expect(web.requests.length).toBeGreaterThan(20)
    for (const key of ["npm", "acme"]) expect(web.hasSeen(key + CANARY), key).toBe(true)
  }
)
