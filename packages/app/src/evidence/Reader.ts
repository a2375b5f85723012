import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Stream from "effect/Stream"
import { SessionId } from "highwater/state"
import { Chain, type Finding, type Trust } from "../journal/Chain.js"
import * as Line from "../journal/Line.js"
import type { LedgerError } from "../ledger/Error.js"
import { LedgerStore } from "../ledger/LedgerStore.js"

/** A record that an earlier reader got as far as. */
export interface Position {
  readonly seq: number
  readonly hash: string
}

/** Reads a journal that may be growing, and checks its chain on the way. */
export interface Reader {
  /** The sound lines that came since this last ran. It starts over if the journal was replaced meanwhile. */
  readonly fresh: Stream.Stream<Array<Line.Line>, LedgerError>
}

export const makeReader = (
  store: LedgerStore,
  session: SessionId,
  trust: Trust,
  report: (finding: Finding) => void,
  after?: Position
): Reader => {
  let chain = new Chain(session, trust, report)
  const unread = Effect.gen(function* () {
    const { head } = chain
    const last = head === undefined ? after : { seq: head.record.seq, hash: head.hash }
    const bytes = last && (yield* store.lineAt(session, last.seq))
    const line = bytes && Either.getOrUndefined(Line.decode(bytes))
    if (line !== undefined && line.hash === last?.hash) {
      if (head === undefined) chain.resumeAfter(line)
      return store.lines(session, line.record.seq + 1)
    }
    chain = new Chain(session, trust, report)
    return store.lines(session)
  })
  return { fresh: Stream.map(Stream.unwrap(unread), (lines) => lines.flatMap((bytes) => chain.add(bytes) ?? [])) }
}
