/** What is looked up before a decision, as plain data. A call's record keeps the disk's part, for a replay. */

import type { Label } from "highwater/state"

export interface Remote {
  /** Such as `github.com/my-org/app`, or a local path. */
  readonly repository: string
  /** Whether the project had it when the conversation began. */
  readonly original: boolean
}

export interface DiskFacts {
  /** Where a path really leads, if a symlink is on the way. Null for one that cannot be followed. */
  readonly symlinks?: Readonly<Record<string, string | null>> | undefined
  /** The labels that followed a download or a copy to these paths. */
  readonly labels?: Readonly<Record<string, Label>> | undefined
  /** Whether a file holds a credential, where its name cannot tell. */
  readonly holdsCredential?: Readonly<Record<string, boolean>> | undefined
  /** The credential files that were found below a folder. */
  readonly below?: Readonly<Record<string, ReadonlyArray<string>>> | undefined
  /** By the folder that git runs in, and then by the remote's name. */
  readonly remotes?: Readonly<Record<string, Readonly<Record<string, ReadonlyArray<Remote>>>>> | undefined
}

/** A reason to deny a call that does not come from the policy. */
export interface Objection {
  readonly rule: string
  readonly reason: string
  readonly remedy: string
  /** It refuses in observe mode too. */
  readonly always?: boolean
}

/** What the session's journal says that may answer for a call that would ask. */
export interface History {
  /** The id under which the call asks, or was approved. */
  readonly approval: string
  /** "resumed" is for a further round of a call that has spent its approval. */
  readonly granted?: "approved" | "resumed" | undefined
  /** What the person's earlier answers cover. */
  readonly covered: ReadonlySet<string>
  /** Set if a public page held the call's URL: the number that this link would have among those followed. */
  readonly follow?: number | undefined
  /** The hosts whose connections were cut when this command last ran. */
  readonly cut?: ReadonlyArray<string> | undefined
}

export interface Facts {
  /** Where a relative path may start from. */
  readonly directories: ReadonlyArray<string>
  readonly disk: DiskFacts
  readonly objection?: Objection | undefined
  readonly history?: History | undefined
}
