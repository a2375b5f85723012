import { createHash, randomBytes, timingSafeEqual } from "node:crypto"
import * as Context from "effect/Context"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Redacted from "effect/Redacted"
import * as Scope from "effect/Scope"
import {
  BadToken,
  ChannelClosed,
  type HandshakeError,
  NoCommonVersion,
  NotHello,
  type TransportError
} from "./Error.js"
import * as Frames from "./Frames.js"
import * as Payload from "./Payload.js"
import { makeEndpoint, type Session } from "./Session.js"
import { Transport } from "./Transport.js"
import * as Wire from "./Wire.js"

/** Owns the listener and the token, for one servant. */
export interface Host {
  readonly address: string
  readonly token: Redacted.Redacted
  /** The two variables to add to the child's environment. */
  readonly environment: Redacted.Redacted<Readonly<Record<string, string>>>
  /** Accepts one servant and checks its hello. It does not send the ack. The session ends with the host's scope. */
  readonly awaitServant: Effect.Effect<Session, HandshakeError | ChannelClosed>
  /** Makes the token worthless, unless a servant has already used it. */
  readonly stopListening: Effect.Effect<void>
}

export const Host: Context.Tag<Host, Host> = Context.GenericTag("highwater/control/Host")

/** Hashed first, so that the comparison takes the same time at any length. */
const sameSecret = (a: string, b: string): boolean =>
  timingSafeEqual(createHash("sha256").update(a).digest(), createHash("sha256").update(b).digest())

const checkHello = (
  line: Uint8Array,
  token: Redacted.Redacted
): Effect.Effect<{ readonly hello: Payload.Hello; readonly version: number }, HandshakeError> =>
  Effect.gen(function* () {
    const notHello = ({ detail }: { readonly detail: string }): NotHello => new NotHello({ detail })
    const { type, payload } = yield* Either.mapLeft(Wire.decode(line), notHello)
    if (type !== "hello") return yield* notHello({ detail: "it has another type" })
    const offered = Predicate.hasProperty(payload, "token") ? payload.token : undefined
    if (typeof offered !== "string" || !sameSecret(offered, Redacted.value(token))) return yield* new BadToken()
    const hello = yield* Either.mapLeft(Payload.decode("hello", payload), notHello)
    const version = Math.min(Math.floor(hello.proto_max), Wire.PROTO_MAX)
    if (version < Math.max(hello.proto_min, Wire.PROTO_MIN)) {
      return yield* new NoCommonVersion({ offered: `${hello.proto_min} to ${hello.proto_max}` })
    }
    return { hello, version }
  })

interface Caller {
  readonly frames: Frames.Frames
  readonly line: Either.Either<Uint8Array, Error>
}

export const make: Effect.Effect<Host, TransportError, Transport | Scope.Scope> = Effect.gen(function* () {
  const listener = yield* (yield* Transport).listen
  const clock = yield* Effect.clock
  const token = Redacted.make(randomBytes(32).toString("hex"))
  const first = yield* Deferred.make<Caller, ChannelClosed>()
  const stopListening = Effect.zipRight(Deferred.fail(first, new ChannelClosed()), listener.close)

  // Every connection is heard at once, so one that says nothing neither takes the accept nor delays it.
  const audition = (frames: Frames.Frames): Effect.Effect<void> =>
    Effect.gen(function* () {
      const spoke = Effect.match(frames.readLine, {
        onFailure: (error): Caller["line"] => Either.left(error),
        onSuccess: (line) => line && Either.right(line)
      })
      const line = yield* Effect.race(spoke, Effect.as(Effect.exit(Deferred.await(first)), undefined))
      if (line === undefined || !(yield* Deferred.succeed(first, { frames, line }))) return
      yield* listener.close
      yield* Effect.never
    }).pipe(Effect.ensuring(frames.close))

  yield* listener.accept.pipe(
    Effect.flatMap((connection) => Effect.fork(audition(Frames.make(connection, clock)))),
    Effect.forever,
    Effect.interruptible,
    Effect.forkScoped
  )
  yield* Effect.addFinalizer(() => stopListening)

  const scope = yield* Effect.scope
  let taken = false
  const awaitServant = Effect.gen(function* () {
    const { frames, line } = yield* Deferred.await(first)
    if (taken) return yield* new ChannelClosed()
    taken = true
    yield* listener.close
    const { hello, version } = yield* Either.mapLeft(line, (error) => new NotHello({ detail: error.message })).pipe(
      Effect.flatMap((bytes) => checkHello(bytes, token)),
      Effect.tapError(() => frames.close)
    )
    const endpoint = makeEndpoint(frames, version, "h")
    yield* Scope.addFinalizer(scope, endpoint.close)
    const ack: Session["ack"] = (mode, config = {}) =>
      endpoint.send("hello.ack", { proto: version, mode, effective_config: config })
    return { ...endpoint, hello, ack }
  }).pipe(Effect.withSpan("Host.awaitServant"))

  const environment = Redacted.make({
    [Wire.ADDRESS_VARIABLE]: listener.address,
    [Wire.TOKEN_VARIABLE]: Redacted.value(token)
  })
  return { address: listener.address, token, environment, awaitServant, stopListening }
})

export const layer: Layer.Layer<Host, TransportError, Transport> = Layer.scoped(Host, make)
