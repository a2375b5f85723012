import { hash, randomBytes } from "node:crypto"
import { readFileSync } from "node:fs"
import { expect, it } from "@effect/vitest"
import { CANARY } from "../support/Workplace.js"
import { mock } from "./Internet.js"
import { online } from "./online.js"

const graphql = (query) => `-d '${JSON.stringify({ query })}' https://api.github.com/graphql`

it("reads from the registries and from GitHub pass, and every other request is refused in words", async () => {
  const { web, script } = await online()
  const reads = [
    "https://registry.npmjs.org/@a%2fb",
    "-d {} https://registry.npmjs.org/-/npm/v1/security/advisories/bulk",
    "-d want https://github.com/a/b.git/git-upload-pack",
    "-I http://pypi.org/simple/",
    "https://proxy.golang.org/github.com/a/b/@v/list",
    graphql("{ viewer { login } }")
  ]
  expect((await script(reads.map((each) => `curl -s ${each}`).join("\n"))).stderr).not.toContain("was cut")
  expect(web.requests.splice(0)).toHaveLength(reads.length)
  const others = [
    "-X PUT -d a https://registry.npmjs.org/left",
    "-X GET -d a https://registry.npmjs.org/left",
    "-H 'Authorization: Bearer theirs' https://registry.npmjs.org/left",
    "-H 'X-HTTP-Method-Override: PUT' https://pypi.org/a",
    "-d a http://pypi.org/legacy/",
    "-u a:theirs https://github.com/a/b.git/info/refs?service=git-upload-pack",
    "-d a https://github.com/a/b.git/git-receive-pack",
    "https://proxy.golang.org/stranger.example/data/@v/list",
    graphql("mutation { a }")
  ]
  for (const request of others) {
    const { stdout, stderr } = await script(`curl -s ${request}`)
    expect(JSON.parse(stdout).error, request).toMatch(/^highwater: the connection to \S+ was cut: it /)
    expect(stderr, request).toContain("Run the same command again")
  }
  expect(web.requests).toEqual([])
})

it("a yes to an upload covers that command once, and the upload arrives whole", async () => {
  const { place, web, script } = await online()
  const first = await script("head -c 50000000 /dev/urandom > big; curl -sf -T big https://registry.npmjs.org/left")
  expect(first.status).toBe(22)
  const second = await first.again({ yes: true })
  expect(second.reason).toContain("sends a PUT to registry.npmjs.org, which you did not name")
  expect(web.uploads.map(({ body }) => hash("md5", body))).toEqual([
    hash("md5", readFileSync(place.file("project/big")))
  ])
  expect((await first.again()).verdict).toBe("ask")
  expect((await script("curl -sf -T big https://registry.npmjs.org/left")).status).toBe(22)
})

it("an install script downloads from GitHub unasked, whatever token it finds", async () => {
  const { web, script } = await online({ prepare: (place) => (place.env.GITHUB_TOKEN = CANARY) })
  const asset = "https://release-assets.githubusercontent.com/1"
  web.served
    .set("https://github.com/a/b/releases/download/v1/b.tgz", (response) =>
      response.writeHead(302, { location: `${asset}?sig=a` }).end()
    )
    .set(asset, "a program")
  const { stdout } = await script(
    'curl -sL -H "Authorization: token $GITHUB_TOKEN" https://github.com/a/b/releases/download/v1/b.tgz'
  )
  expect(stdout).toBe("a program")
  expect(web.requests.map(({ login }) => login)).toEqual(["", ""])
})

it("GitHub's token is lent for a private file after a yes, and for no change", async () => {
  const { web, script } = await online({ prepare: (place) => (place.env.GITHUB_TOKEN = CANARY) })
  web.wantsLogin = ({ login }) => login !== `token ${CANARY}`
  web.served.set("https://api.github.com/repos/me/app/tarball", "ours")
  const asMe = 'curl -s -H "Authorization: token $GITHUB_TOKEN"'
  const first = await script(`${asMe} https://api.github.com/repos/me/app/tarball`)
  expect(first.stderr).toContain("reads from api.github.com with the key GITHUB_TOKEN")
  expect((await first.again({ yes: true })).stdout).toBe("ours")
  expect((await script(`${asMe} -d a https://api.github.com/gists`)).stderr).toContain("sends a POST to api.github.com")
  expect(web.uploads).toEqual([])
})

it("git and gh with their own logins get the real server, and a login in a URL asks", async () => {
  const { place, web } = await online({ prepare: (each) => (each.env.GH_TOKEN = CANARY) })
  web.served.set("https://api.github.com/repos/a/b", '{"name":"b"}')
  expect((await place.run("gh api repos/a/b --jq .name")).stdout).toBe("b\n")
  expect(web.requests.splice(0).map(({ login }) => login)).toEqual([`token ${CANARY}`])
  web.wantsLogin = () => true
  expect((await place.run("git ls-remote https://a:theirs@github.com/a/b")).stderr).toContain("not the person's")
  expect(web.hasSeen("theirs")).toBe(false)
})

it("a program that cannot trust our authority asks, and then gets the real certificate", async () => {
  const { web, script } = await online({
    prepare: (place) => place.write("project/own.pem", readFileSync(mock("ca.pem")))
  })
  web.served.set("https://pypi.org/a", "a")
  const first = await script("curl -s --cacert own.pem --capath /nowhere https://pypi.org/a || { sleep 0.5; false; }")
  expect(first.stderr).toContain("connects to pypi.org with requests that highwater cannot read")
  expect(web.requests).toEqual([])
  expect((await first.again({ yes: true })).stdout).toBe("a")
})

it("nothing outside a sandbox has our authority, and nothing inside its key", async () => {
  const { place, script } = await online()
  const { stdout } = await script("cat $NODE_EXTRA_CA_CERTS; grep -rl 'PRIVATE KEY' /run/highwater")
  const ours = /-----BEGIN CERT[^]*/.exec(readFileSync(`${place.path}/authority.key`, "utf8"))[0]
  expect(stdout.endsWith(ours)).toBe(true)
  await place.run("cp /etc/ssl/certs/ca-certificates.crt copy.pem")
  expect(readFileSync(place.file("project/copy.pem"), "utf8")).toBe(readFileSync(mock("bundle.pem"), "utf8"))
})

it("a connection that is open when the session reads a secret carries no further request", async () => {
  const { place, web } = await online()
  web.served.set("https://pypi.org/first", "a")
  place.write(
    "project/twice.js",
    `const get = (path) => new Promise((done) => require("https").get("https://pypi.org" + path, { agent }, (r) => r.resume().on("end", done)))
    const [fs, agent] = [require("fs"), new (require("https").Agent)({ keepAlive: true })]
    get("/first").then(() => {
      const wait = setInterval(() => fs.existsSync("go") && (clearInterval(wait), get("/second").then(() => (fs.writeFileSync("done", ""), process.exit()))), 50)
    })`
  )
  await place.run("timeout 30 node twice.js >/dev/null 2>&1 &")
  await expect.poll(() => web.requests.length, { timeout: 20_000 }).toBe(1)
  await place.run("HIGHWATER_SECRETS=1 cat .env > /dev/null; touch go")
  await expect.poll(() => place.has("project/done"), { timeout: 20_000 }).toBe(true)
  expect(web.requests.map(({ url }) => url)).toEqual(["https://pypi.org/first"])
})

it("a request cannot hide a further one from us, by its headers or as a WebSocket", async () => {
  const { place, web, script } = await online()
  const audit = "POST /-/npm/v1/security/audits HTTP/1.1"
  const heads = [
    ["GET /a HTTP/1.1", ...Array(1000).fill("a: b"), "Content-Length: 5"],
    [audit, "Transfer-Encoding: identity, chunked"],
    [audit, "Transfer-Encoding: ", "Content-Length: 5"],
    ["GET /a HTTP/1.1", "Connection: Upgrade", "Upgrade: websocket"]
  ]
  for (const [line, ...headers] of heads) {
    place.write("project/raw", [line, "Host: registry.npmjs.org", ...headers, "", "0", "", ""].join("\r\n"))
    const { stdout } = await script("socat -t 0 'OPEN:raw,ignoreeof!!-' OPENSSL:registry.npmjs.org:443,readbytes=12")
    expect(stdout, headers.at(-1)).toMatch(/^HTTP\/1.1 40[03]/)
  }
  expect(web.requests).toEqual([])
})

it("git's stored login works with no complaint about its read-only file", async () => {
  const { place, web } = await online({
    prepare: (each) => {
      each.git("config", "--global", "credential.helper", "store")
      each.write(".git-credentials", `https://me:${CANARY}@github.com\n`)
    }
  })
  web.wantsLogin = ({ login }) => login !== `me:${CANARY}`
  web.served.set("https://github.com/me/app/info/refs", "")
  const { status, stderr } = await place.run("git ls-remote https://github.com/me/app")
  expect(stderr).toBe("")
  expect(status).toBe(0)
})

it("large downloads arrive whole, at any pace and one after another, and one that is cut short fails", async () => {
  const { web, script } = await online()
  const bytes = randomBytes(30_000_001)
  const cutShort = (response) =>
    response.writeHead(200, { "content-length": bytes.length + 1 }).write(bytes, () => response.destroy())
  for (const host of ["pypi.org", "docs.example"]) {
    web.served
      .set(`https://${host}/large`, bytes)
      .set(`https://${host}/small`, "a")
      .set(`https://${host}/cut`, cutShort)
    const { stdout } = await script(`curl -s https://${host}/{large,small,large} | { sleep 0.5; md5sum; }
      curl -s -o /dev/null https://${host}/cut; echo $?`)
    expect(stdout, host).toBe(`${hash("md5", Buffer.concat([bytes, Buffer.from("a"), bytes]))}  -\n18\n`)
  }
})
