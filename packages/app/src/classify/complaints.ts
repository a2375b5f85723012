/** What a command's output says of a sandbox that was in its way. */

import { STAND_IN } from "./standIns.js"

const REFUSED = /^.{0,2000}?(read-only file system|EROFS|resource busy|EBUSY).{0,2000}$/gim
const MOST_LINES = 20

/** The files that it could not write. Programs put the name in quotes, or before a colon. The last one that a line names is where it wrote. */
export const refusedWrites = (output: string): Array<string> => {
  const lines = /read-only file|EROFS|resource busy|EBUSY/i.test(output) ? (output.match(REFUSED) ?? []) : []
  const names = lines.slice(0, MOST_LINES).flatMap((line) => {
    const quoted = [...line.matchAll(/['"‘`]([^'"’`]+)['"’`]/g)].at(-1)?.[1]
    return quoted ?? /(\S+?):? \(?(read-only file system|device or resource busy)/i.exec(line)?.[1] ?? []
  })
  return [...new Set(names)]
}

const NO_CREDENTIAL = new RegExp(
  [
    String.raw`(error|invalid|denied|unauthori[sz]ed|incorrect|ENOTFOUND|EAI_AGAIN).{0,200}${STAND_IN}`,
    String.raw`Permission denied \(publickey|Unable to locate credentials|gh auth login`,
    String.raw`/\.(ssh|aws|kube|gnupg|azure)/\S{1,200} No such file`
  ].join("|"),
  "i"
)

export const lacksCredential = (output: string): boolean => NO_CREDENTIAL.test(output)

export const lacksNetwork = (output: string): boolean =>
  /EAI_AGAIN|ENETUNREACH|Temporary failure in name resolution|Network is unreachable|UnknownHostException/.test(output)
