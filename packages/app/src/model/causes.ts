/** Whatever was thrown, as something with a message. */
export const asError = (cause: unknown): Error => (cause instanceof Error ? cause : new Error(String(cause)))

/** A file system error's own message wraps the system's words in its module, method and path. */
export const causeText = (cause: Error): string =>
  "description" in cause && typeof cause.description === "string" ? cause.description : cause.message
