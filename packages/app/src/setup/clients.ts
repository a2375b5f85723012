/** The clients whose config files init knows. */

import { homedir } from "node:os"
import * as Path from "node:path"
import { SessionId } from "highwater/state"
import * as Pointers from "../ledger/pointers.js"
import { field, isObject } from "../model/json.js"
import type { KeyPath } from "./Syntax.js"

/** Where macOS, Linux and Windows keep applications' settings. */
const settingsFolders = (appData: string | undefined): Array<string> => [
  Path.join(homedir(), "Library", "Application Support"),
  Path.join(homedir(), ".config"),
  ...(appData === undefined ? [] : [appData])
]

/** Where to look, from the working directory and the user's own. */
export const usualFiles = (appData: string | undefined): Array<string> => [
  ...settingsFolders(appData).flatMap((folder) => [
    Path.join(folder, "Claude", "claude_desktop_config.json"),
    Path.join(folder, "Code", "User", "mcp.json")
  ]),
  Path.join(homedir(), ".claude.json"),
  ...[".mcp.json", ".vscode/mcp.json"].map((name) => Path.resolve(name)),
  ...[".cursor/mcp.json", ".gemini/settings.json", ".codex/config.toml"].flatMap((name) => [
    Path.resolve(name),
    Path.join(homedir(), name)
  ])
]

const BY_PATH: ReadonlyArray<readonly [RegExp, string]> = [
  [/\/claude_desktop_config\.json$/, "claude-desktop"],
  [/\/\.(mcp|claude)\.json$/, "claude-code"],
  [/\/\.cursor\/mcp\.json$/, "cursor"],
  [/\/(\.vscode|User)\/mcp\.json$/, "vscode"],
  [/\/\.gemini\/settings\.json$/, "gemini"],
  [/\.toml$/i, "codex"]
]

export const clientOf = (path: string): SessionId =>
  SessionId(BY_PATH.find(([pattern]) => pattern.test(path.replaceAll("\\", "/")))?.[1] ?? Pointers.DEFAULT_CLIENT)

/** The keys below which a file lists servers. Claude Code keeps some for each project. */
export const serverLists = (data: unknown): Array<KeyPath> => {
  const projects = field(data, "projects")
  return [
    ["mcpServers"],
    ["servers"],
    ["mcp_servers"],
    ...Object.keys(isObject(projects) ? projects : {}).map((name) => ["projects", name, "mcpServers"])
  ]
}
