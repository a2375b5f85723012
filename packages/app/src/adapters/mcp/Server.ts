import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import type { Connection } from "highwater/control"

export interface Ending {
  readonly status: number
  /** Such as "exited with status 3". */
  readonly how: string
}

export interface Remote {
  readonly url: URL
  readonly headers: ReadonlyArray<readonly [name: string, value: Redacted.Redacted]>
}

/** The guarded server, as a child process or at a URL. It ends with its scope. */
export interface Server extends Pick<Connection.Connection, "read" | "write"> {
  /** Tells it that nothing more will come. */
  readonly endInput: Effect.Effect<void>
  readonly exited: Effect.Effect<Ending>
  /** Asks it and all that it started to end, and soon makes them. */
  readonly stop: Effect.Effect<void>
  readonly kill: Effect.Effect<void>
}
