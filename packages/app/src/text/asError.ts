/** Whatever was thrown, as something with a message. */
export const asError = (cause: unknown): Error => (cause instanceof Error ? cause : new Error(String(cause)))
