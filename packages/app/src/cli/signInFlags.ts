/** Which client `login` signs in as: that of its flags, or else that of the server's entry in a config. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import type { SignInOptions } from "../adapters/mcp/remote/oauth.js"
import { CurrentMachine } from "../host/CurrentMachine.js"
import { type Carried, signInOf } from "../setup/carried.js"
import { readConfigs, serversIn } from "../setup/configFiles.js"
import { flagOf } from "../setup/entries.js"
import { urlOf } from "../setup/wrapping.js"
import { WrongCall } from "./Error.js"
import { variable } from "./Locations.js"

interface SignInFlags {
  readonly scope?: string
  readonly clientId?: string
  readonly clientSecretEnv?: string
  readonly callbackPort?: number
  readonly redirectUri?: string
}

/** Cursor's is fixed, so a client that was registered for Cursor has it. */
const CURSOR_PORT = 8787

const settingsFor = (url: URL): Effect.Effect<Carried, never, FileSystem.FileSystem> =>
  Effect.map(readConfigs(), ({ configs }) => {
    const found = configs.flatMap((config) =>
      serversIn(config).flatMap((entry) => {
        const address = flagOf(entry, "--url") ?? urlOf(entry) ?? ""
        return URL.canParse(address) && new URL(address).href === url.href ? (signInOf(entry) ?? []) : []
      })
    )
    return found.find(({ oauth, auth }) => oauth ?? auth) ?? {}
  })

/** A setting that is one variable, in any client's spelling, gives that variable's value. */
const expanded = (setting: string | undefined, flag: string): Effect.Effect<string | undefined, WrongCall> =>
  Effect.gen(function* () {
    const [, braced, fallback, name = braced] = /^\$(?:\{(?:env:)?(\w+)(?::-(.*))?\}|(\w+))$/.exec(setting ?? "") ?? []
    const value = name === undefined ? setting : (yield* CurrentMachine).environment[name] || fallback
    if (name === undefined ? !setting?.includes("${") : value !== undefined) return value
    const what = name === undefined ? "a value that only its client knows" : `the variable ${name}, which is not set`
    return yield* new WrongCall({ message: `the server's entry names ${what}; give it with ${flag}` })
  })

const secretIn = (name: string): Effect.Effect<string, WrongCall> =>
  Effect.filterOrFail(
    variable(name),
    (value) => value !== undefined,
    // The name is not repeated, since it may be the secret itself.
    () => new WrongCall({ message: "--client-secret-env takes the name of a variable that is set" })
  )

const onLoopback = (address: string | undefined): Effect.Effect<string | undefined, WrongCall> =>
  address === undefined ||
  (/^http:\/\/(localhost|127\.0\.0\.1|\[::1\]):[1-9]\d*(\/[^#]*)?$/.test(address) && URL.canParse(address))
    ? Effect.succeed(address)
    : new WrongCall({
        message:
          "the browser can come back only to http://localhost, 127.0.0.1 or [::1], on a port from 1 to 65535; give one with --callback-port or --redirect-uri"
      })

const callbackAt = (port: number | undefined): string | undefined =>
  port === undefined ? undefined : `http://localhost:${port}/callback`

export const signInFrom = (
  flags: SignInFlags,
  url: URL
): Effect.Effect<SignInOptions, WrongCall, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    if (flags.callbackPort !== undefined && flags.redirectUri !== undefined)
      return yield* new WrongCall({ message: "give --callback-port or --redirect-uri, and not both" })
    if (flags.clientId === "") return yield* new WrongCall({ message: "--client-id is empty" })
    const settings = yield* settingsFor(url)
    const scopes = settings.oauth?.scopes ?? settings.auth?.scopes
    const configuredId = expanded(settings.oauth?.clientId ?? settings.auth?.CLIENT_ID, "--client-id")
    const clientId = flags.clientId ?? (yield* configuredId)
    // An entry's secret and address belong to its own client.
    const isAnother = ((yield* Effect.orElseSucceed(configuredId, () => undefined)) ?? clientId) !== clientId
    const { oauth, auth }: Carried = isAnother ? {} : settings
    const secret = yield* flags.clientSecretEnv === undefined
      ? expanded(oauth?.clientSecret ?? auth?.CLIENT_SECRET, "--client-secret-env")
      : secretIn(flags.clientSecretEnv)
    const configuredUrl = oauth?.redirectUri ?? callbackAt(auth === undefined ? oauth?.callbackPort : CURSOR_PORT)
    return {
      clientId,
      clientSecret: secret === undefined ? undefined : Redacted.make(secret),
      redirectUrl: yield* onLoopback(flags.redirectUri ?? callbackAt(flags.callbackPort) ?? configuredUrl),
      onlyScopes: scopes === undefined ? undefined : Arr.ensure(scopes).join(" "),
      moreScopes: flags.scope
    }
  })
