import { existsSync } from "node:fs"
import * as Path from "node:path"
import { listFolder, readText } from "../adapters/hooks/clientFiles.js"
import { field, isObject, parseJson, textField } from "../model/json.js"
import type { Client } from "./clients/Client.js"

const MANIFESTS = new Set([".mcp.json", "mcp.json", "plugin.json", "gemini-extension.json", "manifest.json"])

const manifestsBelow = (folder: string, depth: number): Array<string> =>
  listFolder(folder).flatMap((name) => {
    if (MANIFESTS.has(name)) return [Path.join(folder, name)]
    // A marketplace holds plugins that are only on offer.
    const isOffered = name === "marketplaces" && existsSync(Path.join(folder, "installed_plugins.json"))
    return depth === 0 || isOffered || /^(node_modules|\.git|skills|src|dist)$/.test(name)
      ? []
      : manifestsBelow(Path.join(folder, name), depth - 1)
  })

const namesIn = (file: string): Array<string> => {
  const json = parseJson(readText(file))
  if (field(json, "server", "mcp_config") !== undefined)
    return [textField(json, "name") ?? Path.basename(Path.dirname(file))]
  const servers = field(json, "mcpServers") ?? (file.endsWith("mcp.json") ? json : undefined)
  return Object.entries(isObject(servers) ? servers : {}).flatMap(([name, entry]) => (isObject(entry) ? [name] : []))
}

/** The servers that a client's plugins bring. */
export const pluginServers = ({ plugins }: Client): Array<{ readonly server: string; readonly file: string }> =>
  (plugins?.() ?? [])
    .flatMap((folder) => manifestsBelow(folder, 5))
    .flatMap((file) => namesIn(file).map((server) => ({ server, file })))
