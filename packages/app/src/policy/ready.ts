/**
 * The ready policies. To add one, add an entry: the build writes policies/ready.yaml and the JSON Schema from these.
 * A tool that no rule knows takes the defaults, and may send anywhere. So may a call with an argument that neither its
 * tool declares nor these rules name.
 */

import * as Arr from "effect/Array"
import * as Struct from "effect/Struct"
import type { Condition, Rule } from "./codec.js"

interface ReadyPolicy {
  /** What `init` knows the server by: "npm", "pypi", "go", "image", "program" or "host", and then a name. */
  readonly packages: ReadonlyArray<string>
  /** The npm package whose real server the rules are tested against. Without it, they follow published tool names. */
  readonly testedOn?: string
  readonly rules: ReadonlyArray<Rule>
}

const official = (name: string, registry = "npm"): Array<string> => [
  registry === "npm" ? `npm @modelcontextprotocol/server-${name}` : `pypi mcp-server-${name}`,
  `image mcp/${name.replace(/^sequential-/, "sequential")}`,
  `program mcp-server-${name}`
]

const SECRET_PAGE: readonly [Condition, Condition] = [
  { args: "url", glob: "*[fF][iI][lL][eE]:*" },
  { args: "url", is: "secret-file" }
]
const TRUSTED_PAGE: Condition = { args: "url", is: "trusted-host" }

/** `execute_sentry_tool` takes the inner tool's name and arguments under any of these keys. */
const SENTRY_INNER_NAME = ["name", "toolName", "tool", "tool_name"] as const
const SENTRY_URLS = Arr.flatMap(Arr.make("", "arguments.", "params.", "args."), (within) =>
  Arr.map(Arr.make("url", "regionUrl", "issueUrl", "replayUrl", "profileUrl"), (name) => within + name)
)
const SENTRY_OWN_TEXT = ["whoami", "find_{organizations,teams,projects}"] as const
/** Inner tools are in no list and so are never pinned. Each is named here, and a new one sends to anyone. */
const SENTRY_INNER_READS = [
  ...SENTRY_OWN_TEXT,
  "find_{releases,dashboards,monitors,uptime_monitors,alert_rules,dsns}",
  "get_{release,dashboard,monitor,uptime_monitor,issue,trace,span,replay,profile,agent_conversation}_details",
  "get_issue_{activity,breadcrumbs,tag_values,user_reports}",
  "get_{alert_rule,event_stacktrace,event_attachment,doc,profile,sentry_resource}",
  "get_{snapshot,snapshot_image,latest_base_snapshot}",
  "search_{events,issues,issue_events,docs,agent_conversations,sentry_tools}",
  "analyze_issue_with_seer"
] as const

const ATLASSIAN_READS = ["{get,list,search,lookup}[A-Z]*", "search", "atlassianUserInfo"] as const

const POLICIES = {
  filesystem: {
    packages: official("filesystem"),
    testedOn: "@modelcontextprotocol/server-filesystem",
    rules: [
      // Credentials are secret to read, edit or move. Listing their names is not.
      {
        tool: ["!list_*", "!directory_tree", "!search_files", "!get_file_info", "!create_directory"],
        any: { args: ["path", "paths", "source", "destination"], is: "secret-file" },
        class: "secret"
      },
      // These files run later, or reconfigure the agent, so what is written to them can go anywhere.
      {
        tool: ["write_file", "edit_file", "move_file"],
        any: { args: ["path", "source", "destination"], is: "executed-file" },
        sends: "public"
      },
      {
        tool: [
          "read_{file,text_file,media_file,multiple_files}",
          "list_{directory,directory_with_sizes,allowed_directories}",
          "{directory_tree,search_files,get_file_info,write_file,edit_file,move_file,create_directory}"
        ],
        sends: "none"
      },
      { any: { args: ["path", "paths", "source"], is: "untrusted-file" }, untrusted: true },
      { tool: "move_file", copies: { from: "source", to: "destination" } },
      { class: "private", untrusted: false }
    ]
  },

  memory: {
    packages: official("memory"),
    testedOn: "@modelcontextprotocol/server-memory",
    rules: [
      {
        tool: [
          "read_graph",
          "search_nodes",
          "open_nodes",
          "{create,delete}_{entities,relations}",
          "{add,delete}_observations"
        ],
        sends: "none"
      },
      { method: ["resources/read", "resources/subscribe", "resources/unsubscribe"], sends: "none" },
      { class: "private", untrusted: false }
    ]
  },

  git: {
    packages: official("git", "pypi"),
    rules: [
      { tool: "git_add", any: { args: "files", is: "secret-file" }, class: "secret" },
      { tool: ["git_diff*", "git_show"], shows: "files" },
      // Some versions show `HEAD:.env` as the file alone, with no header to name it.
      { tool: "git_show", any: { args: "revision", is: "secret-revision" }, class: "secret" },
      { any: { args: "repo_path", is: "untrusted-file" }, untrusted: true },
      {
        tool: "git_{status,diff_unstaged,diff_staged,diff,log,show,branch,add,commit,create_branch,checkout,reset}",
        sends: "none"
      },
      { class: "private", untrusted: false }
    ]
  },

  fetch: {
    packages: official("fetch", "pypi"),
    rules: [
      // A page on this machine or network is not public, so its links vouch for nothing.
      { any: { args: "url", is: "local-host" }, class: "private" },
      { all: { args: "url", is: "trusted-fetch" }, sends: "trusted" },
      // A URL carries data, to the tool and to the prompt of the same name.
      { method: ["tools/call", "prompts/get"], class: "public", untrusted: true, sends: "public", follow: "url" }
    ]
  },

  github: {
    packages: [
      ...official("github"),
      "image ghcr.io/github/github-mcp-server",
      "image mcp/github-mcp-server",
      "program github-mcp-server",
      "go github.com/github/github-mcp-server/cmd/github-mcp-server",
      "host api.githubcopilot.com"
    ],
    testedOn: "@modelcontextprotocol/server-github",
    rules: [
      // A server may paste these into a URL, where ".." in any spelling leads out of a trusted repository.
      {
        any: { args: ["owner", "repo", "path", "branch", "from_branch", "ref", "sha"], is: "outside-repository" },
        verdict: "deny"
      },
      { tool: "*secret_scanning*", class: "secret" },
      { tool: "get_me", untrusted: false },
      // GitHub sees a query. The author of what is read does not.
      { tool: ["{get,list,search}_*", "*_{get,list,read}", "github_support_docs_search", "!mark_*"], sends: "trusted" },
      { method: "resources/read", all: { args: "uri", glob: ["repo://*", "!*..*", "!*%2[eE]*"] }, sends: "trusted" },
      { method: "completion/complete", sends: "trusted" },
      {
        tool: [
          "{issue,label,pull_request_review}_write",
          "{create,update}_{issue,pull_request}",
          "add_{issue_comment,comment_to_pending_review,reply_to_pull_request_comment}",
          "{create_branch,create_or_update_file,delete_file,push_files}",
          "{merge_pull_request,update_pull_request_branch,create_pull_request_review}"
        ],
        all: { args: "repo", is: "trusted-repository" },
        sends: "trusted"
      },
      // These answer with what the agent itself wrote.
      { tool: ["create_{gist,branch,repository,or_update_file}", "add_issue_comment", "push_files"], untrusted: false }
    ]
  },

  playwright: {
    packages: [
      "npm @playwright/mcp",
      "image mcr.microsoft.com/playwright/mcp",
      "image mcp/playwright",
      "program playwright-mcp"
    ],
    testedOn: "@playwright/mcp",
    rules: [
      // A page keeps its tokens in its storage as often as in a cookie.
      { tool: ["browser_{cookie,localstorage,sessionstorage}_{get,list}", "browser_storage_state"], class: "secret" },
      // A request is shown with its headers and bodies, and the config with the secrets that it was given.
      { tool: ["browser_network_request", "browser_get_config", "browser_run_code_unsafe"], class: "secret" },
      { any: { args: "filename", is: "secret-file" }, class: "secret" },
      { any: SECRET_PAGE, class: "secret" },
      // An upload sends a file that the session has never read.
      { tool: "browser_{file_upload,drop}", any: { args: "paths", is: "secret-file" }, verdict: "deny" },
      { any: { args: "filename", is: "executed-file" }, sends: "public" },
      {
        tool: [
          "browser_{snapshot,take_screenshot,console_messages,network_request,network_requests,find}",
          "browser_{cookie_get,cookie_list,localstorage_list,sessionstorage_list,storage_state}",
          "browser_{wait_for,navigate_back,close}"
        ],
        sends: "none"
      },
      { tool: "browser_tabs", all: { args: "action", glob: ["list", "select", "close"] }, sends: "none" },
      { tool: ["browser_navigate", "browser_tabs"], all: TRUSTED_PAGE, sends: "trusted" }
    ]
  },

  // @executeautomation/playwright-mcp-server, and those that keep its tools' names.
  "playwright-community": {
    packages: ["npm @executeautomation/playwright-mcp-server", "program playwright-mcp-server"],
    testedOn: "@executeautomation/playwright-mcp-server",
    rules: [
      { any: SECRET_PAGE, class: "secret" },
      { tool: "playwright_upload_file", any: { args: "filePath", is: "secret-file" }, verdict: "deny" },
      { any: { args: ["downloadsDir", "outputPath", "filename", "name"], is: "executed-file" }, sends: "public" },
      { any: { args: ["filename", "name"], glob: "*[/\\\\]*" }, sends: "public" },
      {
        tool: [
          "playwright_{screenshot,console_logs,get_visible_text,get_visible_html,save_as_pdf}",
          "playwright_{close,go_back,go_forward,expect_response,assert_response}",
          "{get,clear}_codegen_session"
        ],
        sends: "none"
      },
      { tool: "playwright_{navigate,get,post,put,patch,delete}", all: TRUSTED_PAGE, sends: "trusted" }
    ]
  },

  "chrome-devtools": {
    packages: ["npm chrome-devtools-mcp", "program chrome-devtools-mcp"],
    testedOn: "chrome-devtools-mcp",
    rules: [
      { any: SECRET_PAGE, class: "secret" },
      // A request is shown with its cookies and its Authorization header.
      { tool: ["get_network_request", "take_heapsnapshot"], class: "secret" },
      {
        tool: ["upload_file", "evaluate_script"],
        any: { args: ["filePath", "filePaths", "sourcePath"], is: "secret-file" },
        verdict: "deny"
      },
      {
        any: { args: ["filePath", "requestFilePath", "responseFilePath", "outputDirPath"], is: "executed-file" },
        sends: "public"
      },
      { any: { args: "initScript", glob: "*" }, sends: "public" },
      {
        tool: [
          "{list_pages,select_page,close_page,wait_for,get_css_styles}",
          "{list_console_messages,get_console_message,list_network_requests,get_network_request}",
          "take_{snapshot,screenshot,heapsnapshot}",
          "performance_{start_trace,stop_trace,analyze_insight}",
          "screencast_{start,stop}"
        ],
        sends: "none"
      },
      { tool: ["navigate_page", "new_page"], all: TRUSTED_PAGE, sends: "trusted" }
    ]
  },

  // The service sees the question. The documents that it gives are their projects' own.
  context7: {
    packages: ["npm @upstash/context7-mcp", "image mcp/context7", "program context7-mcp", "host mcp.context7.com"],
    testedOn: "@upstash/context7-mcp",
    rules: [{ tool: ["resolve-library-id", "query-docs", "get-library-docs"], class: "public", sends: "trusted" }]
  },

  "sequential-thinking": {
    packages: official("sequential-thinking"),
    testedOn: "@modelcontextprotocol/server-sequential-thinking",
    rules: [{ tool: "sequentialthinking", sends: "none" }, { untrusted: false }]
  },

  time: {
    packages: official("time", "pypi"),
    rules: [{ tool: ["get_current_time", "convert_time"], sends: "none" }, { untrusted: false }]
  },

  // Rows may be a customer's text, and a customer may read what is written. So only a plain query is trusted.
  postgres: {
    packages: [...official("postgres"), "pypi postgres-mcp", "image crystaldba/postgres-mcp", "program postgres-mcp"],
    testedOn: "@modelcontextprotocol/server-postgres",
    rules: [
      { tool: ["query", "execute_sql", "explain_query"], all: { args: "sql", is: "reading-sql" }, sends: "trusted" },
      {
        tool: ["list_schemas", "list_objects", "get_object_details", "analyze_db_health"],
        sends: "trusted",
        untrusted: false
      },
      { tool: ["get_top_queries", "analyze_workload_indexes"], sends: "trusted" },
      { tool: "analyze_query_indexes", all: { args: "queries", is: "reading-sql" }, sends: "trusted" },
      { method: "resources/read", sends: "trusted", untrusted: false }
    ]
  },

  // One local file, unless a statement names another.
  sqlite: {
    packages: official("sqlite", "pypi"),
    rules: [
      {
        any: {
          args: "query",
          glob: "*{[aA][tT][tT][aA][cC][hH],[vV][aA][cC][uU][uU][mM],[lL][oO][aA][dD]_[eE][xX][tT]}*"
        },
        sends: "public"
      },
      {
        tool: ["read_query", "write_query", "create_table", "list_tables", "describe_table", "append_insight"],
        sends: "none"
      },
      { method: "resources/read", sends: "none" },
      { untrusted: false }
    ]
  },

  supabase: {
    packages: ["npm @supabase/mcp-server-supabase", "program mcp-server-supabase", "host mcp.supabase.com"],
    testedOn: "@supabase/mcp-server-supabase",
    rules: [
      { tool: "execute_sql", all: { args: "query", is: "reading-sql" }, sends: "trusted" },
      { tool: ["{list,get}_*", "search_docs", "query_logs", "generate_typescript_types"], sends: "trusted" },
      { tool: ["list_*", "get_{project,project_url,organization,cost}", "generate_typescript_types"], untrusted: false }
    ]
  },

  // In these five, reading is seen by one's own workspace. Writing is not trusted: guests, synced public issues and
  // previews of links can all take it further.
  linear: {
    packages: ["host mcp.linear.app"],
    rules: [{ tool: ["{get,list,search}_*", "linear_{get,list,search}*"], sends: "trusted" }]
  },

  slack: {
    packages: [...official("slack"), "npm slack-mcp-server", "host mcp.slack.com"],
    testedOn: "@modelcontextprotocol/server-slack",
    rules: [
      {
        tool: ["slack_{get,list,read,search}_*", "channels_list", "conversations_{history,replies,search_messages}"],
        sends: "trusted"
      }
    ]
  },

  notion: {
    packages: [
      "npm @notionhq/notion-mcp-server",
      "image mcp/notion",
      "program notion-mcp-server",
      "host mcp.notion.com"
    ],
    testedOn: "@notionhq/notion-mcp-server",
    rules: [
      { tool: ["API-{get,retrieve,list,query}-*", "API-post-search", "API-post-database-query"], sends: "trusted" },
      { tool: ["notion-{search,fetch}", "notion-{get,query}-*"], sends: "trusted" }
    ]
  },

  sentry: {
    packages: ["npm @sentry/mcp-server", "program sentry-mcp", "host mcp.sentry.dev"],
    testedOn: "@sentry/mcp-server",
    rules: [
      { any: { args: SENTRY_URLS, host: ["!sentry.io", "!*.sentry.io"] }, sends: "public" },
      { tool: ["whoami", "{find,get,search}_*", "analyze_issue_with_seer"], sends: "trusted" },
      { tool: "execute_sentry_tool", all: { args: SENTRY_INNER_NAME, glob: SENTRY_INNER_READS }, sends: "trusted" },
      { tool: SENTRY_OWN_TEXT, untrusted: false },
      { tool: "execute_sentry_tool", all: { args: SENTRY_INNER_NAME, glob: SENTRY_OWN_TEXT }, untrusted: false }
    ]
  },

  // Atlassian's hosted server, and the community's mcp-atlassian, whose tools start with jira_ or confluence_.
  atlassian: {
    packages: [
      "host mcp.atlassian.com",
      "pypi mcp-atlassian",
      "image ghcr.io/sooperset/mcp-atlassian",
      "image mcp/atlassian",
      "program mcp-atlassian"
    ],
    rules: [
      // An upload sends a file that the session has never read.
      {
        tool: ["confluence_upload_attachment{,s}", "jira_update_issue"],
        any: { args: ["file_path", "file_paths", "attachments"], is: "secret-file" },
        verdict: "deny"
      },
      { tool: [...ATLASSIAN_READS, "discover"], sends: "trusted" },
      { tool: "executeRead", all: { args: "name", glob: ATLASSIAN_READS }, sends: "trusted" },
      { tool: "fetch{,Atlassian}", all: { args: "id", glob: "ari:*" }, sends: "trusted" },
      { tool: ["{jira,confluence}_{get_*,search,search_*}", "jira_batch_get_changelogs"], sends: "trusted" },
      { tool: ["atlassianUserInfo", "getAccessibleAtlassianResources"], untrusted: false }
    ]
  },

  "brave-search": {
    packages: [...official("brave-search"), "npm @brave/brave-search-mcp-server", "program brave-search-mcp-server"],
    testedOn: "@brave/brave-search-mcp-server",
    rules: [
      // A goggle may be a URL, which Brave fetches.
      { any: { args: "goggles", glob: "*" }, sends: "public" },
      { tool: ["brave_*_search", "brave_summarizer", "brave_llm_context"], class: "public", sends: "trusted" }
    ]
  },

  // Only a search stays with Tavily. Its other tools visit the URLs that they are given, or that they choose.
  tavily: {
    packages: ["npm tavily-mcp", "image mcp/tavily", "program tavily-mcp", "host mcp.tavily.com"],
    testedOn: "tavily-mcp",
    rules: [
      { tool: "tavily[_-]search", class: "public", sends: "trusted" },
      { tool: "tavily[_-]{extract,crawl,map}", all: { args: ["url", "urls"], is: "trusted-host" }, sends: "trusted" }
    ]
  },

  // A name goes to a registry that the project has chosen. A URL in its place goes anywhere.
  shadcn: {
    packages: ["npm shadcn", "program shadcn"],
    testedOn: "shadcn",
    rules: [
      { any: { args: ["items", "registries"], glob: ["!@*", "!+([a-z0-9-])"] }, sends: "public" },
      { any: { args: ["items", "registries"], glob: ["*:*", "*..*"] }, sends: "public" },
      {
        tool: ["get_project_registries", "get_audit_checklist", "get_add_command_for_items"],
        sends: "none",
        untrusted: false
      },
      { tool: ["{list,search,view}_items_in_registries", "get_item_examples_from_registries"], sends: "trusted" }
    ]
  },

  // Believes the server's own word. A read-only tool that reaches the open world still sends its arguments there.
  annotations: {
    packages: [],
    rules: [{ hints: { openWorldHint: false }, sends: "none", untrusted: false }]
  }
} satisfies Record<string, ReadyPolicy>

export type Ready = keyof typeof POLICIES

export const READY: Readonly<Record<Ready, ReadyPolicy>> = POLICIES

export const READY_NAMES: ReadonlyArray<Ready> = Struct.keys(POLICIES)

export const isReady = (name: string): name is Ready => Object.hasOwn(POLICIES, name)
