/** All that a supervisor needs to start one sandbox. */
export interface Launch {
  readonly program: string
  /** The program's options, which may be too many for a command line. */
  readonly options: ReadonlyArray<string>
  /** What it runs. */
  readonly argv: ReadonlyArray<string>
  /** Variables to set over the command's own. */
  readonly variables: Readonly<Record<string, string>>
  /** The folder of the sandbox's sockets, from `<home>/run`. */
  readonly bridge: string
  /** The ports inside that lead out, and so are not the command's own. */
  readonly ways: ReadonlyArray<number>
}
