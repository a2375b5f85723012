import type { DataClass, SessionState } from "highwater/state"
import type { Call } from "../model/Call.js"
import type { Facts } from "../model/Facts.js"
import type { System } from "../model/Machine.js"
import type { Mode, Sends, Verdict } from "../model/Record.js"
import type { PolicyFile } from "./codec.js"
import type { Lockable } from "./names.js"

/** What a matcher may look at besides the value. */
export interface Scope {
  readonly policy: Policy
  readonly call: Call
  readonly facts: Facts
  /** Set for a look at one of a call's destinations. The others then pass every condition of `all`. */
  readonly only?: string | undefined
}

/** Whether each reading of one value matches. Undefined when the matcher cannot read it. */
export type Matcher = (value: string, scope: Scope) => ReadonlyArray<boolean> | undefined

export interface Condition {
  readonly args: ReadonlyArray<string>
  readonly matcher: Matcher
  readonly reads: "path" | "url" | "email" | "number" | "text"
  /** Set if `all` holds with no value too. */
  readonly isOptional: boolean
}

export interface Names {
  readonly patterns: ReadonlyArray<string>
  readonly test: (name: string) => boolean
}

export const VALUES = ["class", "untrusted", "sends", "verdict", "follow", "shows", "copies"] as const
export type Value = (typeof VALUES)[number]

export interface Rule {
  /** Such as `files#2` or `ready:fetch#1`, counted from 1. */
  readonly name: string
  /** The file that holds it, or that picked its ready policy. */
  readonly source: string
  readonly line: number
  readonly ready: boolean
  readonly tool: Names | undefined
  readonly method: Names | undefined
  readonly hints: Readonly<Record<string, boolean | undefined>> | undefined
  readonly when: ReadonlyArray<"untrusted" | "secret">
  readonly any: ReadonlyArray<Condition>
  readonly all: ReadonlyArray<Condition>
  /** The selectors other than `tool`, as text: equal texts select the same calls. */
  readonly selectorText: string
  /** Which of the values below it has. */
  readonly sets: ReadonlyArray<Value>
  readonly class?: DataClass | undefined
  readonly untrusted?: boolean | undefined
  readonly sends?: Sends | undefined
  readonly verdict?: Verdict | undefined
  readonly reason?: string | undefined
  readonly follow?: string | undefined
  readonly shows?: "files" | undefined
  readonly copies?: { readonly from: string; readonly to: string } | undefined
  readonly require: ReadonlyArray<string>
}

export const ROWS = ["private", "private-untrusted", "secret", "secret-untrusted"] as const
export type Row = (typeof ROWS)[number]
export type Table = Readonly<Record<Row, Readonly<Record<Sends, Verdict>>>>

export const rowOf = ({ taint, untrusted }: SessionState): Row => (untrusted ? `${taint}-untrusted` : taint)

/** True if a list names it, false if the list takes it out, and undefined if the list is silent. */
export type Listing<A extends ReadonlyArray<unknown>> = (...subject: A) => boolean | undefined

/** A policy file, with its base already joined in. */
export interface Policy extends System {
  readonly source: string
  /** The SHA-256 of this file's text. */
  readonly hash: string
  readonly use: ReadonlyArray<string>
  readonly base: Policy | undefined
  /** The keys that this file or one below it locks against the files above. */
  readonly locked: ReadonlySet<Lockable>
  /** This file's entries, by the name or glob as it is written, each with its own rules. */
  readonly servers: ReadonlyMap<string, ReadonlyArray<Rule>>
  /** This file's rules for one server, in the order that they are tried. */
  readonly rulesFor: (server: string) => ReadonlyArray<Rule>
  /** The folders that a person's own globs start in, which may be symlinks. */
  readonly anchors: ReadonlyArray<string>
  readonly secretPaths: Listing<[path: string, facts: Facts]>
  readonly untrustedPaths: Listing<[path: string, facts: Facts]>
  /** The settings and variables whose values are secrets, by their names in any letter case. */
  readonly secretNames: Listing<[name: string]>
  /** The hosts to which a secret is lent, by its name. */
  readonly lent: ReadonlyMap<string, ReadonlyArray<string>>
  readonly trustedHosts: Listing<[host: string, port?: string]>
  /** Sockets, or folders of them. */
  readonly trustedSockets: ReadonlyArray<string>
  /** The programs that run outside the sandbox unasked. */
  readonly trustedPrograms: ReadonlyArray<string>
  /** More files and folders that a sandbox may read. */
  readonly readable: ReadonlyArray<string>
  /** More folders that a sandbox may write. */
  readonly writable: ReadonlyArray<string>
  readonly trustedRepositories: Listing<[repository: string]>
  /** What this file alone lists under `trust`, as it is written, for people. */
  readonly trustList: ReadonlyArray<readonly [key: string, value: string]>
  /** The settings that some file makes. Each default is applied where the setting is used. */
  readonly settings: Settings
  /** The table for a session whose every input passes the gate. */
  readonly verdicts: Table
  /** The table for a conversation that hooks guard. */
  readonly verdictsWithHooks: Table
  /** How many links a session may follow without asking. */
  readonly maxFollows: number
}

export interface Settings {
  readonly mode?: Mode | undefined
  readonly confine?: "always" | "never" | undefined
  readonly covers?: "destination" | "call" | undefined
  readonly registries?: boolean | undefined
  readonly maxFollows?: number | undefined
  readonly keep?: PolicyFile["keep"]
  /** By `<row> <sends>`. */
  readonly cells: Readonly<Record<string, Verdict | undefined>>
  /** The cell `private public` in a conversation that hooks guard. It has its own default, and so its own floor. */
  readonly cellWithHooks?: Verdict | undefined
}

export const DEFAULT_VERDICTS: Table = {
  private: { none: "allow", trusted: "allow", public: "allow" },
  "private-untrusted": { none: "allow", trusted: "allow", public: "ask" },
  secret: { none: "allow", trusted: "ask", public: "ask" },
  "secret-untrusted": { none: "allow", trusted: "ask", public: "deny" }
}

/** A coding agent has always read a stranger's text, whether or not a hook saw it. So `private public` asks there. */
export const DEFAULT_CELL_WITH_HOOKS: Verdict = "ask"

export const tableFor = (policy: Policy, { hasHooks }: Pick<Facts, "hasHooks">): Table =>
  hasHooks ? policy.verdictsWithHooks : policy.verdicts

export const DEFAULT_MAX_FOLLOWS = 20

/** The policy and those below it, the lowest first. */
export const layersOf = (policy: Policy): Array<Policy> => [...(policy.base ? layersOf(policy.base) : []), policy]

/** Trust for one conversation gets past the verdict table, so a team that locks either forbids it. */
export const mayTrustForSession = ({ base }: Policy): boolean =>
  !base?.locked.has("trust") && !base?.locked.has("verdicts")
