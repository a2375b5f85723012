/** What the page is given. Every text in it is shown as text. */

/** Of a call that was not simply allowed, or of a record that cannot be believed. */
export type Outcome = "refused" | "asked" | "observed" | "damaged"

export interface Row {
  /** Its place in the page's address. A finding may have the seq of a record. */
  readonly id: string
  readonly seq: number
  readonly ts: string
  readonly type: string
  readonly server?: string | undefined
  readonly name: string
  readonly summary: string
  readonly verdict?: string | undefined
  readonly outcome?: Outcome | undefined
  /** Set if the session's state is the reason for the verdict. */
  readonly byState?: boolean | undefined
  /** The session's state after it, as an index into LEVELS. */
  readonly level: number
  readonly raised?: boolean | undefined
  /** The file or page that raised it. */
  readonly cause?: string | undefined
  /** What a built-in tool was read to do. */
  readonly actions?: ReadonlyArray<string> | undefined
  /** The seq of the call that it belongs to. */
  readonly call?: number | undefined
  /** The id that a question, its repeats and their answer share. */
  readonly approval?: string | undefined
  readonly payload?: string | undefined
  /** Why the payload is absent or cut short. */
  readonly note?: string | undefined
}

export interface PageData {
  readonly session: string
  readonly ok: boolean
  readonly removed: boolean
  /** False if the session may have had records that the page lacks. */
  readonly isWhole: boolean
  /** When it began, if its first record is there. */
  readonly began?: string | undefined
  readonly withSecrets: boolean
  /** The highest state that anything shows. */
  readonly mark: string
  /** Lines on the seals, the head and the signers. */
  readonly facts: ReadonlyArray<string>
  /** Each with the id of its row, if it has one. */
  readonly findings: ReadonlyArray<{ readonly text: string; readonly id?: string | undefined }>
  readonly rows: ReadonlyArray<Row>
}

export const LEVELS = ["private", "private, untrusted", "secret", "secret, untrusted"]
