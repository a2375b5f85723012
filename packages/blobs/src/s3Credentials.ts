/** The keys that sign a request, and where fresh ones come from. */

import * as FileSystem from "@effect/platform/FileSystem"
import * as Schema from "@effect/schema/Schema"
import * as Config from "effect/Config"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"

export interface Credentials {
  readonly accessKeyId: string
  readonly secretAccessKey: Redacted.Redacted
  readonly sessionToken?: Redacted.Redacted | undefined
}

/** The first of these variables that is set and not empty. */
export const variable = (...names: ReadonlyArray<string>): Effect.Effect<string | undefined, Error> =>
  Effect.mapBoth(
    Config.all(names.map((name) => Config.orElse(Config.nonEmptyString(name), () => Config.succeed(undefined)))),
    {
      onSuccess: (values) => values.find((value) => value !== undefined),
      onFailure: ({ message }) => new Error(message)
    }
  )

const Served = Schema.Struct({
  AccessKeyId: Schema.String,
  SecretAccessKey: Schema.String,
  Token: Schema.optional(Schema.String)
})

const RELATIVE_URI = "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"
const FULL_URI = "AWS_CONTAINER_CREDENTIALS_FULL_URI"
const ECS_AGENT = "http://169.254.170.2"

/** The protocol by which ECS, EKS and local helpers hand out temporary keys. */
const fromEndpoint = (name: string, address: string): Effect.Effect<Credentials, Error, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const file = yield* variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")
    const authorization =
      file === undefined
        ? yield* variable("AWS_CONTAINER_AUTHORIZATION_TOKEN")
        : (yield* (yield* FileSystem.FileSystem).readFileString(file)).trim()
    const served = yield* Effect.tryPromise(async (signal) => {
      const response = await fetch(address, {
        signal,
        redirect: "error",
        headers: authorization ? { authorization } : {}
      })
      return Schema.decodeUnknownSync(Served)(await response.json())
    }).pipe(
      Effect.timeout("10 seconds"),
      // The decoder's own message would quote the keys.
      Effect.mapError(() => new Error(`${name} gave no credentials`))
    )
    return {
      accessKeyId: served.AccessKeyId,
      secretAccessKey: Redacted.make(served.SecretAccessKey),
      sessionToken: served.Token === undefined ? undefined : Redacted.make(served.Token)
    }
  })

/** Each run reads them anew. */
export const fromVariables: Effect.Effect<Credentials, Error, FileSystem.FileSystem> = Effect.gen(function* () {
  const [accessKeyId, secret, token] = yield* Effect.forEach(
    ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"],
    (name) => variable(name)
  )
  if (accessKeyId !== undefined && secret !== undefined)
    return {
      accessKeyId,
      secretAccessKey: Redacted.make(secret),
      sessionToken: token === undefined ? undefined : Redacted.make(token)
    }
  const [path, address] = yield* Effect.all([variable(RELATIVE_URI), variable(FULL_URI)])
  // Only a slash ends the host: "@a.example" or ".a.example" would name another.
  if (path?.startsWith("/") === false)
    return yield* Effect.fail(new Error(`${RELATIVE_URI} must be a path that starts with /`))
  if (path !== undefined) return yield* fromEndpoint(RELATIVE_URI, `${ECS_AGENT}${path}`)
  if (address !== undefined) return yield* fromEndpoint(FULL_URI, address)
  return yield* Effect.fail(
    new Error(`AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY must be set, or ${RELATIVE_URI} or ${FULL_URI}`)
  )
})
