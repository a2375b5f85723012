/** What a client's file says: where its settings are, how to read its events, what its tools do, and how to answer. */

import type { Confiner } from "../model/Action.js"
import type { Surroundings } from "../model/Disk.js"
import type { HookSettings } from "../model/HookSettings.js"
import type { JsonObject } from "../model/json.js"
import type { Machine } from "../model/Machine.js"
import type { Verdict } from "../model/Record.js"
import type { AfterEvent, BeforeEvent, HookEvent, ReadEvent } from "./events.js"
import type { McpAmong } from "./mcpNames.js"
import type { ToolTable } from "./tools.js"

export interface Client {
  readonly name: string
  /** Where it may list servers, for the user and for the working directory. */
  readonly files: (around: Surroundings) => ReadonlyArray<string>
  /** For a file that was named by hand. */
  readonly pattern?: RegExp
  /** The folders of its plugins, whose servers cannot be wrapped since an update rewrites their files. */
  readonly plugins?: (around: Surroundings) => ReadonlyArray<string>
  /** Set if it reads a project's `.mcp.json`, and must therefore share a session with the others that do. */
  readonly readsSharedFile?: boolean
}

export interface Answer {
  readonly verdict: Verdict
  /** For the model. */
  readonly reason: string
  /** For the person. */
  readonly question: string
  /** The command to run in place of the call's own. */
  readonly command?: string | undefined
}

/** A client whose hooks `init` installs. */
export interface HookClient extends EventClient {
  readonly settings: (machine: Machine) => HookSettings
  readonly setup: HookSetup
}

/** Whatever sends events to the hook. */
export interface EventClient extends Client {
  readonly tools: ToolTable
  readonly read: ReadEvent
  /** Set if it runs the hooks that were installed for other clients. Only the payload tells, since variables are inherited. */
  readonly borrows?: { readonly from: ReadonlyArray<string>; readonly isSender: (json: JsonObject) => boolean }
  /** Set if an event may call an MCP server without naming it apart. `files` list the servers. */
  readonly unnamedServers?: { readonly files: Client["files"]; readonly among: McpAmong }
  /** What to print. Undefined is no opinion, which leaves the client's own permissions to decide. */
  readonly answer: (event: BeforeEvent, answer: Answer) => unknown
  /** What to print for no opinion, where it takes silence for a failure. */
  readonly noOpinion?: (event: HookEvent) => unknown
  /** How to give the model a text along with an event, and perhaps the person too, if not in Claude Code's form. */
  readonly tell?: (event: HookEvent, text: string, isForPerson: boolean) => unknown
  /** How to keep a result from the model, where status 2 does not. */
  readonly withhold?: (event: AfterEvent, message: string) => unknown
  readonly canAsk: (event: BeforeEvent, around: Surroundings) => boolean
  /** Set if a yes in its dialog may run the command as the model wrote it. A confined one is then asked about elsewhere. */
  readonly dropsRewriteToAsk?: boolean
  /** The client's own sandbox, if that is on. Ours cannot start inside it. */
  readonly ownSandbox?: (event: HookEvent, command: string, around: Surroundings) => Confiner | undefined
  /** The file of another hook whose rewrite of a command could take the place of ours. */
  readonly rivalHook?: (around: Surroundings) => string | undefined
  /** The folders that it was given to work in, besides its own. */
  readonly folders?: (around: Surroundings) => ReadonlyArray<string>
  /**
   * Set if the person allows our launcher by its first word, `eval`. A command with an `eval` of its own then gets a launcher
   * that this does not cover.
   */
  readonly allowsByName?: boolean
  /** Set if it runs a command in the person's own shell, and not always in bash. */
  readonly choosesShell?: boolean
  /** Set if one shell runs all of its commands, so that a `cd` lasts and an `exec` would end it. */
  readonly keepsShell?: boolean
  /** Set if its commands get the person's own terminal. No job may then outlive its command, and read what is typed later. */
  readonly sharesTerminal?: boolean
  /** Set if its rewrites have never been seen to work, so that each machine has to see that for itself. */
  readonly isUntried?: boolean
  /** The keys under which a call's result repeats a whole file that the model was not shown. */
  readonly wholeFileKeys?: (tool: string) => ReadonlyArray<string>
  /** Whether the model can get more of a call's output than this event has, as from a file or a background job. */
  readonly isPartial?: (event: AfterEvent) => boolean
  /** Set if a subagent has an id of its own, and some event names its parent. */
  readonly namesParents?: boolean
  /** The conversation that this one was forked from. */
  readonly parentOf?: (event: HookEvent, around: Surroundings) => string | undefined
  /** What the model has been shown of a stranger's text with no event for it. */
  readonly unseen?: (event: HookEvent, around: Surroundings) => string | undefined
  /** The variables that it may have loaded into the hook's environment from a project's files. */
  readonly projectVariables?: (around: Surroundings) => ReadonlyArray<string>
  /** Set if it starts each command through the program that a variable names. */
  readonly shellPrefix?: ShellPrefix
}

export interface ShellPrefix {
  /** The variable that names the program. */
  readonly variable: string
  /** The variable that tells the program which conversation it is in. */
  readonly conversationVariable: string
  /** The variable that holds that conversation's id when the client starts an MCP server, and at no other time. */
  readonly serverVariable: string
  /** The variable that is set inside the client's own sandbox. */
  readonly sandboxVariable: string
  /** The tools that start commands for which no hook fires. */
  readonly unannounced: RegExp
}

export interface Finding {
  readonly problem: string
  /** The command that mends it, or what to do where no command can. */
  readonly mend: string
}

/** A settings file's content, or undefined if it cannot be read. */
export type ReadSettings = (file: string) => unknown

/** What init and doctor need to know of a client's hooks. */
export interface HookSetup {
  readonly file: (machine: Machine) => string
  /** The folders that show the client to be installed, if not the one that holds the file. */
  readonly signs?: (machine: Machine) => ReadonlyArray<string>
  /** The client that the hook's command names, if the file is another's. */
  readonly sharedWith?: string
  /** Set if the file has a version, and lists an event's handlers with no groups around them. */
  readonly isFlat?: boolean
  /** Set if the file is a program, which starts the hook by this command. */
  readonly plugin?: (command: string) => string
  readonly events: ReadonlyArray<string>
  /** A handler's keys besides its command. */
  readonly handler: (event: string) => Readonly<Record<string, unknown>>
  /** The event before a tool, with a tool of the client's that reads this path. */
  readonly probe: (path: string) => {
    readonly hook_event_name: string
    readonly tool_name: string
    readonly tool_input: unknown
    readonly [other: string]: unknown
  }
  /** Whatever keeps installed hooks from running in this directory. */
  readonly obstacles: (settings: ReadSettings, around: Surroundings) => ReadonlyArray<Finding | false>
  /** What its hooks cannot do. */
  readonly limits: ReadonlyArray<string>
  /** What they cannot do under the settings that apply in this directory. */
  readonly limitsHere?: (settings: ReadSettings, around: Surroundings) => ReadonlyArray<string>
  /** Another file that init changes along with the hooks. */
  readonly companion?: Companion
  /** The key of its status line in the same file, if it has one. */
  readonly statusLine?: string
  readonly sandboxSwitch?: SandboxSwitch
  readonly launcherRule?: LauncherRule
}

/** A file of ours among the client's rules. Without it, the client would ask about the first line of every rewritten command. */
export interface LauncherRule {
  readonly file: (machine: Machine) => string
  /** `linesFor` gives that line with these last flags, and what it evaluates. */
  readonly text: (linesFor: (flags: string) => ReadonlyArray<string>, around: Surroundings) => string
}

/** A sandbox of the client's own, inside which ours cannot start. The person chooses between the two. */
export interface SandboxSwitch {
  readonly key: readonly [string, string]
  /** Where init notes what the key was, for an undo. */
  readonly noteKey: readonly [string, string]
  /** The person's own files that init may set the key in. */
  readonly files: (machine: Machine) => ReadonlyArray<string>
  /** The file that turns it on, if one does, and the one of those that can overrule it. */
  readonly onIn: (
    around: Surroundings
  ) => { readonly file: string; readonly overruledIn?: string | undefined } | undefined
  /** What is lost without it. */
  readonly loss: string
}

export interface Companion {
  readonly file: (machine: Machine) => string
  /** `hooks` is the content of the hooks' file before and after init. `notes` tell the person what changed. */
  readonly install: (
    config: { readonly text: string; readonly data: unknown },
    hooks: { readonly file: string; readonly before: unknown; readonly after: unknown },
    choices: { readonly keepsWebSearch: boolean }
  ) => { readonly text: string; readonly notes: ReadonlyArray<string> }
  readonly uninstall: (text: string) => string
}

/** The timeout that init gives the client, which lets the call run when it ends. */
export const HOOK_SECONDS = 30
