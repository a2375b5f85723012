/** What planning gives. Nothing has been started yet. */

import type { HostGrants } from "../../gate/confinement.js"
import type { Command } from "../../sandbox/Sandbox.js"
import type { SandboxPolicy } from "../../sandbox/SandboxPolicy.js"
import type { Context } from "../Context.js"
import type { Mounted } from "../standIns/mounted.js"
import type { Watched } from "../watch.js"

/** A command that is to run confined. */
export interface Staged {
  readonly context: Context
  /** It names the command's copies of protected files. */
  readonly job: string
  readonly policy: Omit<SandboxPolicy, "served">
  readonly command: Omit<Command, "token">
  readonly granted: HostGrants
  /** Set if it has more than its policy says, as a host or a credential's variable is. Then it shares its enclosure with none. */
  readonly hasGrants: boolean
  /** Set if the empty folders that other enclosures keep in the project would be in its way. */
  readonly meetsPlaceholders: boolean
  readonly mounted: Mounted
  /** Absent if no code of the command's runs. */
  readonly watched: Watched | undefined
  /** What to tell on its output. */
  readonly lines: ReadonlyArray<string>
  /** The config files of git's that are read-only to it. */
  readonly configs: ReadonlyArray<string>
  /** Set if it may ask for further enclosures: a shell for its programs, or git for its hooks. */
  readonly asksAs?: "shell" | "git" | undefined
  /** The folder in which git fetches from the project's own remote, or checks out what could not be judged. */
  readonly fetches?: string | undefined
  readonly blind?: string | undefined
  readonly isTrial?: boolean | undefined
}

/** A command that runs as it would without us. */
export interface Free {
  readonly argv: ReadonlyArray<string>
}

export interface Plan {
  /** The note of the order. Whoever removes it may go on, and any other plans again. */
  readonly note?: string | undefined
  readonly run: Free | Staged
}

export type PartPlan =
  | Staged
  | (Free & { readonly variables: Readonly<Record<string, string>> })
  | { readonly refusal: string }
