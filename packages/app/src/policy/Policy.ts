import type { DataClass, SessionState } from "highwater/state"
import type { Sends, Verdict } from "../model/Record.js"

/** Whether one value matches. Undefined when the matcher cannot read it. */
export type Matcher = (value: string, pathForms: PathForms) => ReadonlyArray<boolean> | undefined

/** Every path that a text may name, or undefined if it cannot be read as one. */
export type PathForms = (text: string) => ReadonlyArray<string> | undefined

export interface Condition {
  readonly args: ReadonlyArray<string>
  readonly matcher: Matcher
}

export interface Names {
  readonly patterns: ReadonlyArray<string>
  readonly test: (name: string) => boolean
}

export const VALUES = ["class", "untrusted", "sends", "verdict", "follow"] as const
export type Value = (typeof VALUES)[number]

export interface Rule {
  /** Such as `files#2` or `ready:fetch#1`, counted from 1. */
  readonly name: string
  readonly line: number
  readonly tool: Names | undefined
  readonly method: Names | undefined
  readonly hints: Readonly<Record<string, boolean | undefined>> | undefined
  readonly any: ReadonlyArray<Condition>
  readonly all: ReadonlyArray<Condition>
  /** The selectors other than `tool`, as text: equal texts select the same calls. */
  readonly selectorText: string
  /** Which of the next five it has. */
  readonly sets: ReadonlyArray<Value>
  readonly class?: DataClass | undefined
  readonly untrusted?: boolean | undefined
  readonly sends?: Sends | undefined
  readonly verdict?: Verdict | undefined
  readonly follow?: string | undefined
  readonly require: ReadonlyArray<string>
}

export const ROWS = ["private", "private-untrusted", "secret", "secret-untrusted"] as const
export type Row = (typeof ROWS)[number]
export type Table = Readonly<Record<Row, Readonly<Record<Sends, Verdict>>>>

export const rowOf = ({ taint, untrusted }: SessionState): Row => (untrusted ? `${taint}-untrusted` : taint)

export interface Policy {
  /** A server's own rules, then those of the ready policies that it uses. */
  readonly servers: ReadonlyMap<string, ReadonlyArray<Rule>>
  /** The rules for a server that the file does not name. */
  readonly others: ReadonlyArray<Rule>
  readonly verdicts: Table
  /** How many links a session may follow without asking. */
  readonly maxFollows: number
}

export const DEFAULT_VERDICTS: Table = {
  private: { none: "allow", trusted: "allow", public: "allow" },
  "private-untrusted": { none: "allow", trusted: "allow", public: "ask" },
  secret: { none: "allow", trusted: "ask", public: "ask" },
  "secret-untrusted": { none: "allow", trusted: "ask", public: "deny" }
}

export const DEFAULT_MAX_FOLLOWS = 20

export const rulesFor = (policy: Policy, server: string): ReadonlyArray<Rule> =>
  policy.servers.get(server) ?? policy.others
