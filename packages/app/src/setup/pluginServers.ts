import * as Path from "node:path"
import type { Client } from "../clients/Client.js"
import type { Disk, Surroundings } from "../model/Disk.js"
import { field, isObject, parseJson, textField } from "../model/json.js"

const MANIFESTS = new Set([".mcp.json", "mcp.json", "plugin.json", "gemini-extension.json", "manifest.json"])

const manifestsBelow = (disk: Disk, folder: string, depth: number): Array<string> =>
  disk.names(folder).flatMap((name, _, names) => {
    if (MANIFESTS.has(name)) return [Path.join(folder, name)]
    // A marketplace holds plugins that are only on offer.
    const isOffered = name === "marketplaces" && names.includes("installed_plugins.json")
    return depth === 0 || isOffered || /^(node_modules|\.git|skills|src|dist)$/.test(name)
      ? []
      : manifestsBelow(disk, Path.join(folder, name), depth - 1)
  })

const namesIn = (disk: Disk, file: string): Array<string> => {
  const json = parseJson(disk.text(file))
  if (field(json, "server", "mcp_config") !== undefined)
    return [textField(json, "name") ?? Path.basename(Path.dirname(file))]
  const servers = field(json, "mcpServers") ?? (file.endsWith("mcp.json") ? json : undefined)
  return Object.entries(isObject(servers) ? servers : {}).flatMap(([name, entry]) => (isObject(entry) ? [name] : []))
}

/** The servers that a client's plugins bring. */
export const pluginServers = (
  { plugins }: Client,
  around: Surroundings
): Array<{ readonly server: string; readonly file: string }> =>
  (plugins?.(around) ?? [])
    .flatMap((folder) => manifestsBelow(around.disk, folder, 5))
    .flatMap((file) => namesIn(around.disk, file).map((server) => ({ server, file })))
