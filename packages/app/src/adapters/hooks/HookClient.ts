/** What a client's file must say: how to read its events, what its tools do, and how to answer. */

import * as Path from "node:path"
import * as Data from "effect/Data"
import * as Either from "effect/Either"
import type { Sandbox } from "../../model/Action.js"
import { field, isObject, type JsonObject, textField } from "../../model/json.js"
import { clipped } from "../../model/printable.js"
import type { Verdict } from "../../model/Record.js"
import type { ToolTable } from "./tools.js"

export interface ToolEvent {
  readonly tool: string
  readonly input: unknown
  /** The client's own id for the call, if it gives one. */
  readonly id: string | undefined
  readonly mcp:
    | { readonly server: string; readonly tool?: string; readonly method?: string; readonly arguments?: unknown }
    | undefined
}

export type Happening =
  | { readonly kind: "start"; readonly source: string }
  | { readonly kind: "prompt"; readonly text: string }
  | { readonly kind: "end" | "other" }
  /** An escalation is a command's request to leave the client's own sandbox. */
  | (ToolEvent & { readonly kind: "before" | "escalation" })
  | (ToolEvent & { readonly kind: "after"; readonly result: unknown })

export type HookEvent = Happening & {
  readonly conversation: string
  readonly cwd: string
  readonly transcript: string | undefined
  readonly json: JsonObject
}

export class UnreadableEvent extends Data.TaggedError("UnreadableEvent")<{ readonly detail: string }> {
  override get message(): string {
    return `the client's event cannot be read: ${this.detail}; if the client was upgraded, upgrade highwater too`
  }
}

export interface Answer {
  readonly verdict: Verdict
  /** For the model, and for the person. */
  readonly reason: string
  readonly question: string
  /** The command to run in place of the call's own. */
  readonly command?: string | undefined
}

export interface HookClient {
  readonly name: "claude-code" | "codex" | "gemini"
  readonly kinds: Readonly<Record<string, Happening["kind"]>>
  readonly tools: ToolTable
  readonly mcpOf: (tool: string, json: JsonObject) => ToolEvent["mcp"]
  /** What to print. Undefined is no opinion, which leaves the client's own permissions to decide. */
  readonly answer: (event: HookEvent, answer: Answer) => unknown
  /** How to keep a result from the model, where status 2 does not. */
  readonly withhold?: (event: HookEvent, message: string) => unknown
  readonly canAsk: (event: HookEvent) => boolean
  /** The client's own sandbox, if that is on. Ours cannot start inside it. */
  readonly ownSandbox: (event: HookEvent, command: string) => Sandbox | undefined
  /** The conversation that this one was forked from. */
  readonly parentOf?: (event: HookEvent) => string | undefined
  /** What the model has been shown of a stranger's text with no event for it. */
  readonly unseen?: (event: HookEvent) => string | undefined
}

export const readEvent = (client: HookClient, json: unknown): Either.Either<HookEvent, UnreadableEvent> =>
  Either.gen(function* () {
    const wrong = (detail: string) => Either.left(new UnreadableEvent({ detail }))
    if (!isObject(json)) return yield* wrong("it is not a JSON object")
    const needed = (key: string) =>
      Either.fromNullable(textField(json, key) || undefined, () => new UnreadableEvent({ detail: `it has no ${key}` }))
    const name = yield* needed("hook_event_name")
    const common = {
      conversation: yield* needed("session_id"),
      cwd: yield* needed("cwd"),
      transcript: textField(json, "transcript_path"),
      json
    }
    if (!Path.isAbsolute(common.cwd)) return yield* wrong("its cwd is not an absolute path")
    const kind = Object.hasOwn(client.kinds, name) ? client.kinds[name] : undefined
    if (kind === undefined && "tool_name" in json)
      return yield* wrong(`${clipped(name)} is not an event of ${client.name}`)
    if (kind === "start") return { ...common, kind, source: textField(json, "source") ?? "" }
    if (kind === "prompt") return { ...common, kind, text: textField(json, "prompt") ?? "" }
    if (kind === undefined || kind === "end" || kind === "other") return { ...common, kind: kind ?? "other" }
    const tool = yield* needed("tool_name")
    if (!isObject(json.tool_input)) return yield* wrong("it has no tool_input")
    const call = {
      ...common,
      tool,
      input: json.tool_input,
      id: textField(json, "tool_use_id"),
      mcp: client.mcpOf(tool, json)
    }
    return kind === "after" ? { ...call, kind, result: json.tool_response ?? json.error ?? null } : { ...call, kind }
  })

/** `mcp__server__tool`, as Claude Code and Codex write it. */
export const mcpInName = (name: string): ToolEvent["mcp"] => {
  const [, server, tool] = /^mcp__(.+?)__(.+)$/s.exec(name) ?? []
  return server === undefined ? undefined : { server, tool }
}

export const resourceIn = (json: JsonObject): ToolEvent["mcp"] => ({
  server: textField(json, "tool_input", "server") ?? "",
  method: "resources/read",
  arguments: { uri: field(json, "tool_input", "uri") }
})
