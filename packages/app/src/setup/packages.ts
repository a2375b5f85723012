/** Which ready policy fits a server, by the package that its command runs. A name in any other place grants nothing. */

import * as Path from "node:path"
import { readUrl } from "../classify/host.js"
import { READY, READY_NAMES, type Ready } from "../policy/ready.js"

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

const lookUp = (identity: string): Ready | undefined =>
  READY_NAMES.find((ready) => READY[ready].packages.includes(identity))

export const readyForCommand = (argv: ReadonlyArray<string>): Ready | undefined => lookUp(packageOf(argv))

export const readyForUrl = (url: string): Ready | undefined => lookUp(`host ${readUrl(url)?.host}`)
