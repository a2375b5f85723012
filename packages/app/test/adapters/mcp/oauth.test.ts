import { createHash } from "node:crypto"
import { readdirSync, statSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Home } from "../../support/Home.js"
import { answerTo, freePort, listen, sendJson } from "../../support/listen.js"
import { shellExample } from "../../support/manual.js"
import { BIN, ROOT } from "../../support/paths.js"
import { until } from "../../support/Peer.js"

/** Plays the browser. */
const login = async (home, url, args = ["--url", url], env = {}) => {
  const command = home.start([process.execPath, BIN, "login", ...args], { BROWSER: "true", ...env })
  let printed = ""
  command.child.stdout.on("data", (chunk) => (printed += chunk))
  await until(() => /^http\S+\n/m.test(printed))
  const callback = (await fetch(/^http\S+/m.exec(printed)[0], { redirect: "manual" })).headers.get("location")
  expect((await fetch(callback.replace("state=", "state=x"))).status).toBe(400)
  await fetch(callback)
  await command.exited
  expect(printed, command.stderr).toContain("Signed in")
}

const connect = async (home, url) => {
  const peer = home.wrap("a", ["--url", url], [])
  await peer.initialize()
  return peer
}

it("signs in to the SDK's example server, calls it, and signs out", async () => {
  const [home, MCP_PORT, MCP_AUTH_PORT] = [new Home(), await freePort(), await freePort()]
  const example = join(ROOT, "node_modules/@modelcontextprotocol/sdk/dist/esm/examples/server/simpleStreamableHttp.js")
  const preload = join(ROOT, "packages/app/test/servers/onLoopback.cjs")
  const server = home.start([process.execPath, "--require", preload, example, "--oauth", "--oauth-strict"], {
    MCP_PORT,
    MCP_AUTH_PORT
  })
  let printed = ""
  server.child.stdout.on("data", (chunk) => (printed += chunk))
  await until(() => printed.includes(MCP_PORT) && printed.includes(MCP_AUTH_PORT))
  const url = `http://localhost:${MCP_PORT}/mcp`

  await login(home, url)
  const peer = await connect(home, url)
  expect(JSON.stringify(await peer.call("greet", { name: "there" }))).toContain("Hello, there")
  const [file] = readdirSync(home.file("home/oauth")).filter((name) => name.endsWith(".json"))
  expect(statSync(home.file(`home/oauth/${file}`)).mode & 0o777).toBe(0o600)
  expect(home.lines().join()).not.toContain(JSON.parse(home.read(`home/oauth/${file}`)).tokens.access_token)

  await home.ok("logout", "--url", url)
  expect(JSON.stringify(await peer.call("greet", { name: "there" }))).toContain("highwater login")
})

/** With `client`, as "id:secret", it knows that one and registers none. */
const oauthServer = async (client) => {
  const asked = []
  let [generation, isExpired, challenge] = [0, false, undefined]
  const { url } = await listen((request, response, message, body) => {
    const { origin, pathname, searchParams: query } = new URL(request.url, url)
    const form = new URLSearchParams(body)
    if (pathname.includes("protected-resource"))
      return sendJson(response, { resource: url, authorization_servers: [origin] })
    if (pathname.includes("well-known")) {
      const endpoints = Object.fromEntries(
        ["authorization", "token", ...(client ? [] : ["registration"])].map((name) => [
          `${name}_endpoint`,
          `${origin}/${name}`
        ])
      )
      return sendJson(response, {
        issuer: origin,
        ...endpoints,
        response_types_supported: ["code"],
        code_challenge_methods_supported: ["S256"]
      })
    }
    if (pathname === "/registration") return sendJson(response, { ...message, client_id: "c" }, 201)
    if (pathname === "/authorization") {
      asked.push(Object.fromEntries(query))
      challenge = query.get("code_challenge")
      return response
        .writeHead(302, { location: `${query.get("redirect_uri")}?code=1&state=${query.get("state")}` })
        .end()
    }
    if (pathname === "/token") {
      if (client && request.headers.authorization !== `Basic ${btoa(client)}`)
        return sendJson(response, { error: "invalid_client" }, 401)
      const isProven =
        createHash("sha256")
          .update(form.get("code_verifier") ?? "")
          .digest("base64url") === challenge
      if (!isProven && form.get("refresh_token") !== `refresh${generation}`)
        return sendJson(response, { error: "invalid_grant" }, 400)
      isExpired = false
      return sendJson(response, {
        token_type: "Bearer",
        access_token: `access${++generation}`,
        refresh_token: `refresh${generation}`,
        expires_in: 3600
      })
    }
    if (isExpired || request.headers.authorization !== `Bearer access${generation}`)
      return response.writeHead(401, { "www-authenticate": 'Bearer scope="all"' }).end()
    return message?.id === undefined
      ? response.writeHead(message ? 202 : 405).end()
      : sendJson(response, answerTo(message))
  })
  return { url, asked, expire: () => (isExpired = true), generation: () => generation }
}

it("two wrappers that refresh at once spend a one-time refresh token once", async () => {
  const { url, expire, generation } = await oauthServer()
  const home = new Home()
  await login(home, url)
  const peers = [await connect(home, url), await connect(home, url)]
  for (const expected of [2, 3]) {
    expire()
    for (const answer of await Promise.all(peers.map((peer) => peer.call("x"))))
      expect(JSON.stringify(answer)).toContain("answered")
    expect(generation()).toBe(expected)
  }
})

it("signs in as a given client where none can register, refreshes as it, and remembers it", async () => {
  const [{ url, asked, expire, generation }, home, port] = [
    await oauthServer("app:s3cr3t"),
    new Home(),
    await freePort()
  ]
  expect((await home.cli("login", "--url", url)).stderr).toMatch(/does not let highwater register itself.*--client-id/)

  const given = ["--url", url, "--client-id", "app", "--callback-port", String(port)]
  await expect(login(home, url, given)).rejects.toThrow(/invalid_client.*--client-secret-env/)
  await login(home, url, [...given, "--client-secret-env", "SECRET"], { SECRET: "s3cr3t" })
  const peer = await connect(home, url)
  expire()
  expect([(await peer.call("x")).text, generation()]).toEqual(["answered", 2])

  await login(home, url, ["--url", url, "--scope", "more"])
  const redirect_uri = `http://localhost:${port}/callback`
  expect(asked.slice(1)).toMatchObject([
    { client_id: "app", redirect_uri, scope: "all" },
    { client_id: "app", redirect_uri, scope: "all more" }
  ])

  // Its secret goes to no other issuer than the one that it was given for.
  const file = `home/oauth/${readdirSync(home.file("home/oauth")).find((name) => name.endsWith(".json"))}`
  const account = JSON.parse(home.read(file))
  home.write(file, JSON.stringify({ ...account, client: { ...account.client, issuer: "https://earlier.example" } }))
  expect((await home.cli("login", "--url", url)).stderr).toContain("highwater logout")
})

it("signs in with the client, the address and the scopes of an entry that init has wrapped", async () => {
  const [{ url, asked }, home] = [await oauthServer("app:s3cr3t"), new Home()]
  const redirectUri = `http://127.0.0.1:${await freePort()}/oauth/back`
  const oauth = { enabled: true, clientId: "app", clientSecret: "${SECRET}", redirectUri, scopes: ["read", "list"] }
  home.write(".gemini/settings.json", JSON.stringify({ mcpServers: { wiki: { httpUrl: url, oauth } } }))
  await home.ok("init", "--yes", "--no-hooks")
  expect((await home.cli("login", "wiki")).stderr).toContain("the variable SECRET, which is not set")
  await login(home, url, ["wiki"], { SECRET: "s3cr3t" })
  expect(asked).toMatchObject([{ client_id: "app", redirect_uri: redirectUri, scope: "read list" }])
})

it.each([
  [["--client-id", "a", "--client-secret-env", "s3cr3t"], "a variable that is set"],
  [["--client-secret-env", "HOME"], "needs --client-id"],
  [["--callback-port", "70000"], "on a port from 1 to 65535"],
  [["--redirect-uri", "https://app.example/callback"], "only to http://localhost"]
])("login %j is refused before the server is asked", async (flags, cause) => {
  const { url, requests } = await listen((_, response) => response.writeHead(404).end())
  const { stderr } = await new Home().cli("login", "--url", url, ...flags)
  expect([stderr, stderr.includes("s3cr3t"), requests]).toEqual([expect.stringContaining(cause), false, []])
})

it("the manual's example signs in to a server by its name", async () => {
  const [{ url, asked }, home] = [await oauthServer("1234.5678:s3cr3t"), new Home()]
  home.write(".gemini/settings.json", JSON.stringify({ mcpServers: { slack: { httpUrl: url } } }))
  await home.ok("init", "--yes", "--no-hooks")
  const words = shellExample("docs/deployment.md", 2)
    .replace("3118", await freePort())
    .trim()
    .split(" ")
  await login(home, url, words.slice(2), { SLACK_SECRET: "s3cr3t" })
  expect(asked).toMatchObject([{ client_id: "1234.5678" }])
})
