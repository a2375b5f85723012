/** The types of `highwater/promise`. They name nothing of Effect, so a program needs no version of it. */

export interface ToolName {
  readonly server: string
  readonly tool: string
}

export interface ToolCall extends ToolName {
  readonly arguments?: unknown
}

export interface Checked {
  readonly verdict: "allow" | "ask" | "deny"
  readonly reason: string
}

export interface Refusal {
  readonly verdict: "ask" | "deny"
  readonly reason: string
  /** With "ask": the id that `guard.approve` takes. */
  readonly approval: string | undefined
  /** Such as `mail.send`. */
  readonly call: string
}

/** A call that was recorded and not run. */
export class Refused extends Error implements Refusal {
  override readonly name = "Refused"
  readonly verdict: "ask" | "deny"
  readonly reason: string
  readonly approval: string | undefined
  readonly call: string

  constructor(message: string, { verdict, reason, approval, call }: Refusal) {
    super(message)
    this.verdict = verdict
    this.reason = reason
    this.approval = approval
    this.call = call
  }
}

export interface Pending {
  readonly id: string
  readonly session: string
  readonly call: { readonly server: string; readonly tool?: string | undefined; readonly arguments?: unknown }
  readonly reason: string
  readonly destination: string | undefined
  readonly askedAt: Date
}

export interface WrapOptions {
  /** Names the person whose yes the program has already got for this very call. The verdict "deny" still refuses it. */
  readonly approvedBy?: string | undefined
}

export interface Conversation {
  /** The name of its session, as `highwater log` takes it. */
  readonly session: string
  /** The same function, guarded. Its first argument is the call's, and any others are passed on unread. */
  wrap<Args extends Array<unknown>, Result>(
    name: ToolName,
    tool: (...args: Args) => Result,
    options?: WrapOptions
  ): (...args: Args) => Promise<Awaited<Result>>
  /** The same for a tool that streams. The session rises before the first chunk is given out. */
  wrapStream<Args extends Array<unknown>, Chunk>(
    name: ToolName,
    tool: (...args: Args) => AsyncIterable<Chunk>
  ): (...args: Args) => AsyncIterable<Chunk>
  /** The verdict that the call would get now. It records nothing and spends no approval. */
  check(call: ToolCall): Promise<Checked>
  /** Raises the session for text that reaches the model in its prompt. */
  label(
    text: string,
    label: { readonly class?: "public" | "private" | "secret"; readonly untrusted?: boolean }
  ): Promise<void>
  state(): Promise<{ readonly taint: "private" | "secret"; readonly untrusted: boolean }>
}

export interface Guard {
  /** Any non-empty string names a conversation, and anything else throws. */
  conversation(id: string): Conversation
  /** The refused calls that a person can still answer, in every conversation. */
  pending(): Promise<Array<Pending>>
  /** A person's word that a refused call may pass once. Never let the agent reach it. */
  approve(id: string, options?: { readonly by?: string }): Promise<void>
  decline(id: string, options?: { readonly by?: string }): Promise<void>
  /** Waits for the calls that are under way, seals the sessions, and closes every file. */
  close(): Promise<void>
}

interface SharedOptions {
  readonly mode?: "enforce" | "observe"
  /** How long a refused call waits, and then how long its approval holds, in milliseconds. Ten minutes unless given. */
  readonly approvalLifetime?: number
  /** Words the message of a `Refused`. */
  readonly wording?: (refusal: Refusal) => string
}

export type GuardOptions = SharedOptions &
  (
    | { readonly home: string; readonly policyFile?: string; readonly policy?: undefined }
    | { readonly policy: string; readonly home?: undefined; readonly policyFile?: undefined }
  )
