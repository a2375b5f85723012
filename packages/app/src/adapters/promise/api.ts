/** The types of `highwater/promise`. They name nothing of Effect, so a program needs no version of it. */

export interface ToolName {
  readonly server: string
  readonly tool: string
  /** The names of the arguments that the tool reads. Any other then cannot pass for a destination, or loosen a rule. */
  readonly parameters?: ReadonlyArray<string> | undefined
}

export interface ToolCall extends ToolName {
  readonly arguments?: unknown
  /** Whom the call really reaches: mail addresses, hosts or URLs. */
  readonly destinations?: ReadonlyArray<string> | undefined
}

export interface Destination {
  readonly destination: string
  /**
   * Where it came from: the person's prompt, a result that held a stranger's text, or nowhere that highwater saw. It is
   * "unknown" if some such results could not be searched.
   */
  readonly origin: "prompt" | "result" | "nowhere" | "unknown"
  /** With "result": the name of the call that gave it, and that call's record. */
  readonly call?: string | undefined
  readonly record?: number | undefined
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
  /** The first of `destinations`. */
  readonly destination: string | undefined
  /** The places that it would have sent to. Those that the person did not name come first. */
  readonly destinations: ReadonlyArray<Destination>
  /** The calls that raised the session, oldest first. */
  readonly raisedBy: ReadonlyArray<string>
}

/** A call that was recorded and not run. */
export class Refused extends Error implements Refusal {
  override readonly name = "Refused"
  readonly verdict: "ask" | "deny"
  readonly reason: string
  readonly approval: string | undefined
  readonly call: string
  readonly destination: string | undefined
  readonly destinations: ReadonlyArray<Destination>
  readonly raisedBy: ReadonlyArray<string>

  constructor(message: string, refusal: Pick<Refusal, "verdict" | "reason" | "approval" | "call"> & Partial<Refusal>) {
    super(message)
    this.verdict = refusal.verdict
    this.reason = refusal.reason
    this.approval = refusal.approval
    this.call = refusal.call
    this.destination = refusal.destination
    this.destinations = refusal.destinations ?? []
    this.raisedBy = refusal.raisedBy ?? []
  }
}

export interface Pending {
  readonly id: string
  readonly session: string
  readonly call: { readonly server: string; readonly tool?: string | undefined; readonly arguments?: unknown }
  readonly reason: string
  readonly destination: string | undefined
  readonly destinations: ReadonlyArray<Destination>
  readonly askedAt: Date
}

export interface CallOptions<Args extends Array<unknown> = Array<unknown>> {
  /** What to judge and record as the call's arguments. The function's first parameter unless given. */
  readonly arguments?: ((...args: Args) => unknown) | undefined
  /** Whom the call really reaches, such as the readers of a shared file. They count beside those that it names. */
  readonly destinations?:
    | ReadonlyArray<string>
    | ((...args: Args) => ReadonlyArray<string> | Promise<ReadonlyArray<string>>)
    | undefined
}

export interface WrapOptions<Args extends Array<unknown> = Array<unknown>> extends CallOptions<Args> {
  /** Approves every call of the wrapped function in this person's name. For one call, use the function's `approvedBy`. */
  readonly approvedBy?: string | undefined
}

export interface Wrapped<Args extends Array<unknown>, Result> {
  (...args: Args): Promise<Result>
  /** Makes one call, for which the program has already got this person's yes. The verdict "deny" still refuses it. */
  approvedBy(person: string, ...args: Args): Promise<Result>
}

export interface ApproveOptions {
  readonly by?: string | undefined
  /** Also trusts these places for the call's conversation. `true` stands for the call's only destination. */
  readonly trust?: boolean | string | ReadonlyArray<string> | undefined
}

export interface Conversation {
  /** The name of its session, as `highwater log` takes it. */
  readonly session: string
  /** The same function, guarded. Only its first parameter is judged, unless `arguments` says otherwise. */
  wrap<Args extends Array<unknown>, Result>(
    name: ToolName,
    tool: (...args: Args) => Result,
    options?: WrapOptions<NoInfer<Args>>
  ): Wrapped<Args, Awaited<Result>>
  /** The same for a tool that streams. The session rises before the first chunk is given out. */
  wrapStream<Args extends Array<unknown>, Chunk>(
    name: ToolName,
    tool: (...args: Args) => AsyncIterable<Chunk>,
    options?: CallOptions<NoInfer<Args>>
  ): (...args: Args) => AsyncIterable<Chunk>
  /** Records what the person wrote, so that a question can say that they named its destination. It changes no verdict. */
  prompt(text: string): Promise<void>
  /** A person's word that this conversation may send to a mail address or a host, in every state. Never take it from a stranger's text. */
  trust(destination: string, options?: { readonly by?: string }): Promise<void>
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
  approve(id: string, options?: ApproveOptions): Promise<void>
  decline(id: string, options?: { readonly by?: string }): Promise<void>
  /** Waits for the calls and the streams that are under way, seals the sessions, and closes every file. */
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
    | { readonly policy: string | object; readonly home?: undefined; readonly policyFile?: undefined }
  )
