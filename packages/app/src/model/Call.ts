/** What an agent asks of a server. */
export interface Call {
  readonly server: string
  /** "tools/call" unless given. */
  readonly method?: string | undefined
  readonly tool?: string | undefined
  readonly arguments?: unknown
  /** Numbers as they were written, where `arguments` holds them rounded. An approval is bound to these too. */
  readonly lossyNumbers?: ReadonlyArray<string> | undefined
  /** What the server says of the tool, such as `openWorldHint`. Only a rule with `hints` believes it. */
  readonly hints?: Readonly<Record<string, boolean>> | undefined
  /** The arguments that the tool declares, if known. One that it would ignore cannot loosen a rule. */
  readonly parameters?: ReadonlyArray<string> | undefined
}

export const TOOL_CALL = "tools/call"

export const methodOf = (call: Pick<Call, "method">): string => call.method ?? TOOL_CALL
