import * as Path from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Chunk from "effect/Chunk"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { type BlobBackend, type Draft, keyOf } from "./BlobBackend.js"
import { Digest } from "./Digest.js"
import { Backend, NotFound } from "./Error.js"
import { fromVariables, variable } from "./s3Credentials.js"
import { type Bucket, makeSend, PATIENCE_MILLIS, S3Failure, type S3Request, unreachable } from "./s3Requests.js"
import { childrenOf, rootOf, textOf } from "./s3Xml.js"

export interface Options extends Bucket {
  readonly prefix?: string | undefined
  /** How many keys to ask for in one page of a listing: 1000 unless given. */
  readonly pageSize?: number | undefined
}

/** A blob's key is known only after its last byte, so what is longer than this waits in a temporary file. */
const MEMORY_BYTES = 8 * 1024 * 1024
const RANGE_NOT_SATISFIABLE = 416

const failedTo = (operation: string) => (cause: Error) => new Backend({ operation, cause })

/** Neither a 403 nor a missing bucket says that a key is absent. */
const isAbsent = ({ status, code = "NoSuchKey" }: S3Failure): boolean => status === 404 && code === "NoSuchKey"

/** A bucket with Object Lock takes no upload without one. */
const checksumOf = (digest: Digest): Record<string, string> => ({
  "x-amz-checksum-sha256": Buffer.from(digest, "hex").toString("base64")
})

const drain = (response: Response): Promise<void> => response.body?.cancel() ?? Promise.resolve()

/** Stores raw bytes at `<prefix>/<first two hex digits>/<digest>` in an S3-compatible bucket. */
export const make = (options: Options): Effect.Effect<BlobBackend, never, FileSystem.FileSystem> =>
  Effect.map(FileSystem.FileSystem, (fs) => {
    const send = makeSend(options)
    const prefix = (options.prefix ?? "")
      .split("/")
      .flatMap((part) => (part === "" ? [] : [`${part}/`]))
      .join("")
    const at = (method: S3Request["method"], digest: Digest): S3Request => ({
      method,
      key: `${prefix}${keyOf(digest)}`
    })

    const draft = Effect.map(Effect.scope, (scope): Draft => {
      const parts: Array<Uint8Array> = []
      let size = 0
      let spool: { readonly path: string; readonly file: FileSystem.File } | undefined
      const openSpool = Effect.gen(function* () {
        const path = Path.join(yield* fs.makeTempDirectoryScoped({ prefix: "highwater-" }), "blob")
        return { path, file: yield* fs.open(path, { flag: "wx", mode: 0o600 }) }
      })
      const open = (): Uint8Array | ReadableStream<Uint8Array> =>
        spool === undefined
          ? Buffer.concat(parts)
          : Stream.toReadableStream(fs.stream(spool.path, { chunkSize: 1024 * 1024, bufferSize: 1 }))
      return {
        write: (bytes) =>
          Effect.gen(function* () {
            size += bytes.length
            if (size <= MEMORY_BYTES) return void parts.push(Buffer.from(bytes))
            spool ??= yield* Scope.extend(openSpool, scope)
            for (const part of [...parts.splice(0), bytes]) if (part.length > 0) yield* spool.file.writeAll(part)
          }).pipe(Effect.mapError(failedTo("write"))),
        commit: (name) =>
          Effect.mapError(
            Effect.suspend(() => send({ ...at("PUT", name), headers: checksumOf(name), body: { size, open } }, drain)),
            failedTo("write")
          )
      }
    })

    const readStream: BlobBackend["readStream"] = (digest) =>
      send(at("GET", digest), async ({ body }) => body).pipe(
        Effect.map((body): Stream.Stream<Uint8Array, S3Failure> =>
          body === null ? Stream.empty : Stream.fromReadableStream(() => body, unreachable)
        ),
        Effect.map(Stream.timeoutFail(() => unreachable("it stopped in the middle of a blob"), PATIENCE_MILLIS)),
        Stream.unwrap,
        Stream.mapError((error) => (isAbsent(error) ? new NotFound({ digest }) : failedTo("read")(error)))
      )

    const page = (token: string | undefined) =>
      Effect.gen(function* () {
        const query = {
          "list-type": "2",
          prefix,
          "max-keys": String(options.pageSize ?? 1000),
          ...(token && { "continuation-token": token })
        }
        const xml = yield* send({ method: "GET", key: "", query }, (response) => response.text())
        const listing = rootOf(xml, "ListBucketResult")
        const next =
          textOf(listing, "IsTruncated") === "true" ? (textOf(listing, "NextContinuationToken") ?? "") : undefined
        if (listing === undefined || next === "") return yield* new S3Failure({ message: "S3's listing is cut short" })
        const digests = childrenOf(listing, "Contents")
          .map((entry) => textOf(entry, "Key") ?? "")
          .flatMap((key) =>
            Option.toArray(Option.filter(Digest.option(key.slice(-64)), (digest) => key === at("GET", digest).key))
          )
        return [Chunk.fromIterable(digests), Option.fromNullable(next)] as const
      })

    return {
      draft,
      readStream,
      read: (digest) => Effect.map(Stream.runCollect(readStream(digest)), (parts) => Buffer.concat([...parts])),
      // Not HEAD, whose 404 has no body to tell a missing key from a missing bucket.
      exists: (digest) =>
        Effect.matchEffect(send({ ...at("GET", digest), headers: { range: "bytes=0-0" } }, drain), {
          onSuccess: () => Effect.succeed(true),
          onFailure: (error) =>
            isAbsent(error) || error.status === RANGE_NOT_SATISFIABLE
              ? Effect.succeed(!isAbsent(error))
              : failedTo("look up")(error)
        }),
      remove: (digest) =>
        send(at("DELETE", digest), drain).pipe(
          Effect.catchIf(isAbsent, () => Effect.void),
          Effect.mapError(failedTo("remove"))
        ),
      list: Stream.mapError(Stream.paginateChunkEffect(undefined, page), failedTo("list"))
    }
  })

/** For `s3://bucket/prefix`, with the rest from the usual `AWS_*` variables and from nowhere else. */
export const fromUrl = (url: string): Effect.Effect<BlobBackend, Backend, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const [, bucket, prefix] = /^s3:\/\/([\w.-]+)(\/.*)?$/.exec(url) ?? []
    if (bucket === undefined) return yield* Effect.fail(new Error("its URL is not of the form s3://bucket/prefix"))
    const renew = Effect.provide(fromVariables, yield* Effect.runtime<FileSystem.FileSystem>())
    const credentials = yield* renew
    const endpoint = yield* variable("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")
    if (endpoint !== undefined && !/^https?:\/\/[^/]/.test(endpoint))
      return yield* Effect.fail(new Error("AWS_ENDPOINT_URL must start with https:// or http://"))
    const region = (yield* variable("AWS_REGION", "AWS_DEFAULT_REGION")) ?? "us-east-1"
    return yield* make({ ...credentials, bucket, prefix, endpoint, region, renew })
  }).pipe(Effect.mapError(failedTo("open")))
