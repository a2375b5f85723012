/** No error here repeats what it was given: a URL or a header may hold a credential. */

import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import type { Remote } from "../adapters/mcp/Server.js"
import { CurrentMachine } from "../host/CurrentMachine.js"
import { readCarried } from "../setup/carried.js"
import { WrongCall } from "./Error.js"
import { variable } from "./Locations.js"

export interface RemoteFlags {
  readonly url?: string
  readonly header?: ReadonlyArray<string>
  readonly headerEnv?: ReadonlyArray<string>
  readonly optionalHeaderEnv?: ReadonlyArray<string>
  readonly bearerEnv?: string
  readonly transport?: "sse" | "auto"
  readonly headersHelper?: string
  readonly entryEnv?: string
  readonly headersDir?: string
  readonly withholdCredentials?: boolean
}

type Header = readonly [string, Redacted.Redacted]

const wrong = (message: string): WrongCall => new WrongCall({ message })

const checked = (name: string, value: string): Effect.Effect<Header, WrongCall> =>
  /^[\t\x20-\x7e\x80-\xff]*$/.test(value.trim())
    ? Effect.succeed([name, Redacted.make(value.trim())])
    : wrong(`the value of the header ${name} holds a line break, or another character that no header can`)

const fromText = (text: string): Effect.Effect<Header, WrongCall> => {
  const [, name, value = ""] = /^([\w!#$%&'*+.^`|~-]+):(.*)$/s.exec(text) ?? []
  return name === undefined ? wrong("--header takes 'Name: value'") : checked(name, value)
}

const fromVariable = (text: string, prefix = ""): Effect.Effect<Header, WrongCall> =>
  Effect.gen(function* () {
    const [, name, source = ""] = /^([\w!#$%&'*+.^`|~-]+)=([a-z_]\w*)$/i.exec(text) ?? []
    if (name === undefined) return yield* wrong("--header-env takes Name=VARIABLE")
    const value = yield* variable(source)
    return yield* value === undefined
      ? wrong(`the variable ${source}, for the header ${name}, is not set`)
      : checked(name, prefix + value)
  })

const variableIn = (text: string): string => text.slice(text.indexOf("=") + 1)

export const parseServerUrl = (url: string): Effect.Effect<URL, WrongCall> => {
  const parsed = /^https?:\/\//i.test(url) && URL.canParse(url) ? new URL(url) : undefined
  if (parsed === undefined) return wrong("--url takes a URL that starts with https:// or http://")
  return parsed.username === "" && parsed.password === ""
    ? Effect.succeed(parsed)
    : wrong("--url takes no user or password; use --header-env")
}

const helperCommand = ({ headersHelper, entryEnv }: RemoteFlags): Effect.Effect<string | undefined, WrongCall> =>
  Effect.gen(function* () {
    if (entryEnv === undefined) return headersHelper
    const carried = readCarried(yield* variable(entryEnv))
    if (carried === undefined) return yield* wrong(`the variable ${entryEnv} does not hold what init wrote there`)
    return headersHelper ?? carried.headersHelper
  })

/** `server` is the name that a headers helper is told. */
export const remoteFrom = (flags: RemoteFlags, server: string): Effect.Effect<Remote | undefined, WrongCall> =>
  Effect.gen(function* () {
    const { url, header = [], headerEnv = [], optionalHeaderEnv = [], bearerEnv, transport } = flags
    const { environment } = yield* CurrentMachine
    const headers = [
      ...header.map(fromText),
      // A variable that is set and empty sends no header, as in the clients.
      ...headerEnv.filter((text) => environment[variableIn(text)] !== "").map((text) => fromVariable(text)),
      ...optionalHeaderEnv.filter((text) => environment[variableIn(text)]?.trim()).map((text) => fromVariable(text)),
      ...(bearerEnv === undefined ? [] : [fromVariable(`Authorization=${bearerEnv}`, "Bearer ")])
    ]
    const command = yield* helperCommand(flags)
    if (url === undefined)
      return headers.length === 0 && command === undefined ? undefined : yield* wrong("a header needs --url")
    const { headersDir: directory, withholdCredentials: withoutCredentials } = flags
    const helper = command === undefined ? undefined : { command, server, directory, withoutCredentials }
    return { url: yield* parseServerUrl(url), headers: yield* Effect.all(headers), transport, helper }
  })
