/** What init and doctor need to know of a client. */

import { homedir } from "node:os"
import * as Path from "node:path"
import type { HookClientName } from "../../classify/hookSettings.js"

export interface Finding {
  readonly problem: string
  /** The command that mends it, or what to do where no command can. */
  readonly mend: string
}

export interface HookSetup {
  readonly name: HookClientName
  readonly file: string
  readonly events: ReadonlyArray<string>
  /** A handler's keys besides its type and its command. */
  readonly handler: (event: string) => Readonly<Record<string, unknown>>
  /** The event before a tool, with a tool of the client's that reads this path. */
  readonly probe: (path: string) => {
    readonly hook_event_name: string
    readonly tool_name: string
    readonly tool_input: unknown
  }
  /** Whatever keeps installed hooks from running in this directory. `settings` reads a file, or gives undefined. */
  readonly obstacles: (settings: (file: string) => unknown) => ReadonlyArray<Finding>
  /** What its hooks cannot do. */
  readonly limits: ReadonlyArray<string>
}

export interface Client {
  readonly name: string
  /** Where it may list servers, for the user and for the working directory. */
  readonly files: () => ReadonlyArray<string>
  /** For a file that was named by hand. */
  readonly pattern: RegExp
  /** The folders of its plugins, whose servers cannot be wrapped since an update rewrites their files. */
  readonly plugins?: () => ReadonlyArray<string>
  readonly hooks?: () => HookSetup
  /** Set if it reads a project's `.mcp.json`, and must therefore share a session with the others that do. */
  readonly readsSharedFile?: boolean
}

/** Where macOS, Linux and Windows keep applications' settings. */
export const inSettingsFolders = (...names: ReadonlyArray<string>): Array<string> =>
  [
    Path.join(homedir(), "Library", "Application Support"),
    Path.join(homedir(), ".config"),
    process.env.XDG_CONFIG_HOME,
    process.env.APPDATA
  ].flatMap((folder) => (folder ? [Path.join(folder, ...names)] : []))

/** In the working directory, and in each one above it, where a client that was started there would look. */
export const inProject = (name: string, directory = process.cwd()): Array<string> => {
  const parent = Path.dirname(directory)
  return [
    Path.join(directory, name),
    ...(parent === directory || directory === homedir() || parent === homedir() ? [] : inProject(name, parent))
  ]
}

export const HOOK_SECONDS = 30
