/** A run from its start to its status: who ends first, and what the others are then owed. */

import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Scope from "effect/Scope"
import type { ChannelFailed, ControlChannel } from "./child/ControlChannel.js"
import { recordEvent, type Wrapper } from "./child/servantHandlers.js"
import type { Proxy, ProxyError } from "./Proxy.js"
import type { Ending, Server } from "./Server.js"

/** Some servers drop their work at EOF, so their input stays open this long for the calls in flight. */
const HOLD_INPUT = "5 seconds"
const AWAIT_RESULTS = "60 seconds"
const AWAIT_EXIT = "1 second"
/** Long enough to read, and answer, what the client had already sent. */
const LAST_WORDS_MILLIS = 30

export const supervise = (
  wrapper: Wrapper,
  server: Server,
  channel: ControlChannel,
  proxy: Proxy
): Effect.Effect<number, ChannelFailed | ProxyError, Scope.Scope> =>
  Effect.gen(function* () {
    const fromClient = yield* Effect.forkScoped(proxy.pumpClient)
    const fromServer = yield* Effect.forkScoped(proxy.pumpServer)
    const watching = yield* Effect.forkScoped(channel.watch)
    let dismissed = false

    const clientLeaves = Effect.gen(function* () {
      yield* Fiber.join(fromClient)
      yield* Effect.timeoutOption(proxy.idle, HOLD_INPUT)
      yield* channel.shutdown("the client has finished")
      yield* server.endInput
      yield* Effect.timeoutOption(proxy.idle, AWAIT_RESULTS)
      yield* Effect.sleep(AWAIT_EXIT)
      dismissed = true
      yield* server.stop
    })
    const serverFallsSilent = Effect.zipRight(Fiber.join(fromServer), Effect.delay(server.stop, AWAIT_EXIT))

    const untilExit: Effect.Effect<Ending, ChannelFailed | ProxyError> = Effect.gen(function* () {
      const others = Effect.all([clientLeaves, serverFallsSilent, Fiber.join(watching)], { concurrency: "unbounded" })
      const ending = yield* Effect.raceFirst(server.exited, Effect.zipRight(others, Effect.never))
      // What it started may still hold its output open, and its last frames may still be unread.
      yield* server.stop
      yield* Effect.sleep(10)
      yield* channel.verdict
      yield* Fiber.interrupt(watching)
      yield* Effect.raceFirst(Fiber.join(fromServer), proxy.serverStarved)
      return ending
    })

    const answerTheRest = (cause: string): Effect.Effect<void> =>
      Effect.gen(function* () {
        yield* Fiber.interrupt(fromServer)
        yield* proxy.abandon(cause)
        yield* channel.release
        yield* Effect.timeoutOption(Fiber.await(fromClient), LAST_WORDS_MILLIS)
        yield* proxy.clientSettled
      })

    const onSignal = Effect.gen(function* () {
      yield* channel.shutdown("highwater was told to stop")
      yield* server.endInput
      yield* server.stop
      yield* Effect.timeoutOption(Fiber.await(fromServer), 200)
      yield* Effect.timeoutOption(answerTheRest("it was told to stop before the server answered"), 300)
    })

    return yield* untilExit.pipe(
      Effect.tapErrorTag("ChannelFailed", ({ event, detail }) =>
        Effect.zipRight(server.kill, recordEvent(wrapper, event, { reason: detail }))
      ),
      Effect.tapError((error) => answerTheRest(error.message)),
      Effect.tap(({ how }) => answerTheRest(`the server ${how} before it answered`)),
      Effect.map(({ status }) => (dismissed && status > 128 ? 0 : status)),
      // A fiber of its own, since a finalizer's timeouts could not interrupt anything.
      Effect.onInterrupt(() => Effect.flatMap(Effect.forkDaemon(Effect.interruptible(onSignal)), Fiber.await))
    )
  })
