/**
 * A view as a Seatbelt profile. Of the rules for one operation the last that matches counts, but a rule for a specific
 * operation beats one for a wildcard wherever it stands. sandbox-runtime's own file rules cannot say what a view says:
 * they take `[id]` in a path for a pattern, and let no deeper path be writable below a read-only one.
 */

import { wrapCommandWithSandboxMacOS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js"
import { parse } from "unbash"
import { ancestry, isWithin } from "../../classify/path.js"
import { below, belowAny, exactly, exactlyAny, inLayers, type Verdict } from "./filters.js"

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

const marked = (paths: ReadonlyArray<string>, verdict: Verdict) => paths.map((path) => [path, verdict] as const)

const filtersFor = (verdict: Verdict, paths: ReadonlyArray<string>, keyword?: "path-regex"): Array<string> =>
  verdict === "deny" ? belowAny(paths, keyword) : paths.map(below)

/** The deeper place counts, and read-only wins a tie. */
const placesIn = ({ writable, readOnly }: Rules): ReturnType<typeof inLayers> =>
  inLayers(
    [
      ...marked(
        writable.filter((path) => path !== "/"),
        "allow"
      ),
      ...marked(readOnly, "deny")
    ],
    "deny"
  )

/** Seatbelt starts from all of the system, since nobody can list what macOS needs. These hold people's own files. */
const PERSONAL = ["/Users", "/Volumes"]

const readRules = ({ readable, writable, emptied, passed }: Rules): Array<string> => {
  const denied = [...PERSONAL, ...emptied]
  const listed = [...readable, ...writable].filter((path) => denied.some((folder) => isWithin(path, folder)))
  // Of two places, the deeper one counts, and an emptied folder wins a tie.
  const places = [...marked(PERSONAL, "deny"), ...marked(listed, "allow"), ...marked(emptied, "deny")]
  const opened = (path: string): boolean => !emptied.includes(path) && readable.some((folder) => isWithin(path, folder))
  return [
    "(allow file-read*)",
    ...inLayers(
      places.filter(([path, verdict]) => verdict === "allow" || !opened(path)),
      "allow"
    ).flatMap(([verdict, paths]) => rule(`${verdict} file-read* file-clone`, filtersFor(verdict, paths))),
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
    ...placesIn(rules).flatMap(([verdict, paths]) => rule(`${verdict} ${WRITE}`, filtersFor(verdict, paths))),
    // /usr/bin/git and its like start whatever this cache names, outside a sandbox too.
    `(deny ${WRITE} (regex #"/xcrun_db$"))`,
    ...rule(`deny ${WRITE}`, belowAny(covered)),
    ...rule("deny file-read* file-clone", belowAny(hidden)),
    ...rule("deny file-read-data file-clone", belowAny(unreadable)),
    ...rule("allow file-read* file-clone", ours.map(below)),
    ...rule("allow file-read-metadata", exactlyAny([...hidden, ...above(ours)])),
    // A program's streams may be pipes in another enclosure's bridge. Node aborts in silence if it cannot fstat them.
    "(allow file-read-metadata (vnode-type FIFO))",
    ...rule(`allow ${WRITE}`, given(caches).map(below)),
    ...rule(
      "allow file-write-data",
      given(bridge).map((path) => `(require-all ${below(path)} (vnode-type FIFO))`)
    ),
    ...rule("deny file-write-unlink", exactlyAny(held)),
    // F_MAKECOMPRESSED and F_TRANSFEREXTENTS change a file through a read-only descriptor, whatever the default is.
    "(deny system-fcntl (fcntl-command 80 110))",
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
  const reach = (verdict: Verdict, paths: ReadonlyArray<string>): Array<string> =>
    rule(
      `${verdict} network-outbound`,
      filtersFor(verdict, paths, "path-regex").map((filter) => `(remote unix-socket ${filter})`)
    )
  const atPort = (port: number | "*"): string => `(remote tcp "localhost:${port}")`
  const connected = network && [
    // Binding makes a file, so the rules for writing say where.
    `(allow network-bind network-inbound (local unix-socket (path-regex #"^/")))`,
    ...placesIn(rules).flatMap(([verdict, paths]) => reach(verdict, paths)),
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

/** A browser's processes find each other by these names, each of which answers only its owner's children. */
const BROWSER_PORTS = [
  String.raw`(global-name-regex #"\.MachPortRendezvousServer\.[0-9]+$")`,
  String.raw`(global-name-regex #"\.crashpad\.child_port_handshake\.")`
]

export const profileOf = (base: string, rules: Rules): string =>
  [
    base,
    // `deny default` leaves this open, and it shows the variables of this user's other processes.
    "(deny process-info*)",
    "(allow process-info* (target self) (target same-sandbox))",
    // Without it, watching a folder fails with EMFILE.
    ...rule("allow mach-lookup", [service("FSEvents")]),
    ...rule("allow mach-register mach-lookup", BROWSER_PORTS),
    ...(rules.hasKeychain
      ? rule("allow mach-lookup", [service("trustd.agent")])
      : rule("deny mach-lookup", ["SecurityServer", "securityd.xpc"].map(service))),
    ...fileRules(rules),
    ...networkRules(rules),
    ""
  ].join("\n")
