/** What a hook or a supervisor asks of the resident, and what it answers. Each is one line of JSON. */

import * as Schema from "@effect/schema/Schema"
import { mapOf, Texts } from "../../model/json.js"
import type { Launch } from "../../sandbox/Launch.js"

const { String: text, Int, Literal, optional, Struct } = Schema

/** The resident takes every setting from this, and none from its own process. */
const Caller = Struct({ argv: Texts, cwd: text, environment: mapOf(text), pid: Int, node: text })
export type Caller = typeof Caller.Type

/** The session of a confined command, and the record and the part that ordered it, if a hook did. */
const Ordered = Struct({ session: text, seq: optional(Int), part: optional(Int) })
export type Ordered = typeof Ordered.Type

const Ask = Schema.Union(
  Struct({ kind: Literal("event"), text }),
  Struct({ kind: Literal("plan") }),
  Struct({ kind: Literal("connect"), ordered: Ordered, host: text, port: Int }),
  Struct({ kind: Literal("release") })
)
export type Ask = typeof Ask.Type

export const Request = Struct({ caller: Caller, ask: Ask })
export type Request = typeof Request.Type

export interface HookResponse {
  readonly status: 0 | 2
  readonly stdout: string
  readonly stderr: string
}

export interface Plan {
  /** The note of the order. The supervisor that removes it may go on, and any other asks again. */
  readonly note?: string | undefined
  readonly run: { readonly argv: ReadonlyArray<string> } | { readonly launch: Launch; readonly ordered: Ordered }
}

export interface Answers {
  readonly event: HookResponse
  readonly plan: Plan
  readonly connect: { readonly passes: true } | { readonly passes: false; readonly why: string }
  readonly release: null
}

export type Reply<Kind extends Ask["kind"] = Ask["kind"]> =
  | { readonly answer: Answers[Kind] }
  | { readonly failure: string }
