/** What becomes of each line that the server sends. Nothing reaches the client before it has raised the session. */

import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { Label, type SessionId } from "highwater/state"
import { claimedLabel } from "../../classify/claimedLabel.js"
import type { Ticket } from "../../gate/Ticket.js"
import type { LedgerError } from "../../ledger/Error.js"
import { editJson } from "../../model/editJson.js"
import { field, isObject, listField, parseJson, textField } from "../../model/json.js"
import { clipped } from "../../model/printable.js"
import { ceilingLabel, methodLabel, serverLabel } from "../../policy/matchRules.js"
import type { Policy } from "../../policy/Policy.js"
import * as Message from "./Message.js"
import * as Methods from "./methods.js"
import type { Delivery, Relay, Step } from "./Relay.js"
import { denial, refuse, withholding } from "./replies.js"
import type { Pending } from "./Traffic.js"

/** A message that cannot be read cannot be matched to its request either, so the run cannot go on. */
export class PastLimit extends Data.TaggedError("PastLimit")<{ readonly from: string; readonly detail: string }> {
  override get message(): string {
    return `a message from the ${this.from} was not forwarded: ${this.detail}`
  }
}

/** What a message raises by. */
interface Raise {
  readonly label: (policy: Policy) => Label | undefined
  readonly sessions?: ReadonlyArray<SessionId>
}

const TASK_ENDED = new Set<unknown>(["completed", "failed", "cancelled"])

const joined = (raises: ReadonlyArray<Raise>, policy: Policy): Label | undefined => {
  const labels = raises.flatMap((raise) => raise.label(policy) ?? [])
  return labels.length === 0 ? undefined : labels.reduce(Label.join)
}

/** The agent learns of tools that were held back with its next result. Edited as text, so that no number is rounded. */
const withNotice = ({ line, result }: Message.Response, take: () => string | undefined): Buffer => {
  const text = Array.isArray(field(result, "content")) ? take() : undefined
  if (text === undefined) return line
  const json = line.toString()
  return Buffer.from(editJson(json, ["result", "content", -1], { type: "text", text }))
}

export const fromServer = (relay: Relay): ((line: Buffer) => Step<PastLimit>) => {
  const { server, gate, pins, oversight, traffic } = relay

  const byMethod = (method: string): Raise => ({ label: (policy) => methodLabel(policy, server, method) })

  const byCallsInFlight = (): Raise => {
    const { label, sessions } = traffic.inFlight()
    return { label: () => (sessions.length === 0 ? undefined : label), sessions }
  }

  const byAnything = (): Array<Raise> => [
    byCallsInFlight(),
    { label: (policy) => Label.join(serverLabel(policy, server), traffic.forgotten) }
  ]

  /** A task that an earlier run started could have come from any call. */
  const byTasks = (ids: ReadonlyArray<string>, body: unknown): Array<Raise> =>
    ids.map((id) => {
      const ticket = traffic.task(id)
      if (TASK_ENDED.has(field(body, "status"))) traffic.endTask(id)
      if (ticket === undefined)
        return { label: (policy) => (body === undefined ? serverLabel : ceilingLabel)(policy, server) }
      return { label: () => ticket.label, sessions: [ticket.session] }
    })

  const observe = (
    method: string,
    line: Buffer,
    raises: ReadonlyArray<Raise>,
    ifItRaises = false
  ): Effect.Effect<unknown, LedgerError> =>
    Effect.flatMap(gate.policy, ({ policy }) => {
      const label = joined(raises, policy)
      const sessions = raises.flatMap((raise) => raise.sessions ?? [])
      const during = Methods.ABOUT_CALLS_IN_FLIGHT.has(method) ? traffic.onlyCall : undefined
      return label === undefined
        ? Effect.void
        : gate.observe({ type: "message", server, method }, { label, payload: line, sessions, ifItRaises, during })
    })

  const deliver = (passed: Effect.Effect<Buffer, LedgerError>, instead: (error: LedgerError) => Delivery): Step =>
    Effect.match(passed, {
      onSuccess:
        (line): Delivery =>
        (outbox) =>
          outbox.toClient.push(line),
      onFailure:
        (error): Delivery =>
        (outbox) => {
          outbox.notes.push(`withheld a message from the server: ${error.message}`)
          instead(error)(outbox)
        }
    })

  /** The line to forward: the server's own, unless a changed tool must be held back. */
  const checkPins = (
    { method, firstPage }: Pending,
    { line, result }: Message.Response
  ): Effect.Effect<Buffer, LedgerError> => {
    if (!isObject(result)) return Effect.succeed(line)
    if (Methods.HANDSHAKE.has(method)) {
      const entry = { type: "message", server, reason: `the changed instructions of ${server}` }
      return pins.reviewInstructions(textField(result, "instructions") ?? "").pipe(
        Effect.tap((changed) => changed && gate.observe(entry, { label: pins.label(), payload: line })),
        Effect.as(line)
      )
    }
    if (method !== "tools/list") return Effect.succeed(line)
    const page = { tools: listField(result, "tools"), first: firstPage, last: typeof result.nextCursor !== "string" }
    return Effect.map(pins.reviewTools(page), (tools) =>
      tools === undefined
        ? line
        : Message.encode({ id: field(parseJson(line.toString()), "id"), result: { ...result, tools } })
    )
  }

  const settle = Effect.fnUntraced(function* (
    ticket: Ticket,
    method: string,
    response: Message.Response,
    own: Label,
    others: ReadonlyArray<Raise>
  ) {
    yield* oversight.beforeResult
    if (others.length > 0) yield* observe(method, response.line, others)
    yield* gate.settle(ticket, response.line, own, { first: ticket.record?.id === undefined })
    return method === "tools/call" ? withNotice(response, pins.takeNotice) : response.line
  })

  const onResponse = (response: Message.Response): Step => {
    const { line, result } = response
    const landed = traffic.land(response.id)
    const claimed = claimedLabel(result)
    const others = landed?.certain ? [] : byAnything()
    if (landed === undefined) {
      return deliver(Effect.as(observe("response", line, [...others, { label: () => claimed }]), line), () => () => {})
    }
    const { pending } = landed
    const { method, ticket, taskId } = pending
    const own = Label.join(Label.join(claimed, pending.raised), pins.label())
    if (method.startsWith("tasks/")) {
      const ids = new Set([...Methods.taskIdsIn(result), ...(taskId === undefined ? [] : [taskId])])
      others.push(...byTasks([...ids], result), {
        label: () => (ids.size === 0 ? undefined : Label.join(own, claimedLabel(field(result, "result"))))
      })
      if (method === "tasks/result" && taskId !== undefined) traffic.endTask(taskId)
    } else if (ticket !== undefined) {
      const isTask = field(result, "resultType") === "task" || field(result, "task") !== undefined
      if (isTask)
        for (const id of Methods.taskIdsIn(result))
          traffic.startTask(id, { ...ticket, label: Label.join(ticket.label, own) })
      if (field(result, "resultType") === "input_required") traffic.expectRound(ticket, field(result, "requestState"))
    }
    const passed =
      ticket === undefined
        ? Effect.zipRight(observe(method, line, [...others, byMethod(method)]), checkPins(pending, response))
        : settle(ticket, method, response, own, others)
    return deliver(
      passed,
      (error) => (outbox) => outbox.toClient.push(refuse(pending, withholding(error), relay.machine))
    )
  }

  const onMessage = (message: Message.Request | Message.Notification): Step => {
    const { method, params, line } = message
    if (message.kind === "request") traffic.ask(message.id, method)
    const aboutCalls = message.kind === "notification" && Methods.ABOUT_CALLS_IN_FLIGHT.has(method)
    // A server that polls a task of the client's names that task, not one of its own.
    const tasks = method.startsWith("tasks/") ? [] : byTasks(Methods.taskIdsIn(params), params)
    const raises = [...tasks, byMethod(method)]
    if (aboutCalls) raises.push(byCallsInFlight())
    else if (
      !Methods.QUIET_FROM_SERVER.has(method) &&
      !(tasks.length > 0 && method.startsWith("notifications/tasks"))
    ) {
      raises.push(...byAnything())
    }
    return deliver(Effect.as(observe(method, line, raises, aboutCalls), line), (error) => (outbox) => {
      if (message.kind === "request")
        outbox.toServer.push(refuse(message, denial("withheld the request", error.message), relay.machine))
    })
  }

  return (line) => {
    const parsed = Message.parse(line, "server")
    if (Either.isRight(parsed))
      return parsed.right.kind === "response" ? onResponse(parsed.right) : onMessage(parsed.right)
    if (parsed.left.pastLimit) return new PastLimit({ from: "server", detail: parsed.left.detail })
    return Effect.succeed((outbox) => {
      if (!Message.isBlank(line))
        outbox.notes.push(`${server}: ${clipped(line.toString("utf8", 0, 16_384).trimEnd(), 4096)}`)
    })
  }
}
