/** Records as OpenTelemetry logs. */

import { OTLPLogExporter } from "@opentelemetry/exporter-logs-otlp-http"
import { resourceFromAttributes } from "@opentelemetry/resources"
import { LoggerProvider, type ReadableLogRecord } from "@opentelemetry/sdk-logs"
import { chunksOf } from "effect/Array"
import * as Effect from "effect/Effect"
import { Failed } from "../model/causes.js"
import type { Metadata } from "./metadata.js"

const BATCH = 512
const INFO = { severityNumber: 9, severityText: "INFO" }
const WARN = { severityNumber: 13, severityText: "WARN" }

/** Gives a function that succeeds once the collector has taken the records. */
export const otlpSender = (address: URL): ((records: ReadonlyArray<Metadata>) => Effect.Effect<void, Failed>) => {
  const exporter = new OTLPLogExporter({
    url: address.pathname === "/" ? new URL("v1/logs", address).href : address.href
  })
  const emitted: Array<ReadableLogRecord> = []
  // The SDK's own batching drops what a collector does not take, and a cursor must stop there instead.
  const keep = {
    onEmit: (record: ReadableLogRecord) => void emitted.push(record),
    forceFlush: () => Promise.resolve(),
    shutdown: () => Promise.resolve()
  }
  const resource = resourceFromAttributes({ "service.name": "highwater" })
  const logger = new LoggerProvider({ resource, processors: [keep] }).getLogger("highwater")

  const send = (records: ReadonlyArray<Metadata>): Effect.Effect<void, Failed> =>
    Effect.async((resume) => {
      for (const { ts, ...fields } of records) {
        const isRefusal = fields.verdict !== undefined && fields.verdict !== "allow"
        logger.emit({
          timestamp: new Date(String(ts)),
          eventName: `highwater.${fields.type}`,
          ...(isRefusal ? WARN : INFO),
          body: [fields.type, fields.server, fields.tool, fields.verdict].filter(Boolean).join(" "),
          attributes: Object.fromEntries(
            Object.entries(fields).flatMap(([key, value]) => (value === undefined ? [] : [[`highwater.${key}`, value]]))
          )
        })
      }
      exporter.export(emitted.splice(0), ({ code, error }) =>
        resume(
          Number(code) === 0
            ? Effect.void
            : new Failed({
                message: `the collector at ${address.host} took no records: ${error?.message ?? "it refused them"}`
              })
        )
      )
    })
  return (records) => Effect.forEach(chunksOf(records, BATCH), send, { discard: true })
}
