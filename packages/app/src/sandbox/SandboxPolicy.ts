import type { Setting } from "../classify/gitConfig.js"
import { isWithin } from "../classify/path.js"
import type { Link } from "../workspace/allowList.js"
import type { Untouchable } from "./wholeGit.js"

/** What a confined command finds of this machine's files, by their real paths. What is not named here is not there. */
export interface View {
  /** What it may read. Inside a writable place this changes nothing. */
  readonly readable: ReadonlyArray<string>
  readonly writable: ReadonlyArray<string>
  /** What it may not write, though that is or lies in a writable place. A deeper writable path counts again. */
  readonly readOnly: ReadonlyArray<string>
  /** Folders of which it finds only what is named below them, even where they lie in a place that it may read. */
  readonly emptied: ReadonlyArray<string>
  /** The emptied folders in whose place it finds a lasting, writable one that belongs to its project's sandboxes. */
  readonly private: ReadonlyArray<{ readonly path: string; readonly from: string }>
  /** The links on the way to what it may read. */
  readonly links: ReadonlyArray<Link>
  /** The folders on such a way, as in `a/../b`. It finds them empty. */
  readonly folders: ReadonlyArray<string>
  /** Folders that it finds empty, whatever is named below them. */
  readonly hidden: ReadonlyArray<string>
  /** Those among them that it may not even list, so that a tool which needs one fails. */
  readonly closed: ReadonlyArray<string>
  /** Files that it finds replaced by a mask. One with no mask cannot be opened. */
  readonly standIns: ReadonlyArray<{
    readonly path: string
    readonly mask?: string | undefined
    readonly isWritable?: boolean | undefined
  }>
  /** Settings that hold a token, each with the text that it finds there. */
  readonly redacted: ReadonlyArray<{ readonly path: string; readonly text: string }>
  /** Read-only paths in whose place it finds a copy that it may change. */
  readonly copies?: ReadonlyArray<{ readonly path: string; readonly from: string }>
  /** Folders that are made for the time being if they are not there, so that they can be read-only. */
  readonly placeholders: ReadonlyArray<string>
  /** The sockets that were come across, which may be served outside. */
  readonly sockets: ReadonlyArray<string>
  /** Sockets, or folders of them, that it reaches with no decision. */
  readonly agents: ReadonlyArray<string>
  /** Sockets, or folders of them, that it finds even where it sees nothing else. Each connection is decided. */
  readonly offered: ReadonlyArray<string>
}

/** All that the commands of one enclosure may do. It is plain data, so that equal policies can share one. */
export interface SandboxPolicy {
  readonly view: View
  /** Set for a program with grants. It has processes of its own, which end with it and which no other command sees. */
  readonly isSolitary?: boolean | undefined
  /** Set if only known programs run, and none connects. They find the system's own resolver settings and authorities. */
  readonly isOffline?: boolean | undefined
  /** Whether it is granted git, gh or ssh. Then ssh shares no connection, and uses the proxy if it has to. */
  readonly usesSsh?: boolean | undefined
  /** The hooks that git is to start in enclosures of their own. */
  readonly hooks?: ReadonlyArray<string> | undefined
  /** The settings that name other programs which git is to start so. */
  readonly helpers?: ReadonlyArray<Setting> | undefined
  /** The settings that take the place of git's credential helpers. */
  readonly logins?: ReadonlyArray<Setting> | undefined
  /** What a git that is started in it must not begin to change. */
  readonly untouchable?: Untouchable | undefined
  /** The sockets in its view that are served outside. */
  readonly served: Served
}

export interface Served {
  readonly sockets: ReadonlyArray<string>
  /** Folders that hold many sockets and nothing else. Each is hidden whole, since a mount for every socket is slow. */
  readonly folders: ReadonlyArray<string>
}

/** The length of the longest of these places that holds the path, or -1. */
const depthIn = (path: string, places: ReadonlyArray<string>): number =>
  places.reduce((most, place) => (isWithin(path, place) ? Math.max(most, place.length) : most), -1)

/** Whether the sandbox finds this machine's own entry at a real path, or a cover of it. */
export const isVisible = (
  path: string,
  { readable, writable, emptied }: Pick<View, "readable" | "writable" | "emptied">
): boolean => Math.max(depthIn(path, readable), depthIn(path, writable)) > depthIn(path, emptied)
