import { execFile } from "node:child_process"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { promisify } from "node:util"
import { afterAll, beforeAll, expect, it } from "@effect/vitest"
import * as Either from "effect/Either"
import { READY, READY_NAMES } from "../../src/policy/ready.js"
import { readyForCommand } from "../../src/setup/packages.js"
import { decided, load } from "../support/deciding.js"
import { Home } from "../support/Home.js"

/** Each package with its command, its tools that must not count as sending to anyone, and those that must. After a colon comes the name of an inner tool. */
const SERVERS = [
  ["@modelcontextprotocol/server-filesystem@2026.8.31", "mcp-server-filesystem .", "read_text_file write_file", ""],
  ["@modelcontextprotocol/server-memory@2026.8.31", "mcp-server-memory", "read_graph create_entities", ""],
  [
    "@modelcontextprotocol/server-github@2025.4.8",
    "mcp-server-github",
    "get_issue search_code",
    "create_issue push_files"
  ],
  [
    "@playwright/mcp@0.0.86",
    "playwright-mcp",
    "browser_snapshot browser_network_request",
    "browser_navigate browser_click"
  ],
  ["@upstash/context7-mcp@4.7.1", "context7-mcp", "resolve-library-id query-docs", ""],
  [
    "@modelcontextprotocol/server-sequential-thinking@2026.8.31",
    "mcp-server-sequential-thinking",
    "sequentialthinking",
    ""
  ],
  ["@modelcontextprotocol/server-postgres@0.6.2", "mcp-server-postgres postgres://localhost/db", "query", ""],
  [
    "@modelcontextprotocol/server-slack@2025.4.25",
    "mcp-server-slack",
    "slack_list_channels slack_get_channel_history",
    "slack_post_message slack_add_reaction"
  ],
  [
    "@notionhq/notion-mcp-server@2.5.2",
    "notion-mcp-server",
    "API-post-search API-retrieve-a-page",
    "API-post-page API-create-a-comment"
  ],
  [
    "@supabase/mcp-server-supabase@0.13.0",
    // Without its docs, whose one tool is described by a request to its maker.
    "mcp-server-supabase --access-token=dummy --features=account,database,debugging,development,functions",
    "list_tables list_projects get_advisors",
    "apply_migration deploy_edge_function create_project"
  ],
  [
    "@sentry/mcp-server@0.39.0",
    "sentry-mcp --access-token=dummy",
    "find_projects search_sentry_tools execute_sentry_tool:get_issue_details",
    "update_issue execute_sentry_tool:add_issue_note"
  ],
  ["@brave/brave-search-mcp-server@2.1.4", "brave-search-mcp-server", "brave_web_search brave_news_search", ""],
  ["tavily-mcp@0.2.22", "tavily-mcp", "tavily_search", "tavily_extract tavily_crawl"],
  ["shadcn@4.24.1", "shadcn mcp", "get_project_registries search_items_in_registries", ""],
  [
    "chrome-devtools-mcp@1.13.0",
    "chrome-devtools-mcp --no-usage-statistics",
    "take_snapshot list_pages",
    "navigate_page click fill evaluate_script"
  ],
  [
    "@executeautomation/playwright-mcp-server@1.0.12",
    "playwright-mcp-server",
    "playwright_get_visible_text",
    "playwright_navigate playwright_post playwright_evaluate"
  ]
]

const folder = mkdtempSync(join(tmpdir(), "hw-servers-"))
beforeAll(async () => {
  await promisify(execFile)("npm", [
    "install",
    "--no-audit",
    "--ignore-scripts",
    "--prefix",
    folder,
    ...SERVERS.map(([name]) => name)
  ])
}, 600_000)
afterAll(() => rmSync(folder, { recursive: true }))

it("the policies that are marked as tested on a real server are those that are tested here", () => {
  const marked = READY_NAMES.flatMap((name) => (READY[name].testedOn ? [[name, READY[name].testedOn]] : []))
  const tested = SERVERS.map(([name]) => [readyForCommand(["npx", name]), name.replace(/@[\d.]+$/, "")])
  expect(Object.fromEntries(marked)).toEqual(Object.fromEntries(tested))
})

it.each(SERVERS)(
  "%s is recognised, and its ready policy fits its real tools",
  async (name, command, quiet, sending) => {
    const [bin, ...args] = command.split(" ")
    const use = readyForCommand(["npx", "-y", name, ...args])
    const home = new Home()
    for (const variable of ["SLACK_BOT_TOKEN", "SLACK_TEAM_ID", "BRAVE_API_KEY", "TAVILY_API_KEY"])
      home.env[variable] = "dummy"
    // With no network, since a server may call its maker at the start.
    const peer = home.start(["unshare", "-rn", process.execPath, join(folder, "node_modules/.bin", bin), ...args])
    await peer.initialize()
    const { tools } = (await peer.request("tools/list")).result
    const policy = Either.getOrThrow(load(`version: 1\nservers: { s: { use: ${use} } }`))

    const sendsToAnyone = (written) => {
      const [tool, inner] = written.split(":")
      const parameters = Object.keys(tools.find((each) => each.name === tool).inputSchema.properties ?? {})
      const call = {
        server: "s",
        tool,
        parameters,
        arguments: parameters.includes("sql") ? { sql: "select 1" } : inner ? { name: inner } : {}
      }
      return decided(policy, call).sends === "public"
    }
    expect(`${quiet} ${sending}`.trim().split(" ").filter(sendsToAnyone).join(" ")).toBe(sending)
  }
)
