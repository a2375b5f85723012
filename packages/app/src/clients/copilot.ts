import * as Path from "node:path"
import type { Machine } from "../model/Machine.js"
import type { Client } from "./Client.js"
import { userFolder } from "./folders.js"

const folder = (machine: Machine): string => userFolder(machine, ".copilot", "COPILOT_HOME")

export const copilot: Client = {
  name: "copilot",
  pattern: /\/\.copilot\/mcp-config\.json$/,
  readsSharedFile: true,
  files: ({ machine }) => [Path.join(folder(machine), "mcp-config.json")],
  plugins: ({ machine }) => [Path.join(folder(machine), "installed-plugins")]
}
