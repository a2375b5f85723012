/**
 * How a hook gets a command to run confined. The sandbox is given only a session and a record number, and reads the
 * command from the journal.
 */

import { hash } from "node:crypto"
import * as Path from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Schema from "@effect/schema/Schema"
import * as Effect from "effect/Effect"
import { lastingPath } from "../classify/lastingPath.js"
import { findAncestor } from "../clients/ancestors.js"
import type { EventClient } from "../clients/Client.js"
import { lookAround } from "../host/consult.js"
import { ifThere, leaveNote, namesIn, removeIfDayOld, runFolder } from "../host/notes.js"
import { Processes } from "../host/Processes.js"
import { type Call, commandOf } from "../model/Call.js"
import type { Surroundings } from "../model/Disk.js"
import { jsonReaderOf } from "../model/json.js"
import { binOf } from "../model/Machine.js"
import { clipped, shellLine, shellWord } from "../model/printable.js"
import type { JournalRecord } from "../model/Record.js"
import type { Settings } from "./Settings.js"
import { launcherWords } from "./terms.js"

export type Where = Pick<Settings, "home" | "blobs" | "policies">

export const prefixPath = (home: string): string => Path.join(home, "shell-prefix")

export const confineWords = ({ home, blobs, policies }: Where, { machine, disk }: Surroundings): Array<string> => [
  ...launcherWords(Path.dirname(binOf(machine)), lastingPath(machine.node, disk.exists), disk.exists),
  "confine",
  "--home",
  home,
  ...(blobs === Path.join(home, "blobs") ? [] : ["--blobs", blobs]),
  ...policies.flatMap((file) => ["--policy", file])
]

export const confineCommand = (where: Where, around: Surroundings): string => shellLine(confineWords(where, around))

const LAUNCHER = /^(eval ')?exec .* confine .* --session \S+ --call \d+'?\n/

export const withoutLauncher = (command: string | undefined): string | undefined => command?.replace(LAUNCHER, "")

/** The client's own process, which is the first above the hook that is none of those in the hook's command. */
const clientProcess = (around: Surroundings): number | undefined =>
  findAncestor(around, ([program = ""]) => !/(^|\/)-?((ba|da|z)?sh|(gnu)?timeout|env)$/.test(program))?.pid

/** Whether the client starts this conversation's commands through our prefix, so that none has to be rewritten. */
export const hasPrefix = (
  { shellPrefix }: EventClient,
  conversation: string,
  home: string,
  { machine, disk }: Surroundings
): boolean =>
  shellPrefix !== undefined &&
  /^[\w-]+$/.test(conversation) &&
  machine.environment[shellPrefix.variable] === prefixPath(home) &&
  disk.exists(prefixPath(home))

/** The shell itself tells whether it is zsh. A terminal's may be fish, which has no default for a variable. */
const shellFlag = ({ choosesShell, keepsShell }: EventClient): string =>
  keepsShell ? ' "--shell=$ZSH_NAME"' : choosesShell ? ' "--shell=${ZSH_NAME-}"' : ""

/**
 * To the client, the launcher is one literal word. Gemini CLI would distrust each of its paths and flags that an earlier
 * result held, Copilot CLI would ask about each path, and Codex matches deny rules only where no word has a variable.
 */
export const launcherLine = (line: string): string => `eval ${shellWord(`exec ${line}`)}`

const hasEval = (command: string): boolean => /(^|[\s;&|(){`])eval(\s|$)/.test(command.replace(/['"]|\\\n?/g, ""))

/** The command stays in sight and never runs from here, for the person to read and for their own rules to match. */
const rewritten = ({ allowsByName, keepsShell }: EventClient, line: string, command: string): string => {
  // It is typed into a terminal, whose shell may be any. So nothing is left that could end the quotes.
  if (keepsShell) return `${line} -- '${clipped(command.replaceAll("'", '"').replace(/[^ -[\]-~]|!/g, " "), 500)}'`
  return `${allowsByName && hasEval(command) ? `exec ${line}` : launcherLine(line)}\n${command}`
}

/** The command runs as it is, after an empty sandbox that may fail without harm. */
export const withTrial = (call: Call, where: Where, around: Surroundings): string =>
  `${confineCommand(where, around)} --session ${call.session} --trial </dev/null >/dev/null 2>&1; ${commandOf(call)}`

export const digestOf = (text: string): string => hash("sha256", text)

/** How the name of an order to confine ends. The shell prefix looks for it. */
export const CONFINED = "confined"

/** The command that starts a confined one, where no shell prefix sees to that. */
export const launcherFor = (
  client: EventClient,
  call: Call,
  { session, seq }: JournalRecord,
  where: Where
): Effect.Effect<string, never, FileSystem.FileSystem> =>
  lookAround((around) =>
    rewritten(
      client,
      `${confineCommand(where, around)}${shellFlag(client)} --session ${session} --call ${seq}`,
      commandOf(call) ?? ""
    )
  )

/** Tells the shell prefix how a command is to run. It confines whatever has no order. */
export const leaveOrder = (
  home: string,
  conversation: string,
  call: Call,
  { session, seq, confined, dialog }: JournalRecord
): Effect.Effect<void, PlatformError, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const asItIs = confined === "highwater" ? undefined : digestOf(commandOf(call) ?? "")
    // Named for the call's id, so that an event which is sent twice leaves one note.
    const name = [
      conversation,
      (yield* lookAround(clientProcess)) ?? 0,
      digestOf(call.id ?? "").slice(0, 24),
      asItIs === undefined ? CONFINED : "free"
    ].join(".")
    const note = { session, seq, asItIs, isAsked: dialog }
    yield* leaveNote(yield* FileSystem.FileSystem, runFolder(home, "orders", name), note)
  })

const readOrderNote = jsonReaderOf(
  Schema.Struct({
    session: Schema.String,
    seq: Schema.Int,
    asItIs: Schema.optional(Schema.String),
    isAsked: Schema.optional(Schema.Boolean)
  })
)

export interface OrderNote {
  readonly path: string
  /** Absent if the note is garbled. */
  readonly session?: string
  readonly seq?: number
  /** The digest of a command that may run with no sandbox. */
  readonly asItIs?: string | undefined
  /** Set if the person was asked about it. No event reports a no. */
  readonly isAsked?: boolean | undefined
}

/** The notes that the shell prefix sees in this conversation, the latest first. */
export const dueOrders = (
  home: string,
  conversation: string
): Effect.Effect<Array<OrderNote>, PlatformError, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const [fs, folder] = [yield* FileSystem.FileSystem, runFolder(home, "orders")]
    const notes: Array<OrderNote> = []
    for (const name of ((yield* ifThere(fs.readDirectory(folder))) ?? []).filter((each) =>
      each.startsWith(`${conversation}.`)
    )) {
      const path = Path.join(folder, name)
      const text = yield* ifThere(fs.readFileString(path))
      if (text !== undefined) notes.push({ path, ...readOrderNote(text) })
    }
    return notes.sort((a, b) => (b.seq ?? 0) - (a.seq ?? 0))
  })

/** Takes back those of a conversation's orders that its shell prefix has not carried out. */
export const withdrawOrders = (
  home: string,
  conversation: string,
  which: (order: OrderNote) => boolean
): Effect.Effect<void, PlatformError, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    for (const { path } of (yield* dueOrders(home, conversation)).filter(which)) yield* ifThere(fs.remove(path))
  })

/**
 * Removes the orders that can no longer run: those of a conversation that has `ended` in their client, and old ones
 * whose client is gone. Age alone is not enough, since a question may stay on the screen for days.
 */
export const sweepOrders = (home: string, ended?: string): Effect.Effect<void, never, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const [fs, folder, { isAlive }] = [yield* FileSystem.FileSystem, runFolder(home, "orders"), yield* Processes]
    const names = yield* namesIn(fs, folder)
    if (names.length === 0) return
    const thisClient = yield* lookAround(clientProcess)
    for (const name of names) {
      const [conversation, pid] = name.split(".")
      const client = Number(pid) || 0
      const isGone = client === 0 || !isAlive(client)
      const path = Path.join(folder, name)
      // Where a client's process cannot be told, another may still hold the same conversation.
      if (conversation === ended && client !== 0 && (isGone || client === thisClient))
        yield* Effect.ignore(fs.remove(path))
      else if (isGone) yield* removeIfDayOld(fs, path)
    }
  })
