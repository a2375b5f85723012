/** What becomes of each line that the client sends. */

import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { Label } from "highwater/state"
import { fingerprintOf } from "../../gate/approvals.js"
import type { GateError } from "../../gate/Gate.js"
import type { Ticket } from "../../gate/Ticket.js"
import type { Call } from "../../model/Call.js"
import { field, lossyNumbers, textField } from "../../model/json.js"
import { clipped } from "../../model/printable.js"
import { callOf, inputResponsesOf, SAMPLING, samplingIn } from "../../model/recordedCall.js"
import * as Message from "./Message.js"
import * as Methods from "./methods.js"
import type { Answered, Prompts } from "./Prompts.js"
import type { Delivery, Relay, Step } from "./Relay.js"
import { denial, fail, refusalOf, refuse, reject } from "./replies.js"
import { MAX_IN_FLIGHT } from "./Traffic.js"

const nothing: Step = Effect.succeed(() => {})
const toClient =
  (line: Buffer): Delivery =>
  (outbox) =>
    outbox.toClient.push(line)

export const fromClient = (relay: Relay, prompts: Prompts): ((line: Buffer) => Step) => {
  const { server, gate, pins, oversight, traffic } = relay

  const callIn = (request: Message.Request): Call =>
    Object.assign(callOf(server, request), { lossyNumbers: lossyNumbers(request.line.toString("latin1")) })

  const forward =
    ({ id, method, params, line }: Message.Request, ticket?: Ticket): Delivery =>
    (outbox) => {
      if (relay.gone !== undefined) return outbox.toClient.push(fail(id, relay.gone))
      const taskId = method.startsWith("tasks/") ? textField(params, "taskId") : undefined
      const firstPage = field(params, "cursor") === undefined
      traffic.depart({ id, method, ticket, taskId, firstPage, raised: Label.lowest, cancelled: false })
      return outbox.toServer.push(line)
    }

  const admit = Effect.fnUntraced(function* (request: Message.Request, mayPrompt: boolean): Effect.fn.Return<Delivery> {
    const { params } = request
    const call = callIn(request)
    const requestState = field(params, "requestState")
    const isRound = requestState !== undefined || field(params, "inputResponses") !== undefined
    if (isRound) traffic.addRoots(inputResponsesOf(params).flatMap(Methods.rootUrisIn))
    const { objection, hints, parameters } = yield* pins.about(call)
    const admission = relay.admit(
      Object.assign(call, { hints, parameters }),
      {
        payload: request.line,
        directories: traffic.roots,
        carries: isRound ? samplingIn(server, params) : undefined,
        resumes: isRound ? traffic.takeRound(fingerprintOf(call), requestState) : undefined,
        objection: oversight.objection() ?? objection,
        signals: oversight.signals
      },
      params
    )
    return yield* Effect.match(admission, {
      onSuccess: (ticket) => forward(request, ticket),
      onFailure:
        (error): Delivery =>
        (outbox) => {
          const prompt =
            mayPrompt && error._tag === "Refused" ? prompts.ask({ request, refusal: error }, call) : undefined
          outbox.toClient.push(prompt ?? refuse(request, refusalOf(error), relay.machine))
          if (error._tag !== "Refused") outbox.notes.push(error.message)
          else if (prompt === undefined && error.approval !== undefined) outbox.waiting.push(error.session)
        }
    })
  })

  // If the approval has lapsed, or was given elsewhere meanwhile, deciding again tells which.
  const resume = ({ request, answer, refusal, approved, host }: Answered): Step => {
    if (!approved)
      return Effect.succeed(
        answer ? refuseAnswer(request, refusal) : toClient(refuse(request, refusalOf(refusal), relay.machine))
      )
    return Effect.zipRight(
      Effect.ignore(gate.approve(refusal, { host, via: "client" })),
      answer ? admitAnswer(request, answer, false) : admit(request, false)
    )
  }

  // The server is told less than the person: the session's history is none of its business.
  const refuseAnswer =
    (request: Message.Request, error: GateError): Delivery =>
    (outbox) => {
      const { data } = refusalOf(error)
      const remedy =
        data.approval === undefined
          ? ""
          : `. The person can allow such answers with \`highwater approve ${data.approval}\``
      outbox.toServer.push(
        refuse(request, { text: `highwater refused the client's answer: ${data.reason}${remedy}`, data }, relay.machine)
      )
      outbox.notes.push(error.message)
    }

  /** `request` holds the answer's id and line, under the method of the server's question. */
  const admitAnswer = (request: Message.Request, answer: Call, mayPrompt: boolean): Step => {
    const options = {
      payload: request.line,
      directories: traffic.roots,
      objection: oversight.objection(),
      signals: oversight.signals
    }
    return Effect.match(
      gate.admit({ ...answer, session: traffic.onlyCall?.named ? traffic.onlyCall.session : undefined }, options),
      {
        onSuccess: (): Delivery => (outbox) => outbox.toServer.push(request.line),
        onFailure: (error) => {
          const prompt =
            mayPrompt && error._tag === "Refused" ? prompts.ask({ request, answer, refusal: error }, answer) : undefined
          return prompt === undefined ? refuseAnswer(request, error) : toClient(prompt)
        }
      }
    )
  }

  /** Requests of this batch that are not yet among the open ones. */
  let undelivered = 0
  const onRequest = (given: Message.Request): Step => {
    if (traffic.open.size + undelivered >= MAX_IN_FLIGHT)
      return Effect.succeed(
        toClient(
          refuse(given, denial("refused the call", `${MAX_IN_FLIGHT} requests are in flight already`), relay.machine)
        )
      )
    undelivered++
    return Effect.map(route(given), (deliver) => (outbox) => {
      undelivered--
      deliver(outbox)
    })
  }

  const route = (given: Message.Request): Step => {
    if (relay.gone !== undefined) return Effect.succeed(forward(given))
    if (given.method === "initialize") prompts.noteHandshake(given.params)
    if (Methods.FREE_REQUESTS.has(given.method)) return Effect.succeed(forward(given))
    if (given.method === "tools/call" && textField(given.params, "name") === undefined) {
      return Effect.succeed(toClient(reject({ id: given.id, code: -32600, detail: "the tool's name is not a string" })))
    }
    if (field(given.params, "requestState") === undefined) return admit(given, true)
    const { request, answer } = prompts.takeRetry(given, callIn(given))
    return answer === undefined ? admit(request, true) : resume(answer)
  }

  const onNotification = ({ method, params, line }: Message.Notification): Step => {
    if (!Methods.FREE_NOTIFICATIONS.has(method)) {
      return Effect.succeed((outbox) => outbox.notes.push(`dropped ${clipped(method)}: a call needs an id`))
    }
    const cancelled = method === "notifications/cancelled" ? field(params, "requestId") : undefined
    if (!Message.isId(cancelled)) return Effect.succeed((outbox) => outbox.toServer.push(line))
    // Now, so that a reply later in this batch finds nothing to run; and at delivery, for a call earlier in it.
    const early = prompts.cancel(cancelled)
    return Effect.succeed((outbox) => {
      const withdrawal = early ?? prompts.cancel(cancelled)
      if (withdrawal !== undefined) return outbox.toClient.push(withdrawal)
      traffic.cancel(cancelled)
      return outbox.toServer.push(line)
    })
  }

  const onResponse = (response: Message.Response): Step => {
    if (prompts.owns(response)) {
      const answer = prompts.takeReply(response)
      return answer === undefined ? nothing : resume(answer)
    }
    const { id, result, line } = response
    const asked = traffic.answer(id)
    const pass: Delivery = (outbox) => outbox.toServer.push(line)
    if (asked === "roots/list") traffic.addRoots(Methods.rootUrisIn(result))
    if (result === undefined || (asked !== undefined && Methods.FREELY_ANSWERED.has(asked))) return Effect.succeed(pass)
    // The result of a client's task is the person's answer to a form, or else the model's.
    if (asked === "tasks/result" && field(result, "action") !== undefined && field(result, "role") === undefined)
      return Effect.succeed(pass)
    const method = asked === undefined || asked === "tasks/result" || asked === "ambiguous" ? SAMPLING : asked
    return admitAnswer(
      { kind: "request", id: id ?? "", method, line, params: undefined },
      { server, method, arguments: result },
      true
    )
  }

  return (line) => {
    if (Message.isBlank(line)) return nothing
    const parsed = Message.parse(line, "client")
    if (Either.isLeft(parsed)) return Effect.succeed(toClient(reject(parsed.left)))
    const message = parsed.right
    if (message.kind === "request") return onRequest(message)
    return message.kind === "notification" ? onNotification(message) : onResponse(message)
  }
}
