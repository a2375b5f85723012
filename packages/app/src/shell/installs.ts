/** What an install will need of a sandbox, so that the person can be asked before it runs and not after it has failed. */

import * as Path from "node:path"
import { lastValue, readGitConfig } from "../classify/gitConfig.js"
import { hostOf, isRegistry, readUrl, REGISTRY } from "../classify/host.js"
import { ancestry } from "../classify/path.js"
import type { Action } from "../model/Action.js"
import type { Surroundings } from "../model/Disk.js"
import { parseJson, textField } from "../model/json.js"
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

const SETS_HOOKS = /\b(husky|lefthook|simple-git-hooks)\b|core\.hooksPath/i

const scriptsAt = (directory: string, { disk }: Surroundings): string => {
  const manifest = parseJson(disk.text(Path.join(directory, "package.json")))
  return ["preinstall", "install", "postinstall", "prepare"]
    .map((name) => textField(manifest, "scripts", name) ?? "")
    .join("\n")
}

/** Whether husky has done here what it would do again at each install. */
export const hasHusky = (directory: string, { disk }: Surroundings): boolean =>
  lastValue(readGitConfig(disk.text(Path.join(directory, ".git/config"))), "core.hookspath") === ".husky/_" &&
  disk.exists(Path.join(directory, ".husky/_/h"))

/** What a script, or an install's own scripts, will write to set git's hooks up. */
export const hookWrites = (directory: string, script: string | undefined, around: Surroundings): Array<Action> => {
  const found = SETS_HOOKS.exec(script ?? scriptsAt(directory, around))
  if (found === null || !around.disk.isDirectory(Path.join(directory, ".git"))) return []
  const [, tool] = found
  if (tool === "husky" && script === undefined && hasHusky(directory, around)) return []
  const names = tool === undefined ? [".git/config"] : tool === "husky" ? [".git/config", ".husky"] : [".git/hooks"]
  return names.map((name) => ({ kind: "write", path: Path.join(directory, name), isShared: true }))
}
