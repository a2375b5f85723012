/** Signed requests to one bucket, retried where S3 says to retry. */

import { AwsClient } from "aws4fetch"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Redacted from "effect/Redacted"
import * as Schedule from "effect/Schedule"

export interface Bucket {
  readonly bucket: string
  readonly region: string
  /** Another service than AWS, which is addressed by path. */
  readonly endpoint?: string | undefined
  readonly accessKeyId: string
  readonly secretAccessKey: Redacted.Redacted
  readonly sessionToken?: Redacted.Redacted | undefined
}

export class S3Failure extends Data.TaggedError("S3Failure")<{
  readonly message: string
  readonly status?: number
  readonly code?: string | undefined
}> {}

export interface S3Request {
  readonly method: "GET" | "PUT" | "DELETE"
  /** Empty for the bucket itself. */
  readonly key: string
  readonly query?: Readonly<Record<string, string>>
  readonly headers?: Readonly<Record<string, string>>
  /** Opened again for each attempt. */
  readonly body?: { readonly size: number; readonly open: () => Uint8Array | ReadableStream<Uint8Array> }
}

/** `read` takes a successful response, and is part of what is retried. */
export type Send = <A>(request: S3Request, read: (response: Response) => Promise<A>) => Effect.Effect<A, S3Failure>

export const PATIENCE_MILLIS = 10_000
/** An upload gets a millisecond more for so many bytes. */
const SLOWEST_BYTES_PER_MILLI = 256
const TRANSIENT_STATUSES = [408, 429, 500, 502, 503, 504]
const TRANSIENT_CODES = ["RequestTimeout", "OperationAborted", "SlowDown"]

const BACK_OFF = Schedule.exponential(100).pipe(
  Schedule.jittered,
  Schedule.intersect(Schedule.recurs(4)),
  Schedule.upTo(PATIENCE_MILLIS)
)

const isTransient = ({ status, code = "" }: S3Failure): boolean =>
  status === undefined || TRANSIENT_STATUSES.includes(status) || TRANSIENT_CODES.includes(code)

const ENTITIES: Readonly<Record<string, string>> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" }

/** The texts of an element. S3's XML is flat enough to need no parser. */
export const elements = (xml: string, name: string): Array<string> =>
  [...xml.matchAll(new RegExp(`<${name}>([^<]*)</${name}>`, "g"))].map(([, text = ""]) =>
    text.replace(/&(#?)(\w+);/g, (whole, numeric: string, entity: string) =>
      numeric ? String.fromCharCode(Number(`0${entity}`)) : (ENTITIES[entity] ?? whole)
    )
  )

/** fetch hides the reason in its error's cause. */
export const unreachable = (error: unknown): S3Failure => {
  const cause = error instanceof Error ? (error.cause ?? error) : error
  return new S3Failure({ message: `S3 cannot be reached: ${cause instanceof Error ? cause.message : String(cause)}` })
}

const baseUrl = ({ bucket, region, endpoint }: Bucket): string => {
  if (endpoint !== undefined) return `${endpoint.replace(/\/+$/, "")}/${bucket}`
  // A dot in the host's first part would not match the certificate.
  return bucket.includes(".")
    ? `https://s3.${region}.amazonaws.com/${bucket}`
    : `https://${bucket}.s3.${region}.amazonaws.com`
}

export const makeSend = (bucket: Bucket): Send => {
  const signer = new AwsClient({
    service: "s3",
    region: bucket.region,
    accessKeyId: bucket.accessKeyId,
    secretAccessKey: Redacted.value(bucket.secretAccessKey),
    sessionToken: bucket.sessionToken && Redacted.value(bucket.sessionToken)
  })
  return ({ method, key, query = {}, headers, body }, read) => {
    const search = Object.entries(query).map(([name, value]) => `${name}=${encodeURIComponent(value)}`)
    const url = `${baseUrl(bucket)}/${key.split("/").map(encodeURIComponent).join("/")}${search.length > 0 ? `?${search.join("&")}` : ""}`
    const attempt = async (signal: AbortSignal) => {
      const signed = await signer.sign(url, { method, headers })
      if (body !== undefined) signed.headers.set("content-length", String(body.size))
      // Unless redirects are refused and there is no window, fetch keeps a copy of the whole body.
      const response = await fetch(url, {
        method,
        headers: signed.headers,
        body: body?.open(),
        duplex: "half",
        redirect: "error",
        window: null,
        signal
      })
      if (response.ok) return Either.right(await read(response))
      const text = await response.text()
      const [code = text === "" ? undefined : "from something that is not S3"] = elements(text, "Code")
      const message = `S3 answered ${[response.status, code?.slice(0, 64)].join(" ").trim()} for s3://${bucket.bucket}/${key}`
      return Either.left(new S3Failure({ message, status: response.status, code }))
    }
    return Effect.tryPromise({ try: attempt, catch: unreachable }).pipe(
      Effect.flatten,
      Effect.interruptible,
      Effect.timeoutFail({
        duration: PATIENCE_MILLIS + (body?.size ?? 0) / SLOWEST_BYTES_PER_MILLI,
        onTimeout: () => unreachable("it did not answer in time")
      }),
      Effect.retry({ schedule: BACK_OFF, while: isTransient })
    )
  }
}
