import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import type { Connection } from "highwater/control"

export interface Ending {
  readonly status: number
  /** Such as "exited with status 3". */
  readonly how: string
}

/** The tokens of an OAuth sign-in. */
export interface Tokens {
  /** The command that signs in. */
  readonly signIn: string
  readonly current: () => Promise<string | undefined>
  /** Another token than the one that was just refused, if there is one. */
  readonly renew: (stale: string | undefined) => Promise<string | undefined>
}

/** Headers that a command prints. */
export interface FreshHeaders {
  readonly current: () => Promise<Headers>
  /** Runs the command again, unless that was done since these were given. */
  readonly renew: (stale: Headers) => Promise<Headers>
}

export interface HeadersHelper {
  /** A line for the shell. */
  readonly command: string
  readonly server: string
  readonly directory: string | undefined
  readonly withoutCredentials: boolean | undefined
}

export interface Remote {
  readonly helper?: HeadersHelper | undefined
  readonly freshHeaders?: FreshHeaders | undefined
  /** Unless it is "sse", Streamable HTTP is tried first. */
  readonly transport?: "sse" | "auto" | undefined
  readonly tokens?: Tokens | undefined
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
