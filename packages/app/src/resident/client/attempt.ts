/** What a step gives, or undefined if it throws. */
export const attempt = <A>(step: () => A): A | undefined => {
  try {
    return step()
  } catch {
    return undefined
  }
}

export const hasCode = (error: unknown, code: string): boolean =>
  error instanceof Error && "code" in error && error.code === code

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error))
