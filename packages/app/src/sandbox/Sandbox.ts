/** Sets a command's sandbox up, and clears it away. The command's own supervisor starts it and carries its bytes. */

import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { SessionId } from "highwater/state"
import type { Confiner } from "../model/Action.js"
import { Failed, type Failure } from "../model/causes.js"
import type { HookSettings } from "../model/HookSettings.js"
import type { Launch } from "./Launch.js"

/** What a confined command may change, and what it must not. */
export interface Places {
  /** The folders where the command works. */
  readonly projects: ReadonlyArray<string>
  /** The folders that hold their repositories' config and hooks. */
  readonly repositories: ReadonlyArray<string>
  readonly clients: ReadonlyArray<HookSettings>
  readonly blobs: string
  readonly policies: ReadonlyArray<string>
  /** Sockets that it may still reach. */
  readonly sockets: ReadonlyArray<string>
}

export interface Job {
  /** The id of the process that supervises it. */
  readonly supervisor: number
  readonly session: SessionId
  readonly argv: ReadonlyArray<string>
  readonly cwd: string
  readonly places: Places
  /** Which of this machine's loopback ports it may reach. Absent if the policy trusts none. */
  readonly trustsPort: ((port: number) => boolean) | undefined
}

export interface Sandbox {
  /** Us, if a command can be confined on the current machine, and otherwise why nobody can. */
  readonly confiner: Effect.Effect<Confiner>
  readonly prepare: (job: Job) => Effect.Effect<Launch, Failure>
  /** Takes away what `prepare` made for this supervisor. */
  readonly release: (supervisor: number) => Effect.Effect<void, Failure>
  /** The loopback ports that this session's confined commands serve. */
  readonly servedPorts: (session: SessionId) => Effect.Effect<ReadonlyArray<number>>
}

export const Sandbox: Context.Tag<Sandbox, Sandbox> = Context.GenericTag("highwater/Sandbox")

/** Confines nothing, and keeps the jobs that are prepared and not yet released in `jobs`. */
export const layerTest = (
  jobs = new Map<number, Job>(),
  confiner: Confiner = { by: "highwater" }
): Layer.Layer<Sandbox> =>
  Layer.succeed(Sandbox, {
    confiner: Effect.succeed(confiner),
    prepare: (job) =>
      confiner.by === "nobody"
        ? new Failed({ message: confiner.why })
        : Effect.sync(() => {
            jobs.set(job.supervisor, job)
            return { program: "false", options: [], argv: job.argv, variables: {}, bridge: "", ways: [] }
          }),
    release: (supervisor) => Effect.sync(() => void jobs.delete(supervisor)),
    servedPorts: () => Effect.succeed([])
  })
