/** What every command is built from. */

import { Command } from "@commander-js/extra-typings"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import type { Failure } from "../model/causes.js"
import { Locations, type PlaceFlags } from "./Locations.js"
import { parseClient, parseSessionId, type PathReaders } from "./values.js"

/** What a command does. It may give a status other than 0. */
export type Task = Effect.Effect<number | void, Failure, FileSystem.FileSystem | Locations>

export interface Cli extends PathReaders {
  readonly program: Command<[], PlaceFlags>
  /** The arguments after the "--" of run or exec. */
  readonly rest: ReadonlyArray<string>
  /** Names the task that the arguments have chosen. */
  readonly act: (task: Task) => void
}

export type Register = (cli: Cli) => void

export const command = (
  parent: Pick<Command, "command">,
  name: string,
  description: string,
  example: string
): Command => parent.command(name).description(description).addHelpText("after", `\nExample:\n  highwater ${example}`)

export const JSON_FLAG = ["--json", "print JSON"] as const
export const YES_FLAG = ["-y, --yes", "do not ask for confirmation"] as const
export const CLIENT_FLAG = [
  "--client <name>",
  "whose current session is meant, where there are several",
  parseClient
] as const
export const KEY_FLAG = ["--key <file>", "sign with this Ed25519 key (PEM), not the home's"] as const
export const POLICY_FLAG = [
  "--policy <file>",
  "the policy (default: policy.yaml in the home); of several, each is a base of the next"
] as const
export const SESSION_ARGUMENT = ["[id]", "a session; the current one unless given", parseSessionId] as const
