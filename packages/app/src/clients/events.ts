/** A hook's event in our terms, and the part of its form that the clients share. */

import * as Path from "node:path"
import * as ArrayFormatter from "@effect/schema/ArrayFormatter"
import * as Schema from "@effect/schema/Schema"
import * as Data from "effect/Data"
import * as Either from "effect/Either"
import type { Call } from "../model/Call.js"
import { isObject, type JsonObject, readerOf } from "../model/json.js"
import { clipped } from "../model/printable.js"

interface Common {
  /** The client's own name for the event. */
  readonly name: string
  readonly conversation: string
  readonly cwd: string
  readonly transcript: string | undefined
}

/** What only the client's own file can tell of a tool's event. */
interface Particulars {
  /** Set if it calls an MCP server. */
  readonly mcp: Pick<Call, "server" | "tool" | "method" | "arguments"> | undefined
  /** Set if the event says that the client puts no question to the person. */
  readonly isUnattended?: boolean
}

export interface ToolEvent extends Common, Particulars {
  readonly tool: string
  readonly input: JsonObject
  /** The client's own id for the call, if it gives one. */
  readonly id: string | undefined
}

/** An escalation is a command's request to leave the client's own sandbox. */
export type BeforeEvent = ToolEvent & { readonly kind: "before" | "escalation" }
export type AfterEvent = ToolEvent & { readonly kind: "after"; readonly result: unknown; readonly hasFailed: boolean }

export type HookEvent =
  | (Common & { readonly kind: "start"; readonly origin: "new" | "fork" | "unseen" })
  | (Common & { readonly kind: "prompt"; readonly mentions: ReadonlyArray<string> })
  | (Common & { readonly kind: "end" })
  | (Common & { readonly kind: "other" })
  | BeforeEvent
  | AfterEvent

export class UnreadableEvent extends Data.TaggedError("UnreadableEvent")<{ readonly detail: string }> {
  override get message(): string {
    return `the client's event cannot be read: ${this.detail}; if the client was upgraded, upgrade highwater too`
  }
}

/** Clients write an absent value as null, or leave it out. */
export const maybe = <A, I>(
  schema: Schema.Schema<A, I>
): Schema.optionalWith<Schema.Schema<A, I>, { nullable: true }> => Schema.optionalWith(schema, { nullable: true })

export const maybeText = maybe(Schema.String)

const Envelope = Schema.Struct({
  hook_event_name: Schema.NonEmptyString,
  session_id: Schema.NonEmptyString,
  cwd: Schema.String.pipe(Schema.filter((path) => Path.isAbsolute(path))),
  transcript_path: maybeText,
  source: maybeText,
  prompt: maybeText,
  tool_name: maybeText
})

const ToolUse = Schema.Struct({
  tool_name: Schema.NonEmptyString,
  tool_input: Schema.declare(isObject),
  tool_use_id: maybeText,
  tool_response: Schema.optional(Schema.Unknown),
  error: Schema.optional(Schema.Unknown)
})

const decoderOf = <A, I>(schema: Schema.Schema<A, I>): ((json: unknown) => Either.Either<A, UnreadableEvent>) => {
  const decode = Schema.decodeUnknownEither(schema)
  return (json) =>
    Either.mapLeft(decode(json), (error) => {
      const [issue] = ArrayFormatter.formatErrorSync(error)
      const key = issue?.path.map(String).join(".")
      const detail = issue?._tag === "Missing" ? `it has no ${key}` : `its ${key} is not in the known form`
      return new UnreadableEvent({ detail: key ? detail : "it is not a JSON object" })
    })
}

const [readEnvelope, readToolUse] = [decoderOf(Envelope), decoderOf(ToolUse)]

/** `@.env`, `@"my notes.txt"` and `@my\ notes.txt`. Lines after a # and a sentence's end may be no part of the name. */
export const mentionsIn = (prompt: string): Array<string> =>
  [...prompt.matchAll(/(?<![\w.])@(?:"([^"\n]+)"|((?:\\.|[^\s"])+))/g)].flatMap(([, quoted, bare = ""]) => {
    const name = quoted ?? bare.replace(/\\(.)/g, "$1")
    return [name, name.replace(/#L?[\d-]+|[,;:!?)\]'`].*|\.$/g, "")]
  })

interface Dialect<Own, I> {
  /** What each `hook_event_name` means. */
  readonly kinds: Readonly<Record<string, HookEvent["kind"]>>
  /** The keys that a tool's event has in this client alone. */
  readonly own: Schema.Schema<Own, I>
  readonly particulars: (tool: string, input: JsonObject, own: Own) => Particulars
  /** The files that a prompt brings in. */
  readonly mentions?: (prompt: string) => ReadonlyArray<string>
}

export const eventReader = <Own, I>({
  kinds,
  own,
  particulars,
  mentions = mentionsIn
}: Dialect<Own, I>): ((json: unknown) => Either.Either<HookEvent, UnreadableEvent>) => {
  const readOwn = decoderOf(own)
  return (json) =>
    Either.gen(function* () {
      if (!isObject(json)) return yield* Either.left(new UnreadableEvent({ detail: "it is not a JSON object" }))
      const { hook_event_name: name, source, prompt = "", ...envelope } = yield* readEnvelope(json)
      const common = {
        name,
        conversation: envelope.session_id,
        cwd: envelope.cwd,
        transcript: envelope.transcript_path
      }
      const kind = Object.hasOwn(kinds, name) ? kinds[name] : undefined
      if (kind === undefined && envelope.tool_name !== undefined)
        return yield* Either.left(new UnreadableEvent({ detail: `${clipped(name)} is not an event of this client` }))
      if (kind === "start") {
        const origin = source === "startup" || source === "clear" ? "new" : source === "fork" ? "fork" : "unseen"
        return { ...common, kind, origin } satisfies HookEvent
      }
      if (kind === "prompt") return { ...common, kind, mentions: [...new Set(mentions(prompt))] }
      if (kind === undefined || kind === "end" || kind === "other") return { ...common, kind: kind ?? "other" }
      const { tool_name: tool, tool_input: input, tool_use_id: id, tool_response, error } = yield* readToolUse(json)
      const call = { ...common, tool, input, id, ...particulars(tool, input, yield* readOwn(json)) }
      return kind === "after"
        ? { ...call, kind, result: tool_response ?? error ?? null, hasFailed: tool_response === undefined }
        : { ...call, kind }
    })
}

/** The answer that gives the model a text along with an event, and perhaps the person too. */
export const telling = ({ name }: Common, text: string, isForPerson: boolean): unknown => ({
  systemMessage: isForPerson ? text : undefined,
  hookSpecificOutput: { hookEventName: name, additionalContext: text }
})

/** `mcp__server__tool`, as Claude Code and Codex write it. */
export const mcpInName = (name: string, input: JsonObject): ToolEvent["mcp"] => {
  const [, server, tool] = /^mcp__(.+?)__(.+)$/s.exec(name) ?? []
  return server === undefined ? undefined : { server, tool, arguments: input }
}

const readResource = readerOf(Schema.Struct({ server: Schema.String }))

export const resourceIn = (input: JsonObject): ToolEvent["mcp"] => ({
  server: readResource(input)?.server ?? "",
  method: "resources/read",
  arguments: { uri: input.uri }
})
