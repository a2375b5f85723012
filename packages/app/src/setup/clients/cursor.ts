import { homedir } from "node:os"
import * as Path from "node:path"
import { type Client, inProject } from "./Client.js"

export const cursor: Client = {
  name: "cursor",
  pattern: /\/\.cursor\/mcp\.json$/,
  files: () => [...inProject(".cursor/mcp.json"), Path.join(homedir(), ".cursor", "mcp.json")]
}
