import { claudeCode } from "./claudeCode.js"
import { claudeDesktop } from "./claudeDesktop.js"
import type { Client } from "./Client.js"
import { codex } from "./codex.js"
import { copilot } from "./copilot.js"
import { cursor } from "./cursor.js"
import { gemini } from "./gemini.js"
import { vscode } from "./vscode.js"

export const KNOWN_CLIENTS: ReadonlyArray<Client> = [claudeDesktop, claudeCode, vscode, cursor, gemini, codex, copilot]

export const clientAt = (path: string): Client | undefined =>
  KNOWN_CLIENTS.find(({ files }) => files().includes(path)) ??
  KNOWN_CLIENTS.find(({ pattern }) => pattern.test(path.replaceAll("\\", "/")))
