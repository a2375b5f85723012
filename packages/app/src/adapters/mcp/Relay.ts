import * as Effect from "effect/Effect"
import type { AdmitOptions } from "../../gate/admit.js"
import type { Gate } from "../../gate/Gate.js"
import type { PinKeeper } from "../../gate/PinKeeper.js"
import type { Objection } from "../../model/Facts.js"
import type { Machine } from "../../model/Machine.js"
import type { Admit } from "./announced.js"
import type { Traffic } from "./Traffic.js"

/** What a batch of lines gives rise to. */
export interface Outbox {
  readonly toServer: Array<Buffer>
  readonly toClient: Array<Buffer>
  /** For stderr. */
  readonly notes: Array<string>
  /** The sessions of the calls that wait with no dialog to show them. */
  readonly waiting: Array<string>
}

/**
 * The handling of one line. The steps of a batch run together, so that their records share an fsync; their
 * deliveries then run in the order of the lines.
 */
export type Step<E = never> = Effect.Effect<Delivery, E>
export type Delivery = (outbox: Outbox) => void

/** What the proxy needs of whatever watches over the server. */
export interface Oversight {
  /** Nothing is forwarded until this succeeds. */
  readonly ready: Effect.Effect<void>
  readonly beforeResult: Effect.Effect<void>
  /** Why no call may be forwarded now. */
  readonly objection: () => Objection | undefined
  readonly signals: AdmitOptions["signals"]
}

/** What both directions of the proxy share. */
export interface Relay {
  readonly server: string
  readonly machine: Machine
  readonly gate: Gate
  readonly admit: Admit
  readonly pins: PinKeeper
  readonly oversight: Oversight
  readonly traffic: Traffic
  readonly notifyWaiting: (session: string) => Effect.Effect<void>
  /** Why the server will answer no more, once that is so. */
  gone: string | undefined
}
