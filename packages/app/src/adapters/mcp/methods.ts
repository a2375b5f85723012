/** Which messages pass without a decision. Whatever is not named here is a call, or raises the session. */

import { field, listField, textField } from "../../model/json.js"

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
