/** What the page is given. Every text in it is shown as text. */

/** Of a call that was not simply allowed, or of a record that cannot be believed. */
export type Outcome = "refused" | "asked" | "observed" | "damaged"

export interface Row {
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
  readonly payload?: string | undefined
  /** Why the payload is absent or cut short. */
  readonly note?: string | undefined
}

export interface PageData {
  readonly session: string
  readonly ok: boolean
  readonly removed: boolean
  /** The highest state that anything shows. */
  readonly mark: string
  /** Lines on the seals, the head and the signers. */
  readonly facts: ReadonlyArray<string>
  readonly findings: ReadonlyArray<string>
  readonly rows: ReadonlyArray<Row>
}

export const LEVELS = ["private", "private, untrusted", "secret", "secret, untrusted"]
