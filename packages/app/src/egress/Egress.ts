/** What decides on the connections and the requests that leave a sandbox. */

import type { SecureContext } from "node:tls"
import type * as Effect from "effect/Effect"
import type { Failure } from "../model/causes.js"
import type { Environment } from "../model/Machine.js"

/** `host` is as `readHost` gives it. */
export interface Endpoint {
  readonly host: string
  readonly port: number
}

export type Destination = Endpoint | { readonly socket: string }

export type Header = readonly [name: string, value: string]

export interface Request {
  readonly method: string
  /** With its query. */
  readonly path: string
  readonly headers: ReadonlyArray<Header>
  readonly isSecure: boolean
  readonly isWebSocket: boolean
  readonly hasBody: boolean
  /** Undefined if it is too long to look at, or was cut short. */
  readonly body: Effect.Effect<Buffer | undefined>
}

/** The command has been told `why` already. */
export interface Refusal {
  readonly _tag: "Refusal"
  readonly why: string
}

export interface Passage {
  readonly _tag: "Passage"
  /** Asked before any more is sent. */
  readonly mayGoOn: () => boolean
  /** For a request: the headers that it goes on with, if those are not its own. */
  readonly headers?: ReadonlyArray<Header> | undefined
  /** The lent values that its answer must not show. */
  readonly hidden?: ReadonlyArray<string> | undefined
  /** For a request that was left without its key: the verdict on it with the key, should the server want one. */
  readonly withKey?: Effect.Effect<Refusal | Passage> | undefined
}

/** Nothing is decided yet, since each request will be. */
export interface Inspection {
  readonly _tag: "Inspection"
  /** Ours for that host. */
  readonly certificate: Effect.Effect<SecureContext, Failure>
  readonly judge: (request: Request) => Effect.Effect<Refusal | Passage>
  /** For when the program has turned that certificate down, or speaks no HTTP/1. */
  readonly cannotRead: Effect.Effect<void>
}

export type Admission = Refusal | Passage | Inspection

/** The command that makes a connection. */
export interface Caller {
  /** No name is looked up before this has said yes. */
  readonly admit: (to: Destination) => Effect.Effect<Admission>
  readonly tell: (line: string) => void
  /** The client's variables, which may name a proxy of the person's. */
  readonly environment: Environment
  /** The URLs of those that their tools' own settings name. */
  readonly proxies: Effect.Effect<ReadonlyArray<string>>
  /** The authorities that the person trusts. */
  readonly roots: Effect.Effect<SecureContext, Failure>
}

/** Finds the token of the command that a connection comes from, which may take some milliseconds. */
export type Origin = () => string | undefined

export interface Egress {
  /** Undefined if no command runs. */
  readonly callerOf: (origin: Origin) => Caller | undefined
  /** For a back end that cannot decide each connection to `localhost:PORT` or a socket, and settles those beforehand. */
  readonly mayReach: (place: string, ownPorts: ReadonlyArray<number>, token: string) => Effect.Effect<boolean, Failure>
}
