/** Which ready policy fits a server, by the package that its command runs. A name in any other place grants nothing. */

import * as Path from "node:path"
import { readUrl } from "../classify/email.js"
import { READY } from "../policy/codec.js"

export type Ready = (typeof READY)[number]

const PACKAGES: Readonly<Record<Ready, ReadonlyArray<string>>> = {
  filesystem: ["npm @modelcontextprotocol/server-filesystem", "image mcp/filesystem", "program mcp-server-filesystem"],
  memory: ["npm @modelcontextprotocol/server-memory", "image mcp/memory", "program mcp-server-memory"],
  git: ["pypi mcp-server-git", "image mcp/git", "program mcp-server-git"],
  fetch: ["pypi mcp-server-fetch", "image mcp/fetch", "program mcp-server-fetch"],
  github: [
    "npm @modelcontextprotocol/server-github",
    "image ghcr.io/github/github-mcp-server",
    "program github-mcp-server",
    "host api.githubcopilot.com"
  ],
  playwright: [
    "npm @playwright/mcp",
    "image mcr.microsoft.com/playwright/mcp",
    "image mcp/playwright",
    "program playwright-mcp"
  ],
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
const DOCKER_VALUED = /^(-[evwup]|--(env|env-file|volume|mount|name|network|workdir|user|pull|platform))$/

const packageOf = ([command = "", ...args]: ReadonlyArray<string>): string => {
  const program = Path.win32
    .basename(command)
    .toLowerCase()
    .replace(/\.(exe|cmd)$/, "")
  if (program === "cmd" && args[0]?.toLowerCase() === "/c") return packageOf(args.slice(1))
  if (/^(npx|bunx|npm|pnpm|yarn)$/.test(program))
    return `npm ${operand(args, NPM_SWITCHES).replace(/(?<=.)@[\w.^~*-]+$/, "")}`
  if (/^(uvx|uv|pipx)$/.test(program)) {
    return `pypi ${operand(args, /^(tool|run|-q|--quiet)$/, /^(--python|-p)$/).replace(/(@|==)(latest|[\d.]+)$/, "")}`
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
