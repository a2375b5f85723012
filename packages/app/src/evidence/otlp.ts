/** Records as OpenTelemetry logs. */

import { convertLegacyHttpOptions, createOtlpHttpExportDelegate } from "@opentelemetry/otlp-exporter-base/node-http"
import { JsonLogsSerializer } from "@opentelemetry/otlp-transformer"
import { resourceFromAttributes } from "@opentelemetry/resources"
import { LoggerProvider, type ReadableLogRecord } from "@opentelemetry/sdk-logs"
import { chunksOf } from "effect/Array"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import { BUILTIN, TOOL_CALL } from "../model/Call.js"
import { Failed } from "../model/causes.js"
import { isCommandPart } from "../model/commandParts.js"
import { field, textField } from "../model/json.js"
import { clipped, counted } from "../model/printable.js"
import type { Metadata } from "./metadata.js"

const BATCH = 512
const INFO = { severityNumber: 9, severityText: "INFO" }
const WARN = { severityNumber: 13, severityText: "WARN" }

/** The collector turned down a request, or some of its records. OTLP forbids trying that request again. */
export class Rejected extends Data.TaggedError("Rejected")<{ readonly message: string }> {}

const rejection = (host: string, records: ReadonlyArray<Metadata>, howMany: number | string, why: string): Rejected => {
  const [first, last] = [records[0], records.at(-1)]
  return new Rejected({
    message: `the collector at ${host} rejected ${howMany} of ${counted(records.length, "record")} (${first?.seq} to ${last?.seq} of session ${first?.session}): ${why}. The feed stops before them. Mend the collector and run this again, or save them with --metadata in place of --otlp`
  })
}

/** The exporter gives an HTTP status only where that is not one to try again. */
const failureOf = (error: Error | undefined, host: string, records: ReadonlyArray<Metadata>): Failed | Rejected =>
  typeof field(error, "code") === "number"
    ? rejection(host, records, "all", `it answered ${String(field(error, "code"))} ${clipped(error?.message ?? "")}`)
    : new Failed({ message: `the collector at ${host} took no records: ${error?.message ?? "it refused them"}` })

/** Ours, and those of the semantic conventions that mean the same. Our session is not `mcp.session.id`, the transport's. */
const attributesOf = (fields: Metadata): Metadata => {
  const { session, server, method, tool } = fields
  const isToolCall = method === TOOL_CALL && !isCommandPart({ server: String(server), tool: String(tool) })
  const all = {
    ...Object.fromEntries(Object.entries(fields).map(([key, value]) => [`highwater.${key}`, value])),
    "gen_ai.conversation.id": session,
    "gen_ai.operation.name": isToolCall ? "execute_tool" : undefined,
    "gen_ai.tool.name": isToolCall ? tool : undefined,
    "mcp.method.name": server === undefined || server === BUILTIN ? undefined : method
  }
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined))
}

/** An answer of 200 may still reject records. It says how many, and not which. */
const heed = (answer: unknown, host: string, records: ReadonlyArray<Metadata>): Effect.Effect<void, Rejected> => {
  const collector = `the collector at ${host}`
  if (answer === undefined) return Effect.logWarning(`${collector} did not answer in JSON, so it may have lost records`)
  const partial = field(answer, "partialSuccess") ?? field(answer, "partial_success")
  const said = clipped(textField(partial, "errorMessage") ?? textField(partial, "error_message") ?? "", 500)
  // In JSON an int64 is a string or a number, and a zero may be left out.
  const rejected = Number(field(partial, "rejectedLogRecords") ?? field(partial, "rejected_log_records") ?? 0)
  if (rejected === 0) return said === "" ? Effect.void : Effect.logWarning(`${collector} took all, and warns: ${said}`)
  return rejection(host, records, rejected > 0 ? rejected : "some", said || "it gave no reason")
}

type Send = (records: ReadonlyArray<Metadata>) => Effect.Effect<void, Failed | Rejected>

/** Gives a function that succeeds once the collector has taken every record. It takes one session's records at a time. */
export const otlpSender = (address: URL): Send => {
  const url = address.pathname === "/" ? new URL("v1/logs", address).href : address.href
  const answers: Array<unknown> = []
  // The ready-made exporter is these same parts, but it keeps the answer to itself.
  const exporter = createOtlpHttpExportDelegate(
    convertLegacyHttpOptions({ url }, "LOGS", "v1/logs", { "Content-Type": "application/json" }),
    {
      ...JsonLogsSerializer,
      deserializeResponse: (bytes) => answers.push(JsonLogsSerializer.deserializeResponse(bytes))
    }
  )
  const emitted: Array<ReadableLogRecord> = []
  // The SDK's own batching drops what a collector does not take, and a cursor must stop there instead.
  const keep = {
    onEmit: (record: ReadableLogRecord) => void emitted.push(record),
    forceFlush: () => Promise.resolve(),
    shutdown: () => Promise.resolve()
  }
  const resource = resourceFromAttributes({ "service.name": "highwater" })
  const logger = new LoggerProvider({ resource, processors: [keep] }).getLogger("highwater")

  const send: Send = (records) =>
    Effect.async((resume) => {
      for (const { ts, ...fields } of records) {
        const isRefusal = fields.verdict !== undefined && fields.verdict !== "allow"
        logger.emit({
          timestamp: new Date(String(ts)),
          eventName: `highwater.${fields.type}`,
          ...(isRefusal ? WARN : INFO),
          body: [fields.type, fields.server, fields.tool, fields.verdict].filter(Boolean).join(" "),
          attributes: attributesOf(fields)
        })
      }
      exporter.export(emitted.splice(0), ({ code, error }) =>
        resume(
          Number(code) === 0 ? heed(answers.pop(), address.host, records) : failureOf(error, address.host, records)
        )
      )
    })
  return (records) => Effect.forEach(chunksOf(records, BATCH), send, { discard: true })
}
