import { SessionState } from "highwater/state"
import type * as Line from "../journal/Line.js"
import type { JournalRecord } from "../model/Record.js"
import { type IsKnownName, makeWithholder } from "./withheld.js"

export type Metadata = Readonly<Record<string, string | number | boolean | undefined>>

/** A record for a log system. The fields are listed one by one, so that no text of a call or a result is among them. */
const metadataOf = (hash: string, record: JournalRecord): Metadata => {
  const { ts, session, seq, type, server, method, tool, call, verdict, forwarded, dialog, rule, sends } = record
  const { confined, approval, by, raised, client, inForce, state } = record
  return {
    ts,
    session,
    seq,
    hash,
    type,
    server,
    method,
    tool,
    call,
    verdict,
    forwarded,
    dialog,
    rule,
    sends,
    destination: record.destination,
    confined,
    approval,
    by,
    class: record.class,
    untrusted: record.untrusted,
    state: SessionState.describe(state),
    raised,
    client,
    policy: inForce?.policy,
    mode: inForce?.mode,
    user: inForce?.user,
    host: inForce?.host
  }
}

/** The function takes each session's lines in order. */
export const makeMetadata = (isKnownName: IsKnownName): ((line: Line.Line) => Metadata) => {
  const withholders = new Map<string, ReturnType<typeof makeWithholder>>()
  return ({ hash, record }) => {
    const withhold = withholders.get(record.session) ?? makeWithholder(isKnownName)
    withholders.set(record.session, withhold)
    return metadataOf(hash, withhold(record))
  }
}
