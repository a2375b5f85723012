/** The control channel's life within one run. */

import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Scope from "effect/Scope"
import { Host, type Payload, type Session, type Transport } from "highwater/control"
import type { Oversight } from "../Relay.js"
import {
  evaluateSignals,
  HEARTBEAT_MILLIS,
  recordEvent,
  sendAnchor,
  serveServant,
  type Wrapper
} from "./servantHandlers.js"

/** The server can no longer be believed. It is killed, and the run ends with status 1. */
export class ChannelFailed extends Data.TaggedError("ChannelFailed")<{
  readonly event: string
  readonly detail: string
}> {
  override get message(): string {
    return `the control channel failed: ${this.detail}`
  }
}

export interface Options {
  readonly mode: Payload.Mode
  readonly home: string
  readonly requireServant: boolean
}

export interface ControlChannel extends Oversight {
  /** For the child's environment. */
  readonly environment: Readonly<Record<string, string>>
  /** Runs the channel. It ends only by failing. */
  readonly watch: Effect.Effect<never, ChannelFailed>
  /** The failure so far, which a child that has ended meanwhile must not hide. */
  readonly verdict: Effect.Effect<void, ChannelFailed>
  /** Announces an orderly end, after which the channel may close. */
  readonly shutdown: (reason: string) => Effect.Effect<void>
  /** Lets held messages through to be answered with the run's error. */
  readonly release: Effect.Effect<void>
}

const HANDSHAKE_SECONDS = 10

/** For a server that has no channel. */
export const absent: ControlChannel = {
  environment: {},
  ready: Effect.void,
  beforeResult: Effect.void,
  objection: () => undefined,
  signals: undefined,
  watch: Effect.never,
  verdict: Effect.void,
  shutdown: () => Effect.void,
  release: Effect.void
}

const hosted = (wrapper: Wrapper, host: Host.Host, { mode, home, requireServant }: Options): ControlChannel => {
  const open = Effect.unsafeMakeLatch()
  let servant: Session | undefined
  let failure: ChannelFailed | undefined
  let listening = true
  let closed = false
  let ending = false

  const failed = (event: string, detail: string): ChannelFailed => (failure ??= new ChannelFailed({ event, detail }))

  const hello = Effect.catchAll(host.awaitServant, (error) =>
    error._tag === "ChannelClosed" ? Effect.never : failed("hello.failed", `${error.message} (${error._tag})`)
  )

  const watch = Effect.gen(function* () {
    const session = yield* requireServant
      ? Effect.timeoutFail(hello, {
          duration: HANDSHAKE_SECONDS * 1000,
          onTimeout: () => failed("hello.failed", `no servant said hello within ${HANDSHAKE_SECONDS} s`)
        })
      : hello
    servant = session
    yield* recordEvent(wrapper, "hello", { payload: session.hello })
    yield* Effect.ignore(session.ack(mode, { protected_paths: [home], heartbeat_interval_ms: HEARTBEAT_MILLIS }))
    yield* sendAnchor(wrapper, session)
    yield* open.open
    yield* Effect.mapError(serveServant(wrapper, session), (error) =>
      failed("channel.broken", `${error.message} (${error._tag})`)
    )
    closed = true
    yield* Effect.sleep(1000)
    return yield* ending ? Effect.never : failed("channel.broken", "the servant closed it and lived on")
  })

  return {
    environment: Redacted.value(host.environment),
    ready: requireServant ? open.await : Effect.void,
    // A token that a tool has printed is dead before the model reads it.
    beforeResult: Effect.suspend(() =>
      listening ? Effect.map(host.stopListening, () => void (listening = false)) : Effect.void
    ),
    objection: () =>
      closed || failure !== undefined
        ? {
            rule: "control",
            reason: "the server's control channel has ended",
            remedy: "The person can restart the server.",
            always: true
          }
        : undefined,
    signals: (ids) => (servant === undefined ? Effect.fail("the server is no servant") : evaluateSignals(servant, ids)),
    watch,
    verdict: Effect.suspend(() => {
      if (requireServant && servant === undefined) failed("hello.failed", "the server ended without saying hello")
      return failure ?? Effect.void
    }),
    shutdown: (reason) =>
      Effect.suspend(() => {
        if (servant === undefined || ending || closed) return Effect.void
        ending = true
        const farewell = Effect.zipRight(
          sendAnchor(wrapper, servant),
          servant.send("shutdown", { reason, graceful: true })
        )
        return Effect.ignore(Effect.timeout(Effect.interruptible(farewell), 200))
      }),
    release: open.open
  }
}

export const make = (
  wrapper: Wrapper,
  options: Options
): Effect.Effect<ControlChannel, ChannelFailed, Transport.Transport | Scope.Scope> =>
  Effect.matchEffect(Host.make, {
    onSuccess: (host) => Effect.succeed(hosted(wrapper, host, options)),
    onFailure: ({ message }) =>
      options.requireServant
        ? new ChannelFailed({ event: "listen.failed", detail: message })
        : Effect.as(Effect.logWarning(`going on without a control channel: ${message}`), absent)
  })
