/** What a hook or a supervisor asks of the resident, and what it answers. Each is one line of JSON. */

import * as Schema from "@effect/schema/Schema"
import { mapOf, Texts } from "../../model/json.js"
import type { Launch } from "../../sandbox/Launch.js"

const { String: text, Boolean: flag, Int, Literal, optional, Struct } = Schema

/** The resident takes every setting from this, and none from its own process. */
const Caller = Struct({ argv: Texts, cwd: text, environment: mapOf(text), pid: Int, node: text })
export type Caller = typeof Caller.Type

/** One sandbox, as its supervisor names it in each request. */
const Ordered = Struct({
  session: text,
  /** The record that ordered it, if a hook did. */
  seq: optional(Int),
  job: optional(text),
  /** The hosts that it was granted. */
  hosts: optional(Texts),
  /** The folder in which git fetches from the project's own remote, or checks out what could not be judged. */
  fetches: optional(text),
  blind: optional(text),
  isTrial: optional(flag),
  mayWrite: optional(flag)
})
export type Ordered = typeof Ordered.Type

/** A program that a sandbox asks to have started in one of its own. Nothing of this is trusted. */
const PartRequest = Struct({ argv: Texts, cwd: text, environment: mapOf(text) })
export type PartRequest = typeof PartRequest.Type

const Ask = Schema.Union(
  Struct({ kind: Literal("event"), text }),
  Struct({ kind: Literal("plan") }),
  Struct({ kind: Literal("part"), ordered: Ordered, job: text, from: Literal("shell", "git"), request: PartRequest }),
  Struct({ kind: Literal("connect"), ordered: Ordered, host: text, port: Int }),
  Struct({ kind: Literal("relay"), ordered: Ordered, socket: text }),
  /** The numbers that its shell may have printed for its jobs, each with this machine's number if the job still runs. */
  Struct({ kind: Literal("jobs"), ordered: Ordered, upTo: Int, pids: mapOf(Int) }),
  /** Without `canTell`, the command has no output any more, and the next hook says what was found. */
  Struct({ kind: Literal("check"), ordered: Ordered, isThorough: flag, canTell: flag }),
  /** What vanished as it started, and so has no cover in it. */
  Struct({ kind: Literal("uncovered"), ordered: Ordered, paths: Texts }),
  Struct({
    kind: Literal("release"),
    ordered: optional(Ordered),
    status: optional(Int),
    /** The config files of git's that it tried to write. */
    tried: optional(Texts),
    canTell: optional(flag)
  })
)
export type Ask = typeof Ask.Type

export const Request = Struct({ caller: Caller, ask: Ask })
export type Request = typeof Request.Type

export interface HookResponse {
  readonly status: 0 | 2
  readonly stdout: string
  readonly stderr: string
}

export interface Sandboxed {
  readonly launch: Launch
  readonly ordered: Ordered
  /** What to tell on its output. */
  readonly lines: ReadonlyArray<string>
  /** The files whose change calls for a check. */
  readonly watched: ReadonlyArray<string>
  /** The config files of git's that are read-only to it. */
  readonly configs: ReadonlyArray<string>
  /** Set if its shell may print the number of a job. */
  readonly tellsJobs?: boolean | undefined
  /** The file that holds the session's state. */
  readonly stateFile: string
  /** Set if it may ask for further sandboxes: a shell for its programs, or git for its hooks. */
  readonly asksAs?: "shell" | "git" | undefined
  /** Set if nothing that it starts may outlive it, since that would keep its grants. */
  readonly isBrief?: boolean | undefined
}

export interface Plan {
  /** The note of the order. The supervisor that removes it may go on, and any other asks again. */
  readonly note?: string | undefined
  readonly run: { readonly argv: ReadonlyArray<string> } | Sandboxed
}

export type PartPlan =
  | Sandboxed
  | { readonly argv: ReadonlyArray<string>; readonly variables: Readonly<Record<string, string>> }
  | { readonly refusal: string }

/** `untilSecret` is for a connection that must end once the session has read a secret. */
export type Passage =
  | { readonly passes: true; readonly untilSecret: boolean }
  | { readonly passes: false; readonly why: string }

export interface Report {
  readonly lines: ReadonlyArray<string>
  /** Why the sandbox may not go on. */
  readonly stop?: string | undefined
}

export interface Answers {
  readonly event: HookResponse
  readonly plan: Plan
  readonly part: PartPlan
  readonly connect: Passage
  readonly relay: Passage
  readonly jobs: null
  readonly check: Report
  readonly uncovered: null
  readonly release: Report
}

export type Reply<Kind extends Ask["kind"] = Ask["kind"]> =
  | { readonly answer: Answers[Kind] }
  | { readonly failure: string }
