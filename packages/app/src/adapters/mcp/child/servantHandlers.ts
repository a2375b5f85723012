/** What the host does with a servant's frames. */

import * as Effect from "effect/Effect"
import { type Handlers, Payload, type Session, type Wire } from "highwater/control"
import type { Label } from "highwater/state"
import type { Gate } from "../../../gate/Gate.js"
import { clipped } from "../../../model/printable.js"
import type { Traffic } from "../Traffic.js"

export const HEARTBEAT_MILLIS = 2000
const BEATS_MISSED = 3
const SIGNAL_SECONDS = 5

export interface Wrapper {
  readonly server: string
  readonly gate: Gate
  readonly traffic: Traffic
}

/** Nothing waits on these records, so a failure to write one is only reported. */
export const recordEvent = (
  { gate, server }: Wrapper,
  event: string,
  detail: { readonly reason?: string; readonly payload?: unknown } = {}
): Effect.Effect<void> => {
  const payload = detail.payload === undefined ? undefined : Buffer.from(JSON.stringify(detail.payload))
  return Effect.catchAll(
    Effect.asVoid(gate.observe({ type: "control", server, event, reason: detail.reason }, { payload })),
    (error) => Effect.logWarning(`the control channel's ${event} was not recorded: ${error.message}`)
  )
}

/** Gives the servant the chain's head to keep. */
export const sendAnchor = ({ gate }: Wrapper, session: Session, re?: string): Effect.Effect<void> =>
  gate.head.pipe(
    Effect.flatMap((head) =>
      session.send("audit.anchor", { seq: head?.record.seq ?? 0, head: head?.hash ?? "" }, { re })
    ),
    Effect.ignore
  )

/** Serves a servant until its channel ends, and records each stretch of missed heartbeats once. */
export const serveServant = (wrapper: Wrapper, session: Session): ReturnType<typeof session.serve<never, never>> => {
  const { gate, server, traffic } = wrapper
  let quietBeats = 0

  const raise = (label: Label) =>
    Effect.suspend(() => {
      traffic.raiseAll(label)
      const entry = { type: "raise", server, reason: `a label from the server ${server}` }
      return gate.observe(entry, { label, sessions: traffic.inFlight().sessions, during: traffic.onlyCall })
    })
  const recordFrame = ({ type, payload }: Wire.Envelope): Effect.Effect<void> => recordEvent(wrapper, type, { payload })

  const handlers: Handlers = {
    heartbeat: () => Effect.sync(() => (quietBeats = 0)),
    "label.raise": ({ id: re, payload }) =>
      Effect.flatMap(Payload.decode("label.raise", payload), raise).pipe(
        Effect.matchEffect({
          onSuccess: (state) => session.send("label.raised", state, { re }),
          onFailure: (error) => session.send("error", { error: error.message, type: "label.raise" }, { re })
        }),
        Effect.ignore
      ),
    // Only a request is answered: two peers that each echoed an anchor would never stop.
    "audit.anchor": (frame) =>
      Effect.zipRight(
        recordFrame(frame),
        frame.id === undefined ? Effect.void : sendAnchor(wrapper, session, frame.id)
      ),
    "credential.event": recordFrame,
    "egress.state": recordFrame
  }

  const watchHeartbeats = Effect.suspend(() =>
    ++quietBeats === BEATS_MISSED
      ? recordEvent(wrapper, "heartbeat.missed", { reason: "the servant's heartbeats have stopped" })
      : Effect.void
  ).pipe(Effect.delay(HEARTBEAT_MILLIS), Effect.forever)

  return Effect.raceFirst(session.serve(handlers), watchHeartbeats)
}

/** Fails with the reason unless every signal is reported, in time, as passing. */
export const evaluateSignals = (session: Session, ids: ReadonlyArray<string>): Effect.Effect<void, string> =>
  session.request("signal.evaluate", { ids }).pipe(
    Effect.flatMap(({ payload }) => Payload.decode("signal.result", payload)),
    Effect.mapError(({ message }) => message),
    Effect.timeoutFail({
      duration: SIGNAL_SECONDS * 1000,
      onTimeout: () => `the servant did not answer in ${SIGNAL_SECONDS} s`
    }),
    Effect.flatMap(({ results }) => {
      const failures = ids.flatMap((id) => {
        const statuses = results.filter((result) => result.id === id).map(({ status }) => status)
        const status = statuses.length === 0 ? "no answer" : statuses.find((each) => each !== "pass")
        return status === undefined ? [] : [`${clipped(id)} gave ${status}`]
      })
      return failures.length === 0 ? Effect.void : Effect.fail(failures.join(", "))
    })
  )
