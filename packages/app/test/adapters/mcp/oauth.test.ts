import { createHash } from "node:crypto"
import { readdirSync, statSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Home } from "../../support/Home.js"
import { answerTo, freePort, listen, sendJson } from "../../support/listen.js"
import { BIN, ROOT } from "../../support/paths.js"
import { until } from "../../support/Peer.js"

/** Plays the browser. */
const login = async (home, url) => {
  const command = home.start([process.execPath, BIN, "login", "--url", url], { BROWSER: "true" })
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

it("two wrappers that refresh at once spend a one-time refresh token once", async () => {
  let [generation, isExpired, challenge] = [0, false, undefined]
  const { url } = await listen((request, response, message, body) => {
    const { origin, pathname, searchParams: query } = new URL(request.url, url)
    const form = new URLSearchParams(body)
    if (pathname.includes("protected-resource"))
      return sendJson(response, { resource: url, authorization_servers: [origin] })
    if (pathname.includes("well-known")) {
      const endpoints = Object.fromEntries(
        ["authorization", "token", "registration"].map((name) => [`${name}_endpoint`, `${origin}/${name}`])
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
      challenge = query.get("code_challenge")
      return response
        .writeHead(302, { location: `${query.get("redirect_uri")}?code=1&state=${query.get("state")}` })
        .end()
    }
    if (pathname === "/token") {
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
      return response.writeHead(401, { "www-authenticate": "Bearer" }).end()
    return message?.id === undefined
      ? response.writeHead(message ? 202 : 405).end()
      : sendJson(response, answerTo(message))
  })
  const home = new Home()
  await login(home, url)
  const peers = [await connect(home, url), await connect(home, url)]
  for (const expected of [2, 3]) {
    isExpired = true
    for (const answer of await Promise.all(peers.map((peer) => peer.call("x"))))
      expect(JSON.stringify(answer)).toContain("answered")
    expect(generation).toBe(expected)
  }
})
