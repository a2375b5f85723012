/** Which ready policy fits a server, by the package that its command runs. A name in any other place grants nothing. */

import * as Path from "node:path"
import { readUrl } from "../classify/host.js"
import { READY, READY_NAMES, type Ready } from "../policy/ready.js"
import { afterFlags, launchedBy, type Words } from "./launchers.js"

const NPM_SWITCHES = /^(-y|--yes|-q|--quiet|--silent|--no-install|--prefer-o(ff|n)line|--|dlx|exec|x)$/
const DOCKER_SWITCHES = /^(-[itq]+|--(rm|init|interactive|read-only|quiet))$/
const DOCKER_VALUED =
  /^(-[evwuplm]|--(env|env-file|volume|mount|name|net|network|workdir|user|pull|platform|add-host|label|memory|cpus|cap-drop|security-opt|pids-limit|tmpfs|log-driver|dns|publish|secret))$/

/** Packages that start or reach another server, each with the name of its program. */
const GO_BETWEENS: ReadonlyMap<string, string> = new Map([
  ["npm dotenv-cli", "dotenv"],
  ["npm @dotenvx/dotenvx", "dotenvx"],
  ["pypi mcp-proxy", "mcp-proxy"],
  ...["cross-env", "env-cmd", "envmcp", "mcp-remote", "supergateway"].map((name) => [`npm ${name}`, name] as const)
])

const through = (identity: string, args: Words): string => {
  const program = GO_BETWEENS.get(identity)
  return program === undefined ? identity : packageOf([program, ...args])
}

/** The address that a bridge from stdio connects to. */
const bridgedBy = (program: string, args: Words): string | undefined => {
  if (program === "supergateway") return /^--(sse|streamableHttp)$/.test(args[0] ?? "") ? args[1] : undefined
  return /^mcp-(remote|proxy)$/.test(program) ? afterFlags(args, /^$/, /^--(header|transport)$/)[0] : undefined
}

const imageOf = (args: Words): string => {
  const [verb, ...rest] = afterFlags(args, /^container$/, /^(-[cH]|--(context|host))$/)
  const [image = ""] = verb === "run" ? afterFlags(rest, DOCKER_SWITCHES, DOCKER_VALUED) : []
  return image.replace(/^docker\.io\//, "").replace(/(:[\w.-]+)?(@sha256:\w+)?$/, "")
}

const packageOf = ([command = "", ...args]: Words): string => {
  const program = Path.win32
    .basename(command)
    .toLowerCase()
    .replace(/\.(exe|cmd)$/, "")
  const launched = launchedBy(program, args)
  if (launched !== undefined) return packageOf(launched)
  const address = bridgedBy(program, args)
  if (address !== undefined) return `host ${readUrl(address)?.host}`
  if (/^(npx|bunx|pnpx|bun|npm|pnpm|yarn)$/.test(program)) {
    const [word = "", ...rest] = afterFlags(args, NPM_SWITCHES)
    return through(`npm ${word.replace(/(?<=.)@[\w.^~*-]+$/, "")}`, rest)
  }
  if (/^(uvx|uv|pipx)$/.test(program)) {
    const [word = "", ...rest] = afterFlags(
      args,
      /^(tool|run|-q|--quiet|--frozen|--locked)$/,
      /^(--python|-p|--directory|--project)$/
    )
    return through(`pypi ${word.replace(/(@|==)(latest|[\d.]+)$/, "")}`, rest)
  }
  if (/^py(thon[\d.]*)?$/.test(program) && args[0] === "-m") return `pypi ${args[1]?.replaceAll("_", "-")}`
  if (/^(docker|podman|nerdctl|finch|container)$/.test(program)) return `image ${imageOf(args)}`
  if (program === "go" && args[0] === "run") return `go ${args[1]?.replace(/@[\w.+-]+$/, "")}`
  if (program === "nix" && args[0] === "run") return `program ${/^nixpkgs#(.+)/.exec(args[1] ?? "")?.[1]}`
  if (program !== "node") return `program ${program}`
  const script = Path.posix.normalize((args[0] ?? "").replaceAll("\\", "/"))
  const [, bin, name] = /^.*node_modules\/(?:\.bin\/(.*)$|((?:@[^/]+\/)?[^/]+)\/)/.exec(script) ?? []
  return bin === undefined ? `npm ${name}` : `program ${bin}`
}

const lookUp = (identity: string): Ready | undefined =>
  READY_NAMES.find((ready) => READY[ready].packages.includes(identity))

export const readyForCommand = (argv: Words): Ready | undefined => lookUp(packageOf(argv))

export const readyForUrl = (url: string): Ready | undefined => lookUp(`host ${readUrl(url)?.host}`)
