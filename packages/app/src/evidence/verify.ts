import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Stream from "effect/Stream"
import { type BlobError, BlobStore, type Digest } from "highwater/blobs"
import { type SessionId, SessionState } from "highwater/state"
import { Chain, type Finding, type Trust } from "../journal/Chain.js"
import * as Line from "../journal/Line.js"
import { LedgerStore } from "../ledger/LedgerStore.js"
import { lastReset, type Reset } from "../ledger/resets.js"
import { stateBelow } from "../ledger/View.js"
import type { Failure } from "../model/causes.js"
import { blobOf } from "../model/Record.js"
import { type Gap, gapAt, gapsAtEnd, withReset } from "./gaps.js"
import { checkRemoval, type Removal } from "./removal.js"

/** One session's evidence, in a home or in a bundle. */
export interface Evidence {
  readonly session: SessionId
  readonly lines: Stream.Stream<ReadonlyArray<Buffer>, Failure>
  /** The bytes after the journal's last LF. */
  readonly torn: Effect.Effect<Buffer, Failure>
  readonly state: Effect.Effect<SessionState, Failure>
  readonly checkBlob: (digest: Digest) => Effect.Effect<unknown, BlobError>
  /** Whether an empty journal would be a loss. */
  readonly expectsRecords: Effect.Effect<boolean, Failure>
  /** The note that a person retired the session's records, if there is one. */
  readonly reset: Effect.Effect<Reset | undefined, Failure>
  /** Whether the last seal's omissions account for absent blobs, as they do in a bundle and never in a home. */
  readonly mayOmit: boolean
}

export interface VerifyOptions {
  readonly trust: Trust
  /** Called with each record that can be believed. */
  readonly onLine?: ((line: Line.Line) => void) | undefined
  readonly onProgress?: ((records: number) => Effect.Effect<void>) | undefined
}

export interface Report {
  readonly session: SessionId
  readonly ok: boolean
  readonly records: number
  readonly head: string | null
  readonly seals: number
  readonly signers: ReadonlyArray<string>
  readonly unsealed: number
  readonly erased: ReadonlyArray<Digest>
  readonly tornBytes: number
  readonly removed: boolean
  readonly removal: Removal | null
  /** Secret payloads that the export left out, by a signed record. */
  readonly omitted: ReadonlyArray<Digest>
  readonly findings: ReadonlyArray<Finding>
  /** Findings beyond the listed ones. */
  readonly moreFindings: number
  /** Where the session may have had records that the journal lacks, though nothing is damaged. */
  readonly gaps: ReadonlyArray<Gap>
}

const MAX_FINDINGS = 1000
/** Blobs that were found sound are remembered only this far, so that memory stays flat. */
const MAX_REMEMBERED = 10_000

export const verifyEvidence = (
  evidence: Evidence,
  { trust, onLine, onProgress }: VerifyOptions
): Effect.Effect<Report> =>
  Effect.gen(function* () {
    const { session } = evidence
    const findings: Array<Finding> = []
    let count = 0
    const report = (finding: Finding): void => {
      if (++count <= MAX_FINDINGS) findings.push(finding)
    }
    const orReport = <A>(step: Effect.Effect<A, Failure>): Effect.Effect<A | undefined> =>
      Effect.catchAll(step, ({ message }) =>
        Effect.as(
          Effect.sync(() => report({ kind: "unreadable", message })),
          undefined
        )
      )

    const gaps: Array<Gap> = []
    const chain = new Chain(session, trust, report)
    const checked = new Set<Digest>()
    /** Each absent blob, with the record that names it, until an erasure after that record accounts for it. */
    const absent = new Map<Digest, number>()
    const erased = new Set<Digest>()
    // Only those just before the last seal count, or an earlier export's would excuse gaps in a later one.
    let [omitting, omissions]: [Array<Digest>, Array<Digest>] = [[], []]

    const checkBlob = (digest: Digest, seq: number): Effect.Effect<void> =>
      Effect.match(evidence.checkBlob(digest), {
        onSuccess: () => void checked.add(digest),
        onFailure: (error) => {
          if (error._tag === "NotFound") return void absent.set(digest, absent.get(digest) ?? seq)
          checked.add(digest)
          report({
            kind: error._tag === "Corrupt" ? "altered" : "unreadable",
            seq,
            digest,
            message: `record ${seq}: ${error.message}`
          })
        }
      })

    const checkLines = (lines: ReadonlyArray<Buffer>): Effect.Effect<void> =>
      Effect.gen(function* () {
        for (const bytes of lines) {
          const line = chain.add(bytes)
          if (line === undefined) continue
          onLine?.(line)
          const gap = gapAt(line.record)
          if (gap !== undefined && gaps.length < MAX_FINDINGS) gaps.push(gap)
          const { type, digest, seq } = line.record
          if (type === "erasure" && digest !== undefined && absent.delete(digest)) erased.add(digest)
          omissions = type === "seal" ? omitting : []
          omitting = type === "omission" ? omitting.concat(line.record.digests ?? []) : []
          const blob = blobOf(line.record)
          if (blob !== undefined && !checked.has(blob)) yield* checkBlob(blob, seq)
        }
        if (checked.size > MAX_REMEMBERED) checked.clear()
        if (onProgress !== undefined) yield* onProgress(chain.records)
      })

    const read = yield* orReport(Effect.as(Stream.runForEach(evidence.lines, checkLines), true))
    const torn = (read === true ? yield* orReport(evidence.torn) : undefined) ?? Buffer.alloc(0)
    // A crash leaves a prefix of a line, or zeros. It cannot put another byte where the newline was.
    const withoutLast = Either.getOrUndefined(Line.decode(torn.subarray(0, -1)))
    if (withoutLast !== undefined && torn.at(-1) !== 0) {
      report({
        kind: "altered",
        seq: withoutLast.record.seq,
        message: `record ${withoutLast.record.seq} is altered: its newline was replaced`
      })
    }
    const omitted = evidence.mayOmit ? omissions.filter((digest) => absent.delete(digest)) : []
    for (const [digest, seq] of absent) {
      erased.delete(digest)
      report({ kind: "missing", seq, digest, message: `record ${seq}: blob ${digest} is missing` })
    }

    // After the journal, so that a rise in between still looks sound.
    const state = yield* orReport(evidence.state)
    if (state !== undefined && !SessionState.covers(state, chain.state)) {
      report({ kind: "lowered", message: stateBelow(session, state, chain.state).message })
    }
    const empty = read === true && chain.records === 0
    const reset = yield* orReport(evidence.reset)
    const removed = empty && reset?.kind === "removed"
    const removal = removed ? checkRemoval(session, reset.proof, trust, report) : null
    if (state !== undefined && removal?.state && !SessionState.covers(state, removal.state))
      report({ kind: "lowered", message: stateBelow(session, state, removal.state).message })
    if (
      empty &&
      !removed &&
      torn.length === 0 &&
      state !== undefined &&
      (reset?.kind !== undefined || (yield* orReport(evidence.expectsRecords)))
    ) {
      report({ kind: "missing", message: "the journal is missing or empty; see docs/runbook.md#journal-damaged" })
    }
    if (trust.required.length > 0 && chain.seals === 0 && !removed) {
      report({ kind: "signature", message: "no seal by the given key is in the chain" })
    }

    const { records, seals, unsealed } = chain
    return {
      session,
      ok: count === 0,
      records,
      head: chain.head?.hash ?? null,
      seals,
      signers: [...chain.signers],
      unsealed,
      erased: [...erased],
      tornBytes: torn.length,
      removed,
      removal,
      omitted,
      findings,
      moreFindings: count - findings.length,
      gaps:
        chain.head === undefined
          ? []
          : [...withReset(gaps, session, reset, trust), ...gapsAtEnd(chain.state, state, torn)]
    }
  })

export const storedEvidence = (session: SessionId): Effect.Effect<Evidence, never, LedgerStore | BlobStore.BlobStore> =>
  Effect.zipWith(LedgerStore, BlobStore.BlobStore, (store, blobs) => ({
    session,
    lines: store.lines(session),
    torn: Effect.map(store.tail(session), ({ torn }) => torn),
    state: store.readState(session),
    checkBlob: blobs.check,
    expectsRecords: store.hasState(session),
    reset: lastReset(store, session),
    mayOmit: false
  }))
