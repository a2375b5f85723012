/** What becomes of each line that the client sends. */

import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { Label } from "highwater/state"
import type { Ticket } from "../../gate/admit.js"
import { fingerprintOf } from "../../gate/approvals.js"
import type { Call } from "../../model/Call.js"
import { field, lossyNumbers, textField } from "../../model/json.js"
import { clipped } from "../../model/printable.js"
import { callOf } from "../../model/recordedCall.js"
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

  const admit = (request: Message.Request, mayPrompt: boolean): Step =>
    Effect.gen(function* () {
      const { params } = request
      const call = callIn(request)
      const requestState = field(params, "requestState")
      const isRound = requestState !== undefined || field(params, "inputResponses") !== undefined
      if (isRound) traffic.addRoots(Methods.inputResponsesOf(params).flatMap(Methods.rootUrisIn))
      const { objection, hints, parameters } = yield* pins.about(call)
      const admission = gate.admit(Object.assign(call, { hints, parameters }), {
        payload: request.line,
        directories: traffic.roots,
        carries: isRound ? Methods.samplingIn(server, params) : undefined,
        resumes: isRound ? traffic.takeRound(fingerprintOf(call), requestState) : undefined,
        objection: oversight.objection() ?? objection,
        signals: oversight.signals
      })
      return yield* Effect.match(admission, {
        onSuccess: (ticket) => forward(request, ticket),
        onFailure:
          (error): Delivery =>
          (outbox) => {
            const prompt =
              mayPrompt && error._tag === "Refused" ? prompts.ask({ request, refusal: error }, call) : undefined
            outbox.toClient.push(prompt ?? refuse(request, refusalOf(error)))
            if (error._tag !== "Refused") outbox.notes.push(error.message)
          }
      })
    })

  // If the approval has lapsed, or was given elsewhere meanwhile, deciding again tells which.
  const resume = ({ request, refusal, approved, host }: Answered): Step =>
    approved
      ? Effect.zipRight(Effect.ignore(gate.approve(refusal, { host, via: "client" })), admit(request, false))
      : Effect.succeed(toClient(refuse(request, refusalOf(refusal))))

  const onRequest = (given: Message.Request): Step => {
    if (relay.gone !== undefined) return Effect.succeed(forward(given))
    if (traffic.open.size >= MAX_IN_FLIGHT) {
      return Effect.succeed(
        toClient(refuse(given, denial("refused the call", `${MAX_IN_FLIGHT} requests are in flight already`)))
      )
    }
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
    const method = asked === undefined || asked === "tasks/result" || asked === "ambiguous" ? Methods.SAMPLING : asked
    const options = {
      payload: line,
      directories: traffic.roots,
      objection: oversight.objection(),
      signals: oversight.signals
    }
    return Effect.match(gate.admit({ server, method, arguments: result }, options), {
      onSuccess: () => pass,
      onFailure:
        (error): Delivery =>
        (outbox) => {
          // The server is told less than the person: the session's history is none of its business.
          const { data } = refusalOf(error)
          outbox.toServer.push(
            refuse({ id, method }, { text: `highwater refused the client's answer: ${data.reason}`, data })
          )
          outbox.notes.push(error.message)
        }
    })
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
