/** A conversation has one sandbox, whose processes and loopback its commands share. Each policy gives it an enclosure. */

import * as Context from "effect/Context"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import type { SessionId } from "highwater/state"
import type { Egress } from "../egress/Egress.js"
import { CurrentMachine } from "../host/CurrentMachine.js"
import type { Confiner } from "../model/Action.js"
import { asError, causeText, type Failure } from "../model/causes.js"
import type { SandboxPolicy, Served, View } from "./SandboxPolicy.js"

export class SandboxUnavailable extends Data.TaggedError("SandboxUnavailable")<{ readonly detail: string }> {
  override get message(): string {
    return this.detail
  }
}

export interface Command {
  readonly argv: ReadonlyArray<string>
  readonly cwd: string
  readonly variables: Readonly<Record<string, string>>
  /** The name by which `Egress` knows the command that a connection comes from. */
  readonly token: string
}

/** How to start a command. The program gets no variable, since one such as LD_PRELOAD would act outside the sandbox. */
export interface Launch {
  readonly argv: ReadonlyArray<string>
  /** What it reads on descriptor 3. */
  readonly script: string
  /** The file that it finds open on descriptor 4. */
  readonly handle: string
}

export interface Enclosure {
  /** It starts with the number of a process that lives for as long as any command in it can. */
  readonly id: string
  /** A folder of its own, which its commands can read. */
  readonly bridge: string
  /** Whether its rules go by name, and so hold for a file that is replaced. Such a one serves one command. */
  readonly isByName: boolean
  /** False once the disk has changed so that a further command needs a new one. */
  readonly isIntact: Effect.Effect<boolean>
  /** Whether a process still runs in it. In doubt, one does. */
  readonly isOccupied: Effect.Effect<boolean>
  readonly launch: (command: Command) => Effect.Effect<Launch, SandboxUnavailable>
  /** Takes the number of the process that a launch became, and gives the way to signal its command. */
  readonly started: (pid: number) => Effect.Effect<(name: NodeJS.Signals) => Effect.Effect<void>>
  /** Kills whatever runs in it. */
  readonly stop: Effect.Effect<void>
}

export interface OpenSandbox {
  readonly isAlive: Effect.Effect<boolean>
  readonly hasProcesses: Effect.Effect<boolean>
  /** `token` is that of its first command. */
  readonly enclose: (policy: SandboxPolicy, token: string) => Effect.Effect<Enclosure, SandboxUnavailable, Scope.Scope>
  /** Brings the ports that it offers and is offered up to date. It costs little where none has changed. */
  readonly followPorts: Effect.Effect<void>
}

export interface Sandbox {
  /** Us, if a command can be confined on the current machine, and otherwise why nobody can. */
  readonly confiner: Effect.Effect<Confiner>
  /** False if programs have had to use the proxy, where one that ignores its variables has no network. */
  readonly hasRoute: Effect.Effect<boolean>
  /** The words with which a confined shell has a program started in an enclosure of its own. */
  readonly partLauncher: Effect.Effect<ReadonlyArray<string>, SandboxUnavailable>
  /** Whether a job still runs in a sandbox that a killed resident has left. */
  readonly isLeft: (session: SessionId) => Effect.Effect<boolean>
  /** It takes such a one over. */
  readonly open: (session: SessionId, egress: Egress) => Effect.Effect<OpenSandbox, SandboxUnavailable, Scope.Scope>
  /** A socket that was made after `ownSince`, and that this machine's table lacks, is the conversation's own. */
  readonly servedOutside: (view: View, ownSince: number) => Effect.Effect<Served, SandboxUnavailable>
  /** Makes these read-only in an enclosure that stands already, since they have been replaced. `id` may have an extension. */
  readonly protect: (id: string, paths: ReadonlyArray<string>) => Effect.Effect<void, SandboxUnavailable>
  /** The output of a script of ours, which can write nothing and reach nobody. */
  readonly inquire: (
    script: string,
    args: ReadonlyArray<string>,
    cwd: string,
    input?: string
  ) => Effect.Effect<string, Failure>
  /** The loopback ports that this session's confined commands serve. */
  readonly servedPorts: (session: SessionId) => Effect.Effect<ReadonlyArray<number>>
  /** Whether one of these words is the number that a process has inside the session's sandbox. */
  readonly namesProcess: (session: SessionId, words: ReadonlyArray<string>) => Effect.Effect<boolean>
}

export const Sandbox: Context.Tag<Sandbox, Sandbox> = Context.GenericTag("highwater/Sandbox")

export const NOTHING_SERVED: Served = { sockets: [], folders: [] }

/** Confines nothing and starts nothing. It keeps the policies of the enclosures that stand in `standing`. */
export const layerTest = (
  standing = new Map<string, SandboxPolicy>(),
  confiner: Confiner = { by: "highwater" }
): Layer.Layer<Sandbox> => {
  let count = 0
  const enclose: OpenSandbox["enclose"] = Effect.fnUntraced(function* (policy) {
    const id = `${(yield* CurrentMachine).pid}-${++count}`
    yield* Effect.acquireRelease(
      Effect.sync(() => standing.set(id, policy)),
      () => Effect.sync(() => standing.delete(id))
    )
    return {
      id,
      bridge: "",
      isByName: false,
      isIntact: Effect.succeed(true),
      isOccupied: Effect.succeed(false),
      launch: () => Effect.succeed({ argv: ["false"], script: "", handle: "/dev/null" }),
      started: () => Effect.succeed(() => Effect.void),
      stop: Effect.void
    }
  })
  return Layer.succeed(Sandbox, {
    confiner: Effect.succeed(confiner),
    hasRoute: Effect.succeed(false),
    partLauncher: Effect.succeed(["part"]),
    isLeft: () => Effect.succeed(false),
    open: () =>
      confiner.by === "nobody"
        ? new SandboxUnavailable({ detail: confiner.why })
        : Effect.succeed({
            isAlive: Effect.succeed(true),
            hasProcesses: Effect.succeed(false),
            enclose,
            followPorts: Effect.void
          }),
    servedOutside: () => Effect.succeed(NOTHING_SERVED),
    protect: () => Effect.void,
    inquire: () => Effect.succeed(""),
    servedPorts: () => Effect.succeed([]),
    namesProcess: () => Effect.succeed(false)
  })
}

export const unavailable = (error: unknown): SandboxUnavailable =>
  new SandboxUnavailable({ detail: causeText(asError(error)) })
