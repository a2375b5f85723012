/** How the clients name a call to an MCP server. */

import { type JsonObject, textField } from "../model/json.js"
import type { McpCall, ToolEvent } from "./events.js"

/** `mcp__server__tool`, as Claude Code and Codex write it. */
export const mcpInName = (name: string, input: JsonObject): McpCall | undefined => {
  const [, server, tool] = /^mcp__(.+?)__(.+)$/s.exec(name) ?? []
  return server === undefined ? undefined : { server, tool, arguments: input }
}

export const resourceAt = (server: string, uri: unknown): McpCall => ({
  server,
  method: "resources/read",
  arguments: { uri }
})

export const resourceIn = (input: JsonObject): McpCall => resourceAt(textField(input, "server") ?? "", input.uri)

export interface KnownServer {
  /** Its key in the client's config, or else its name in the policy. */
  readonly name: string
  /** False if only the policy has it, which may be for another client. */
  readonly isListed: boolean
  /** Its pinned tools. Empty if it has none. */
  readonly tools: ReadonlyArray<string>
}

/** Every call that an event may stand for. */
export type McpAmong = (event: ToolEvent, servers: ReadonlyArray<KnownServer>) => ReadonlyArray<McpCall>

export const listedIfAny = (servers: ReadonlyArray<KnownServer>): ReadonlyArray<KnownServer> =>
  servers.some(({ isListed }) => isListed) ? servers.filter(({ isListed }) => isListed) : servers

export const mayHave = ({ tools }: KnownServer, tool: string): boolean => tools.length === 0 || tools.includes(tool)

/** For a name that begins with what `prefixOf` makes of the server's. Both parts may hold the sign that is between them. */
export const byPrefix =
  (prefixOf: (server: string) => string): McpAmong =>
  ({ tool: name, input }, servers) => {
    const fitting = servers.flatMap((server) => {
      const prefix = prefixOf(server.name.replace(/[^\w-]/g, "_"))
      const call = { server: server.name, tool: name.slice(prefix.length), arguments: input }
      return name.startsWith(prefix) ? [{ call, isLikely: mayHave(server, call.tool) }] : []
    })
    const isAnyLikely = fitting.some(({ isLikely }) => isLikely)
    return fitting.filter(({ isLikely }) => isLikely || !isAnyLikely).map(({ call }) => call)
  }
