import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { Digest } from "highwater/blobs"
import { SessionId } from "highwater/state"
import { storedEvidence, verifyEvidence, type VerifyOptions } from "../../evidence/verify.js"
import { type BundleReport, verifyBundle } from "../../evidence/verifyBundle.js"
import * as Line from "../../journal/Line.js"
import { homePublicKey, readPublicKey } from "../../journal/signingKey.js"
import { LedgerStore } from "../../ledger/LedgerStore.js"
import { resetSessions } from "../../ledger/resets.js"
import { counted } from "../../model/printable.js"
import { type Task, command, JSON_FLAG, type Register } from "../Cli.js"
import { CannotDo } from "../Error.js"
import { Locations } from "../Locations.js"
import { withLedger } from "../stores.js"
import * as Terminal from "../Terminal.js"
import { parseDigest, parseSessionId } from "../values.js"
import { mustExist } from "../whichSession.js"

interface Flags {
  readonly head?: Digest
  readonly publicKey?: ReadonlyArray<string>
  readonly bundle?: string
  readonly json?: boolean
}

const describe = (report: BundleReport, ownKey: string | undefined): Array<string> => {
  const { session, records, seals, unsealed, moreFindings } = report
  if (report.removal !== null && report.ok) {
    const { signer, head } = report.removal
    return [
      `${session}: ok; its records were removed, and its state is kept`,
      signer === null
        ? "  the removal is unsigned, so it proves nothing; with --public-key that is a finding"
        : `  the removal of head ${head} is signed by ${signer}`
    ]
  }
  const sealing = seals === 0 ? "no seal" : `${counted(seals, "seal")}, ${counted(unsealed, "record")} after the last`
  return [
    `${session}: ${report.ok ? "ok" : "FAILED"}; ${counted(records, "record")}, ${sealing}`,
    ...[
      ...report.findings.map(({ message }) => message),
      ...(moreFindings > 0 ? [`and ${counted(moreFindings, "more finding")}`] : []),
      ...report.gaps.map(({ message }) => message),
      ...report.signers.map(
        (key) =>
          `signed by ${key}${ownKey === undefined ? "" : key === ownKey ? " (this home's key)" : " (NOT this home's key)"}`
      ),
      ...report.erased.map((digest) => `blob ${digest} was erased, by a signed record`),
      ...report.omitted.map((digest) => `blob ${digest} is secret and was left out, by a signed record`),
      ...(report.original === undefined
        ? []
        : [`its journal is a copy without secrets; by its signer's word, the session's head was ${report.original}`])
    ].map((line) => `  ${line}`)
  ]
}

const verifyHome = (id: SessionId | undefined, options: VerifyOptions) =>
  Effect.gen(function* () {
    const store = yield* LedgerStore
    const { home, store: url } = yield* Locations
    if (url === undefined && !(yield* (yield* FileSystem.FileSystem).exists(home))) {
      return yield* new CannotDo({ message: `there is no home at ${home}, so nothing was verified` })
    }
    const sessions =
      id === undefined
        ? [...new Set([...(yield* store.sessions), ...(yield* resetSessions(store))])]
        : [yield* mustExist(id)]
    return yield* Effect.forEach(sessions, (session) =>
      Effect.gen(function* () {
        const total = yield* Effect.match(store.tail(session), {
          onFailure: () => 0,
          onSuccess: ({ last }) => (last && Line.claimedSeq(last)) ?? 0
        })
        const onProgress = yield* Terminal.progressBar(session, total)
        return yield* verifyEvidence(yield* storedEvidence(session), { ...options, onProgress })
      }).pipe(Effect.scoped)
    )
  }).pipe(withLedger)

const check = (id: SessionId | undefined, { head, publicKey = [], bundle, json }: Flags): Task =>
  Effect.gen(function* () {
    const required = yield* Effect.forEach(publicKey, readPublicKey)
    const local = bundle === undefined ? yield* homePublicKey((yield* Locations).home) : undefined
    let headFound = false
    const options = { trust: { required, local }, onLine: ({ hash }: Line.Line) => void (headFound ||= hash === head) }
    const sessions = bundle === undefined ? yield* verifyHome(id, options) : [yield* verifyBundle(bundle, options)]
    const findings = [
      ...(head === undefined || headFound || sessions.some(({ removal }) => removal?.head === head)
        ? []
        : [`the head ${head} is not in the chain: its tail was cut off, or it was rewritten`]),
      ...(required.length > 0 && sessions.length === 0 ? ["there is no session for the given key to have signed"] : []),
      ...(id === undefined || sessions[0]?.session === id ? [] : [`the bundle does not hold session ${id}`])
    ]
    const ok = findings.length === 0 && sessions.every((report) => report.ok)
    yield* Terminal.show(json, { ok, sessions, findings }, [
      ...(sessions.length === 0 ? ["No sessions yet."] : sessions.flatMap((report) => describe(report, local))),
      ...findings.map((message) => `FAILED: ${message}`)
    ])
    return ok ? 0 : 1
  })

export const verify: Register = ({ program, act, parsePath, parsePaths }) =>
  command(
    program,
    "verify",
    "check chain, seals, blobs and state; changes nothing",
    "verify --bundle evidence.tar --public-key seal.pub"
  )
    .argument("[id]", "a session; all of them unless given", parseSessionId)
    .option("--head <hash>", "fail unless this record is in the chain", parseDigest)
    .option("--public-key <file>", "fail on any other signer; may be repeated", parsePaths)
    .option("--bundle <file>", "check an exported archive, not the home", parsePath)
    .option(...JSON_FLAG)
    .action((id, flags) => act(check(id, flags)))
