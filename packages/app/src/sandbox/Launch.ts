/** All that a supervisor needs to start one sandbox. */
export interface Launch {
  readonly program: string
  /** The program's options, which may be too many for a command line. */
  readonly options: ReadonlyArray<string>
  /** What it runs. */
  readonly argv: ReadonlyArray<string>
  /** All of the command's variables. */
  readonly variables: Readonly<Record<string, string>>
  /** The folder of the sandbox's sockets, from `<home>/run`. */
  readonly bridge: string
  /** The ports inside that lead out, and so are not the command's own. With none, it has no way out at all. */
  readonly ways: ReadonlyArray<number>
  /** The sockets of this machine that it finds in their places, though each leads to `relay<index>.sock` in the bridge. */
  readonly relays: ReadonlyArray<string>
}
