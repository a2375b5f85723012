/** Which ready policy fits a server, by the package that its command runs. A name in any other place grants nothing. */

import * as Path from "node:path"
import { readUrl } from "../classify/host.js"
import { READY, type Ready } from "../policy/names.js"

const official = (name: string, registry = "npm"): Array<string> => [
  registry === "npm" ? `npm @modelcontextprotocol/server-${name}` : `pypi mcp-server-${name}`,
  `image mcp/${name.replace(/^sequential-/, "sequential")}`,
  `program mcp-server-${name}`
]

const PACKAGES: Readonly<Record<Ready, ReadonlyArray<string>>> = {
  filesystem: official("filesystem"),
  memory: official("memory"),
  git: official("git", "pypi"),
  fetch: official("fetch", "pypi"),
  github: [
    ...official("github"),
    "image ghcr.io/github/github-mcp-server",
    "image mcp/github-mcp-server",
    "program github-mcp-server",
    "host api.githubcopilot.com"
  ],
  playwright: [
    "npm @playwright/mcp",
    "image mcr.microsoft.com/playwright/mcp",
    "image mcp/playwright",
    "program playwright-mcp"
  ],
  "playwright-community": ["npm @executeautomation/playwright-mcp-server", "program playwright-mcp-server"],
  "chrome-devtools": ["npm chrome-devtools-mcp", "program chrome-devtools-mcp"],
  context7: ["npm @upstash/context7-mcp", "image mcp/context7", "program context7-mcp", "host mcp.context7.com"],
  "sequential-thinking": official("sequential-thinking"),
  time: official("time", "pypi"),
  postgres: [...official("postgres"), "pypi postgres-mcp", "image crystaldba/postgres-mcp", "program postgres-mcp"],
  sqlite: official("sqlite", "pypi"),
  supabase: ["npm @supabase/mcp-server-supabase", "program mcp-server-supabase", "host mcp.supabase.com"],
  linear: ["host mcp.linear.app"],
  slack: [...official("slack"), "npm slack-mcp-server", "host mcp.slack.com"],
  notion: ["npm @notionhq/notion-mcp-server", "image mcp/notion", "program notion-mcp-server", "host mcp.notion.com"],
  sentry: ["npm @sentry/mcp-server", "program sentry-mcp", "host mcp.sentry.dev"],
  "brave-search": [
    ...official("brave-search"),
    "npm @brave/brave-search-mcp-server",
    "program brave-search-mcp-server"
  ],
  tavily: ["npm tavily-mcp", "image mcp/tavily", "program tavily-mcp", "host mcp.tavily.com"],
  shadcn: ["npm shadcn", "program shadcn"],
  annotations: []
}

/** The first word that is neither a switch nor the value of a flag. Any other flag could change what runs. */
const operand = ([word, ...rest]: ReadonlyArray<string>, switches: RegExp, valued = /^$/): string => {
  if (word === undefined || switches.test(word)) return word === undefined ? "" : operand(rest, switches, valued)
  if (valued.test(word.replace(/=.*/s, ""))) return operand(rest.slice(word.includes("=") ? 0 : 1), switches, valued)
  return word
}

const NPM_SWITCHES = /^(-y|--yes|-q|--quiet|--silent|--no-install|--prefer-o(ff|n)line|--|dlx|exec|x)$/
const DOCKER_SWITCHES = /^(-[it]+|--(rm|init|interactive|read-only))$/
const DOCKER_VALUED =
  /^(-[evwup]|--(env|env-file|volume|mount|name|network|workdir|user|pull|platform|add-host|label|memory|cpus))$/

const packageOf = ([command = "", ...args]: ReadonlyArray<string>): string => {
  const program = Path.win32
    .basename(command)
    .toLowerCase()
    .replace(/\.(exe|cmd)$/, "")
  if (program === "cmd" && args[0]?.toLowerCase() === "/c") return packageOf(args.slice(1))
  // These start the command that follows them, with its variables set.
  if (program === "env")
    return packageOf(
      args.slice(
        Math.max(
          0,
          args.findIndex((word) => !/^\w+=/.test(word))
        )
      )
    )
  if (/^(op|dotenvx?|doppler|mise|infisical)$/.test(program) && args.includes("--"))
    return packageOf(args.slice(args.indexOf("--") + 1))
  if (/^(ba|z)?sh$/.test(program) && /^-l?c$/.test(args[0] ?? "")) {
    const words = (args[1] ?? "").replace(/\$\([^()]*\)/g, "x").replace(/^(exec|env) /, "")
    return /[;&|`<>()\n]/.test(words) ? "" : packageOf(["env", ...words.trim().split(/\s+/)])
  }
  if (/^(npx|bunx|pnpx|bun|npm|pnpm|yarn)$/.test(program)) {
    const word = operand(args, NPM_SWITCHES)
    const [name, rest] = [word.replace(/(?<=.)@[\w.^~*-]+$/, ""), args.slice(args.indexOf(word) + 1)]
    if (name === "mcp-remote") return `host ${readUrl(rest[0] ?? "")?.host}`
    return /^(dotenv-cli|@dotenvx\/dotenvx)$/.test(name) ? packageOf(["dotenv", ...rest]) : `npm ${name}`
  }
  if (/^(uvx|uv|pipx)$/.test(program)) {
    return `pypi ${operand(args, /^(tool|run|-q|--quiet|--frozen|--locked)$/, /^(--python|-p|--directory|--project)$/).replace(/(@|==)(latest|[\d.]+)$/, "")}`
  }
  if (/^py(thon[\d.]*)?$/.test(program) && args[0] === "-m") return `pypi ${args[1]?.replaceAll("_", "-")}`
  if (/^(docker|podman)$/.test(program) && args[0] === "run") {
    return `image ${operand(args.slice(1), DOCKER_SWITCHES, DOCKER_VALUED)
      .replace(/^docker\.io\//, "")
      .replace(/(:[\w.-]+)?(@sha256:\w+)?$/, "")}`
  }
  if (program !== "node") return `program ${program}`
  const script = Path.posix.normalize((args[0] ?? "").replaceAll("\\", "/"))
  const [, bin, name] = /^.*node_modules\/(?:\.bin\/(.*)$|((?:@[^/]+\/)?[^/]+)\/)/.exec(script) ?? []
  return bin === undefined ? `npm ${name}` : `program ${bin}`
}

const lookUp = (identity: string): Ready | undefined => READY.find((ready) => PACKAGES[ready].includes(identity))

export const readyForCommand = (argv: ReadonlyArray<string>): Ready | undefined => lookUp(packageOf(argv))

export const readyForUrl = (url: string): Ready | undefined => lookUp(`host ${readUrl(url)?.host}`)
