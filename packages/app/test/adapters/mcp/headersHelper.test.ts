import { existsSync } from "node:fs"
import { expect, it } from "@effect/vitest"
import { Home } from "../../support/Home.js"
import { answerTo, listen, sendJson } from "../../support/listen.js"

const serverThat = (statusFor = () => 200) =>
  listen((request, response, message) => {
    const status = statusFor(request.headers)
    if (status !== 200) return response.writeHead(status).end()
    return message?.id === undefined
      ? response.writeHead(message ? 202 : 405).end()
      : sendJson(response, answerTo(message))
  })

const TELLS =
  'touch "$HOME/ran"; printf \'{"X-Seen":"%s|%s|%s|%s","X-Both":"fresh"}\' "$PWD" "${MY_TOKEN}" "$CLAUDE_CODE_MCP_SERVER_NAME" "$CLAUDE_CODE_MCP_SERVER_URL"'

it.each([
  ["a project's", "project/.mcp.json", (servers) => servers, "project", ""],
  ["a user's", ".claude.json", (servers) => servers, ".claude", "t0ken"],
  [
    "a local",
    ".claude.json",
    (servers, home) => ({ projects: { [home.file("project")]: servers } }),
    "project",
    "t0ken"
  ]
])(
  "%s helper runs where Claude Code would run it, with those variables, and only in the wrapper",
  async (_, file, nested, folder, token) => {
    const [home, { url, calls }] = [new Home(), await serverThat()]
    const entry = { type: "http", url, headers: { "X-Both": "static", "X-Static": "1" }, headersHelper: TELLS }
    home.write(`${folder}/.keep`, "")
    home.write(file, JSON.stringify(nested({ mcpServers: { "my api": entry } }, home)))
    expect(await home.ok("init", file, "--yes")).toContain("runs its headersHelper: touch …")
    expect(existsSync(home.file("ran"))).toBe(false)

    const config = JSON.parse(home.read(file))
    const { command, args, env } = (config.projects?.[home.file("project")] ?? config).mcpServers["my api"]
    // Claude Code puts in a variable's default.
    const words = args.map((word) => word.replace(/\$\{\w+:-(.*)\}/, "$1"))
    const peer = home.start([command, ...words], { ...env, MY_TOKEN: "t0ken" })
    await peer.initialize()
    await peer.call("x")
    expect(calls()[0].headers).toMatchObject({
      "x-seen": `${home.file(folder)}|${token}|my api|${url}`,
      "x-both": "fresh",
      "x-static": "1"
    })
  }
)

it.each([401, 403])(
  "after a %i the helper runs again, and the call is repeated only with new headers",
  async (status) => {
    let valid = "one"
    const { url, calls } = await serverThat(({ authorization }) => (authorization === valid ? 200 : status))
    const home = new Home()
    const offer = (token) => home.write("headers.json", JSON.stringify({ Authorization: token }))
    const peer = home.wrap("a", ["--url", url, "--headers-helper", `cat ${offer("one")}`], [])
    await peer.initialize()
    await peer.call("x")
    valid = "two"
    expect(JSON.stringify(await peer.call("x"))).toContain("check the credentials in its headers")
    offer("two")
    expect((await peer.call("x")).text).toBe("answered")
    expect(calls().map(({ headers }) => headers.authorization)).toEqual(["one", "one", "one", "two"])
  }
)

it.each([
  ["echo s3cr3t; echo s3cr3t >&2; exit 3", "exited with status 3"],
  ["echo s3cr3t", "did not print a JSON object of texts"],
  [`printf %s '{"A":"s3cr3t\\nB: c"}'`, "no header can have"],
  ["head -c 2000000 /dev/zero", "printed more than 1 MiB"],
  ["exec sleep 60", "did not end within 10 seconds"]
])("the helper `%s` fails the request, and is not quoted", async (helper, cause) => {
  const { url, requests } = await serverThat()
  const peer = new Home().wrap("a", ["--url", url, "--headers-helper", helper], [])
  const { error } = await peer.request("tools/list")
  expect([error.message, requests]).toEqual([expect.stringContaining(cause), []])
  expect(error.message + peer.stderr).not.toContain("s3cr3t")
})
