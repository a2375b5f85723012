/**
 * A view as a Seatbelt profile. Of the rules for one operation the last that matches counts, but a rule for a specific
 * operation beats one for a wildcard wherever it stands. sandbox-runtime's own file rules cannot say what a view says:
 * they take `[id]` in a path for a pattern, and let no deeper path be writable below a read-only one.
 */

import { wrapCommandWithSandboxMacOS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js"
import { parse } from "unbash"
import { ancestry, isWithin } from "../../classify/path.js"

/** Every path is a real one, and need not exist. */
export interface Rules {
  readonly readable: ReadonlyArray<string>
  /** Folders in which it finds only what is readable or writable, even where they lie in such a place. */
  readonly emptied: ReadonlyArray<string>
  /** The links and folders on the way to those, which it may pass and not list. */
  readonly passed: ReadonlyArray<string>
  readonly writable: ReadonlyArray<string>
  readonly readOnly: ReadonlyArray<string>
  readonly hidden: ReadonlyArray<string>
  /** Files that it can see, and can neither read nor change. */
  readonly unreadable: ReadonlyArray<string>
  /** Folders of ours that it finds, though they lie in the hidden home. It may write the caches. */
  readonly bridge?: string | undefined
  readonly caches?: string | undefined
  readonly hasKeychain: boolean
  /** Sockets, or folders of them, that it reaches whatever else holds. */
  readonly openSockets: ReadonlyArray<string>
  readonly closedSockets: ReadonlyArray<string>
  /** Absent for a script of ours, which has no network. */
  readonly network?: { readonly proxyPort: number; readonly closedPorts: ReadonlyArray<number> } | undefined
}

/** The library's rules for processes, services and devices. It gives them only as a word of a shell line. */
export const baseProfile = (): string | undefined => {
  const line = wrapCommandWithSandboxMacOS({
    command: "true",
    binShell: "/bin/sh",
    needsNetworkRestriction: true,
    readConfig: undefined,
    writeConfig: undefined
  })
  return parse(line)
    .commands.flatMap(({ command }) => (command.type === "Command" ? command.args : []))
    .flatMap((word) =>
      word.type === "Word" ? (/^(\(version 1\)\n.*)\n; Network\n/s.exec(word.value)?.[1] ?? []) : []
    )[0]
}

const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&")}"`
const below = (path: string): string => `(subpath ${quoted(path)})`
const exactly = (path: string): string => `(literal ${quoted(path)})`
const service = (name: string): string => `(global-name "com.apple.${name}")`
const above = (paths: ReadonlyArray<string>): Array<string> => paths.flatMap((path) => ancestry(path).slice(1))
const given = (...paths: ReadonlyArray<string | undefined>): Array<string> => paths.flatMap((path) => path ?? [])

/** A rule with no filter would hold for everything, so none is made. */
const rule = (head: string, filters: ReadonlyArray<string>): Array<string> =>
  filters.length === 0 ? [] : [`(${head}\n  ${[...new Set(filters)].join("\n  ")})`]

/** A hard link would give a file a name that no rule covers. */
const WRITE = "file-write* file-link"
const DEVICES = ["null", "zero", "tty", "ptmx", "stdout", "stderr", "dtracehelper", "autofs_nowait"]
const TERMINALS = '(regex #"^/dev/ttys")'

/** Shallow places come first, so that the deeper one counts, and read-only wins a tie. */
const placesIn = ({ writable, readOnly }: Rules): Array<readonly [path: string, verdict: "allow" | "deny"]> =>
  [
    ...new Map<string, "allow" | "deny">([
      ...writable.filter((path) => path !== "/").map((path) => [path, "allow"] as const),
      ...readOnly.map((path) => [path, "deny"] as const)
    ])
  ].sort(([a], [b]) => a.length - b.length)

/** Seatbelt starts from all of the system, since nobody can list what macOS needs. These hold people's own files. */
const PERSONAL = ["/Users", "/Volumes"]

const readRules = ({ readable, writable, emptied, passed }: Rules): Array<string> => {
  const denied = [...PERSONAL, ...emptied]
  const listed = [...readable, ...writable].filter((path) => denied.some((folder) => isWithin(path, folder)))
  // Of two places, the deeper one counts, and an emptied folder wins a tie.
  const places = new Map([
    ...PERSONAL.map((path) => [path, "deny"] as const),
    ...listed.map((path) => [path, "allow"] as const),
    ...emptied.map((path) => [path, "deny"] as const)
  ])
  const opened = (path: string): boolean => !emptied.includes(path) && readable.some((folder) => isWithin(path, folder))
  return [
    "(allow file-read*)",
    ...[...places]
      .filter(([path, verdict]) => verdict === "allow" || !opened(path))
      .sort(([a], [b]) => a.length - b.length)
      .flatMap(([path, verdict]) => rule(`${verdict} file-read* file-clone`, [below(path)])),
    ...rule("allow file-read-metadata", [...passed, ...above([...listed, ...passed])].map(exactly))
  ]
}

const fileRules = (rules: Rules): Array<string> => {
  const { writable, readOnly, hidden, unreadable, bridge, caches, closedSockets } = rules
  const ours = given(bridge, caches)
  const covered = [...hidden, ...unreadable, ...closedSockets]
  // Rules go by name, so a file would lose its own if a folder above it were renamed.
  const held = [...above([...readOnly, ...covered]), ...ours].filter((folder) =>
    [...writable, ...ours].some((place) => isWithin(folder, place))
  )
  return [
    ...readRules(rules),
    "(deny file-link)",
    ...placesIn(rules).flatMap(([path, verdict]) => rule(`${verdict} ${WRITE}`, [below(path)])),
    // /usr/bin/git and its like start whatever this cache names, outside a sandbox too.
    `(deny ${WRITE} (regex #"/xcrun_db$"))`,
    ...rule(`deny ${WRITE}`, covered.map(below)),
    ...rule("deny file-read* file-clone", hidden.map(below)),
    ...rule("deny file-read-data file-clone", unreadable.map(below)),
    ...rule("allow file-read* file-clone", ours.map(below)),
    ...rule("allow file-read-metadata", [...hidden, ...above(ours)].map(exactly)),
    ...rule(`allow ${WRITE}`, given(caches).map(below)),
    ...rule(
      "allow file-write-data",
      given(bridge).map((path) => `(require-all ${below(path)} (vnode-type FIFO))`)
    ),
    ...rule("deny file-write-unlink", held.map(exactly)),
    ...rule("allow file-write*", [...DEVICES.map((name) => exactly(`/dev/${name}`)), below("/dev/fd")]),
    // It may use the terminals that it makes, and not the person's.
    "(allow pseudo-tty)",
    `(allow file-ioctl ${exactly("/dev/ptmx")})`,
    `(deny file-read-data ${TERMINALS})`,
    `(allow file-read-data file-write* file-ioctl (require-all ${TERMINALS} (extension "com.apple.sandbox.pty")))`
  ]
}

const networkRules = (rules: Rules): Array<string> => {
  const { network, bridge, caches, hidden, openSockets, closedSockets } = rules
  const reach = (verdict: string, paths: ReadonlyArray<string>): Array<string> =>
    rule(
      `${verdict} network-outbound`,
      paths.map((path) => `(remote unix-socket ${below(path)})`)
    )
  const atPort = (port: number | "*"): string => `(remote tcp "localhost:${port}")`
  const connected = network && [
    // Binding makes a file, so the rules for writing say where.
    `(allow network-bind network-inbound (local unix-socket (path-regex #"^/")))`,
    ...placesIn(rules).flatMap(([path, verdict]) => reach(verdict, [path])),
    ...reach("deny", [...hidden, ...closedSockets]),
    ...reach("allow", [...openSockets, ...given(caches)]),
    '(allow network-bind network-inbound (local ip "*:*"))',
    // Not UDP, since a resolver on loopback would pass a name on.
    ...rule("allow network-outbound", [atPort("*")]),
    ...rule("deny network-outbound", network.closedPorts.map(atPort)),
    ...rule("allow network-outbound", [atPort(network.proxyPort)])
  ]
  return ["(allow system-socket (socket-domain AF_UNIX))", ...(connected ?? []), ...reach("allow", given(bridge))]
}

export const profileOf = (base: string, rules: Rules): string =>
  [
    base,
    // `deny default` leaves this open, and it shows the variables of this user's other processes.
    "(deny process-info*)",
    "(allow process-info* (target self) (target same-sandbox))",
    ...(rules.hasKeychain
      ? rule("allow mach-lookup", [service("trustd.agent")])
      : rule("deny mach-lookup", ["SecurityServer", "securityd.xpc"].map(service))),
    ...fileRules(rules),
    ...networkRules(rules),
    ""
  ].join("\n")
