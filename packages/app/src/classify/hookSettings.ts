/** Where each client keeps its settings, and which changes to them would switch the hooks off. */

import { homedir } from "node:os"
import * as Path from "node:path"
import { canonicalJson, field, isObject, parseJson } from "../model/json.js"
import { comparablePath } from "./path.js"

export const HOOK_CLIENTS = ["claude-code", "codex", "gemini"] as const
export type HookClientName = (typeof HOOK_CLIENTS)[number]

export const clientFolder = (client: HookClientName): string => {
  const { CLAUDE_CONFIG_DIR, CODEX_HOME, GEMINI_CLI_HOME } = process.env
  if (client === "gemini") return Path.resolve(GEMINI_CLI_HOME || homedir(), ".gemini")
  return Path.resolve(
    (client === "codex" ? CODEX_HOME : CLAUDE_CONFIG_DIR) ||
      Path.join(homedir(), client === "codex" ? ".codex" : ".claude")
  )
}

const FILES: Readonly<Record<HookClientName, ReadonlyArray<string>>> = {
  "claude-code": ["settings.json", "settings.local.json"],
  codex: ["hooks.json", "config.toml"],
  gemini: ["settings.json", "trustedFolders.json"]
}

export const ownSettings = (): Array<string> =>
  HOOK_CLIENTS.flatMap((client) => FILES[client].map((name) => Path.join(clientFolder(client), name)))

export const isHookSettings = (path: string): boolean =>
  /\/\.(claude\/settings(\.local)?\.json|codex\/(hooks\.json|config\.toml)|gemini\/(settings|trustedFolders)\.json)$|^\/etc\/(claude-code|codex|gemini-cli)\//i.test(
    comparablePath(path)
  ) || ownSettings().includes(path)

/** A folder that is put in place whole may hold any settings. */
export const isSettingsFolder = (path: string): boolean => /\/\.(claude|codex|gemini)$/i.test(comparablePath(path))

const SWITCHES =
  /disableAllHooks|allowManagedHooksOnly|hooksConfig|(^|[\s.{,])"?(codex_)?hooks"?\s*=|hooks\.state|unified_exec_tty|trust_level|DO_NOT_TRUST|HIGHWATER|SHELL_PREFIX|CLAUDE_CODE_SIMPLE|NODE_OPTIONS|LD_PRELOAD|BASH_ENV|"(PATH|HOME)"|\\[ux]00/gim

/** Our own entries, with the event and the matcher that each stands under. */
const ourHooks = (text: string): string => {
  const settings = parseJson(text)
  const hooks = field(settings, "hooks")
  if (!isObject(hooks)) return /highwater/.test(text) ? text : "[]"
  const own = Object.entries(hooks).flatMap(([event, groups]) =>
    (Array.isArray(groups) ? groups : [])
      .filter((group) => /highwater/.test(JSON.stringify(group)))
      .map((group: unknown) => canonicalJson([event, group]))
  )
  return own.length === 0 ? "[]" : JSON.stringify([own.sort(), field(settings, "env", "CLAUDE_CODE_SHELL_PREFIX")])
}

const switchesIn = (text: string): string =>
  JSON.stringify(
    [...text.matchAll(SWITCHES)]
      .map(({ index }) => /^[^,\n}]*/.exec(text.slice(index + 1, index + 400))?.[0].replace(/\s/g, "") ?? "")
      .sort()
  )

/** Whether going from one text of a settings file to another may switch the hooks off. */
export const switchesHooksOff = (before: string, after: string): boolean => {
  const harmless = (text: string): string => text.replace(/"disableAllHooks"\s*:\s*false/g, "")
  return (
    ourHooks(before) !== ourHooks(after) ||
    (switchesIn(harmless(after)) !== switchesIn(harmless(before)) &&
      (switchesIn(harmless(after)) !== "[]" || /hooks\.state|highwater/.test(before)))
  )
}
