import * as Data from "effect/Data"

/** The command was called wrongly: status 2. */
export class WrongCall extends Data.TaggedError("WrongCall")<{ readonly message: string }> {}

/** The command was called rightly and cannot be done: status 1. */
export class CannotDo extends Data.TaggedError("CannotDo")<{ readonly message: string }> {}
