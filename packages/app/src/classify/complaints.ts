/** What a command's output says of a sandbox that was in its way. */

import { STAND_IN } from "./secrets/standIn.js"

const BY_MOUNT = {
  code: "EROFS|EBUSY|resource busy",
  text: "read-only file system|device or resource busy|cannot open: file exists"
}
/** Seatbelt refuses a read in the same words as a write. */
const BY_RULE = { code: "EPERM", text: "operation not permitted" }
const MOST_LINES = 20

/** Programs put a file's name in quotes, or before a colon. The last one that a line names is where it wrote. */
const filesIn = (output: string, { code, text }: typeof BY_MOUNT): Array<string> => {
  const refused = new RegExp(`^.{0,2000}?(${code}|${text}).{0,2000}$`, "gim")
  const lines = new RegExp(`${code}|${text}`, "i").test(output) ? (output.match(refused) ?? []) : []
  const names = lines.slice(0, MOST_LINES).flatMap((line) => {
    const quoted = [...line.matchAll(/['"‘`]([^'"’`]+)['"’`]/g)].at(-1)?.[1]
    return quoted ?? new RegExp(String.raw`(\S+?):? \(?(${text})`, "i").exec(line)?.[1] ?? []
  })
  return [...new Set(names)]
}

/** The files that it could not write. Seatbelt also refuses to start a setuid program, such as ps. */
export const refusedFiles = (output: string, platform: NodeJS.Platform): Array<string> =>
  platform === "darwin"
    ? filesIn(output, BY_RULE).filter((name) => !/^\/(usr\/)?s?bin\//.test(name))
    : filesIn(output, BY_MOUNT)

/** The files that it could not open at all. */
export const deniedFiles = (output: string): Array<string> =>
  filesIn(output, { code: "EACCES", text: "permission denied" })

const NOT_THERE =
  /ENOENT|no such file|not found|cannot (find|open|access|stat)|can't (open|cd)|could not (find|open|read)|does not (exist|appear)|doesn't exist|unable to (open|read|access)|operation not permitted|permission denied/i

/** The words that may name a file which it did not find. Programs put that in too many ways to tell which word it is. */
export const missingFiles = (output: string): Array<string> => {
  const lines = NOT_THERE.test(output)
    ? output.split("\n").filter((line) => line.length < 2000 && NOT_THERE.test(line))
    : []
  const names = lines
    .slice(0, MOST_LINES)
    .flatMap((line) => [
      ...[...line.matchAll(/['"‘`]([^'"’`]+)['"’`]/g)].map(([, name = ""]) => name),
      ...line.split(": "),
      ...(line.match(/[^\s'"‘’`:,()]*[/.][^\s'"‘’`:,()]+/g) ?? [])
    ])
  return [...new Set(names.filter((name) => name !== ""))]
}

const NO_CREDENTIAL = new RegExp(
  [
    String.raw`(error|invalid|denied|unauthori[sz]ed|incorrect|ENOTFOUND|EAI_AGAIN).{0,200}${STAND_IN}`,
    String.raw`Permission denied \(publickey|Unable to locate credentials|gh auth login|could not read Username for`,
    String.raw`/\.(ssh|aws|kube|gnupg|azure)/\S{1,200} No such file`
  ].join("|"),
  "i"
)

export const lacksCredential = (output: string): boolean => NO_CREDENTIAL.test(output)

/** The loopback port that Seatbelt kept it from, in the words of Node or of PostgreSQL's client. */
export const refusedPort = (output: string): string | undefined =>
  /connect EPERM (?:127\.0\.0\.1|::1):(\d+)|(?:127\.0\.0\.1|::1).{0,3} port (\d+) failed: Operation not permitted/
    .exec(output)
    ?.slice(1)
    .join("")

export const lacksNetwork = (output: string, platform: NodeJS.Platform): boolean =>
  (platform === "darwin" &&
    /ENOTFOUND|nodename nor servname|connect EPERM|connect: operation not permitted/i.test(output)) ||
  /EAI_AGAIN|ENETUNREACH|Temporary failure in name resolution|Network is unreachable|UnknownHostException/.test(output)

/** In the words of bubblewrap and of unshare. */
export const lacksNamespace = (output: string): boolean =>
  /^(bwrap: (No permissions to creat|Creating new namespace failed)|unshare: unshare failed)/m.test(output)

/** What it could not move or remove, in the words of mv, rm, Node and Python. */
export const heldIn = (output: string): Array<string> =>
  [
    ...output.matchAll(
      /(?:cannot (?:move|remove)|locked, (?:rename|rmdir)|resource busy:) ['‘]([^'’\n]{1,1000})['’].{0,2000}/gi
    )
  ].flatMap(({ 0: line, 1: name = "" }) => (/^locked|resource busy/i.test(line) ? name : []))

/** A rename or a hard link between two mounts. git, pnpm and uv say so too where they go on with a copy. */
export const crossesMounts = (output: string): boolean =>
  /^(?!.*(warn|falling back)).{0,2000}(EXDEV: cross-device|invalid cross-device link)/im.test(output)

/** The device that it did not find, or the usual one of a GPU. */
export const lackedDevice = (output: string): string | undefined =>
  /NVIDIA-SMI has failed|no CUDA(-capable)? (device|GPU)|Found no NVIDIA driver/i.test(output)
    ? "/dev/nvidiactl"
    : /KVM kernel module: No such file/.test(output)
      ? "/dev/kvm"
      : missingFiles(output).find((name) => /^\/dev\/(?!(fd|pts|shm|tcp|udp)\/|(tty|null|std\w+)$)[\w/-]+$/.test(name))
