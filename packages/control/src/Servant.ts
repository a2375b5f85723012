import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Redacted from "effect/Redacted"
import * as Scope from "effect/Scope"
import { ChannelClosed, LineTooLong, Malformed, NoCommonVersion, TransportError } from "./Error.js"
import * as Frames from "./Frames.js"
import * as Payload from "./Payload.js"
import { type Endpoint, makeEndpoint } from "./Session.js"
import { Transport } from "./Transport.js"
import * as Wire from "./Wire.js"

/** What a server tells the host about itself. */
export interface Greeting {
  readonly server_version?: string
  readonly session_stamp?: string
  readonly capabilities?: Partial<Payload.Capabilities>
}

export interface Governed extends Endpoint {
  readonly _tag: "governed"
  readonly ack: Payload.ByType["hello.ack"]
}

export type Servant = Governed | { readonly _tag: "standalone" }

export const Servant: Context.Tag<Servant, Servant> = Context.GenericTag("highwater/control/Servant")

export type DialError = TransportError | ChannelClosed | LineTooLong | Malformed | NoCommonVersion

export interface Dialed {
  /** Says hello and waits for the ack. A host that refuses the hello closes the channel. */
  readonly hello: (token: Redacted.Redacted, greeting?: Greeting) => Effect.Effect<Governed, DialError>
}

/** Connects to a host, until the scope closes. */
export const dial = (address: string): Effect.Effect<Dialed, TransportError, Transport | Scope.Scope> =>
  Effect.gen(function* () {
    const frames = Frames.make(yield* (yield* Transport).connect(address), yield* Effect.clock)
    const scope = yield* Effect.scope
    const hello: Dialed["hello"] = (token, greeting = {}) =>
      Effect.gen(function* () {
        const range = { proto_min: Wire.PROTO_MIN, proto_max: Wire.PROTO_MAX }
        const payload = { ...range, ...greeting, token: Redacted.value(token) }
        yield* frames.write({ v: Wire.PROTO_MAX, type: "hello", payload })
        const line = yield* frames.readLine
        if (line === undefined) return yield* new ChannelClosed()
        const frame = yield* Wire.decode(line)
        if (frame.type !== "hello.ack")
          return yield* new Malformed({ detail: "the host's first frame is no hello.ack" })
        const ack = yield* Payload.decode("hello.ack", frame.payload)
        if (ack.proto < Wire.PROTO_MIN || ack.proto > Wire.PROTO_MAX) {
          return yield* new NoCommonVersion({ offered: String(ack.proto) })
        }
        if (frame.v !== ack.proto)
          return yield* new Malformed({ detail: "the ack is not in the version that it names" })
        const endpoint = makeEndpoint(frames, ack.proto, "s")
        yield* Scope.addFinalizer(scope, endpoint.close)
        return { _tag: "governed" as const, ...endpoint, ack }
      }).pipe(
        Effect.tapError(() => frames.close),
        Effect.withSpan("Servant.hello")
      )
    return { hello }
  })

/** Read and deleted in one step, so that nothing the server starts can inherit them. */
const takeBootstrap = Effect.sync(() => {
  const address = process.env[Wire.ADDRESS_VARIABLE] ?? ""
  const token = Redacted.make(process.env[Wire.TOKEN_VARIABLE] ?? "")
  delete process.env[Wire.ADDRESS_VARIABLE]
  delete process.env[Wire.TOKEN_VARIABLE]
  return { address, token }
})

const beat = (servant: Governed, millis: number): Effect.Effect<void> =>
  Effect.ignore(
    Effect.iterate(0, {
      while: () => millis > 0,
      body: (seq) =>
        servant.send("heartbeat", { seq, desktop_alive: false }).pipe(Effect.delay(millis), Effect.as(seq + 1))
    })
  )

/**
 * For a governed server: joins the host named in the environment, and sends the heartbeats that it asks for. With
 * neither variable set the server is "standalone". With only one, it fails rather than run ungoverned.
 */
export const layer = (greeting?: Greeting): Layer.Layer<Servant, DialError, Transport> =>
  Layer.scoped(
    Servant,
    Effect.gen(function* () {
      const { address, token } = yield* takeBootstrap
      const hasToken = Redacted.value(token) !== ""
      if (address === "" && !hasToken) return { _tag: "standalone" as const }
      if (address === "" || !hasToken) {
        const cause = new Error(`${hasToken ? Wire.ADDRESS_VARIABLE : Wire.TOKEN_VARIABLE} is not set`)
        return yield* new TransportError({ operation: "reach the host", cause })
      }
      const servant = yield* (yield* dial(address)).hello(token, greeting)
      yield* Effect.forkScoped(Effect.interruptible(beat(servant, servant.ack.effective_config.heartbeat_interval_ms)))
      return servant
    })
  )
