/** Requests to a remote server, and what is said of those that fail. A body is never quoted: it may echo a credential. */

import { STATUS_CODES } from "node:http"
import { createParser, type EventSourceMessage } from "eventsource-parser"
import { getProxyForUrl } from "proxy-from-env"
import { Agent, type Dispatcher, fetch, ProxyAgent, type RequestInit, type Response } from "undici"
import { asError } from "../../../model/causes.js"
import { field } from "../../../model/json.js"
import { clipped, shellWord } from "../../../model/printable.js"

/** Its message follows "the server at HOST". */
export class RemoteFailure extends Error {}

/** A call may take as long as its client is willing to wait. */
const PATIENT = { headersTimeout: 0, bodyTimeout: 0 }
const dispatchers = new Map<string, Dispatcher>()

const dispatcherFor = (url: URL): Dispatcher => {
  const uri = getProxyForUrl(url.href)
  const dispatcher = dispatchers.get(uri) ?? (uri === "" ? new Agent(PATIENT) : new ProxyAgent({ uri, ...PATIENT }))
  dispatchers.set(uri, dispatcher)
  return dispatcher
}

/** Through the proxy that the environment names. Only a redirect that keeps the origin and the method is followed. */
export const request = async (url: URL, init: RequestInit, hops = 0): Promise<Response> => {
  const response = await fetch(url, { ...init, redirect: "manual", dispatcher: dispatcherFor(url) })
  const location = response.headers.get("location")
  const next = location !== null && URL.canParse(location, url.href) ? new URL(location, url) : undefined
  const keepsMethod =
    [307, 308].includes(response.status) ||
    ((init.method ?? "GET") === "GET" && [301, 302, 303].includes(response.status))
  if (next?.origin !== url.origin || !keepsMethod || hops >= 5) return response
  await response.body?.cancel()
  return request(next, init, hops + 1)
}

export const typeOf = (response: Response): string =>
  response.headers.get("content-type")?.split(";")[0]?.trim().toLowerCase() ?? ""

export const describeStatus = ({ status, headers }: Response, signIn: string | undefined): string => {
  const [challenge, retry, location] = ["www-authenticate", "retry-after", "location"].map(
    (name) => headers.get(name) ?? undefined
  )
  const scope = /(?<!_)scope="([^"]*)"/.exec(challenge ?? "")?.[1]
  const remedy =
    signIn === undefined
      ? "check the credentials in its headers"
      : `the person can sign in with \`${signIn}${status === 403 && scope ? ` --scope ${shellWord(scope)}` : ""}\``
  return [
    `answered HTTP ${status} ${STATUS_CODES[status] ?? ""}`,
    challenge?.includes("insufficient_scope") &&
      `it says insufficient_scope${scope === undefined ? "" : `, and wants ${clipped(scope)}`}`,
    (status === 401 || status === 403) && remedy,
    retry && `Retry-After: ${clipped(retry, 40)}`,
    location && `Location: ${clipped(location.replace(/[?#].*/s, "").replace(/\/\/[^/]*@/, "//"), 200)}`
  ]
    .filter(Boolean)
    .join("; ")
}

export const describeError = (error: unknown): string => {
  if (error instanceof RemoteFailure) return error.message
  const { cause = error } = asError(error)
  return `could not be reached, or dropped the connection (${asError(cause).message || String(field(cause, "code"))})`
}

const tooLong = (most: number): RemoteFailure =>
  new RemoteFailure(`sent a message that is longer than the limit of ${most} bytes (--max-message)`)

export const readBody = async ({ body }: Response, most: number): Promise<string> => {
  const chunks: Array<Uint8Array> = []
  let size = 0
  for await (const chunk of body ?? []) {
    size += chunk.length
    if (size > most) throw tooLong(most)
    chunks.push(chunk)
  }
  return new TextDecoder().decode(Buffer.concat(chunks))
}

/** Where a stream can be taken up again. */
export interface Position {
  lastId?: string | undefined
  retryMillis?: number | undefined
}

/** `room` holds the reading back while the client is slow. */
export const readEvents = async (
  { body }: Response,
  { most, room, position }: { most: number; room: () => Promise<unknown>; position: Position },
  onEvent: (event: EventSourceMessage) => void
): Promise<void> => {
  const decoder = new TextDecoder()
  let held = 0
  const parser = createParser({
    onRetry: (millis) => void (position.retryMillis = millis),
    onComment: () => void (held = Math.min(held, most >> 1)),
    onEvent: (event) => {
      if (event.data.length > most) throw tooLong(most)
      held = 0
      position.lastId = event.id ?? position.lastId
      onEvent(event)
    }
  })
  for await (const chunk of body ?? []) {
    const text = decoder.decode(chunk, { stream: true })
    held += text.length
    parser.feed(text)
    if (held > most) throw tooLong(most)
    await room()
  }
}
