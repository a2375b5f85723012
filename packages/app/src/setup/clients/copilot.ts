import { homedir } from "node:os"
import * as Path from "node:path"
import type { Client } from "./Client.js"

const folder = (): string => Path.resolve(process.env.COPILOT_HOME || Path.join(homedir(), ".copilot"))

export const copilot: Client = {
  name: "copilot",
  pattern: /\/\.copilot\/mcp-config\.json$/,
  readsSharedFile: true,
  files: () => [Path.join(folder(), "mcp-config.json")],
  plugins: () => [Path.join(folder(), "installed-plugins")]
}
