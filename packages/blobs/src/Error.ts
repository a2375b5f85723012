import * as Data from "effect/Data"
import type { Digest } from "./Digest.js"

/** The system's own words, without the module and method that a platform error puts around them. */
const wordsOf = (cause: Error): string =>
  "description" in cause && typeof cause.description === "string" ? cause.description : cause.message

/** The store could not be reached. That says nothing about the blob. */
export class Backend extends Data.TaggedError("Backend")<{ readonly operation: string; readonly cause: Error }> {
  override get message(): string {
    return `the blob store failed to ${this.operation}: ${wordsOf(this.cause)}`
  }
}

export class NotFound extends Data.TaggedError("NotFound")<{ readonly digest: Digest }> {
  override get message(): string {
    return `blob ${this.digest} is missing`
  }
}

export class Corrupt extends Data.TaggedError("Corrupt")<{ readonly expected: Digest; readonly actual: Digest }> {
  override get message(): string {
    return `blob ${this.expected} is altered: its bytes hash to ${this.actual}`
  }
}

export type BlobError = Backend | NotFound | Corrupt
