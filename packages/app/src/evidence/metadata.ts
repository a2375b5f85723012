import { SessionState } from "highwater/state"
import type * as Line from "../journal/Line.js"
import { isSecret } from "../model/Record.js"

export type Metadata = Readonly<Record<string, string | number | boolean | undefined>>

/** A record for a log system. The fields are listed one by one, so that no text of a call or a result is among them. */
export const metadataOf = ({ hash, record }: Line.Line): Metadata => {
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
    // A host's name can itself carry a secret.
    destination: isSecret(record) ? undefined : record.destination,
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
