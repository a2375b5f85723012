/** Signed requests to one bucket, retried where S3 says to retry. */

import { AwsClient } from "aws4fetch"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Redacted from "effect/Redacted"
import * as Schedule from "effect/Schedule"
import type { Credentials } from "./s3Credentials.js"
import { rootOf, textOf } from "./s3Xml.js"

export interface Bucket extends Credentials {
  readonly bucket: string
  readonly region: string
  /** Another service than AWS, which is addressed by path. */
  readonly endpoint?: string | undefined
  /** Gives fresh keys, once S3 says that the ones in use have expired. */
  readonly renew?: Effect.Effect<Credentials, Error> | undefined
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

const EXPIRED_CODES = ["ExpiredToken", "TokenRefreshRequired", "InvalidToken"]
const REDIRECTED = 301

const BACK_OFF = Schedule.exponential(100).pipe(Schedule.jittered, Schedule.intersect(Schedule.recurs(4)))

const isTransient = ({ status, code = "" }: S3Failure): boolean =>
  status === undefined || TRANSIENT_STATUSES.includes(status) || TRANSIENT_CODES.includes(code)

/** fetch hides the reason in its error's cause. */
export const unreachable = (error: unknown): S3Failure => {
  const cause = error instanceof Error ? (error.cause ?? error) : error
  if (cause instanceof Error && cause.message === "unexpected redirect")
    return new S3Failure({
      message: "S3 redirects the request, as it does when AWS_REGION is not the bucket's",
      status: REDIRECTED
    })
  return new S3Failure({ message: `S3 cannot be reached: ${cause instanceof Error ? cause.message : String(cause)}` })
}

const baseUrl = ({ bucket, region, endpoint }: Bucket): string => {
  if (endpoint !== undefined) return `${endpoint.replace(/\/+$/, "")}/${bucket}`
  // A dot in the host's first part would not match the certificate.
  return bucket.includes(".")
    ? `https://s3.${region}.amazonaws.com/${bucket}`
    : `https://${bucket}.s3.${region}.amazonaws.com`
}

const refusalOf = async (response: Response, { bucket, region }: Bucket, key: string): Promise<S3Failure> => {
  const text = await response.text()
  const error = rootOf(text, "Error")
  const code = textOf(error, "Code") ?? (text === "" ? undefined : "from something that is not S3")
  const actual = response.headers.get("x-amz-bucket-region") ?? textOf(error, "Region") ?? region
  const parts = [
    `S3 answered ${[response.status, code?.slice(0, 64)].join(" ").trim()} for s3://${bucket}/${key}`,
    textOf(error, "Message")?.slice(0, 300),
    actual !== region && `the bucket is in the region ${actual.slice(0, 64)}, and AWS_REGION says ${region}`
  ]
  return new S3Failure({ message: parts.filter(Boolean).join(": "), status: response.status, code })
}

export const makeSend = (bucket: Bucket): Send => {
  const signerFor = ({ accessKeyId, secretAccessKey, sessionToken }: Credentials): AwsClient =>
    new AwsClient({
      service: "s3",
      region: bucket.region,
      accessKeyId,
      secretAccessKey: Redacted.value(secretAccessKey),
      sessionToken: sessionToken && Redacted.value(sessionToken)
    })
  let signer = signerFor(bucket)
  const renew = bucket.renew?.pipe(
    Effect.mapBoth({
      onSuccess: (fresh) => (signer = signerFor(fresh)),
      onFailure: ({ message }) => new S3Failure({ message: `the credentials for S3 have expired, and ${message}` })
    })
  )
  return ({ method, key, query = {}, headers, body }, read) => {
    const search = Object.entries(query).map(([name, value]) => `${name}=${encodeURIComponent(value)}`)
    const url = `${baseUrl(bucket)}/${key.split("/").map(encodeURIComponent).join("/")}${search.length > 0 ? `?${search.join("&")}` : ""}`
    const attempt = async (signal: AbortSignal) => {
      const signed = await signer.sign(url, { method, headers })
      if (body !== undefined) signed.headers.set("content-length", String(body.size))
      const bytes = body?.open()
      // Unless redirects are refused and there is no window, fetch keeps a copy of a streamed body.
      const response = await fetch(url, {
        method,
        headers: signed.headers,
        body: bytes,
        duplex: "half",
        redirect: bytes instanceof ReadableStream ? "error" : "manual",
        window: null,
        signal
      })
      return response.ok ? Either.right(await read(response)) : Either.left(await refusalOf(response, bucket, key))
    }
    const tries = Effect.tryPromise({ try: attempt, catch: unreachable }).pipe(
      Effect.flatten,
      Effect.interruptible,
      Effect.timeoutFail({
        duration: PATIENCE_MILLIS + (body?.size ?? 0) / SLOWEST_BYTES_PER_MILLI,
        onTimeout: () => unreachable("it did not answer in time")
      }),
      Effect.retry({ schedule: BACK_OFF, while: isTransient })
    )
    return Effect.catchAll(tries, (error) =>
      renew !== undefined && EXPIRED_CODES.includes(error.code ?? "") ? Effect.zipRight(renew, tries) : error
    )
  }
}
