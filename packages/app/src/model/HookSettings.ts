import * as Path from "node:path"
import { field, listField } from "./json.js"

/** Where a client keeps the settings that could switch its hooks off. */
export interface HookSettings {
  /** The user's own folder, by its full path. */
  readonly folder: string
  /** The names of the files in it. */
  readonly files: ReadonlyArray<string>
  /** The paths of such files in a project, as in `.claude/settings.json`. */
  readonly projectFiles: ReadonlyArray<string>
  /** Set if only its own conversations keep its folders in a project from being made, since those are many or common. */
  readonly sharesFolders?: boolean | undefined
  /** Set for such a client in another's conversation. */
  readonly isGuest?: boolean | undefined
  /** The folders that an administrator manages. */
  readonly managed: ReadonlyArray<string>
  /** Patterns for the keys in those files that bear on the hooks. */
  readonly switches: ReadonlyArray<string>
  /** The key under which `init` puts the shell prefix, if the client takes one. */
  readonly prefixKey?: readonly [string, string] | undefined
}

/** The folders that hold these clients' files in a project, as in `.claude`. */
export const projectFolders = (clients: ReadonlyArray<HookSettings>): Array<string> => [
  ...new Set(
    clients.flatMap(({ projectFiles, isGuest }) =>
      (isGuest ? [] : projectFiles).map((file) => Path.posix.dirname(file))
    )
  )
]

/** An entry of an event's list is a group of handlers, or in some clients a handler itself. */
export const handlersOf = (entry: unknown): ReadonlyArray<unknown> =>
  field(entry, "hooks") === undefined ? [entry] : listField(entry, "hooks")

export const isOurCommand = (command = ""): boolean => /highwater(\.cjs)?'? hook /.test(command)
