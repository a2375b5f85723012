/** What a supervisor gives a back end to start a sandbox, and what it gets back. */

import type { Gatekeeper } from "./waysOut.js"

export interface Surround extends Gatekeeper {
  readonly session: string
  /** The command's input, output and errors, as this process has them. */
  readonly stdio: readonly [number, number, number]
}

export interface Running {
  /** The command's status, and whether something that it started still runs. */
  readonly ended: Promise<{ readonly status: number; readonly lingers: boolean; readonly lastPid?: number }>
  /** The processes that have outlived their parents, by their numbers inside, each with its number on this machine. */
  readonly orphans: () => Record<string, number>
  /** What vanished as it started, and so has no cover in it. */
  readonly uncovered: ReadonlyArray<string>
  /** Settles when nothing is left in the sandbox. */
  readonly emptied: Promise<void>
  readonly signal: (name: NodeJS.Signals) => void
}

export const KILLED = 128 + 9
