/** Checks a journal's lines one after another. It does no I/O, so a home and a bundle are checked alike. */

import * as Either from "effect/Either"
import type { Digest } from "highwater/blobs"
import { SessionState } from "highwater/state"
import { clipped } from "../model/printable.js"
import * as Line from "./Line.js"
import { signerOf } from "./Signature.js"

export interface Finding {
  readonly kind: "altered" | "missing" | "out-of-order" | "foreign" | "lowered" | "signature" | "unreadable"
  readonly seq?: number | undefined
  readonly digest?: Digest | undefined
  readonly message: string
}

export interface Trust {
  /** If there are any, no other key may have signed. */
  readonly required: ReadonlyArray<string>
  /** The key that came with the journal. It may erase, as may the first key that sealed the chain. */
  readonly local: string | undefined
}

export class Chain {
  records = 0
  seals = 0
  /** How many records follow the last sound seal. */
  unsealed = 0
  readonly signers = new Set<string>()
  /** The last line that verified. */
  head: Line.Line | undefined
  /** The highest state that a record shows. */
  state: SessionState = SessionState.initial
  #nextSeq = 0
  /** Undefined after a line that cannot be believed, so that one fault makes one finding. */
  #prev: string | undefined = Line.GENESIS
  /** The ranges of seqs below the next one that no line has had, each without its end. */
  readonly #holes: Array<readonly [number, number]> = []

  readonly #session: string
  readonly #trust: Trust
  readonly #report: (finding: Finding) => void

  constructor(session: string, trust: Trust, report: (finding: Finding) => void) {
    this.#session = session
    this.#trust = trust
    this.#report = report
  }

  /** Gives the line back if its own content can be believed, and no earlier line had its seq. */
  add(bytes: Buffer): Line.Line | undefined {
    this.records++
    this.unsealed++
    const decoded = Line.decode(bytes)
    if (Either.isLeft(decoded)) return this.#skip("altered", decoded.left)
    const line = decoded.right
    const { seq, session, state, type } = line.record
    if (session !== this.#session) return this.#skip("foreign", `belongs to another session, ${clipped(session)}`)
    this.#checkPlace(line)
    const isRepeat = !this.#claim(seq)
    if (!SessionState.covers(state, this.state) && seq === this.#nextSeq) this.#find("lowered", seq, "lowers the state")
    this.state = SessionState.raise(this.state, SessionState.toLabel(state))
    this.#nextSeq = Math.max(this.#nextSeq, seq + 1)
    this.#prev = seq + 1 === this.#nextSeq ? line.hash : undefined
    if (isRepeat) {
      this.records--
      this.unsealed--
      return undefined
    }
    this.head = line
    return type === "seal" || type === "erasure" || type === "omission" ? this.#checkSignature(line) : line
  }

  /** Goes on from a line that an earlier reader checked. */
  resumeAfter(line: Line.Line): void {
    this.head = line
    this.state = line.record.state
    this.#nextSeq = line.record.seq + 1
    this.#prev = line.hash
  }

  #find(kind: Finding["kind"], seq: number, problem: string): undefined {
    this.#report({ kind, seq, message: `record ${seq} ${problem}` })
  }

  #skip(kind: Finding["kind"], problem: string): undefined {
    this.#prev = undefined
    this.#addHole(this.#nextSeq, this.#nextSeq + 1)
    return this.#find(kind, this.#nextSeq++, problem)
  }

  #addHole(from: number, to: number): void {
    const last = this.#holes.at(-1)
    if (last?.[1] === from) this.#holes[this.#holes.length - 1] = [last[0], to]
    else this.#holes.push([from, to])
  }

  /** False if a line has had this seq already. One that merely comes late fills a hole. */
  #claim(seq: number): boolean {
    if (seq > this.#nextSeq) this.#addHole(this.#nextSeq, seq)
    if (seq >= this.#nextSeq) return true
    const index = this.#holes.findLastIndex(([from, to]) => from <= seq && seq < to)
    const hole = this.#holes[index]
    if (hole === undefined) return false
    const rest = [[hole[0], seq] as const, [seq + 1, hole[1]] as const]
    this.#holes.splice(index, 1, ...rest.filter(([from, to]) => from < to))
    return true
  }

  #checkPlace({ record: { seq, prev } }: Line.Line): void {
    const expected = this.#nextSeq
    if (seq > expected) {
      this.#find("missing", expected, `is missing or out of order: record ${seq} stands in its place`)
    } else if (seq < expected) {
      this.#find("out-of-order", seq, `is repeated or out of order: it stands after record ${expected - 1}`)
    } else if (this.#prev !== undefined && prev !== this.#prev) {
      this.#find("altered", Math.max(0, seq - 1), `is altered: it is not the record that record ${seq} follows`)
    }
  }

  #checkSignature(line: Line.Line): Line.Line | undefined {
    const { seq, type, head, prev } = line.record
    const { required, local } = this.#trust
    const signer = signerOf(line)
    if (signer === undefined || (type === "seal" && head !== prev)) {
      return this.#find("signature", seq, `is a forged ${type}: its signature does not hold`)
    }
    if (required.length > 0 && !required.includes(signer)) {
      return this.#find("signature", seq, `is signed by another key, ${signer}`)
    }
    const [firstSealer] = this.signers
    if (type !== "seal" && required.length === 0 && signer !== local && signer !== firstSealer) {
      return this.#find(
        "signature",
        seq,
        `is a forged ${type}, or needs --public-key: its signer ${signer} is not this chain's`
      )
    }
    this.signers.add(signer)
    if (type === "seal") [this.seals, this.unsealed] = [this.seals + 1, 0]
    return line
  }
}
