/** How a hook gets a command to run confined. The call's record is the order: all that travels is its place. */

import * as Path from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { leaveNote, runFolder } from "../../../gate/handoff.js"
import type { Ticket } from "../../../gate/Ticket.js"
import type { Call } from "../../../model/Call.js"
import { inPackage } from "../../../model/inPackage.js"
import { textField } from "../../../model/json.js"
import { shellWord } from "../../../model/printable.js"
import type { HookClient, HookEvent } from "../HookClient.js"
import type { HookOptions } from "../services.js"

export const prefixPath = (home: string): string => Path.join(home, "shell-prefix")

const words = (argv: ReadonlyArray<string>): string => argv.map(shellWord).join(" ")

export const confineCommand = (
  { home, blobs, policies }: Pick<HookOptions, "home" | "blobs" | "policies">,
  node = process.execPath
): string =>
  words([
    node,
    inPackage("dist/bin/highwater.cjs"),
    "confine",
    "--home",
    home,
    ...(blobs === Path.join(home, "blobs") ? [] : ["--blobs", blobs]),
    ...policies.flatMap((file) => ["--policy", file])
  ])

/**
 * Claude Code starts every command through this script, and still matches the person's own rules against the command
 * itself. It starts Node only while a confined command of this conversation is due.
 */
export const prefixScript = (options: Pick<HookOptions, "home" | "blobs" | "policies">): string => `#!/bin/sh
# Written by highwater init, for CLAUDE_CODE_SHELL_PREFIX.
case $1 in *"eval "*)
  for order in ${shellWord(runFolder(options.home, "orders"))}/*"$CLAUDE_CODE_SESSION_ID".*; do
    [ -e "$order" ] && exec ${confineCommand(options)} --script "$1"
  done
esac
case $1 in *snapshot-zsh-*) exec zsh -c "$1" ;; esac
exec bash -c "$1"
`

const LAUNCHER = /^exec .* confine .* --session \S+ --call \d+\n/

export const withoutLauncher = (command: string | undefined): string | undefined => command?.replace(LAUNCHER, "")

/** The command to run in place of the call's own, or undefined if the shell prefix will see to it. */
export const orderConfinement = (
  client: HookClient,
  { conversation }: HookEvent,
  call: Call,
  { session, seq }: Ticket,
  options: HookOptions
): Effect.Effect<string | undefined, PlatformError, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const [fs, prefix] = [yield* FileSystem.FileSystem, prefixPath(options.home)]
    const command = textField(call.arguments, "command") ?? textField(call.arguments, "cmd")
    if (
      client.name === "claude-code" &&
      process.env.CLAUDE_CODE_SHELL_PREFIX === prefix &&
      /^[\w-]+$/.test(conversation) &&
      (yield* fs.exists(prefix))
    )
      return yield* Effect.as(
        leaveNote(fs, runFolder(options.home, "orders", `${conversation}.${seq}`), { session, seq }),
        undefined
      )
    // The shell never gets past `exec`. The command stays, for the person to read and for their deny rules to match.
    return `exec ${confineCommand(options)} --session ${session} --call ${seq}\n${command}`
  })
