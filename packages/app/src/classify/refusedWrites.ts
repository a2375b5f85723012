/** The files that a command's output says it could not write, because of a mount. */

const REFUSED = /^.{0,2000}?(read-only file system|EROFS|resource busy|EBUSY).{0,2000}$/gim
const MOST_LINES = 20

/** Programs put the name in quotes, or before a colon. The last one that a line names is where it wrote. */
export const refusedWrites = (output: string): Array<string> => {
  const lines = /read-only file|EROFS|resource busy|EBUSY/i.test(output) ? (output.match(REFUSED) ?? []) : []
  const names = lines.slice(0, MOST_LINES).flatMap((line) => {
    const quoted = [...line.matchAll(/['"‘`]([^'"’`]+)['"’`]/g)].at(-1)?.[1]
    return quoted ?? /(\S+?):? \(?(read-only file system|device or resource busy)/i.exec(line)?.[1] ?? []
  })
  return [...new Set(names)]
}
