import * as Path from "node:path"
import type { Client } from "./Client.js"
import { inProject } from "./folders.js"

export const cursor: Client = {
  name: "cursor",
  pattern: /\/\.cursor\/mcp\.json$/,
  files: ({ machine }) => [
    ...inProject(machine, ".cursor/mcp.json"),
    Path.join(machine.userHome, ".cursor", "mcp.json")
  ]
}
