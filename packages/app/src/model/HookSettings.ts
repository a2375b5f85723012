/** Where a client keeps the settings that could switch its hooks off. */
export interface HookSettings {
  /** The user's own folder, by its full path. */
  readonly folder: string
  /** The name of such a folder in a project, as in `.claude`. */
  readonly folderName: string
  /** The names of the files in either. */
  readonly files: ReadonlyArray<string>
  /** The folder that an administrator manages. */
  readonly managed: string
  /** Patterns for the keys in those files that bear on the hooks. */
  readonly switches: ReadonlyArray<string>
  /** The key under which `init` puts the shell prefix, if the client takes one. */
  readonly prefixKey?: readonly [string, string] | undefined
}
