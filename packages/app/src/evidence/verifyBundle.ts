/** Checks an archive in two streaming passes, so that the order of its members does not matter. Nothing is extracted. */

import { createHash } from "node:crypto"
import { pipeline } from "node:stream/promises"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Stream from "effect/Stream"
import { Corrupt, Digest, NotFound } from "highwater/blobs"
import { Lines } from "highwater/control"
import { DurableFile, MemoryFileSystem, SessionId, SessionState, StateStore } from "highwater/state"
import * as Tar from "tar-stream"
import type { Finding } from "../journal/Chain.js"
import * as Line from "../journal/Line.js"
import { publicKeyText } from "../journal/Signature.js"
import { parseKey } from "../journal/signingKey.js"
import { asFailed, causeText, Failed, type Failure } from "../model/causes.js"
import { textField } from "../model/json.js"
import { clipped } from "../model/printable.js"
import { bytesOf } from "./packBundle.js"
import { type Evidence, type Report, verifyEvidence, type VerifyOptions } from "./verify.js"
export class NotABundle extends Data.TaggedError("NotABundle")<{ readonly path: string; readonly detail: string }> {
  override get message(): string {
    return `cannot verify the bundle ${this.path}: ${this.detail}`
  }
}

interface Member {
  readonly name: string
  readonly type: string | null | undefined
  readonly size: number
  /** Must be read before the next member is. */
  readonly bytes: Stream.Stream<Uint8Array, Failure>
}

const SMALL_BYTES = 4096

const membersOf = (fs: FileSystem.FileSystem, path: string): Stream.Stream<Member, Failure> =>
  Stream.unwrapScoped(
    Effect.gen(function* () {
      const extract = yield* Effect.acquireRelease(
        Effect.sync(() => Tar.extract()),
        (extract) => Effect.sync(() => extract.destroy())
      )
      const source = yield* Stream.toAsyncIterableEffect(fs.stream(path, { chunkSize: 1024 * 1024, bufferSize: 1 }))
      // A failure of either end reaches the reader of the members.
      yield* Effect.forkScoped(Effect.ignore(Effect.tryPromise(() => pipeline(source, extract))))
      return Stream.map(Stream.fromAsyncIterable(extract, asFailed), (entry) => ({
        name: entry.header.name.replace(/^\.\//, ""),
        type: entry.header.type,
        size: entry.header.size ?? 0,
        bytes: bytesOf(entry)
      }))
    })
  )

/** The first pass: each blob's actual hash, the small files, and what does not belong. */
const survey = (members: Stream.Stream<Member, Failure>) =>
  Effect.gen(function* () {
    const names = new Set<string>()
    const hashes = new Map<Digest, Digest>()
    const small = new Map<string, Buffer>()
    const strays: Array<string> = []
    yield* Stream.runForEach(members, ({ name, type, size, bytes }) =>
      Effect.gen(function* () {
        if (type === "directory") return yield* Stream.runDrain(bytes)
        if (names.has(name) || type !== "file") strays.push(name)
        names.add(name)
        const blob = /^blobs\/([0-9a-f]{2})\/(\1[0-9a-f]{62})$/.exec(name)?.[2]
        if (blob !== undefined) {
          const hash = yield* Stream.runFold(bytes, createHash("sha256"), (hash, chunk) => hash.update(chunk))
          hashes.set(Digest(blob), Digest(hash.digest("hex")))
        } else if (size <= SMALL_BYTES && !name.startsWith("journal/")) {
          small.set(name, Buffer.concat([...(yield* Stream.runCollect(bytes))]))
        } else yield* Stream.runDrain(bytes)
      })
    )
    const session = [...names]
      .map((name) => /^journal\/(.*)\.jsonl$/.exec(name)?.[1] ?? "")
      .find((id) => SessionId.is(id))
    const expected = ["seal.pub", `journal/${session}.jsonl`, `broker/sessions/${session}.json`]
    const isBlob = (name: string): boolean =>
      name.startsWith("blobs/") && Digest.is(name.slice(9)) && hashes.has(Digest(name.slice(9)))
    return {
      session,
      hashes,
      small,
      strays: [...strays, ...[...names].filter((name) => !expected.includes(name) && !isBlob(name))]
    }
  })

/** The state library's own reader decides what a sound state file is. */
const decodeState = (session: SessionId, bytes: Buffer | undefined): Effect.Effect<SessionState, Failure> =>
  Effect.gen(function* () {
    if (bytes === undefined) return yield* new Failed({ message: "the bundle holds no state" })
    const states = yield* StateStore.make("/bundle")
    yield* DurableFile.replace(yield* FileSystem.FileSystem, states.path(session), bytes)
    return yield* states.read(session)
  }).pipe(Effect.provideService(FileSystem.FileSystem, MemoryFileSystem.make()))

const linesOf = (bytes: Stream.Stream<Uint8Array, Failure>): Stream.Stream<Array<Buffer>, Failure> =>
  Stream.unwrapScoped(
    Effect.map(Stream.toPull(bytes), (pull) => {
      const next = Effect.matchEffect(pull, {
        onSuccess: (chunks) => Effect.succeed(Buffer.concat([...chunks])),
        onFailure: Option.match({ onNone: () => Effect.succeed(undefined), onSome: Effect.fail })
      })
      return Stream.takeWhile(Stream.repeatEffect(Lines.reader(next, Line.MAX_LINE_BYTES)), (lines) => lines.length > 0)
    })
  )

export interface BundleReport extends Report {
  /** If the journal is a copy without secrets: the head that the session had, by the word of the bundle's signer. */
  readonly original?: string | undefined
}

export const verifyBundle = (
  path: string,
  options: VerifyOptions
): Effect.Effect<BundleReport, NotABundle, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const members = membersOf(yield* FileSystem.FileSystem, path)
    const { session, hashes, small, strays } = yield* Effect.mapError(
      survey(members),
      (cause) => new NotABundle({ path, detail: causeText(cause) })
    )
    if (session === undefined) return yield* new NotABundle({ path, detail: "it holds no journal" })
    const local = Option.getOrUndefined(
      Option.map(parseKey(small.get("seal.pub")?.toString() ?? "", "public"), publicKeyText)
    )

    const named = new Set<Digest>()
    const evidence: Evidence = {
      session,
      lines: Stream.flatMap(members, ({ name, bytes }) =>
        name === `journal/${session}.jsonl` ? linesOf(bytes) : Stream.drain(bytes)
      ),
      torn: Effect.succeed(Buffer.alloc(0)),
      state: decodeState(session, small.get(`broker/sessions/${session}.json`)),
      checkBlob: (digest) => {
        const actual = hashes.get(digest)
        named.add(digest)
        if (actual === undefined) return new NotFound({ digest })
        return actual === digest ? Effect.void : new Corrupt({ expected: digest, actual })
      },
      expectsRecords: Effect.succeed(true),
      reset: Effect.succeed(undefined),
      mayOmit: true
    }
    let original: string | undefined
    const onLine = (line: Line.Line): void => {
      original = textField(line.record, "original")
      options.onLine?.(line)
    }
    const report = yield* verifyEvidence(evidence, { ...options, onLine, trust: { ...options.trust, local } })

    const unnamed = report.ok
      ? [...hashes.keys()].filter((digest) => !named.has(digest)).map((digest) => `blob ${digest}`)
      : []
    const findings: Array<Finding> = [...strays, ...unnamed]
      .slice(0, 20)
      .map((name) => ({ kind: "foreign", message: `${clipped(name)} does not belong in the bundle` }))
    if (report.seals === 0 || report.unsealed > 0)
      findings.push({ kind: "signature", message: "the bundle does not end with a seal" })
    if (local === undefined || !report.signers.includes(local)) {
      findings.push({ kind: "signature", message: "the bundle's seal.pub is missing, or signed nothing in it" })
    }
    return { ...report, original, ok: report.ok && findings.length === 0, findings: [...report.findings, ...findings] }
  })
