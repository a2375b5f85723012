/** What is looked up before a decision, as plain data. A call's record keeps the disk's part, for a replay. */

import * as Schema from "@effect/schema/Schema"
import { DataClass } from "highwater/state"
import type { Action } from "./Action.js"
import type { Cover } from "./Cover.js"
import { mapOf, Texts } from "./json.js"

export const LABEL_FIELDS = { class: Schema.Literal(...DataClass.all), untrusted: Schema.Boolean }

export const FileLabel = Schema.Struct({
  ...LABEL_FIELDS,
  /** Set on a secret that is all a `.env` file's bytes. Back under such a name, it is masked value by value again. */
  was: Schema.optional(Schema.String)
})
export type FileLabel = typeof FileLabel.Type

const GitRemote = Schema.Struct({
  /** Such as `github.com/my-org/app`, or a local path. */
  repository: Schema.String,
  /** Whether the project had it when the conversation began. */
  original: Schema.Boolean
})
export type GitRemote = typeof GitRemote.Type

export const DiskFacts = Schema.Struct({
  /** Where a path really leads, if a symlink is on the way. Null for one that cannot be followed. */
  symlinks: Schema.optional(mapOf(Schema.NullOr(Schema.String))),
  /** The labels that followed a download or a copy to these paths. */
  labels: Schema.optional(mapOf(FileLabel)),
  /** Whether a file holds a credential, where its name cannot tell. */
  holdsCredential: Schema.optional(mapOf(Schema.Boolean)),
  /** The labelled files that were found below a folder. The folder itself stands there if it is too large to look through. */
  below: Schema.optional(mapOf(Texts)),
  /** The written paths that are protected by where they are, such as outside the writable places. */
  outside: Schema.optional(Texts),
  /** Who serves a loopback port or a socket: nobody, a sandbox of this session's, or the project. */
  servers: Schema.optional(mapOf(Schema.Literal("nobody", "session", "project", "other"))),
  /** By the folder that git runs in, and then by the remote's name. */
  remotes: Schema.optional(mapOf(mapOf(Schema.Array(GitRemote)))),
  /** The repositories that the call names, and that the project had as remotes when the conversation began. */
  originals: Schema.optional(Texts)
})
export type DiskFacts = typeof DiskFacts.Type

/** What a conversation had when it began. */
export interface Opening {
  readonly ts?: string | undefined
  /** The client whose hooks guard it. */
  readonly client?: string | undefined
  readonly directory?: string | undefined
  /** The folder that its project is known by. */
  readonly project?: string | undefined
  /** The other folders that its client was given. */
  readonly folders?: ReadonlyArray<string> | undefined
  /** The repositories that the project's remotes named. */
  readonly remotes?: ReadonlyArray<string> | undefined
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
  readonly covered: ReadonlyArray<Cover>
  /** What the approval that the call spends covers. It goes on covering that at the state which the call leads to. */
  readonly renews?: ReadonlyArray<Cover> | undefined
  /** What the person trusts for this conversation, in every state. */
  readonly trusted?: ReadonlyArray<Cover> | undefined
  /** Those of the call's URLs that the person typed. */
  readonly typed?: ReadonlyArray<string> | undefined
  /** Set in a conversation that has a project: the repositories for which a yes is remembered there. */
  readonly remembered?: ReadonlyArray<string> | undefined
  /** How the conversation has read more than that project holds, if it has. */
  readonly leftProject?: string | undefined
  /** Set if a page of the same host held the call's URL: the number that this link would have among those followed. */
  readonly follow?: number | undefined
  /** The connections and requests that were cut when this command last ran. */
  readonly cut?: ReadonlyArray<Action> | undefined
}

export interface Facts {
  /** Where a relative path may start from. */
  readonly directories: ReadonlyArray<string>
  readonly disk: DiskFacts
  /** Set in a conversation that hooks guard. */
  readonly hasHooks?: boolean | undefined
  /** How the call reads more than the project holds. It is looked up only until the conversation has done so. */
  readonly leavesProject?: string | undefined
  readonly objection?: Objection | undefined
  readonly history?: History | undefined
}
