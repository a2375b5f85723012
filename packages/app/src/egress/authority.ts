/** The certificate authority under which highwater ends TLS. Its key lies in the home, and only sandboxes trust it. */

import * as Path from "node:path"
import { createSecureContext, type SecureContext } from "node:tls"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { Recent } from "../host/watch/Recent.js"
import { remember } from "../host/watch/Workspace.js"
import { createOnce, KeyError, keyError } from "../journal/signingKey.js"
import { asFailed, type Failed } from "../model/causes.js"
import type { Identity } from "./certificates.js"

type Loading<A> = Effect.Effect<A, KeyError | Failed, FileSystem.FileSystem>

const making = <A>(make: (library: typeof import("./certificates.js"), now: number) => Promise<A>) =>
  Effect.flatMap(Clock.currentTimeMillis, (now) =>
    Effect.tryPromise({ try: async () => make(await import("./certificates.js"), now), catch: asFailed })
  )

const BOTH =
  /^(-----BEGIN PRIVATE KEY-----[^-]+-----END PRIVATE KEY-----\s+)(-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----\s*)$/

/** It is made at first use. */
export const authorityOf = (home: string): Loading<Identity> =>
  remember(
    ["authority", home],
    Effect.gen(function* () {
      const [fs, path] = [yield* FileSystem.FileSystem, Path.join(home, "authority.key")]
      if (!(yield* Effect.mapError(fs.exists(path), keyError(path)))) {
        const made = yield* making(({ makeAuthority }, now) => makeAuthority(now))
        yield* Effect.mapError(createOnce(fs, path, Buffer.from(made.key + made.cert)), keyError(path))
      }
      const [, key, cert] = BOTH.exec(yield* Effect.mapError(fs.readFileString(path), keyError(path))) ?? []
      return key === undefined || cert === undefined
        ? yield* new KeyError({ path, detail: "it is damaged, so remove it to get a new one" })
        : { key, cert }
    })
  )

const issued = new Recent<Effect.Effect<SecureContext, Failed>>(256)

/** An install opens many connections at once, and they share one. */
export const certificateFor = (home: string, host: string): Loading<SecureContext> =>
  Effect.gen(function* () {
    const authority = yield* authorityOf(home)
    const [name, make] = [
      host + authority.cert,
      making(({ makeCertificate }, now) => makeCertificate(authority, host, now).then(createSecureContext))
    ]
    return yield* issued.get(name) ?? issued.set(name, yield* Effect.cachedWithTTL(make, "1 day"))
  })
