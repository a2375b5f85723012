/** What an install will need of a sandbox, so that the person can be asked before it runs and not after it has failed. */

import * as Path from "node:path"
import * as Predicate from "effect/Predicate"
import { lastValue, readGitConfig } from "../classify/gitConfig.js"
import { hostOf, isRegistry, readUrl, REGISTRY } from "../classify/host.js"
import { ancestry } from "../classify/path.js"
import type { Action } from "../model/Action.js"
import type { Surroundings } from "../model/Disk.js"
import { parseJson, textField } from "../model/json.js"
import type { Doings } from "./Findings.js"
import type { Install } from "./Run.js"

const registryOf = (
  { directory, manager, registry }: Install,
  { machine: { environment, userHome }, disk }: Surroundings
) => {
  const setting = (files: ReadonlyArray<string>, key: RegExp): string | undefined =>
    files.map((file) => key.exec(disk.text(file))?.[1]).find(Boolean)
  if (manager === "npm")
    return (
      registry ??
      environment.npm_config_registry ??
      environment.NPM_CONFIG_REGISTRY ??
      setting(
        [...ancestry(directory), userHome].map((folder) => Path.join(folder, ".npmrc")),
        /^\s*registry\s*=\s*"?([^\s"]+)/m
      )
    )
  if (manager === "python")
    return (
      registry ??
      environment.PIP_INDEX_URL ??
      setting(
        [Path.join(userHome, ".config/pip/pip.conf"), Path.join(userHome, ".pip/pip.conf"), "/etc/pip.conf"],
        /^index-url\s*=\s*(\S+)/m
      )
    )
  if (manager !== "cargo") return registry
  const hasOwn = ancestry(directory)
    .concat(userHome)
    .some((folder) => disk.text(Path.join(folder, ".cargo/config.toml")).includes("replace-with"))
  return hasOwn ? "" : registry
}

/** The connection to its registry, where that can be told. */
export const registryAction = (install: Install, around: Surroundings): Array<Action> => {
  const address = registryOf(install, around)
  const url = address === undefined ? undefined : readUrl(address)
  if (address === undefined || (url !== undefined && isRegistry(hostOf(url))))
    return [{ kind: "connect", to: { service: REGISTRY }, isShared: true }]
  return url === undefined ? [] : [{ kind: "connect", to: { host: hostOf(url), port: url.port }, isShared: true }]
}

const RUNNER = /^((npx|bunx|pnpx|uvx|(pnpm|yarn|npm|uv|poetry|pipx)( exec| dlx| run)?|python3? -m)( -[\w-]*)* )?/

export const withoutRunner = (line: string): string => line.trim().replace(RUNNER, "")

const SETS_HOOKS =
  /^(?:(husky)(?:@\S+)?(?: install| init|$)|(simple-git-hooks)|(lefthook|pre[-_]commit)(?:@\S+)? install(?: |$))/

export const manifestAt = (directory: string, { disk }: Surroundings): unknown =>
  parseJson(disk.text(Path.join(directory, "package.json")))

/** Whether husky has done here what it would do again at each install. */
export const hasHusky = (directory: string, { disk }: Surroundings): boolean =>
  lastValue(readGitConfig(disk.text(Path.join(directory, ".git/config"))), "core.hookspath") === ".husky/_" &&
  disk.exists(Path.join(directory, ".husky/_/h"))

/** The same for simple-git-hooks. Undefined if the manifest gives it no hooks. */
export const hasSimpleHooks = (directory: string, around: Surroundings): boolean | undefined => {
  const manifest = manifestAt(directory, around)
  const hooks = Predicate.hasProperty(manifest, "simple-git-hooks") ? manifest["simple-git-hooks"] : undefined
  return Predicate.isRecord(hooks)
    ? Object.entries(hooks).every(
        ([name, line]) =>
          typeof line !== "string" || around.disk.text(Path.join(directory, ".git/hooks", name)).endsWith(line)
      )
    : undefined
}

const writing = (directory: string, names: ReadonlyArray<string>, { disk }: Surroundings): Array<Action> =>
  disk.isDirectory(Path.join(directory, ".git"))
    ? [...new Set(names)].map((name) => ({ kind: "write", path: Path.join(directory, name), isShared: true }))
    : []

const writtenBy = (tool: string): Array<string> =>
  tool === "husky" ? [".git/config", ".husky"] : tool === "git" ? [".git/config"] : [".git/hooks"]

/** The tools with which a script sets git's hooks up. */
const toolsIn = (script: string): Array<string> =>
  script.split(/[;&|\n()]/).flatMap((line) => {
    if (/\bconfig (--local )?core\.hooksPath \S/i.test(line)) return "git"
    return SETS_HOOKS.exec(withoutRunner(line))?.slice(1).join("") ?? []
  })

/** The package's script that these words start. */
export const scriptOf = (directory: string, line: string, around: Surroundings): string | undefined => {
  const name = /^(?:npm run(?:-script)?|(?:pnpm|yarn|bun)(?: run)?) (?:-\S+ )*(\S+)/.exec(line)?.[1]
  return name && textField(manifestAt(directory, around), "scripts", name)
}

/** The top of pnpm's workspace, whose scripts an install runs from any folder in it. */
export const workspaceOf = (directory: string, { disk }: Surroundings): string =>
  ancestry(directory).find((folder) => disk.exists(Path.join(folder, "pnpm-workspace.yaml"))) ?? directory

/** From version 11 on, pnpm installs what is missing before it runs anything. */
const installsFirst = (directory: string, line: string, around: Surroundings): boolean => {
  if (
    !/^pnpm (run|exec|test|start) /.test(`${line} `) &&
    !(line.startsWith("pnpm ") && scriptOf(directory, line, around))
  )
    return false
  const top = workspaceOf(directory, around)
  const major = /^pnpm@(\d+)/.exec(textField(manifestAt(top, around), "packageManager") ?? "")?.[1]
  return Number(major) >= 11 && !around.disk.exists(Path.join(top, "node_modules/.modules.yaml"))
}

/** The folders in which npm or one of its like is about to run a package's install scripts. */
export const installedFolders = ({ installs, calls }: Doings, around: Surroundings): Array<string> =>
  [
    ...installs.filter(({ manager }) => manager === "npm"),
    ...calls.filter(({ directory, words }) => installsFirst(directory, words.join(" "), around))
  ].flatMap(({ directory }) => [...new Set([directory, workspaceOf(directory, around)])])

/** What a program, or the package's script that it starts, will write to set git's hooks up. */
export const hookWrites = (directory: string, line: string, around: Surroundings): Array<Action> => {
  const script = scriptOf(directory, line, around)
  const tools = script ? toolsIn(script) : toolsIn(line).filter((tool) => tool !== "git")
  return tools.length === 0 ? [] : writing(directory, tools.flatMap(writtenBy), around)
}

/** The same for an install's scripts. simple-git-hooks has one of its own. */
export const hookWritesOfInstall = (directory: string, around: Surroundings): Array<Action> => {
  const [manifest, hasHooks] = [manifestAt(directory, around), hasSimpleHooks(directory, around)]
  const scripts = ["preinstall", "install", "postinstall", "prepare"].map((name) =>
    textField(manifest, "scripts", name)
  )
  const named = [...scripts.join("\n").matchAll(/\b(husky|lefthook|simple-git-hooks)\b|core\.hooksPath/gi)]
  const tools = [...named.map(([, tool = "git"]) => tool), ...(hasHooks === false ? ["simple-git-hooks"] : [])].filter(
    (tool) => !(tool === "husky" ? hasHusky(directory, around) : tool === "simple-git-hooks" && hasHooks)
  )
  return writing(directory, tools.flatMap(writtenBy), around)
}
