import * as Cause from "effect/Cause"
import * as Data from "effect/Data"

/** Any of the tagged errors. Where a function may meet many, its caller can only report them. */
export type Failure = Error & { readonly _tag: string }

/** What a library threw, or what cannot be done for a reason that only a person needs to know. */
export class Failed extends Data.TaggedError("Failed")<{ readonly message: string; readonly cause?: unknown }> {}

export const asError = (cause: unknown): Error => (cause instanceof Error ? cause : new Error(String(cause)))

export const asFailed = (cause: unknown): Failed => new Failed({ message: asError(cause).message, cause })

/** A file system error's own message wraps the system's words in its module, method and path. */
export const causeText = (cause: Error): string =>
  "description" in cause && typeof cause.description === "string" ? cause.description : cause.message

export const describeCause = (cause: Cause.Cause<unknown>): string => causeText(asError(Cause.squash(cause)))
