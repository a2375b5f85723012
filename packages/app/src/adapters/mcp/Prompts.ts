/** Asks the person in their own client, by elicitation, in the form that the request's era understands. */

import { randomUUID } from "node:crypto"
import { fingerprintOf } from "../../gate/approvals.js"
import { describeOrigin, describeProvenance } from "../../gate/provenance.js"
import { nameOfRaise, type Refused } from "../../gate/Refused.js"
import type { Call } from "../../model/Call.js"
import { editJson } from "../../model/editJson.js"
import { field, isObject, type JsonObject, parseJson, textField } from "../../model/json.js"
import { clipped, printable } from "../../model/printable.js"
import { encode, type Id, type Request, type Response } from "./Message.js"
import { remember } from "./Traffic.js"

const KEY = "highwater/approval"
const TOKEN_PREFIX = "highwater-approval-"
const MAX_OPEN = 64
/** A prompt must show the exact call, and a dialog cannot show a longer one. */
const MAX_SHOWN = 8192
const MAY_NEED_INPUT = new Set(["tools/call", "prompts/get", "resources/read"])

export interface Asked {
  readonly request: Request
  readonly refusal: Refused
  /** Set if what is held is the model's answer to a request of the server's. */
  readonly answer?: Call | undefined
}

export interface Answered extends Asked {
  readonly approved: boolean
  readonly host: boolean
}

const offersForms = (capabilities: unknown): boolean => {
  const elicitation = field(capabilities, "elicitation")
  return isObject(elicitation) && ("form" in elicitation || !("url" in elicitation))
}

const headline = ({ call, reason, subject, destinations: [first, ...others] = [] }: Refused): string => {
  if (first === undefined)
    return /send\w* its arguments/.test(reason)
      ? `let ${call} send to ${clipped(subject ?? (/anyone/.test(reason) ? "anyone" : "its server"), 80)}?`
      : `allow ${call}, though ${reason}?`
  const more = others.length === 0 ? "" : ` and ${others.length} more`
  return `let ${call} send to ${clipped(first.destination, 80)}${more}? It ${describeOrigin(first)}.`
}

/** Claude Code shows only the first two lines, so they hold the destination and the cause. */
const formFor = (refusal: Refused, shown: string): JsonObject => {
  const { reason, history, destination, raisedBy } = refusal
  return {
    message: [
      `highwater: ${headline(refusal)}`,
      raisedBy.length === 0
        ? `It needs your approval because ${reason}.`
        : `This session has read ${raisedBy.map(nameOfRaise).join(" and ")}.`,
      shown,
      `It needs your approval because ${reason}. ${history} ${describeProvenance(refusal.destinations)}`.trim()
    ].join("\n"),
    requestedSchema: {
      type: "object",
      properties: {
        approve: { type: "boolean", title: "Allow this call once", default: true },
        ...(destination !== undefined && {
          host: { type: "boolean", title: `Also trust ${printable(destination)} for the rest of this session` }
        })
      }
    }
  }
}

/** Some clients accept every form unseen and empty, so only a ticked box counts. It starts ticked. */
const readAnswer = (asked: Asked, result: unknown): Answered => ({
  ...asked,
  approved: field(result, "action") === "accept" && field(result, "content", "approve") === true,
  host: asked.refusal.destination !== undefined && field(result, "content", "host") === true
})

/** Puts back the round's fields as the server last saw them. Edited as text, so that no number is rounded. */
const restoreRound = (request: Request, original: unknown): Request => {
  const text = ["requestState", "inputResponses"].reduce(
    (json, key) => editJson(json, ["params", key], field(original, key)),
    request.line.toString()
  )
  return { ...request, line: Buffer.from(text), params: field(parseJson(text), "params") }
}

export class Prompts {
  /** Random, and never shown to the server, so that its own ids cannot collide. */
  readonly #idPrefix = `highwater-${randomUUID()}-`
  readonly #held = new Map<string, Asked>()
  readonly #tokens = new Map<string, Asked & { readonly fingerprint: string }>()
  #count = 0
  #legacyForms = false

  noteHandshake(params: unknown): void {
    this.#legacyForms = offersForms(field(params, "capabilities"))
  }

  /** The line that asks, or undefined if this client cannot be asked. */
  ask(asked: Asked, call: Call): Buffer | undefined {
    const { request, refusal } = asked
    const shown = printable(JSON.stringify(call.arguments ?? {}))
    if (refusal.approval === undefined || shown.length > MAX_SHOWN || call.lossyNumbers?.length) return undefined
    const form = formFor(refusal, shown)
    const meta = field(request.params, "_meta")
    if (field(meta, "io.modelcontextprotocol/protocolVersion") === undefined) {
      if (!this.#legacyForms || this.#held.size >= MAX_OPEN) return undefined
      const id = `${this.#idPrefix}${++this.#count}`
      this.#held.set(id, asked)
      return encode({ id, method: "elicitation/create", params: form })
    }
    if (!offersForms(field(meta, "io.modelcontextprotocol/clientCapabilities")) || !MAY_NEED_INPUT.has(request.method))
      return undefined
    const requestState = `${TOKEN_PREFIX}${randomUUID()}`
    remember(this.#tokens, requestState, { ...asked, fingerprint: fingerprintOf(call) }, MAX_OPEN)
    const inputRequests = { [KEY]: { method: "elicitation/create", params: { mode: "form", ...form } } }
    return encode({ id: request.id, result: { resultType: "input_required", inputRequests, requestState } })
  }

  owns({ id }: Response): boolean {
    return typeof id === "string" && id.startsWith(this.#idPrefix)
  }

  /** A legacy reply. Undefined if its call was cancelled, or answered before. */
  takeReply({ id, result }: Response): Answered | undefined {
    const asked = this.#held.get(String(id))
    this.#held.delete(String(id))
    return asked && readAnswer(asked, result)
  }

  /** A modern call, without our fields. It comes with an answer only if its token is unspent and was given for it. */
  takeRetry(request: Request, call: Call): { readonly request: Request; readonly answer?: Answered } {
    const token = textField(request.params, "requestState")
    if (token === undefined || !token.startsWith(TOKEN_PREFIX)) return { request }
    const asked = this.#tokens.get(token)
    this.#tokens.delete(token)
    if (asked?.fingerprint !== fingerprintOf(call)) return { request: restoreRound(request, undefined) }
    const restored = restoreRound(request, asked.request.params)
    const answer = readAnswer(
      { request: restored, refusal: asked.refusal },
      field(request.params, "inputResponses", KEY)
    )
    return { request: restored, answer }
  }

  /** Drops a held call, and gives the line that takes its prompt away. */
  cancel(requestId: Id): Buffer | undefined {
    const [id] = [...this.#held].find(([, { request, answer }]) => !answer && request.id === requestId) ?? []
    if (id === undefined) return undefined
    this.#held.delete(id)
    return encode({ method: "notifications/cancelled", params: { requestId: id, reason: "the call was cancelled" } })
  }

  /** The held calls, which no reply can release any more. */
  abandon(): Array<Asked> {
    const all = [...this.#held.values()]
    this.#held.clear()
    return all
  }
}
