/** A remote server, made to look like a child on stdio. No call is ever sent twice. */

import { randomUUID } from "node:crypto"
import { once } from "node:events"
import { PassThrough } from "node:stream"
import * as Arr from "effect/Array"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Runtime from "effect/Runtime"
import * as Scope from "effect/Scope"
import { Connection, Lines } from "highwater/control"
import * as Pins from "../../../gate/Pins.js"
import { editJson } from "../../../model/editJson.js"
import { field, isObject, listField, parseJson, textField } from "../../../model/json.js"
import { measure } from "../../../model/measureJson.js"
import { clipped } from "../../../model/printable.js"
import * as Message from "../Message.js"
import { fail, reject } from "../replies.js"
import type { Ending, Remote, Server } from "../Server.js"
import { describeError } from "./http.js"
import { HttpSession } from "./HttpSession.js"
import { hasValidMarks, modernHeaders, versionIn } from "./modernHeaders.js"

interface Open {
  readonly request: Message.Request
  readonly cancel: AbortController
  readonly onAnswer: (line: Buffer) => void
}

const MOST_PAGES = 100

const own = (method: string, params: unknown): Message.Request => {
  const id = `highwater-${randomUUID()}`
  return { kind: "request", id, method, params, line: Message.encode({ id, method, params }) }
}

export const connect = (remote: Remote, maxMessage: number): Effect.Effect<Server, never, Scope.Scope> =>
  Effect.gen(function* () {
    const [toServer, fromServer] = [new PassThrough().setMaxListeners(0), new PassThrough().setMaxListeners(0)]
    const runSync = Runtime.runSync(yield* Effect.runtime())
    const about = (problem: string): string => `the server at ${remote.url.host} ${problem}`
    const warn = (problem: string): void => runSync(Effect.logWarning(about(problem)))
    const open = new Map<unknown, Open>()
    const tools = new Map<string, unknown>()
    let hasListed = false
    let handshake: Message.Request | undefined

    const emit = (line: Buffer): void => {
      if (!fromServer.writableEnded) fromServer.write(Buffer.concat([line, Buffer.from("\n")]))
    }

    /** Edited as text, so that no number is rounded. */
    const withValidTools = (text: string, listed: ReadonlyArray<unknown>): string =>
      listed.reduceRight<string>((json, tool, index) => {
        if (hasValidMarks(tool)) return tools.set(Pins.nameOf(tool), tool) && json
        warn(`has a tool, ${clipped(Pins.nameOf(tool))}, with an invalid x-mcp-header; it was left out of the list`)
        return editJson(json, ["result", "tools", index], undefined)
      }, text)

    const receive = (written: string): void => {
      // A line break in JSON is always outside its strings.
      let text = written.replace(/[\r\n]/g, " ").trim()
      const json = Either.isRight(measure(Buffer.from(text))) ? parseJson(text) : undefined
      if (Array.isArray(json)) return json.forEach((each) => receive(JSON.stringify(each)))
      const id = field(json, "id")
      const answered =
        field(json, "method") === undefined
          ? (open.get(id) ??
            [...open.values()].find(({ request }) => Message.isId(id) && String(request.id) === String(id)))
          : undefined
      if (answered === undefined) return emit(Buffer.from(text))
      const { method, params } = answered.request
      open.delete(answered.request.id)
      if (Either.isLeft(Message.parse(Buffer.from(text), "server")))
        return answered.onAnswer(fail(answered.request.id, about("gave an answer that is not JSON-RPC")))
      const version = method === "initialize" ? textField(json, "result", "protocolVersion") : undefined
      if (version !== undefined) [session.protocolVersion, session.isExpired] = [version, false]
      if (method === "tools/list" && versionIn(params) !== undefined)
        text = withValidTools(text, listField(json, "result", "tools"))
      return answered.onAnswer(Buffer.from(text))
    }

    const giveUp = (pending: Open, problem: string): void => {
      const { id } = pending.request
      if (open.get(id) === pending && open.delete(id)) pending.onAnswer(fail(id, about(problem)))
    }
    const session: HttpSession = new HttpSession(remote, {
      maxMessage,
      receive,
      warn,
      room: async () => fromServer.writableNeedDrain && once(fromServer, "drain"),
      onLost: () =>
        open.forEach((pending) =>
          giveUp(pending, "dropped its stream before it answered; the call may have run, and was not sent again")
        )
    })

    /** Unless it is cancelled, `onAnswer` gets one answer: the server's, or an error of ours. */
    const start = (request: Message.Request, onAnswer: Open["onAnswer"]): void => {
      const { id, method, params, line } = request
      const pending = { request, cancel: new AbortController(), onAnswer }
      open.set(id, pending)
      const isAnswer = (body: string, status: number): boolean =>
        (status === 400 || status === 404) &&
        field(parseJson(body), "id") === id &&
        field(parseJson(body), "error") !== undefined
      const headers = modernHeaders(
        method,
        params,
        method === "tools/call" ? tools.get(textField(params, "name") ?? "") : undefined
      )
      session
        .send({
          line,
          headers,
          signal: pending.cancel.signal,
          isAnswer,
          isAnswered: () => open.get(id) !== pending,
          isHandshake: method === "initialize"
        })
        .catch((error: unknown) => giveUp(pending, describeError(error)))
    }
    const answerTo = (request: Message.Request): Promise<Buffer> => new Promise((resolve) => start(request, resolve))

    const tell = async (line: Buffer, method?: string): Promise<void> => {
      await session
        .send({ line, signal: AbortSignal.timeout(10_000) })
        .catch((error: unknown) => warn(describeError(error)))
      if (method === "notifications/initialized") void session.listen()
    }

    /** A client may call a tool from a list that it kept, and only the list says which arguments go into headers. */
    const listTools = async (meta: unknown): Promise<void> => {
      hasListed = true
      const _meta = Object.fromEntries(
        Object.entries(isObject(meta) ? meta : {}).filter(([key]) => key.startsWith("io.modelcontextprotocol/"))
      )
      for (
        let page = 0, cursor: string | undefined;
        page < MOST_PAGES && (page === 0 || cursor !== undefined);
        page++
      ) {
        const answer = parseJson(String(await answerTo(own("tools/list", { _meta, cursor }))))
        hasListed &&= field(answer, "result") !== undefined
        cursor = textField(answer, "result", "nextCursor")
      }
    }

    const relay = async (message: Message.Request | Message.Notification): Promise<void> => {
      const { method, params, line } = message
      if (message.kind === "notification") {
        const cancelled = method === "notifications/cancelled" ? open.get(field(params, "requestId")) : undefined
        open.delete(cancelled?.request.id)
        // The modern era cancels by disconnecting, and only so.
        if (versionIn(cancelled?.request.params) === undefined) await tell(line, method)
        return cancelled?.cancel.abort()
      }
      if (open.has(message.id)) return emit(reject({ id: message.id, code: -32600, detail: "its id is in use" }))
      // What follows the handshake needs the session's id and version.
      if (method === "initialize") return emit(await answerTo((handshake = message)))
      // A client on stdio cannot know that it must shake hands again.
      if (session.isExpired && handshake !== undefined) {
        await answerTo(own("initialize", handshake.params))
        if (!session.isExpired)
          await tell(Message.encode({ method: "notifications/initialized" }), "notifications/initialized")
      }
      if (
        method === "tools/call" &&
        versionIn(params) !== undefined &&
        !hasListed &&
        !tools.has(textField(params, "name") ?? "")
      )
        await listTools(field(params, "_meta"))
      return start(message, emit)
    }

    const exited = yield* Deferred.make<Ending>()
    const stop = yield* Effect.cached(
      Effect.gen(function* () {
        yield* Effect.promise(() => session.close())
        for (const { cancel } of open.values()) cancel.abort()
        open.clear()
        fromServer.end()
        yield* Deferred.succeed(exited, { status: 0, how: "was disconnected" })
      }).pipe(Effect.uninterruptible)
    )
    yield* Effect.addFinalizer(() => stop)

    const read = Lines.reader(Connection.fromStreams(toServer, new PassThrough()).read, Infinity)
    yield* Effect.gen(function* () {
      let inOrder = Promise.resolve()
      for (let lines; (lines = yield* read).length > 0;) {
        for (const message of Arr.getRights(lines.map((line) => Message.parse(line, "server")))) {
          // An answer does not wait its turn: the server may ask for it before it ends the handshake.
          if (message.kind === "response") void tell(message.line)
          else inOrder = inOrder.then(() => relay(message))
        }
      }
      yield* Effect.promise(() => inOrder)
      while ([...open.values()].some(({ request }) => request.method !== "subscriptions/listen"))
        yield* Effect.sleep(10)
      yield* stop
    }).pipe(Effect.forkScoped)

    const theirs = Connection.fromStreams(fromServer, toServer)
    return {
      read: theirs.read,
      write: theirs.write,
      endInput: Effect.sync(() => void toServer.end()),
      exited: Deferred.await(exited),
      stop,
      kill: stop
    }
  })
