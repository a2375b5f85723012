/** MCP over Streamable HTTP, or over the older SSE transport. Messages pass as text, so no number is rounded. */

import { setTimeout as sleep } from "node:timers/promises"
import * as Redacted from "effect/Redacted"
import type { RequestInit, Response } from "undici"
import { parseJson } from "../../../model/json.js"
import type { Remote } from "../Server.js"
import { describeStatus, type Position, readBody, readEvents, RemoteFailure, request, typeOf } from "./http.js"

export interface Hooks {
  readonly maxMessage: number
  /** Each message from the server. */
  readonly receive: (text: string) => void
  readonly room: () => Promise<unknown>
  readonly warn: (text: string) => void
  /** The stream that carries every answer has ended. */
  readonly onLost: () => void
}

export interface Outgoing {
  readonly line: Buffer
  readonly headers?: Readonly<Record<string, string>>
  readonly signal?: AbortSignal
  /** Given for a request. */
  readonly isAnswered?: () => boolean
  /** Whether an HTTP error's body is the JSON-RPC answer to this request. */
  readonly isAnswer?: (body: string, status: number) => boolean
  readonly isHandshake?: boolean
}

const MOST_FAILED_RESUMES = 5
const LONGEST_PAUSE = 30_000
const DROPPED = "dropped its stream before it answered; the call may have run, and was not sent again"

export class HttpSession {
  protocolVersion: string | undefined
  /** Set once the server has forgotten us. The next request needs a new handshake. */
  isExpired = false
  readonly #remote: Remote
  readonly #hooks: Hooks
  #id: string | undefined
  #streams = new AbortController()
  #usesSse: boolean
  #helperAuthorizes = false
  /** Where the older transport takes its messages. */
  #endpoint: Promise<URL> | undefined

  constructor(remote: Remote, hooks: Hooks) {
    this.#remote = remote
    this.#hooks = hooks
    this.#usesSse = remote.transport === "sse"
  }

  /** A 401 or a 403 says that nothing ran, so the request may go again with a new credential. */
  async #request(url: URL, init: RequestInit & { headers: Record<string, string> }): Promise<Response> {
    const { headers: own, tokens, freshHeaders } = this.#remote
    const attempt = (token: string | undefined, fresh: Headers | undefined): Promise<Response> => {
      const headers = new Headers(own.map(([name, value]) => [name, Redacted.value(value)]))
      fresh?.forEach((value, name) => headers.set(name, value))
      const session = {
        "mcp-session-id": this.#id,
        "mcp-protocol-version": this.protocolVersion,
        authorization: token && `Bearer ${token}`
      }
      for (const [name, value] of [...Object.entries(session), ...Object.entries(init.headers ?? {})])
        if (value) headers.set(name, value)
      return request(url, { ...init, headers: [...headers] })
    }
    const fresh = await freshHeaders?.current()
    this.#helperAuthorizes = fresh?.has("authorization") ?? false
    const signedIn = this.#helperAuthorizes ? undefined : tokens
    const token = await signedIn?.current()
    const response = await attempt(token, fresh)
    if (response.status !== 401 && response.status !== 403) return response
    const renewed = response.status === 401 ? await signedIn?.renew(token) : undefined
    const fresher = fresh && (await freshHeaders?.renew(fresh))
    if (renewed === undefined && String([...(fresher ?? [])]) === String([...(fresh ?? [])])) return response
    await response.body?.cancel()
    return attempt(renewed ?? token, fresher)
  }

  #failure(response: Response): RemoteFailure {
    void response.body?.cancel().catch(() => {})
    return new RemoteFailure(describeStatus(response, this.#helperAuthorizes ? undefined : this.#remote.tokens?.signIn))
  }

  #read(response: Response, position: Position, onEndpoint?: (path: string) => void): Promise<void> {
    const { maxMessage: most, room, receive } = this.#hooks
    return readEvents(response, { most, room, position }, ({ event = "message", data }) => {
      if (event === "endpoint") onEndpoint?.(data)
      else if (event === "message" && data.trim() !== "") receive(data)
    })
  }

  async #openStream({ lastId }: Position, signal: AbortSignal | undefined): Promise<Response> {
    return this.#request(this.#remote.url, {
      signal,
      headers: { accept: "text/event-stream", "last-event-id": lastId ?? "" }
    })
  }

  #openEndpoint(): Promise<URL> {
    const { url } = this.#remote
    const { signal } = this.#streams
    return new Promise((resolve, reject) => {
      const read = async (): Promise<void> => {
        const response = await this.#openStream({}, signal)
        if (!response.ok || typeOf(response) !== "text/event-stream") throw this.#failure(response)
        await this.#read(response, {}, (path) => {
          // Its headers and its token go along, so it must be the same server.
          if (new URL(path, url).origin !== url.origin) throw new RemoteFailure("named another origin for its messages")
          resolve(new URL(path, url))
        })
        throw new RemoteFailure("dropped its stream before it named where to send")
      }
      read().catch((error: unknown) => {
        reject(error)
        if (signal.aborted) return
        this.#endpoint = undefined
        this.isExpired = true
        // After the rejection has had its say.
        setImmediate(this.#hooks.onLost)
      })
    })
  }

  /** Takes a request's stream up again for as long as the server offers it, however often it closes with nothing new. */
  async #follow(first: Response, { signal, isAnswered = () => true }: Outgoing): Promise<void> {
    const position: Position = {}
    let response: Response | undefined = first
    for (let failures = 0; ; response = await this.#openStream(position, signal).catch(() => undefined)) {
      const isStream = response?.ok === true && typeOf(response) === "text/event-stream"
      if (response !== undefined && isStream)
        await this.#read(response, position).catch((error: unknown) =>
          error instanceof RemoteFailure ? Promise.reject(error) : undefined
        )
      else void response?.body?.cancel().catch(() => {})
      if (isAnswered() || signal?.aborted) return
      failures = isStream ? 0 : failures + 1
      const isRefused = response !== undefined && [400, 404, 405].includes(response.status)
      if (!position.lastId || isRefused || failures >= MOST_FAILED_RESUMES) throw new RemoteFailure(DROPPED)
      await sleep(Math.min(Math.max(position.retryMillis ?? 500, 50) * 2 ** failures, LONGEST_PAUSE), undefined, {
        signal
      })
    }
  }

  /** Fails with a `RemoteFailure` or a network error. No message is ever sent twice to a server that may have taken it. */
  async send(message: Outgoing): Promise<void> {
    const { line, signal, isAnswered, isAnswer, isHandshake } = message
    if (isHandshake && !this.#usesSse) this.#forget()
    const hadSession = this.#id !== undefined
    const url = this.#usesSse ? await (this.#endpoint ??= this.#openEndpoint()) : this.#remote.url
    const headers = {
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
      ...message.headers
    }
    const response = await this.#request(url, { method: "POST", body: line, signal, headers })
    if (!response.ok) {
      const body = await readBody(response, 65_536).catch(() => "")
      if (
        hadSession &&
        (response.status === 404 ||
          (response.status === 400 && (/session|not initiali[sz]ed/i.test(body) || !isAnswer?.(body, 400))))
      ) {
        this.isExpired = true
        throw new RemoteFailure(
          "says that its session has expired; the call was not sent again, and the next starts a new session"
        )
      }
      if (isAnswer?.(body, response.status)) return this.#hooks.receive(body)
      if (!isHandshake || this.#usesSse || ![400, 404, 405].includes(response.status)) throw this.#failure(response)
      // That is how a server of the older transport answers.
      this.#usesSse = true
      return this.send(message).catch(() => {
        this.#usesSse = false
        throw this.#failure(response)
      })
    }
    if (isHandshake) this.#id = response.headers.get("mcp-session-id") ?? undefined
    if (this.#usesSse || isAnswered === undefined) return response.body?.cancel()
    if (typeOf(response) === "text/event-stream") return this.#follow(response, message)
    const body = await readBody(response, this.#hooks.maxMessage)
    if (body.trim() !== "" && parseJson(body) === undefined)
      throw new RemoteFailure("gave an answer that is not MCP over Streamable HTTP")
    if (body.trim() !== "") this.#hooks.receive(body)
    if (!isAnswered()) throw new RemoteFailure("took the request without answering it")
  }

  /** Keeps the stream of the server's own messages open, through any outage. */
  async listen(): Promise<void> {
    const { signal } = this.#streams
    const position: Position = {}
    for (let failures = 0; !this.#usesSse && !signal.aborted;) {
      const response = await this.#openStream(position, signal).catch(() => undefined)
      const isStream = response?.ok === true && typeOf(response) === "text/event-stream"
      if (response !== undefined && isStream) await this.#read(response, position).catch(() => {})
      else void response?.body?.cancel().catch(() => {})
      // The server offers no such stream, or has forgotten the session, which the next request finds out.
      if (
        signal.aborted ||
        (!isStream && response !== undefined && (response.ok || [400, 404, 405].includes(response.status)))
      )
        return
      failures = isStream ? 0 : failures + 1
      if (failures === 1)
        this.#hooks.warn("cannot be reached for the messages that it sends unasked; highwater keeps trying")
      await sleep(Math.min(Math.max(position.retryMillis ?? 500, 50) * 1.5 ** failures, LONGEST_PAUSE), undefined, {
        signal
      }).catch(() => {})
    }
  }

  #forget(): void {
    this.#streams.abort()
    this.#streams = new AbortController()
    this.#id = this.protocolVersion = undefined
  }

  async close(): Promise<void> {
    if (this.#id !== undefined)
      await this.#request(this.#remote.url, { method: "DELETE", headers: {}, signal: AbortSignal.timeout(500) }).catch(
        () => {}
      )
    this.#forget()
  }
}
