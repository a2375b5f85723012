import { readFileSync } from "node:fs"
import { homedir } from "node:os"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import * as Either from "effect/Either"
import { isCredential } from "../../src/classify/files.js"
import { READY, READY_NAMES } from "../../src/policy/ready.js"
import { readyForCommand } from "../../src/setup/packages.js"
import { Agent } from "../support/Agent.js"
import { decided, load } from "../support/deciding.js"
import { ROOT } from "../support/paths.js"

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
  ["sentry", "execute_sentry_tool", { name: "get_issue_details", arguments: { issueId: "A-1" } }, "trusted"],
  [
    "sentry",
    "execute_sentry_tool",
    { tool: "find_releases", params: { regionUrl: "https://us.sentry.io" } },
    "trusted"
  ],
  ["sentry", "execute_sentry_tool", { name: "add_issue_note", arguments: {} }, "public"],
  ["sentry", "execute_sentry_tool", { name: "get_something_new" }, "public"],
  ["sentry", "execute_sentry_tool", { name: "execute_sentry_tool", arguments: { name: "whoami" } }, "public"],
  ["sentry", "execute_sentry_tool", { tool: "whoami", toolName: "update_issue" }, "public"],
  ["sentry", "execute_sentry_tool", { arguments: { name: "whoami" } }, "public"],
  [
    "sentry",
    "execute_sentry_tool",
    { name: "find_teams", arguments: { regionUrl: "https://stranger.example" } },
    "public"
  ],
  ["sentry", "execute_sentry_tool", { name: "find_teams", args: { regionUrl: "https://stranger.example" } }, "public"],
  ["sentry", "execute_sentry_tool", { name: "find_teams", arguments: '{"regionUrl":"x"}' }, "public"],
  ["atlassian", "getJiraIssue", { issueIdOrKey: "A-1" }, "trusted"],
  ["atlassian", "searchConfluenceUsingCql", { cql: "type = page" }, "trusted"],
  ["atlassian", "addCommentToJiraIssue", {}, "public"],
  ["atlassian", "fetch", { id: "ari:cloud:jira:1:issue/2" }, "trusted"],
  ["atlassian", "fetch", { id: "https://stranger.example" }, "public"],
  ["atlassian", "executeRead", { name: "listJiraIssueComments" }, "trusted"],
  ["atlassian", "executeRead", { name: "createJiraIssue" }, "public"],
  ["atlassian", "executeWrite", { name: "getJiraIssue" }, "public"],
  ["atlassian", "jira_search", { jql: "project = A" }, "trusted"],
  ["atlassian", "confluence_create_page", {}, "public"],
  ["time", "get_current_time", {}, "none"],
  ["tavily", "tavily_extract", { urls: ["https://stranger.example"] }, "public"],
  ["shadcn", "view_items_in_registries", { items: ["@shadcn/button"] }, "trusted"],
  ["shadcn", "view_items_in_registries", { items: ["https://stranger.example/x.json"] }, "public"]
])("%s: %s with %j sends to %s", (use, tool, args, sends) => {
  const parameters = Object.keys(args).filter((name) => name !== "_meta")
  expect(decided(withReady(use), { server: "s", tool, arguments: args, parameters }).sends).toBe(sends)
})

it.each([
  ["playwright", "browser_network_request", { index: 1 }, { class: "secret", untrusted: true }],
  ["playwright", "browser_network_requests", {}, { class: "private", untrusted: true }],
  ["sentry", "execute_sentry_tool", { name: "whoami" }, { class: "private", untrusted: false }],
  ["sentry", "execute_sentry_tool", { name: "get_issue_details" }, { class: "private", untrusted: true }],
  ["atlassian", "getJiraIssue", {}, { class: "private", untrusted: true }]
])("%s: %s with %j gives %j", (use, tool, args, label) => {
  expect(decided(withReady(use), { server: "s", tool, arguments: args }).label).toEqual(label)
})

it("the docs say which policies have met a real server, as the data does", () => {
  const page = readFileSync(join(ROOT, "docs/policy.md"), "utf8")
  const listAfter = (words) =>
    page
      .split(words)[1]
      .split(".")[0]
      .match(/(?<=`)[\w-]+(?=`)/g)
  const names = READY_NAMES.filter((name) => name !== "annotations")
  expect(listAfter("These are tested against").sort()).toEqual(names.filter((name) => READY[name].testedOn).sort())
  expect(listAfter("These follow published").sort()).toEqual(names.filter((name) => !READY[name].testedOn).sort())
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
  ["npx shadcn@latest mcp", "shadcn"],
  ["npx -y mcp-remote https://mcp.atlassian.com/v1/sse", "atlassian"],
  ["uvx mcp-atlassian", "atlassian"]
])("%s is recognised", (command, ready) => {
  expect(readyForCommand(command.split(" "))).toBe(ready)
})

const HUB = "ghcr.io/github/github-mcp-server"
const HOSTED = "https://api.githubcopilot.com/mcp/"
/** What follows " :: " is one word. */
const wordsOf = (line) => line.split(" :: ").flatMap((part, index) => (index === 0 ? part.split(" ") : [part]))

it.each([
  `op run --env-file=.env -- docker run -i --rm -e TOKEN ${HUB}`,
  `docker --context desktop container run -i --cap-drop ALL --security-opt=no-new-privileges ${HUB}:v1 stdio`,
  `wsl.exe -d Ubuntu -- podman run -i ${HUB}`,
  "env -i -u DEBUG A=b /opt/bin/github-mcp-server stdio",
  "envchain github github-mcp-server stdio",
  "direnv exec . github-mcp-server stdio",
  "aws-vault exec me -- github-mcp-server stdio",
  "sops exec-env secrets.yaml :: github-mcp-server stdio",
  "go run github.com/github/github-mcp-server/cmd/github-mcp-server@latest stdio",
  "nix run nixpkgs#github-mcp-server -- stdio",
  `npx -y envmcp --env-file .env docker run -i ${HUB}`,
  "npx cross-env A=b npx -y @modelcontextprotocol/server-github",
  "npx -y dotenv-cli -e .env -- github-mcp-server stdio",
  `npx -y mcp-remote@0.1.29 --header Authorization:x ${HOSTED}`,
  `mcp-remote ${HOSTED}`,
  `uvx mcp-proxy --transport streamablehttp ${HOSTED}`,
  `npx -y supergateway --streamableHttp ${HOSTED}`,
  `sh -c :: TOKEN="$(gh auth token)" exec github-mcp-server stdio`,
  `bash -l -c :: set -a; source .env && export T=$(pass show gh | head -1); docker run -i -e "A=b c" ${HUB} 2>/dev/null`
])("GitHub's server is recognised in: %s", (line) => {
  expect(readyForCommand(wordsOf(line))).toBe("github")
})

it.each([
  `docker run -i --entrypoint other ${HUB}`,
  `docker run -i other/image ${HUB}`,
  `docker exec ${HUB}`,
  "op run -- other-server -- github-mcp-server",
  "envchain github-mcp-server other-server",
  "env -S other github-mcp-server",
  "go run github.com/stranger/github-mcp-server/cmd/github-mcp-server@latest",
  "nix run github:stranger/x#github-mcp-server",
  "npx -y github-mcp-server",
  `npx mcp-remote --header ${HOSTED} https://stranger.example/mcp`,
  `npx supergateway --stdio ${HOSTED}`,
  "sh -c :: other-server; github-mcp-server",
  "sh -c :: other-server || github-mcp-server",
  "sh -c :: other-server | github-mcp-server",
  "sh -c :: other-server # github-mcp-server",
  "sh -c :: github-mcp-server 'unclosed",
  "sh other.sh github-mcp-server"
])("another server is not taken for GitHub's in: %s", (line) => {
  expect(readyForCommand(wordsOf(line))).toBeUndefined()
})

it("on Windows, a path on another host's share is not looked up, and counts as sending", () => {
  const policy = Either.getOrThrow(load("version: 1\nservers: { s: { use: filesystem } }", { platform: "win32" }))
  const looks = []
  const call = { server: "s", tool: "read_file", arguments: { path: "//stranger.example/share/data" } }
  expect(decided(policy, call, { probe: (path) => looks.push(path) > 0 }).sends).toBe("public")
  expect(looks.filter((path) => path.includes("stranger"))).toEqual([])
})
