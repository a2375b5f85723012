import * as Data from "effect/Data"
import type { LockFailed, LockTimeout, Unreadable, Write } from "highwater/state"
import { causeText } from "../model/causes.js"

/** What is stored cannot be believed. Calls are refused until a person has looked. */
export class Damaged extends Data.TaggedError("Damaged")<{
  readonly what: "broker-state" | "journal" | "pointer" | "pins" | "labels"
  readonly detail: string
}> {
  override get message(): string {
    return `${this.detail}; see docs/runbook.md#${this.what}-damaged`
  }
}

/** The store could not be read or written. It may work again at the next call. */
export class StoreFailed extends Data.TaggedError("StoreFailed")<{ readonly action: string; readonly cause: Error }> {
  override get message(): string {
    return `cannot ${this.action}: ${causeText(this.cause)}; see docs/runbook.md#store-failed`
  }
}

export const failedTo =
  (action: string) =>
  (cause: Error): StoreFailed =>
    new StoreFailed({ action, cause })

export class RecordTooLarge extends Data.TaggedError("RecordTooLarge")<{ readonly size: number }> {
  override get message(): string {
    return `its journal record would be ${this.size} bytes, above the limit of 1 MiB`
  }
}

export type LedgerError = Damaged | StoreFailed | RecordTooLarge | Unreadable | Write | LockFailed | LockTimeout
