/** Signing in to a remote server. The tokens are in the home, and never in a journal or a message. */

import { hash, randomUUID } from "node:crypto"
import { createServer } from "node:http"
import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import {
  auth,
  type AuthOptions,
  extractWWWAuthenticateParams,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type StoredOAuthClientInformation,
  type StoredOAuthTokens
} from "@modelcontextprotocol/client"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Redacted from "effect/Redacted"
import * as Runtime from "effect/Runtime"
import * as Scope from "effect/Scope"
import { DurableFile, SessionId, SessionLock } from "highwater/state"
import { readNote } from "../../../host/notes.js"
import { asError, Failed, type Failure } from "../../../model/causes.js"
import { field, parseJson, textField } from "../../../model/json.js"
import { clipped } from "../../../model/printable.js"
import type { Tokens } from "../Server.js"
import { describeError, readBody, request } from "./http.js"

interface Account {
  readonly redirectUrl: string
  client?: StoredOAuthClientInformation | undefined
  /** Set if the person gave the client, and highwater did not register it. */
  readonly isGiven?: boolean
  readonly hasFixedPort?: boolean
  discovery?: OAuthDiscoveryState | undefined
  tokens?: StoredOAuthTokens | undefined
  expiresAt?: number | undefined
}

export interface SignInOptions {
  /** A client that is registered already, or the URL of a client's metadata document. */
  readonly clientId?: string | undefined
  readonly clientSecret?: Redacted.Redacted | undefined
  /** On loopback. Without it, any free port is taken. */
  readonly redirectUrl?: string | undefined
  /** Asked for in place of those that the server names. */
  readonly onlyScopes?: string | undefined
  readonly moreScopes?: string | undefined
}

const isAccount = (value: unknown): value is Account => textField(value, "redirectUrl") !== undefined

const SIGN_IN_MINUTES = 5
const REQUEST_MILLIS = 20_000

const keyOf = (url: URL): SessionId => SessionId(hash("sha256", url.href).slice(0, 32))
const pathOf = (home: string, url: URL): string => Path.join(home, "oauth", `${keyOf(url)}.json`)

/** The SDK's own fetch knows no proxy. Its errors may quote a server's body, so only their codes are passed on. */
const fetchFn = async (url: string | URL, init: RequestInit = {}): Promise<Response> => {
  const body = typeof init.body === "string" || init.body instanceof URLSearchParams ? String(init.body) : undefined
  const response = await request(new URL(url), {
    method: init.method,
    headers: [...new Headers(init.headers)],
    body,
    signal: AbortSignal.timeout(REQUEST_MILLIS)
  })
  return new Response((await readBody(response, 1024 * 1024)) || null, {
    status: response.status,
    headers: [...response.headers]
  })
}

const providerFor = (
  account: Account,
  flow: { state?: string; verifier?: string; address?: URL }
): OAuthClientProvider => ({
  redirectUrl: account.redirectUrl,
  clientMetadata: {
    client_name: "highwater",
    redirect_uris: [account.redirectUrl],
    grant_types: ["authorization_code", "refresh_token"],
    response_types: ["code"],
    token_endpoint_auth_method: "none"
  },
  // Its warnings are for programmers, and may quote a server's body.
  sdkLogger: { warn: () => {} },
  state: () => flow.state ?? randomUUID(),
  clientInformation: () => account.client,
  // Without this, the SDK refuses another issuer than a given client's own, and registers no client in its place.
  ...(account.isGiven && account.client?.issuer !== undefined
    ? {}
    : { saveClientInformation: (client) => void (account.client = client) }),
  discoveryState: () => account.discovery,
  saveDiscoveryState: (discovery) => void (account.discovery = discovery),
  tokens: () => account.tokens,
  saveTokens: (tokens) => {
    account.tokens = tokens
    account.expiresAt = tokens.expires_in === undefined ? undefined : Date.now() + tokens.expires_in * 900
  },
  redirectToAuthorization: (address) => void (flow.address = address),
  saveCodeVerifier: (verifier) => void (flow.verifier = verifier),
  codeVerifier: () => flow.verifier ?? ""
})

const authorize = (provider: OAuthClientProvider, options: AuthOptions): Effect.Effect<unknown, Failed> =>
  Effect.tryPromise({
    try: () => auth(provider, { ...options, fetchFn }),
    catch: (error) =>
      new Failed({
        message: `the sign-in failed: ${clipped(textField(error, "code") ?? (error instanceof TypeError ? `it ${describeError(error)}` : asError(error).message.replace(/(Raw body|: [{<]).*/s, "")), 200)}`
      })
  })

const accounts = (home: string, url: URL) =>
  Effect.gen(function* () {
    const [fs, path] = [yield* FileSystem.FileSystem, pathOf(home, url)]
    const lock = yield* SessionLock.makeFileSystem(Path.join(home, "locks", "_oauth"), { timeout: 3 * REQUEST_MILLIS })
    return {
      locked: lock.withLock(keyOf(url)),
      read: Effect.map(
        Effect.map(readNote(fs, path), (text = "") => parseJson(text)),
        (stored) => (isAccount(stored) ? stored : undefined)
      ),
      write: (account: Account) => DurableFile.replace(fs, path, Buffer.from(`${JSON.stringify(account)}\n`))
    }
  })

/** A refresh token may work only once, so all wrappers refresh under one lock, and each looks first whether another has. */
export const storedTokens = (
  home: string,
  url: URL,
  signIn: string
): Effect.Effect<Tokens, never, FileSystem.FileSystem | Scope.Scope> =>
  Effect.gen(function* () {
    const { locked, read, write } = yield* accounts(home, url)
    const run = Runtime.runPromise(yield* Effect.runtime())
    const renew = (stale: string | undefined): Effect.Effect<string | undefined> =>
      Effect.gen(function* () {
        const account = yield* read
        if (account?.tokens?.access_token === stale && account?.tokens?.refresh_token !== undefined) {
          yield* authorize(providerFor(account, {}), { serverUrl: url })
          yield* write(account)
        }
        return account?.tokens?.access_token === stale ? undefined : account?.tokens?.access_token
      }).pipe(
        locked,
        Effect.catchAll(({ message }) => Effect.as(Effect.logWarning(message), undefined))
      )
    const current = Effect.flatMap(read, (account) => {
      const token = account?.tokens?.access_token
      return Date.now() > (account?.expiresAt ?? Infinity)
        ? Effect.map(renew(token), (renewed) => renewed ?? token)
        : Effect.succeed(token)
    })
    return {
      signIn,
      current: () => run(current),
      renew: (stale) => (stale === undefined ? run(current) : run(renew(stale)))
    }
  })

/** Listens for the browser. A visit without our `state` is turned away, and the wait goes on. */
const awaitBrowser = (state: string, fixedUrl: string | undefined) =>
  Effect.gen(function* () {
    const fixed = fixedUrl === undefined ? undefined : new URL(fixedUrl)
    const [port, host] = [fixed ? Number(fixed.port || 80) : 0, fixed?.hostname === "[::1]" ? "::1" : "127.0.0.1"]
    const answer = yield* Deferred.make<URLSearchParams>()
    const server = createServer((incoming, response) => {
      const query = new URLSearchParams(incoming.url?.replace(/^[^?]*/, ""))
      const isOurs = query.get("state") === state
      response.writeHead(isOurs ? 200 : 400, { "content-type": "text/plain", connection: "close" })
      response.end(
        isOurs
          ? "You can close this page and go back to the terminal.\n"
          : "This is not the sign-in that highwater started.\n",
        () => isOurs && Deferred.unsafeDone(answer, Exit.succeed(query))
      )
    })
    yield* Effect.addFinalizer(() => Effect.sync(() => server.close().closeAllConnections()))
    yield* Effect.async<void, Failed>(
      (resume) =>
        void server
          .on("error", ({ message }) => resume(new Failed({ message: `cannot wait for the browser: ${message}` })))
          .listen(port, host, () => resume(Effect.void))
    )
    return {
      redirectUrl: fixedUrl ?? `http://127.0.0.1:${String(field(server.address(), "port"))}/callback`,
      answer: Deferred.await(answer)
    }
  })

/** A client that was given once serves later sign-ins too, so that asking for another scope needs no more flags. */
const clientFor = (
  { clientId, clientSecret, redirectUrl }: SignInOptions,
  stored: Account | undefined
): Pick<Account, "client"> & Pick<SignInOptions, "redirectUrl"> => {
  const before =
    stored?.isGiven && (clientId ?? stored.client?.client_id) === stored.client?.client_id ? stored : undefined
  const id = clientId ?? before?.client?.client_id
  const secret = clientSecret && { client_secret: Redacted.value(clientSecret) }
  return {
    client: id === undefined ? undefined : { ...before?.client, client_id: id, ...secret },
    redirectUrl: redirectUrl ?? (before?.hasFixedPort ? before.redirectUrl : undefined)
  }
}

/** Adds what the person can do about a client that is missing or was refused. */
const withRemedy =
  (account: Account) =>
  (failure: Failed): Failed => {
    const metadata = account.discovery?.authorizationServerMetadata
    if (account.client === undefined && account.discovery !== undefined) {
      const cause =
        metadata !== undefined && metadata.registration_endpoint === undefined
          ? "this server does not let highwater register itself"
          : failure.message
      return new Failed({
        message: `${cause}. Register a client there and give it with --client-id, adding --client-secret-env and --callback-port if it has a secret or a fixed port`
      })
    }
    const [own, found] = [account.client?.issuer, metadata?.issuer].map((issuer) => issuer?.replace(/\/$/, ""))
    if (own !== undefined && found !== undefined && own !== found)
      return new Failed({
        message:
          "this server now signs in through another issuer than the one where your OAuth client is registered; run `highwater logout`, and sign in again with a --client-id from the new issuer"
      })
    return account.isGiven && /(invalid|unauthorized)_client/.test(failure.message)
      ? new Failed({ message: `${failure.message}. Check --client-id, and give its secret with --client-secret-env` })
      : failure
  }

/** A given client comes before registration, as MCP's authorization specification orders them. */
export const signIn = (
  home: string,
  url: URL,
  given: SignInOptions,
  show: (address: URL) => Effect.Effect<void, Failure>
): Effect.Effect<void, Failure, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const { locked, read, write } = yield* accounts(home, url)
    const { client, redirectUrl: fixedUrl } = clientFor(given, yield* read)
    if (client === undefined && given.clientSecret !== undefined)
      return yield* new Failed({ message: "a client's secret needs --client-id" })
    const flow: Parameters<typeof providerFor>[1] = { state: randomUUID() }
    const { redirectUrl, answer } = yield* awaitBrowser(flow.state ?? "", fixedUrl)
    const account: Account = { redirectUrl, client, isGiven: client !== undefined }
    const provider = providerFor(account, flow)
    const ping = {
      method: "POST",
      headers: { "content-type": "application/json", accept: "application/json, text/event-stream" },
      body: '{"jsonrpc":"2.0","id":0,"method":"ping"}'
    }
    const challenge = yield* Effect.tryPromise({
      try: async () => extractWWWAuthenticateParams(await fetchFn(url, ping)),
      catch: (error) => new Failed({ message: `the server at ${url.host} ${describeError(error)}` })
    })
    const options = {
      serverUrl: url,
      resourceMetadataUrl: challenge.resourceMetadataUrl,
      scope: [given.onlyScopes ?? challenge.scope, given.moreScopes].filter(Boolean).join(" ") || undefined
    }
    yield* Effect.mapError(authorize(provider, options), withRemedy(account))
    if (flow.address === undefined || !/^https?:$/.test(flow.address.protocol))
      return yield* new Failed({ message: "the server gave no web address to sign in at" })
    yield* show(flow.address)
    const query = yield* Effect.timeoutFail(answer, {
      duration: SIGN_IN_MINUTES * 60_000,
      onTimeout: () => new Failed({ message: `nobody signed in within ${SIGN_IN_MINUTES} minutes` })
    })
    const authorizationCode = query.get("code")
    if (authorizationCode === null)
      return yield* new Failed({
        message: `the sign-in was refused: ${clipped(query.get("error") ?? "no code came back")}`
      })
    yield* Effect.mapError(
      authorize(provider, { ...options, authorizationCode, iss: query.get("iss") ?? undefined }),
      withRemedy(account)
    )
    yield* locked(write({ ...account, hasFixedPort: fixedUrl !== undefined }))
  }).pipe(Effect.scoped)

/** Whether there was anything to forget. */
export const signOut = (home: string, url: URL): Effect.Effect<boolean, Failure, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const [fs, { locked }] = [yield* FileSystem.FileSystem, yield* accounts(home, url)]
    return yield* locked(
      Effect.catchIf(Effect.as(fs.remove(pathOf(home, url)), true), DurableFile.isNotFound, () => Effect.succeed(false))
    )
  }).pipe(Effect.scoped)
