/** A hook's event in our terms, and the part of its form that the clients share. */

import * as Path from "node:path"
import * as ArrayFormatter from "@effect/schema/ArrayFormatter"
import * as Schema from "@effect/schema/Schema"
import * as Data from "effect/Data"
import * as Either from "effect/Either"
import type { Call } from "../model/Call.js"
import type { Origin } from "../model/conversation.js"
import type { Surroundings } from "../model/Disk.js"
import { isObject, type JsonObject, Texts } from "../model/json.js"
import { clipped } from "../model/printable.js"

interface Common {
  /** The client's own name for the event. */
  readonly name: string
  readonly conversation: string
  readonly cwd: string
  readonly transcript: string | undefined
  /** How the conversation began, should this be its first event. */
  readonly origin: Origin
  /** Set if it is a subagent with an id of its own: the conversation that started it. */
  readonly parent: string | undefined
  /** What the person wrote, if this is their prompt. */
  readonly typed: string | undefined
  /** The other folders that the client has open. */
  readonly folders: ReadonlyArray<string>
}

export type McpCall = Pick<Call, "server" | "tool" | "method" | "arguments">

/** What only the client's own file can tell of a tool's event. */
interface Particulars {
  /** Set if it calls an MCP server. */
  readonly mcp?: McpCall | undefined
  /** Set if the event says that the client puts no question to the person. */
  readonly isUnattended?: boolean
  /** Set if the client's own hooks get a further event for this call, which tells more. */
  readonly comesAgain?: boolean
  /** The earlier conversation that it gives more work to, which should be a subagent of this one. */
  readonly resumes?: string | undefined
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
  | (Common & { readonly kind: "start" })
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
  tool_name: maybeText,
  parent_agent_id: maybeText,
  attachments: maybe(Schema.Array(Schema.Struct({ file_path: maybeText }))),
  workspace_roots: maybe(Texts)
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

export type Sighting = Pick<HookEvent, "kind" | "conversation" | "transcript"> & { readonly source: string | undefined }

const originBySource = ({ kind, source }: Sighting): Origin =>
  kind !== "start"
    ? "unseen"
    : /^(startup|clear|new)$/.test(source ?? "")
      ? "new"
      : source === "fork"
        ? "fork"
        : "unseen"

/**
 * For a client that says of no conversation where it comes from. One whose transcript has answers already is a copy of
 * another, and one that begins with a call is a subagent.
 */
export const originByTranscript = ({ kind, transcript = "" }: Sighting, { disk }: Surroundings): Origin => {
  if (kind !== "start" && kind !== "prompt") return "subagent"
  return /"(role|type)":\s*"assistant|^assistant:/m.test(disk.text(transcript)) ? "fork" : "new"
}

export type ReadEvent = (json: unknown, around: Surroundings) => Either.Either<HookEvent, UnreadableEvent>

interface Dialect<Own, I> {
  /** The keys that say in the shared form what this client says in its own. */
  readonly translate?: (json: JsonObject, around: Surroundings) => JsonObject
  readonly originOf?: (sighting: Sighting, around: Surroundings) => Origin
  /** What each `hook_event_name` means. */
  readonly kinds: Readonly<Record<string, HookEvent["kind"]>>
  /** The keys that a tool's event has in this client alone. */
  readonly own: Schema.Schema<Own, I>
  readonly particulars?: (tool: string, input: JsonObject, own: Own) => Particulars
  /** The part of a prompt that the person wrote. */
  readonly typed?: (prompt: string) => string
  /** The files that a prompt brings in. */
  readonly mentions?: (prompt: string) => ReadonlyArray<string>
}

export const eventReader = <Own, I>({
  kinds,
  translate,
  originOf = originBySource,
  own,
  particulars,
  mentions = mentionsIn,
  typed = (prompt) => prompt
}: Dialect<Own, I>): ReadEvent => {
  const readOwn = decoderOf(own)
  return (given, around) =>
    Either.gen(function* () {
      if (!isObject(given)) return yield* Either.left(new UnreadableEvent({ detail: "it is not a JSON object" }))
      const json = { ...given, ...translate?.(given, around) }
      const { hook_event_name: name, session_id: conversation, cwd, ...envelope } = yield* readEnvelope(json)
      const { source, prompt = "", attachments = [], transcript_path: transcript } = envelope
      if (!Object.hasOwn(kinds, name) && envelope.tool_name !== undefined)
        return yield* Either.left(new UnreadableEvent({ detail: `${clipped(name)} is not an event of this client` }))
      const kind = (Object.hasOwn(kinds, name) && kinds[name]) || "other"
      const common = {
        name,
        conversation,
        cwd,
        transcript,
        origin: originOf({ kind, conversation, transcript, source }, around),
        parent: envelope.parent_agent_id,
        typed: envelope.prompt === undefined ? undefined : typed(prompt),
        folders: (envelope.workspace_roots ?? []).filter((root) => root !== cwd)
      }
      if (kind === "prompt") {
        const attached = attachments.flatMap(({ file_path }) => file_path ?? [])
        return { ...common, kind, mentions: [...new Set([...mentions(prompt), ...attached])] }
      }
      if (kind === "start" || kind === "end" || kind === "other") return { ...common, kind }
      const { tool_name: tool, tool_input: input, tool_use_id: id, tool_response, error } = yield* readToolUse(json)
      const call = { ...common, tool, input, id, ...particulars?.(tool, input, yield* readOwn(json)) }
      return kind === "after"
        ? { ...call, kind, result: tool_response ?? error ?? null, hasFailed: tool_response === undefined }
        : { ...call, kind }
    })
}
