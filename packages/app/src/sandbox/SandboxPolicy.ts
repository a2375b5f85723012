/** What a confined command finds of this machine's files, by their real paths. All the rest is there, read-only. */
export interface View {
  readonly writable: ReadonlyArray<string>
  /** Where one of these is writable too, it is read-only. Otherwise the deeper path counts. */
  readonly readOnly: ReadonlyArray<string>
  /** Folders that it finds empty. */
  readonly hidden: ReadonlyArray<string>
  /** Those among them that it may not even list, so that a tool which needs one fails. */
  readonly closed: ReadonlyArray<string>
  /** Files that it finds replaced by a mask. One with no mask cannot be opened. */
  readonly standIns: ReadonlyArray<{
    readonly path: string
    readonly mask?: string | undefined
    readonly isWritable?: boolean | undefined
  }>
  /** Read-only paths in whose place it finds a copy that it may change. */
  readonly copies?: ReadonlyArray<{ readonly path: string; readonly from: string }>
  /** Folders that are made for the time being if they are not there, so that they can be read-only. */
  readonly placeholders: ReadonlyArray<string>
  /** The sockets that were come across, which may be served outside. */
  readonly sockets: ReadonlyArray<string>
  /** Sockets, or folders of them, that it reaches with no decision. */
  readonly agents: ReadonlyArray<string>
  /** Sockets, or folders of them, that it finds even among those of the system's daemons. Each connection is decided. */
  readonly offered: ReadonlyArray<string>
}
