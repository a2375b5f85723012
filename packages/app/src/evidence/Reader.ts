import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { SessionId } from "highwater/state"
import { Chain, type Finding, type Trust } from "../journal/Chain.js"
import * as Line from "../journal/Line.js"
import type { LedgerError } from "../ledger/Error.js"
import { LedgerStore } from "../ledger/LedgerStore.js"

/** Reads a journal that may be growing, and checks its chain on the way. */
export interface Reader {
  /** The sound lines that came since this last ran. It starts over if the journal was replaced meanwhile. */
  readonly fresh: Stream.Stream<Array<Line.Line>, LedgerError>
}

export const makeReader = (
  store: LedgerStore,
  session: SessionId,
  trust: Trust,
  report: (finding: Finding) => void
): Reader => {
  let chain = new Chain(session, trust, report)
  const unread = Effect.gen(function* () {
    const { head } = chain
    if (head !== undefined && (yield* store.lineAt(session, head.record.seq))?.equals(head.bytes)) {
      return store.lines(session, head.record.seq + 1)
    }
    chain = new Chain(session, trust, report)
    return store.lines(session)
  })
  return { fresh: Stream.map(Stream.unwrap(unread), (lines) => lines.flatMap((bytes) => chain.add(bytes) ?? [])) }
}
