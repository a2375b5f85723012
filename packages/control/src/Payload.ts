/** The payloads whose shape the protocol fixes. An absent or null field reads as Go's zero value. */

import * as Schema from "@effect/schema/Schema"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import { Malformed } from "./Error.js"

export type Mode = "enforce" | "observe"

export interface Capabilities {
  readonly signals: ReadonlyArray<string>
  readonly actuators: ReadonlyArray<string>
  readonly elevated: boolean
  readonly run_context: string
}

/** A hello, without its token. */
export interface Hello {
  readonly proto_min: number
  readonly proto_max: number
  readonly server_version: string
  readonly session_stamp: string
  readonly capabilities: Capabilities
}

export interface EffectiveConfig {
  readonly enforce_https: boolean
  readonly protected_paths: ReadonlyArray<string>
  readonly banner: boolean
  readonly egress_proxy_port: number
  readonly egress_proxy_executable: string
  readonly heartbeat_interval_ms: number
}

export interface SignalResult {
  readonly id: string
  readonly status: "pass" | "fail" | "error" | "skip"
  readonly detail: string
  readonly data?: unknown
}

export interface ByType {
  readonly hello: Hello
  readonly "hello.ack": { readonly proto: number; readonly mode: Mode; readonly effective_config: EffectiveConfig }
  readonly "signal.evaluate": { readonly ids: ReadonlyArray<string>; readonly args?: unknown }
  readonly "signal.result": { readonly results: ReadonlyArray<SignalResult> }
  readonly actuate: { readonly rung: string; readonly params?: unknown }
  readonly "actuate.result": {
    readonly rung: string
    readonly ok: boolean
    readonly observed: ReadonlyArray<string>
    readonly skipped_reason: string
  }
  readonly heartbeat: { readonly seq: number; readonly desktop_alive: boolean; readonly recorder_state: string }
  readonly "credential.event": { readonly kind: string; readonly ids: ReadonlyArray<string> }
  readonly "egress.state": { readonly tier: string; readonly rules_present: boolean; readonly recovered: boolean }
  readonly "audit.anchor": { readonly seq: number; readonly head: string }
  readonly shutdown: { readonly reason: string; readonly graceful: boolean }
  readonly "label.raise": { readonly class: "public" | "private" | "secret"; readonly untrusted: boolean }
  readonly "label.raised": { readonly taint: "private" | "secret"; readonly untrusted: boolean }
}

const orZero = <A, I>(schema: Schema.Schema<A, I>, zero: A) =>
  Schema.optionalWith(schema, { nullable: true, default: () => zero })
const text = orZero(Schema.String, "")
const texts = orZero(Schema.Array(Schema.String), [])
const flag = orZero(Schema.Boolean, false)
const count = orZero(Schema.NonNegative, 0)
const anything = Schema.optional(Schema.Unknown)

const Capabilities = Schema.Struct({ signals: texts, actuators: texts, elevated: flag, run_context: text })
const EffectiveConfig = Schema.Struct({
  enforce_https: flag,
  protected_paths: texts,
  banner: flag,
  egress_proxy_port: count,
  egress_proxy_executable: text,
  heartbeat_interval_ms: count
})
const SignalResult = Schema.Struct({
  id: Schema.String,
  status: Schema.Literal("pass", "fail", "error", "skip"),
  detail: text,
  data: anything
})

const from = <A, I>(schema: Schema.Schema<A, I>) => Schema.decodeUnknownOption(schema)

const helloFields = from(
  Schema.Struct({
    proto_min: count,
    proto_max: count,
    proto: Schema.optionalWith(Schema.Tuple(Schema.Number, Schema.Number), { nullable: true }),
    server_version: text,
    session_stamp: text,
    capabilities: orZero(Capabilities, Capabilities.make({}))
  })
)

const decoders: { readonly [Type in keyof ByType]: (payload: unknown) => Option.Option<ByType[Type]> } = {
  hello: (payload) =>
    Option.map(helloFields(payload), ({ proto, ...hello }) =>
      proto === undefined || hello.proto_max > 0 ? hello : { ...hello, proto_min: proto[0], proto_max: proto[1] }
    ),
  "hello.ack": from(
    Schema.Struct({
      proto: Schema.Int,
      mode: Schema.Literal("enforce", "observe"),
      effective_config: orZero(EffectiveConfig, EffectiveConfig.make({}))
    })
  ),
  "signal.evaluate": from(Schema.Struct({ ids: texts, args: anything })),
  "signal.result": from(Schema.Struct({ results: orZero(Schema.Array(SignalResult), []) })),
  actuate: from(Schema.Struct({ rung: Schema.String, params: anything })),
  "actuate.result": from(Schema.Struct({ rung: text, ok: flag, observed: texts, skipped_reason: text })),
  heartbeat: from(Schema.Struct({ seq: count, desktop_alive: flag, recorder_state: text })),
  "credential.event": from(Schema.Struct({ kind: text, ids: texts })),
  "egress.state": from(Schema.Struct({ tier: text, rules_present: flag, recovered: flag })),
  "audit.anchor": from(Schema.Struct({ seq: count, head: text })),
  shutdown: from(Schema.Struct({ reason: text, graceful: flag })),
  "label.raise": from(
    Schema.Struct({ class: Schema.Literal("public", "private", "secret"), untrusted: Schema.Boolean })
  ),
  "label.raised": from(Schema.Struct({ taint: Schema.Literal("private", "secret"), untrusted: Schema.Boolean }))
}

export const decode = <Type extends keyof ByType>(
  type: Type,
  payload: unknown
): Either.Either<ByType[Type], Malformed> =>
  Either.fromOption(
    decoders[type](payload ?? {}),
    () => new Malformed({ detail: `the payload is not that of a ${type}` })
  )
