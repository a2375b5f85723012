interface Common {
  /** The program's options, which may be too many for a command line. */
  readonly options: ReadonlyArray<string>
  /** What it runs. */
  readonly argv: ReadonlyArray<string>
  /** All of the command's variables. */
  readonly variables: Readonly<Record<string, string>>
  /** The folder of the sandbox's sockets, from `<home>/run`. */
  readonly bridge: string
}

export interface Mounting {
  readonly words: ReadonlyArray<string>
  /** What it hides. If that is gone by the start, the mount is left out. */
  readonly covers?: string
  /** Where it must end up. */
  readonly at?: string
}

export interface BubblewrapLaunch extends Common {
  readonly kind: "bubblewrap"
  /** The words that start bubblewrap. */
  readonly program: ReadonlyArray<string>
  /** These come before the options. */
  readonly mounts: ReadonlyArray<Mounting>
  /** The ports inside that lead out, and so are not the command's own. With none, it has no way out at all. */
  readonly ways: ReadonlyArray<number>
  /** The sockets of this machine that it finds in their places, though each leads to `relay<index>.sock` in the bridge. */
  readonly relays: ReadonlyArray<string>
}

export interface SeatbeltLaunch extends Common {
  readonly kind: "seatbelt"
  readonly program: string
  /** Every process of this machine can reach the port, so the proxy asks for the token. Absent if it has no network. */
  readonly proxy?: { readonly port: number; readonly token: string } | undefined
}

/** All that a supervisor needs to start one sandbox. */
export type Launch = BubblewrapLaunch | SeatbeltLaunch
