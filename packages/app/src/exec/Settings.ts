import type * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import type { EventClient } from "../clients/Client.js"
import { hookSettingsOn } from "../clients/index.js"
import type { Gate } from "../gate/Gate.js"
import { Gates } from "../gate/Gates.js"
import type { Wrapped } from "../gate/handoff.js"
import { CurrentMachine } from "../host/CurrentMachine.js"
import type { Sandbox } from "../sandbox/Sandbox.js"

/** What a hook's or a launcher's flags and variables say. */
export interface Settings {
  readonly home: string
  readonly blobs: string
  /** What a person must add to a command to reach this home. */
  readonly homeFlags: string
  /** The policy last, after its bases. With none, the home's. */
  readonly policies: ReadonlyArray<string>
}

export interface ConfineFlags {
  readonly session?: string | undefined
  readonly call?: number | undefined
  /** zsh's name for itself, if the client ran the launcher there. */
  readonly shell?: string | undefined
  /** What the client gave its shell prefix. */
  readonly script?: string | undefined
  /** Set for a sandbox that runs nothing, and only shows that the client's rewrite has taken effect. */
  readonly trial?: boolean | undefined
}

export type Invocation = Settings &
  ({ readonly client: EventClient } | { readonly confine: ConfineFlags } | { readonly statusLine: true })

export type HookServices = Gates | Sandbox | FileSystem.FileSystem

/** A wrapped server's call is decided under its wrapper's own flags. */
export const openGate = (
  { home, blobs, homeFlags, policies }: Settings,
  { wrapped, session }: { readonly wrapped?: Wrapped | undefined; readonly session?: string | undefined } = {}
): Effect.Effect<Gate, never, Gates> =>
  Effect.gen(function* () {
    const files = wrapped?.policies.length ? wrapped.policies : policies
    return yield* (yield* Gates).open({
      home,
      blobs,
      homeFlags,
      policyFile: files.at(-1),
      bases: files.slice(0, -1),
      use: wrapped?.use,
      mode: wrapped?.mode,
      directories: wrapped && [wrapped.cwd, ...wrapped.directories],
      hookSettings: hookSettingsOn(yield* CurrentMachine, session)
    })
  })
