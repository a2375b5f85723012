/** What the page is given. Every text in it is shown as text. */

/** Of a call that was not simply allowed, or of a record that cannot be believed. */
export type Outcome = "refused" | "asked" | "observed" | "damaged"

/** What a confined command did while it ran. The agent made no such call. */
export type PartKind = "connection" | "request" | "key" | "program"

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
  /** Set on a yes that was given in the client's own dialog. */
  readonly inDialog?: boolean | undefined
  readonly part?: PartKind | undefined
  /** The names of the keys that it lends. */
  readonly keys?: ReadonlyArray<string> | undefined
  readonly payload?: string | undefined
  /** Set if the payload is absent or cut short. */
  readonly isPartial?: boolean | undefined
  /** How the payload differs from the stored one. */
  readonly note?: string | undefined
}

export interface Verification {
  /** Unless it is "sound", the session may have had records that the page lacks. */
  readonly standing: "sound" | "incomplete" | "removed" | "failed"
  readonly headline: string
  /** The findings and the gaps, each with the id of its row, if it has one. */
  readonly problems: ReadonlyArray<{ readonly text: string; readonly id?: string | undefined }>
  /** Lines on the seals, the head and the signers. */
  readonly facts: ReadonlyArray<string>
}

export interface PageData {
  readonly session: string
  readonly verification: Verification
  /** When it began, if its first record is there. */
  readonly began?: string | undefined
  readonly withSecrets: boolean
  /** The highest state that anything shows. */
  readonly mark: string
  readonly rows: ReadonlyArray<Row>
}

export const LEVELS = ["private", "private, untrusted", "secret", "secret, untrusted"]
