/**
 * A secret record as others may see it. A model that knows a secret can put it into any text that it chooses, such as
 * a host, a path or a tool's name. So a field stays only if it is listed here, and one that is added later does not.
 */

import * as Struct from "effect/Struct"
import { isKnown, isSecret, type JournalRecord } from "../model/Record.js"

export const WITHHELD = "(withheld)"

/** Whether the person's own set-up has a server, or a tool of it, by that name. */
export type IsKnownName = (server: string, tool?: string) => boolean

/** Numbers, flags, digests, and words of highwater's, the policy's or the person's. */
const UNCHOSEN: ReadonlySet<string> = new Set<keyof JournalRecord>([
  ...(["v", "seq", "prev", "session", "ts", "state", "raised", "last", "call", "callSession", "client"] as const),
  ...(["class", "untrusted", "sends", "verdict", "rule", "forwarded", "dialog", "follow", "links", "shows"] as const),
  ...(["confined", "only", "approval", "fingerprint", "expires", "spent", "hooks", "by"] as const),
  ...(["digest", "digests", "head", "publicKey", "signature"] as const)
])

const METHODS = new Set(
  `initialize ping tools/call tools/list prompts/get prompts/list resources/read resources/list resources/subscribe
   resources/unsubscribe resources/templates/list completion/complete sampling/createMessage elicitation/create
   roots/list notifications/message notifications/progress`.split(/\s+/)
)
const EVENTS = new Set(["client", "command", "kept", "cut"])
const BY_STATE = /, and the session is (private|secret)(, untrusted)?/

const reasonOf = ({ type, rule, reason = "" }: JournalRecord, wasSecret: boolean): string => {
  // These are fixed sentences, or the person's.
  if (rule === "protected" || ["erasure", "recovery", "repair"].includes(type)) return reason
  if (type !== "call") return wasSecret ? WITHHELD : reason
  return `the reason is withheld${BY_STATE.exec(reason)?.[0] ?? ""}`
}

/** A file that is secret by its label may have been named by another secret session. */
const isOwnCause = ({ facts }: JournalRecord): boolean => Object.keys(facts?.labels ?? {}).length === 0

/** The function takes one session's records in order, since a name that was used before the secret cannot hold it. */
export const makeWithholder = (isKnownName: IsKnownName): ((record: JournalRecord) => JournalRecord) => {
  const [names, causes] = [new Set<string>(), new Set<string | undefined>()]
  let [next, isSecretSoFar] = [0, false]

  return (record) => {
    const { type, server = "", tool, method = "", event = "", cause, inForce, payload } = record
    const wasSecret = record.state.taint === "secret" && (isSecretSoFar || record.seq !== next || !record.raised)
    next = record.seq + 1
    isSecretSoFar = record.state.taint === "secret"
    const [ofServer, ofTool] = [JSON.stringify([server]), JSON.stringify([server, tool])]
    if (type === "call" && !wasSecret) {
      names.add(ofServer).add(ofTool)
      if (cause !== undefined && isOwnCause(record)) causes.add(cause)
    }
    if (!isSecret(record)) return record

    const inPart: Partial<Record<string, unknown>> = {
      type: isKnown(record) ? type : WITHHELD,
      server: names.has(ofServer) || isKnownName(server) ? server : WITHHELD,
      tool: names.has(ofTool) || isKnownName(server, tool) ? tool : WITHHELD,
      method: METHODS.has(method) ? method : WITHHELD,
      event: EVENTS.has(event) ? event : WITHHELD,
      reason: reasonOf(record, wasSecret),
      cause: !wasSecret && causes.has(cause) ? cause : undefined,
      unkept: WITHHELD,
      lent: [WITHHELD],
      coverage: [],
      inForce: inForce && {
        ...Struct.pick(inForce, "policy", "bases", "use", "mode", "user", "host"),
        directories: []
      },
      payload: payload === undefined || "text" in payload ? undefined : payload
    }
    const fields = Object.entries(record).flatMap(([name, value]) => {
      const kept = UNCHOSEN.has(name) ? value : Object.hasOwn(inPart, name) ? inPart[name] : undefined
      return kept === undefined ? [] : [[name, kept] as const]
    })
    return {
      ...Struct.pick(record, "v", "seq", "prev", "session", "ts", "type", "state"),
      ...Object.fromEntries(fields)
    }
  }
}
