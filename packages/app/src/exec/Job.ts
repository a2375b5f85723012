/** A staged command from its start until its enclosure is empty. */

import { randomBytes } from "node:crypto"
import * as Effect from "effect/Effect"
import { CurrentMachine } from "../host/CurrentMachine.js"
import type { Failure } from "../model/causes.js"
import type { Environment } from "../model/Machine.js"
import type { Context, Staging } from "./Context.js"
import type { Staged } from "./plan/Staged.js"
import { type HookServices, openGate } from "./Settings.js"

/** The errors of the command line that a job belongs to. */
export interface Output {
  readonly tell: (line: string) => void
  /** False once the line has ended. */
  readonly isOpen: () => boolean
}

/** Someone as whom a connection can be decided. */
export interface Sender extends Pick<Staged, "context" | "granted"> {
  readonly output: Output
  /** The variables that the client gave the line. */
  readonly environment: Environment
  /** Runs a step as the line's caller, under the policy as it is by then. */
  readonly inContext: <A>(step: (context: Context) => Staging<A>) => Effect.Effect<A, Failure>
}

export interface Job extends Staged, Sender {
  readonly token: string
  /** Set for one program of a line, and for a hook of git's. */
  readonly isPart: boolean
  /** For a program of a line: the variables that the shell gave it, most of which it does not get if it has grants. */
  readonly lineVariables?: Readonly<Record<string, string>> | undefined
}

export const NO_HOSTS: Sender["granted"] = { hosts: [], sendsTo: [], hasOwnLogin: false }

const NO_OUTPUT: Output = { tell: () => {}, isOpen: () => false }

export const senderOf = (context: Context): Staging<Sender> =>
  Effect.gen(function* () {
    const [services, { environment }] = [yield* Effect.context<HookServices>(), yield* CurrentMachine]
    const inContext: Sender["inContext"] = (step) =>
      openGate(context.settings, { session: context.session }).pipe(
        Effect.flatMap((gate) => step({ ...context, gate })),
        Effect.provide(services)
      )
    return { context, granted: NO_HOSTS, output: NO_OUTPUT, environment, inContext }
  })

export const jobOf = (staged: Staged, output: Output, isPart: boolean): Staging<Job> =>
  Effect.map(senderOf(staged.context), (sender) => ({
    ...sender,
    ...staged,
    token: randomBytes(24).toString("hex"),
    output,
    isPart
  }))
