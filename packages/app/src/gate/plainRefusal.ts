/** A refusal for a program's own user, who has no terminal to run highwater in. */

import * as Effect from "effect/Effect"
import { callName } from "../model/Call.js"
import type { Gate } from "./Gate.js"
import { describeProvenance, type Provenance } from "./provenance.js"
import { causeOfRaise, Refused } from "./Refused.js"

export interface PlainRefusal extends Pick<Refused, "verdict" | "reason" | "call"> {
  readonly approval: string | undefined
  readonly destination: string | undefined
  readonly destinations: ReadonlyArray<Provenance>
  readonly raisedBy: ReadonlyArray<string>
}

export const plainRefusal = ({
  verdict,
  reason,
  approval,
  call,
  destinations = [],
  raisedBy
}: Refused): PlainRefusal => ({
  verdict,
  reason,
  approval,
  call,
  destination: destinations[0]?.destination,
  destinations,
  raisedBy: [
    ...new Set(raisedBy.map((record) => (record.method === undefined ? causeOfRaise(record) : callName(record))))
  ]
})

export const plainWording = ({ call, reason, approval, destinations, raisedBy }: PlainRefusal): string =>
  [
    `The call ${call} was not made: ${reason}.`,
    describeProvenance(destinations),
    raisedBy.length === 0 ? "" : `The session was raised by ${raisedBy.join(" and ")}.`,
    approval === undefined ? "It cannot be approved." : `It waits for a person's approval (${approval}).`
  ]
    .filter(Boolean)
    .join(" ")

/** If the attempt asks, it is approved in this person's name and made again. */
export const approvedBy = <A, E, R>(
  gate: Gate,
  by: string | undefined,
  attempt: Effect.Effect<A, E, R>
): Effect.Effect<A, E | Effect.Effect.Error<ReturnType<Gate["approve"]>>, R> =>
  by === undefined
    ? attempt
    : Effect.catchAll(attempt, (error) =>
        error instanceof Refused && error.approval !== undefined
          ? Effect.zipRight(gate.approve(error, { by }), attempt)
          : Effect.fail(error)
      )
