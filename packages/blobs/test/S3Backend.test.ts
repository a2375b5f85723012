import { once } from "node:events"
import * as Http from "node:http"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Stream from "effect/Stream"
import { BlobStore, Digest, S3Backend } from "highwater/blobs"
import { onTestFinished } from "vitest"

const digest = Digest.of(Buffer.from("abc"))
const failure = (status, code) => [status, `<Error><Code>${code}</Code></Error>`]

/** A store whose S3 gives these answers in turn, and then the last again. */
const answering = (...answers) =>
  Effect.gen(function* () {
    const requests = []
    const server = Http.createServer((request, response) => {
      const [status, body, headers] = answers[Math.min(requests.push(request), answers.length) - 1]
      request
        .resume()
        .on("end", () => (status === "reset" ? response.destroy() : response.writeHead(status, headers).end(body)))
    })
    yield* Effect.promise(() => once(server.listen(0, "127.0.0.1"), "listening"))
    onTestFinished(() => server.close().closeAllConnections())
    const endpoint = `http://127.0.0.1:${server.address().port}`
    const options = {
      bucket: "b",
      prefix: "/p&q/",
      region: "eu-west-1",
      endpoint,
      accessKeyId: "id",
      secretAccessKey: Redacted.make("secret"),
      renew: Effect.succeed({ accessKeyId: "fresh", secretAccessKey: Redacted.make("secret") })
    }
    return { requests, store: BlobStore.make(yield* Effect.provide(S3Backend.make(options), NodeFileSystem.layer)) }
  })

it.live("retries what S3 says to retry", () =>
  Effect.gen(function* () {
    const { store, requests } = yield* answering(
      failure(503, "SlowDown"),
      ["reset"],
      failure(400, "RequestTimeout"),
      [200]
    )
    expect(yield* store.put(Buffer.from("abc"))).toBe(digest)
    expect(requests.map(({ url }) => url)).toEqual(Array(4).fill(`/b/p%26q/ba/${digest}`))
    expect(requests[0].headers.authorization).toMatch(/^AWS4-HMAC-SHA256 Credential=id\/\d+\/eu-west-1\/s3/)
  })
)

it.live.each([
  [403, "AccessDenied", 1],
  [404, "NoSuchBucket", 1],
  [500, "InternalError", 5]
])("takes no %j for an absent blob", ([status, code, attempts]) =>
  Effect.gen(function* () {
    const { store, requests } = yield* answering(failure(status, code))
    for (const step of [store.has(digest), store.get(digest)]) {
      expect(yield* Effect.flip(step)).toMatchObject({ _tag: "Backend", message: expect.stringContaining(code) })
    }
    expect(requests).toHaveLength(2 * attempts)
  })
)

it.live("follows a paged listing, and fails on one that is cut short", () =>
  Effect.gen(function* () {
    const page = (keys, rest) => [
      200,
      `<ListBucketResult>${keys.map((key) => `<Contents><Key>p&amp;q/${key}</Key></Contents>`).join("")}${rest}</ListBucketResult>`
    ]
    const more = "<IsTruncated>true</IsTruncated>"
    const { store, requests } = yield* answering(
      page([`nested/ba/${digest}`], `${more}<NextContinuationToken>a+b&amp;</NextContinuationToken>`),
      page([`ba/${digest}`], ""),
      page([], more)
    )
    expect([...(yield* Stream.runCollect(store.list))]).toEqual([digest])
    expect(requests[1].url).toContain("continuation-token=a%2Bb%26")
    expect((yield* Effect.flip(Stream.runDrain(store.list)))._tag).toBe("Backend")
  })
)

it.live("an upload carries its checksum, and expired credentials are renewed", () =>
  Effect.gen(function* () {
    const { store, requests } = yield* answering(failure(400, "ExpiredToken"), [200])
    yield* store.put(Buffer.from("abc"))
    expect(requests.map(({ headers }) => /Credential=(\w+)/.exec(headers.authorization)[1])).toEqual(["id", "fresh"])
    expect(requests[1].headers["x-amz-checksum-sha256"]).toBe("ungWv48Bz+pBQUDeXa4iI7ADYaOWF3qctBD/YfIAFa0=")
  })
)

it.live("a refusal gives S3's own message, and a wrong region names the right one", () =>
  Effect.gen(function* () {
    const body = "<Error><Code>PermanentRedirect</Code><Message><![CDATA[Use <another> endpoint]]></Message></Error>"
    const { store } = yield* answering([301, body, { "x-amz-bucket-region": "us-west-2" }])
    expect((yield* Effect.flip(store.put(Buffer.from("abc")))).message).toMatch(/Use <another> endpoint.*us-west-2/)
  })
)
