/** The calls that were asked about or denied, or would have been, by cause and destination. */

import { SessionState } from "highwater/state"
import * as Yaml from "yaml"
import { readEndpoint, REGISTRY } from "../classify/host.js"
import { isWithin } from "../classify/path.js"
import { trustEntriesFor } from "../gate/answers.js"
import { BUILTIN, callName, TOOL_CALL } from "../model/Call.js"
import { isCommandPart } from "../model/commandParts.js"
import { shellWord } from "../model/printable.js"
import { type CallRecord, isCall, type JournalRecord, type Verdict } from "../model/Record.js"
import { isTrustedHost } from "../policy/lists.js"
import { type Policy, rowOf } from "../policy/Policy.js"
import { subjectIn } from "./subject.js"

export interface Interruption {
  readonly verdict: Verdict
  readonly call: string
  readonly destination: string | null
  /** The session's state, and what had raised it. */
  readonly state: string
  readonly cause: string
  readonly rule: string
  /** Why it did not pass, and the command, URL or file of the first such call, unless that is secret. */
  readonly reason: string
  readonly example: string | null
  /** The arguments of `highwater trust` that do the same as `policy`, if any do. */
  readonly trust: ReadonlyArray<string>
  /** Lines of policy that would let such a call pass, if any would. */
  readonly policy: string | null
  count: number
  readonly sessions: Array<string>
}

export interface Tally {
  readonly add: (record: JournalRecord, isCounted: boolean) => void
  readonly result: () => {
    readonly sessions: number
    /** The agent's own, without the connections that its commands made. */
    readonly calls: number
    /** How many of the interruptions were of such a part of a command. */
    readonly ofCommands: number
    readonly interruptions: Array<Interruption>
  }
}

const isLiteral = (text: string): boolean => !/[*?[\]{}()!\\]/.test(text)

interface Mending {
  readonly servers?: object
  readonly trust?: Readonly<Record<string, ReadonlyArray<string> | true>>
}

const asArguments = ({ trust = {} }: Mending): Array<string> =>
  Object.entries(trust).flatMap(([key, values]) =>
    values === true ? [] : values.map((value) => `${key === "programs" ? "--program " : ""}${shellWord(value)}`)
  )

const mendingOf = (record: CallRecord, state: SessionState, policy: Policy): Mending | undefined => {
  const { server, method, tool, destination, rule } = record
  if (!/^(table|default)$/.test(rule) && record.reason?.startsWith("it ") !== true) return undefined
  if (!isLiteral(`${server} ${tool}`)) return undefined
  const trustSuffices = policy.verdicts[rowOf(state)].trusted === "allow"
  if (server !== BUILTIN) {
    const which = method === TOOL_CALL ? { tool } : { method }
    return { servers: { [server]: { rules: [{ ...which, sends: trustSuffices ? "trusted" : "none" }] } } }
  }
  const programs = trustEntriesFor(record).flatMap(({ key, value }) => (key === "programs" ? value : []))
  const untrusted = programs.filter((program) => !policy.trustedPrograms.includes(program))
  if (untrusted.length > 0) return { trust: { programs: untrusted } }
  // Trust helps only where the table lets a trusted party be told, and only a place that is not trusted yet.
  if (!trustSuffices || destination === undefined || record.sends !== "public") return undefined
  if (destination === REGISTRY) return policy.settings.registries ? undefined : { trust: { registries: true } }
  const { host, port } = readEndpoint(destination)
  const [key, isTrusted] = destination.startsWith("/")
    ? ["sockets", policy.trustedSockets.some((place) => isWithin(destination, place))]
    : destination.includes("/")
      ? ["repositories", policy.trustedRepositories(destination)]
      : ["hosts", isTrustedHost({ policy }, host, port)]
  return isTrusted ? undefined : { trust: { [key]: [destination] } }
}

export const makeTally = (policy: Policy): Tally => {
  const groups = new Map<string, Interruption>()
  const raisesBySession = new Map<string, Array<JournalRecord>>()
  const sessions = new Set<string>()
  let [calls, ofCommands] = [0, 0]
  return {
    add: (record, isCounted) => {
      const raises = raisesBySession.get(record.session) ?? []
      if (record.raised) raisesBySession.set(record.session, [...raises, record])
      if (!isCounted || !isCall(record)) return
      if (!isCommandPart(record)) calls++
      sessions.add(record.session)
      const { verdict, rule, session, destination = null } = record
      if (verdict === "allow") return
      if (isCommandPart(record)) ofCommands++
      // A built-in call is judged with what it reads itself.
      const state = SessionState.raise(record.state, {
        class: record.server === BUILTIN ? record.class : "public",
        untrusted: false
      })
      const cause =
        raises.map((raise) => raise.cause ?? (callName(raise) || raise.reason)).join(" and ") || (record.reason ?? "")
      const key = JSON.stringify([
        verdict,
        callName(record),
        destination,
        state,
        rule,
        record.reason,
        raises.map(callName)
      ])
      const mending = groups.has(key) ? undefined : mendingOf(record, state, policy)
      const group = groups.get(key) ?? {
        verdict,
        call: callName(record),
        destination,
        state: SessionState.describe(state),
        cause,
        rule,
        reason: record.reason ?? "",
        example: subjectIn(record) ?? null,
        trust: asArguments(mending ?? {}),
        policy: mending === undefined ? null : Yaml.stringify(mending),
        count: 0,
        sessions: []
      }
      groups.set(key, group)
      group.count++
      if (group.sessions.at(-1) !== session) group.sessions.push(session)
    },
    result: () => ({
      sessions: sessions.size,
      calls,
      ofCommands,
      interruptions: [...groups.values()].sort((a, b) => b.count - a.count)
    })
  }
}
