/** What every step of a confined command works with. */

import * as Effect from "effect/Effect"
import type { Label } from "highwater/state"
import type { Confined } from "../gate/confinement.js"
import type { Gate } from "../gate/Gate.js"
import type { Failure } from "../model/causes.js"
import type { Environment } from "../model/Machine.js"
import type { Desk } from "../sandbox/sessionNotes.js"
import type { ClientShell } from "./plan/shells.js"
import type { HookServices, Settings } from "./Settings.js"

/** A confined command, and where its decisions are made. */
export interface Context extends Confined {
  readonly gate: Gate
  readonly settings: Settings
  /** bash, unless the client's is another. */
  readonly shell?: ClientShell | undefined
}

export type Staging<A> = Effect.Effect<A, Failure, HookServices>

export const deskOf = ({ settings, session }: Pick<Context, "settings" | "session">): Desk => ({
  home: settings.home,
  session
})

const SECRET: Label = { class: "secret", untrusted: false }

export const countAsRead = ({ gate, session, order }: Context, reason: string, cause: string): Staging<void> =>
  gate.confinement.note(session, order?.record.seq, { reason, cause, label: SECRET })

export const isSecret = ({ gate, session }: Pick<Context, "gate" | "session">): Staging<boolean> =>
  Effect.map(gate.confinement.stateOf(session), ({ taint }) => taint === "secret")

export const textsOf = (environment: Environment): Record<string, string> =>
  Object.fromEntries(Object.entries(environment).map(([name, value = ""]) => [name, value]))
