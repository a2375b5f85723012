import type { Surroundings } from "../model/Disk.js"
import type { HookSettings } from "../model/HookSettings.js"
import { isObject } from "../model/json.js"
import type { Machine } from "../model/Machine.js"
import { claudeCode } from "./claudeCode.js"
import { claudeDesktop } from "./claudeDesktop.js"
import type { Client, EventClient, HookClient } from "./Client.js"
import { codex } from "./codex.js"
import { copilot } from "./copilot.js"
import { cursor } from "./cursor.js"
import { gemini } from "./gemini.js"
import { opencode } from "./opencode.js"
import { terminal } from "./terminal.js"
import type { ToolTable } from "./tools.js"
import { vscode } from "./vscode.js"

export const KNOWN_CLIENTS: ReadonlyArray<Client> = [
  claudeDesktop,
  claudeCode,
  vscode,
  cursor,
  gemini,
  codex,
  copilot,
  opencode
]

export const HOOK_CLIENTS: ReadonlyArray<HookClient> = KNOWN_CLIENTS.filter(
  (client): client is HookClient => "read" in client
)

export const EVENT_CLIENTS: ReadonlyArray<EventClient> = [...HOOK_CLIENTS, terminal]

/** The client that sent this event to the hook that was installed for `named`. */
export const senderOf = (named: EventClient, json: unknown): EventClient =>
  HOOK_CLIENTS.find(({ borrows }) => borrows?.from.includes(named.name) && isObject(json) && borrows.isSender(json)) ??
  named

/** For trying a policy, where no client is named. Where two have a tool of one name, it is the first one's. */
export const ALL_TOOLS: ToolTable = [claudeCode, gemini, codex, ...EVENT_CLIENTS].flatMap(({ tools }) => tools)

export const hookSettingsOn = (machine: Machine, session = ""): Array<HookSettings> =>
  HOOK_CLIENTS.map(({ name, settings }) => {
    const own = settings(machine)
    return { ...own, isGuest: own.sharesFolders && !session.startsWith(`${name}-`) }
  })

export const clientAt = (path: string, around: Surroundings): Client | undefined =>
  KNOWN_CLIENTS.find(({ files }) => files(around).includes(path)) ??
  KNOWN_CLIENTS.find(({ pattern }) => pattern?.test(path.replaceAll("\\", "/")))
