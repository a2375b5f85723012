/** The gate records what a confined command does as calls of its own tools, though no model made them. */

import { BUILTIN, type Call } from "./Call.js"

type Named = Pick<Partial<Call>, "server" | "tool">

/** A connection, a request within one, or the lending of a key. */
export const isConnection = ({ server, tool }: Named): boolean => server === BUILTIN && tool === "connect"

/** A connection, or the verdict on one program of a command line. Neither counts among the agent's calls. */
export const isCommandPart = (named: Named): boolean =>
  isConnection(named) || (named.server === BUILTIN && named.tool === "grant")
