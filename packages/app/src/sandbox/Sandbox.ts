/** Sets a command's sandbox up, and clears it away. The command's own supervisor starts it and carries its bytes. */

import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { SessionId } from "highwater/state"
import type { Setting } from "../classify/gitConfig.js"
import type { Confiner } from "../model/Action.js"
import { Failed, type Failure } from "../model/causes.js"
import type { Launch } from "./Launch.js"
import type { View } from "./SandboxPolicy.js"
import type { Untouchable } from "./wholeGit.js"

export type { View }

export interface Job {
  /** The id of the process that supervises it. A further sandbox of that process has "-" and a number after it. */
  readonly id: string
  readonly session: SessionId
  readonly argv: ReadonlyArray<string>
  readonly cwd: string
  readonly variables: Readonly<Record<string, string>>
  readonly view: View
  readonly hasNetwork: boolean
  /** The lowest number that its processes may have. */
  readonly firstPid?: number | undefined
  /** Whether it is granted git, gh or ssh. Then ssh is made to go through the proxy. */
  readonly usesSsh?: boolean | undefined
  /** The hooks that git is to start in sandboxes of their own. */
  readonly hooks?: ReadonlyArray<string> | undefined
  /** The settings that name other programs which git is to start so. */
  readonly helpers?: ReadonlyArray<Setting> | undefined
  /** What a git that is started in it must not begin to change. */
  readonly untouchable?: Untouchable | undefined
  /** Whether it may reach `localhost:PORT` or a socket, for a back end that cannot decide each such connection. */
  readonly mayReach?: ((place: string, ownPorts: ReadonlyArray<number>) => Effect.Effect<boolean, Failure>) | undefined
}

export interface Sandbox {
  /** Us, if a command can be confined on the current machine, and otherwise why nobody can. */
  readonly confiner: Effect.Effect<Confiner>
  /** The words with which a confined shell has a program started in a sandbox of its own. */
  readonly partLauncher: Effect.Effect<ReadonlyArray<string>, Failure>
  readonly prepare: (job: Job) => Effect.Effect<Launch, Failure>
  /** Makes these read-only to a job that runs already, since they have been replaced. */
  readonly protect: (id: string, paths: ReadonlyArray<string>) => Effect.Effect<void, Failure>
  /** Takes away what `prepare` made for this job. */
  readonly release: (id: string) => Effect.Effect<void, Failure>
  /** The output of a script of ours, which can write nothing and reach nobody. */
  readonly inquire: (
    script: string,
    args: ReadonlyArray<string>,
    cwd: string,
    input?: string
  ) => Effect.Effect<string, Failure>
  /** The loopback ports that this session's confined commands serve. */
  readonly servedPorts: (session: SessionId) => Effect.Effect<ReadonlyArray<number>>
}

export const Sandbox: Context.Tag<Sandbox, Sandbox> = Context.GenericTag("highwater/Sandbox")

/** Confines nothing, and keeps the jobs that are prepared and not yet released in `jobs`. */
export const layerTest = (
  jobs = new Map<string, Job>(),
  confiner: Confiner = { by: "highwater" }
): Layer.Layer<Sandbox> =>
  Layer.succeed(Sandbox, {
    confiner: Effect.succeed(confiner),
    partLauncher: Effect.succeed(["part"]),
    prepare: (job) =>
      confiner.by === "nobody"
        ? new Failed({ message: confiner.why })
        : Effect.sync(() => {
            jobs.set(job.id, job)
            const { argv, variables } = job
            return {
              kind: "bubblewrap",
              program: ["false"],
              mounts: [],
              options: [],
              argv,
              variables,
              bridge: "",
              ways: [],
              relays: []
            }
          }),
    protect: () => Effect.void,
    release: (id) => Effect.sync(() => void jobs.delete(id)),
    inquire: () => Effect.succeed(""),
    servedPorts: () => Effect.succeed([])
  })
