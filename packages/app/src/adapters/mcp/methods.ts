/** Which messages pass without a decision. Whatever is not named here is a call, or raises the session. */

import { Label } from "highwater/state"
import type { Call } from "../../model/Call.js"
import { field, isObject, listField, textField } from "../../model/json.js"

export const HANDSHAKE = new Set(["initialize", "server/discover"])

export const FREE_REQUESTS = new Set([
  ...HANDSHAKE,
  "ping",
  "tools/list",
  "prompts/list",
  "resources/list",
  "resources/templates/list",
  "logging/setLevel",
  "subscriptions/listen",
  "tasks/get",
  "tasks/result",
  "tasks/list"
])

export const FREE_NOTIFICATIONS = new Set([
  "notifications/initialized",
  "notifications/cancelled",
  "notifications/progress",
  "notifications/roots/list_changed",
  "notifications/tasks/status"
])

/** The server's requests whose answers hold nothing of the model's. */
export const FREELY_ANSWERED = new Set([
  "ping",
  "roots/list",
  "elicitation/create",
  "tasks/get",
  "tasks/list",
  "tasks/cancel"
])

export const QUIET_FROM_SERVER = new Set([
  "ping",
  "roots/list",
  "notifications/tools/list_changed",
  "notifications/prompts/list_changed",
  "notifications/resources/list_changed",
  "notifications/subscriptions/acknowledged"
])

export const ABOUT_CALLS_IN_FLIGHT = new Set(["notifications/progress", "notifications/message"])

export const SAMPLING = "sampling/createMessage"

export const inputResponsesOf = (params: unknown): ReadonlyArray<unknown> => {
  const responses = field(params, "inputResponses")
  return isObject(responses) ? Object.values(responses) : []
}

/** In the modern era, the model's answers to sampling ride on the repeated call. */
export const samplingIn = (server: string, params: unknown): Call | undefined => {
  const answers = inputResponsesOf(params).filter(
    (answer) => field(answer, "role") !== undefined || field(answer, "model") !== undefined
  )
  return answers.length === 0 ? undefined : { server, method: SAMPLING, arguments: answers }
}

export const rootUrisIn = (result: unknown): ReadonlyArray<string> =>
  listField(result, "roots").flatMap((root) => textField(root, "uri") ?? [])

/** The tasks that a result or a notification is about. */
export const taskIdsIn = (body: unknown): ReadonlyArray<string> =>
  [
    body,
    field(body, "task"),
    field(body, "_meta", "io.modelcontextprotocol/related-task"),
    ...listField(body, "tasks")
  ].flatMap((task) => textField(task, "taskId") ?? [])

/** What a result says of itself, in either of the two forms in use. It is only ever joined to the policy's label. */
export const claimedLabel = (result: unknown): Label => {
  const meta = field(result, "_meta")
  if (meta === undefined) return Label.lowest
  const draft = field(meta, "io.modelcontextprotocol/trust-annotations")
  const confidentiality = field(meta, "ifc", "confidentiality") ?? "public"
  const secret = field(draft, "sensitive") === true || confidentiality === "secret"
  return {
    class: secret ? "secret" : confidentiality === "public" ? "public" : "private",
    untrusted: field(draft, "untrusted") === true || (field(meta, "ifc", "integrity") ?? "trusted") !== "trusted"
  }
}
