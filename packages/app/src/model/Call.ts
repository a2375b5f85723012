import type { SessionId } from "highwater/state"
import type { Action, Confiner } from "./Action.js"
import { textField } from "./json.js"
import { clipped } from "./printable.js"

/** What an agent asks of a server. */
export interface Call {
  readonly server: string
  /** "tools/call" unless given. */
  readonly method?: string | undefined
  readonly tool?: string | undefined
  readonly arguments?: unknown
  /** The client's own id for the call, by which any process finds it again in the journal. */
  readonly id?: string | undefined
  /** The gate's own session unless given. */
  readonly session?: SessionId | undefined
  /** Where a relative path starts: the process's working directory unless given. */
  readonly cwd?: string | undefined
  /** Numbers as they were written, where `arguments` holds them rounded. An approval is bound to these too. */
  readonly lossyNumbers?: ReadonlyArray<string> | undefined
  /** What the server says of the tool, such as `openWorldHint`. Only a rule with `hints` believes it. */
  readonly hints?: Readonly<Record<string, boolean>> | undefined
  /** The arguments that the tool declares, if known. One that it would ignore cannot loosen a rule. */
  readonly parameters?: ReadonlyArray<string> | undefined
  /** Whom the call really reaches, by its program's word: mail addresses, hosts or URLs. They count beside those that it names. */
  readonly destinations?: ReadonlyArray<string> | undefined
  /** The argument that holds a shell command. The gate reads that for the call's actions, unless those are given. */
  readonly shell?: string | undefined
  /** What a built-in tool does. Without these, only the server's rules describe the call. */
  readonly actions?: ReadonlyArray<Action> | undefined
  readonly sandbox?: Confiner | undefined
  /** Set if the result is the fetched page alone, with no text of the agent's mixed in. With "unless misled", that holds only if the person has seen the call. */
  readonly givesPage?: boolean | "unless misled" | undefined
}

export const TOOL_CALL = "tools/call"

/** The server's name for a client's own tools. */
export const BUILTIN = "builtin"

export const methodOf = (call: Pick<Call, "method">): string => call.method ?? TOOL_CALL

/** The shell command of a call that runs one. Records of earlier releases do not name its argument. */
export const commandOf = ({ arguments: args, shell = "command" }: Call): string | undefined => textField(args, shell)

type Named = Pick<Partial<Call>, "server" | "method" | "tool">

/** Such as `mail.send`, `Bash` or `files resources/read`. */
export const callName = (call: Named): string => {
  if (methodOf(call) !== TOOL_CALL || call.tool === undefined)
    return [call.server, call.method, call.tool]
      .flatMap((part) => (part === undefined ? [] : [clipped(part)]))
      .join(" ")
  return call.server === BUILTIN ? clipped(call.tool) : `${clipped(call.server ?? "")}.${clipped(call.tool)}`
}

const SUBJECTS = ["command", "url", "file_path", "filePath", "notebook_path", "path", "uri", "host", "query", "pattern"]

/** The command, URL or file that a call is about, for a person. */
export const subjectOf = ({ arguments: args }: Pick<Call, "arguments">): string | undefined =>
  SUBJECTS.map((name) => textField(args, name)).find(Boolean)
