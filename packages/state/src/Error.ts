import * as Data from "effect/Data"

/** The system's own words, without the module and method that a platform error puts around them. */
const wordsOf = (cause: Error): string =>
  "description" in cause && typeof cause.description === "string" ? cause.description : cause.message

export const RUNBOOK = "see docs/runbook.md#broker-state-damaged"

/** The state exists, or may exist, and cannot be believed. Never treat it as a new session. */
export class Unreadable extends Data.TaggedError("Unreadable")<{ readonly path: string; readonly detail: string }> {
  override get message(): string {
    return `cannot read the session state ${this.path}: ${this.detail}; ${RUNBOOK}`
  }
}

/** The state may not be on disk, so whatever would have raised it must be withheld. */
export class Write extends Data.TaggedError("Write")<{ readonly path: string; readonly cause: Error }> {
  override get message(): string {
    return `cannot write the session state ${this.path}: ${wordsOf(this.cause)}; ${RUNBOOK}`
  }
}

export class LockFailed extends Data.TaggedError("LockFailed")<{ readonly path: string; readonly cause: Error }> {
  override get message(): string {
    return `cannot take the lock ${this.path}: ${wordsOf(this.cause)}; see docs/runbook.md#lock-unavailable`
  }
}

export class LockTimeout extends Data.TaggedError("LockTimeout")<{ readonly path: string; readonly millis: number }> {
  override get message(): string {
    return `the lock ${this.path} was still held after ${this.millis / 1000} s, perhaps by a stopped process; see docs/runbook.md#lock-unavailable`
  }
}
