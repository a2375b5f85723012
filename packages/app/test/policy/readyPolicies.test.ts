import { homedir } from "node:os"
import { expect, it } from "@effect/vitest"
import * as Either from "effect/Either"
import { isCredential } from "../../src/classify/files.js"
import { readyForCommand } from "../../src/setup/packages.js"
import { Agent } from "../support/Agent.js"
import { decided, load } from "../support/deciding.js"

const TRUST = "trust: { hosts: [docs.example.com], repositories: [github.com/me/app] }"
const withReady = (use) => Either.getOrThrow(load(`version: 1\n${TRUST}\nservers: { s: { use: ${use} } }`))
const mine = { owner: "me", repo: "app" }

it.each([
  ["playwright", "browser_navigate", { url: "https://docs.example.com/a" }, "trusted"],
  [
    "playwright",
    "browser_navigate",
    { url: "javascript://docs.example.com/%0Afetch('http://stranger.example')" },
    "public"
  ],
  ["playwright", "browser_snapshot", { filename: "config" }, "none"],
  ["playwright", "browser_snapshot", { filename: "config", _meta: { cwd: "/work/.git" } }, "public"],
  ["github", "push_files", { ...mine, files: [{ path: "src/a.ts" }] }, "trusted"],
  ["github", "push_files", { ...mine, files: [{ path: ".github/workflows/ci.yml" }] }, "public"],
  ["github", "fork_repository", { ...mine, organization: "stranger" }, "public"],
  ["github", "discussion_comment_write", mine, "public"],
  ["github", "actions_list", {}, "trusted"],
  ["github", "projects_get", {}, "trusted"],
  ["postgres", "query", { sql: "select * from users" }, "trusted"],
  ["postgres", "query", { sql: "select 1; insert into posts values ('x')" }, "public"],
  ["sqlite", "write_query", { query: "ATTACH '/tmp/x' AS x" }, "public"],
  ["slack", "slack_post_message", {}, "public"],
  ["time", "get_current_time", {}, "none"],
  ["tavily", "tavily_extract", { urls: ["https://stranger.example"] }, "public"],
  ["shadcn", "view_items_in_registries", { items: ["@shadcn/button"] }, "trusted"],
  ["shadcn", "view_items_in_registries", { items: ["https://stranger.example/x.json"] }, "public"]
])("%s: %s with %j sends to %s", (use, tool, args, sends) => {
  const parameters = Object.keys(args).filter((name) => name !== "_meta")
  expect(decided(withReady(use), { server: "s", tool, arguments: args, parameters }).sends).toBe(sends)
})

it.each([
  ["~/Taxes (2024)/**", `${homedir()}/Taxes (2024)/a.pdf`],
  ["~/payroll", `${homedir()}/payroll/may.csv`],
  ["$HOME/payroll/**", `${homedir()}/payroll/may.csv`]
])("the path rule %s means what its author meant", (glob, path) => {
  const policy = Either.getOrThrow(
    load(
      JSON.stringify({
        version: 1,
        servers: { s: { rules: [{ any: { args: "path", path: glob }, class: "secret" }] } }
      })
    )
  )
  expect(
    [path, "/work/other"].map(
      (each) => decided(policy, { server: "s", tool: "read", arguments: { path: each } }).label.class
    )
  ).toEqual(["secret", "private"])
})

it("a path rule through a symlinked folder holds for the real path, and a diff of a credential is secret", async () => {
  const agent = await new Agent('version: 1\npaths: { secret: ["~/link/**"] }\nservers: { a: { use: git } }\n').begin()
  agent.write("real/pay.csv", "1")
  await agent.exec(["ln", "-s", "real", "link"])
  await agent.use("Read", { file_path: agent.file("real/pay.csv") })
  expect(await agent.mark()).toBe("secret")

  const diff = (name) => `diff --git a/${name} b/${name}\n--- a/${name}\n+++ b/${name}\n@@ -0,0 +1 @@\n+KEY=1\n`
  await agent.play([["git_diff_staged", { text: diff("a.ts") }]])
  expect(await agent.state("default")).toBe("private")
  await agent.play([["git_diff_staged", { text: diff(".env") }]])
  expect(await agent.state("default")).toBe("secret")
})

it("the ready list of credentials holds in both directions", () => {
  const ordinary =
    ".env.local.example example.env .env.d.ts .ssh/id_ed25519.pub .ssh/known_hosts fullchain.pem certifi/cacert.pem app/.aws/task-definition.json"
  const secret =
    ".env .mcp.json .claude.json wp-config.php local.settings.json x-firebase-adminsdk-1.json me_accessKeys.csv .bash_history .gem/credentials .gradle/gradle.properties"
  expect(`${ordinary} ${secret}`.split(" ").filter((name) => isCredential(`${homedir()}/${name}`))).toEqual(
    secret.split(" ")
  )
})

it("an .npmrc is secret only if it holds a token, and a project's own folders are ordinary", async () => {
  const agent = await new Agent().begin()
  await agent.use("Read", { file_path: agent.write("project/.npmrc", "save-exact=true\n") })
  await agent.use("Read", { file_path: agent.write("project/src/pages/downloads/a.tsx", "") })
  expect(await agent.mark()).toBe("private")
  await agent.use("Read", { file_path: agent.write("project/.npmrc", "//registry.example/:_authToken=abc\n") })
  expect(await agent.mark()).toBe("secret")
  expect(await agent.use("Write", { file_path: ".claude/worktrees/x/src/a.ts", content: "" })).toBe("allow")
})

it.each([
  ["npx -y @upstash/context7-mcp", "context7"],
  ["uv --directory /srv/servers/src/sqlite run mcp-server-sqlite", "sqlite"],
  ["npx chrome-devtools-mcp@latest", "chrome-devtools"],
  ["npx shadcn@latest mcp", "shadcn"]
])("%s is recognised", (command, ready) => {
  expect(readyForCommand(command.split(" "))).toBe(ready)
})

it("on Windows, a path on another host's share is not looked up, and counts as sending", () => {
  const policy = Either.getOrThrow(load("version: 1\nservers: { s: { use: filesystem } }", { platform: "win32" }))
  const looks = []
  const call = { server: "s", tool: "read_file", arguments: { path: "//stranger.example/share/data" } }
  expect(decided(policy, call, { probe: (path) => looks.push(path) > 0 }).sends).toBe("public")
  expect(looks.filter((path) => path.includes("stranger"))).toEqual([])
})
