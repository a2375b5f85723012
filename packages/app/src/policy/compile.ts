/** From a decoded policy file, and the policy below it, to a policy that decides. */

import * as Path from "node:path"
import * as Either from "effect/Either"
import { endpointOf, hostPattern, isLoopback, readEndpoint, readHost } from "../classify/host.js"
import { expandHome } from "../classify/path.js"
import type { System } from "../model/Machine.js"
import { clipped } from "../model/printable.js"
import type { Mode, Sends, Verdict } from "../model/Record.js"
import type { PolicyFile } from "./codec.js"
import { anchorsIn, compileRule, list, problemInGlobs } from "./compileRules.js"
import { PolicyError, type Problem } from "./Error.js"
import { anchorsOf, pathListing, textListing, textTest } from "./globs.js"
import { type Lockable } from "./names.js"
import {
  DEFAULT_CELL_WITH_HOOKS,
  DEFAULT_MAX_FOLLOWS,
  DEFAULT_VERDICTS,
  type Listing,
  type Policy,
  type Row,
  ROWS,
  type Rule,
  type Settings,
  type Table
} from "./Policy.js"
import { isReady, READY } from "./ready.js"
import { join, ORDER, stricter, stricterVerdict } from "./strictness.js"

/** A file that has the right shape. */
export interface Decoded {
  readonly file: PolicyFile
  /** The line of each rule, and of the keys that compiling may find fault with, by their path joined with "/". */
  readonly lines: Readonly<Record<string, number>>
}

export interface Options extends System {
  readonly source: string
  readonly hash: string
  readonly base?: Policy | undefined
  /** Ready policies for every server, after those that the file picks. */
  readonly use: ReadonlyArray<string>
  /** A flag's mode, which stands in for this file's. */
  readonly mode?: Mode | undefined
}

const compileServers = ({ file, lines }: Decoded, options: Options) =>
  Either.gen(function* () {
    const { source } = options
    const readyRules = new Map<string, ReadonlyArray<Rule>>()
    const ready = (name: string): ReadonlyArray<Rule> => {
      const rules =
        readyRules.get(name) ??
        (isReady(name) ? READY[name].rules : []).map((rule, index) =>
          Either.getOrThrow(
            compileRule(rule, { name: `ready:${name}#${index + 1}`, source, line: 0, ready: true }, options)
          )
        )
      readyRules.set(name, rules)
      return rules
    }
    const unknown = options.use.find((name) => !isReady(name))
    if (unknown !== undefined) yield* Either.left<Problem>({ detail: `no ready policy is named "${clipped(unknown)}"` })

    const entries: Array<{
      name: string
      own: Array<Rule>
      use: ReadonlyArray<string>
      matches: (server: string) => boolean
    }> = []
    for (const [name, server] of Object.entries(file.servers ?? {})) {
      const own = list(server?.rules).map((rule, index) => {
        const place = `servers/${name}/rules/${index}`
        const origin = { name: `${name}#${index + 1}`, source, line: lines[place] ?? 0, ready: false }
        return Either.mapLeft(compileRule(rule, origin, options), ({ key, detail }): Problem => ({
          line: lines[`${place}/${key}`] ?? origin.line,
          detail
        }))
      })
      const matches = /[*?[{]/.test(name) ? textTest([name]) : () => false
      entries.push({ name, own: yield* Either.all(own), use: list(server?.use), matches })
    }
    const known = new Map<string, ReadonlyArray<Rule>>()
    const rulesFor = (server: string): ReadonlyArray<Rule> => {
      let rules = known.get(server)
      if (rules !== undefined) return rules
      const found = [
        ...entries.filter(({ name }) => name === server),
        ...entries.filter(({ name, matches }) => name !== server && matches(server))
      ]
      const used = new Set([...found.flatMap(({ use }) => use), ...options.use])
      rules = [...found.flatMap(({ own }) => own), ...[...used].flatMap(ready)]
      if (known.size < 1024) known.set(server, rules)
      return rules
    }
    return { servers: new Map(entries.map(({ name, own }) => [name, own])), rulesFor }
  })

/** Undefined unless it is one host's name, with or without a port. */
const lentHost = (text: string): string | undefined => {
  const { host, port } = readEndpoint(text)
  const name = /^[^\s*:!]+$/.test(host) ? readHost(host) : undefined
  return name === undefined || isLoopback(name) ? undefined : endpointOf(name, port)
}

const checkLists = ({ file: { paths, trust, secrets }, lines }: Decoded): Either.Either<void, Problem> => {
  const host = list(trust?.hosts).find((each) => /[/@\s]/.test(each))
  const repository = list(trust?.repositories).find((each) => !/^!?[\w*-]+(\.[\w-]+)+(\/[\w.*~-]+)+$/.test(each))
  const notPath = (paths: ReadonlyArray<string>): string | undefined =>
    paths
      .filter((path) => !/^(~?\/|[a-z]:\\)[^*?]*$/i.test(path))
      .map((path) => `"${clipped(path)}" must be a whole path with no wildcard, such as ~/.local/share/my-tool`)[0]
  const program = list(trust?.programs).find((each) => !/^[\w.+-]+$/.test(each))
  const borrower = Object.values(secrets?.lend ?? {})
    .flat()
    .find((each) => lentHost(each) === undefined)
  const problems = {
    "secrets/lend":
      borrower &&
      `a secret is lent to one remote host's name, such as api.example.com, and not to "${clipped(borrower)}"`,
    "paths/readable": notPath(list(paths?.readable)),
    "paths/writable": notPath(list(paths?.writable)),
    "trust/sockets": notPath(list(trust?.sockets)),
    "trust/programs": program && `the program "${clipped(program)}" must be a name alone, such as docker`,
    "paths/secret": problemInGlobs("path", list(paths?.secret)),
    "paths/untrusted": problemInGlobs("path", list(paths?.untrusted)),
    "trust/hosts": host && `the host "${clipped(host)}" must be a name alone, with no scheme or path`,
    "trust/repositories":
      repository && `the repository "${clipped(repository)}" must be written as github.com/my-org/app`
  }
  const [place, detail] = Object.entries(problems).find(([, problem]) => problem !== undefined) ?? []
  return detail === undefined ? Either.void : Either.left({ line: lines[place ?? ""], detail })
}

const joinSettings = (file: PolicyFile, { base, mode }: Options): Settings => {
  const below: Settings = base?.settings ?? { cells: {} }
  const under = <A>(key: Lockable, floor: A): A | undefined => (base?.locked.has(key) ? floor : undefined)
  const cell = (row: Row, sends: Sends): [string, Verdict | undefined] => [
    `${row} ${sends}`,
    join(
      stricterVerdict,
      below.cells[`${row} ${sends}`],
      file.verdicts?.[row]?.[sends],
      under("verdicts", DEFAULT_VERDICTS[row][sends])
    )
  ]
  return {
    mode: join(stricter(ORDER.mode), below.mode, mode ?? file.mode, under("mode", "enforce")),
    confine: join(
      stricter(ORDER.confine),
      below.confine,
      file.confine === "raised" ? "always" : file.confine,
      under("confine", "always")
    ),
    covers: join(stricter(ORDER.covers), below.covers, file.approvals?.covers),
    registries: join(stricter<boolean>(ORDER.trusted), below.registries, file.trust?.registries, under("trust", false)),
    maxFollows: join(Math.min, below.maxFollows, file.maxFollows, under("verdicts", DEFAULT_MAX_FOLLOWS)),
    // A team may need the evidence, or need it gone, so neither value is the stricter.
    keep: base?.locked.has("keep") ? below.keep : { ...below.keep, ...file.keep },
    cells: Object.fromEntries(ROWS.flatMap((row) => ORDER.sends.map((sends) => cell(row, sends)))),
    cellWithHooks: join(
      stricterVerdict,
      below.cellWithHooks,
      file.verdicts?.private?.public,
      under("verdicts", DEFAULT_CELL_WITH_HOOKS)
    )
  }
}

export const compile = (decoded: Decoded, options: Options): Either.Either<Policy, PolicyError> =>
  Either.gen(function* () {
    const { file } = decoded
    const { base, source, hash, use, userHome, platform } = options
    yield* checkLists(decoded)
    const settings = joinSettings(file, options)
    const row = (name: Row): Table[Row] => {
      const cell = (sends: Sends): Verdict => settings.cells[`${name} ${sends}`] ?? DEFAULT_VERDICTS[name][sends]
      return { none: cell("none"), trusted: cell("trusted"), public: cell("public") }
    }
    const verdicts: Table = {
      private: row("private"),
      "private-untrusted": row("private-untrusted"),
      secret: row("secret"),
      "secret-untrusted": row("secret-untrusted")
    }
    /** `strict` is the answer that a member may always give. */
    const over = <A extends ReadonlyArray<unknown>>(
      key: Lockable,
      strict: boolean,
      below: Listing<A> | undefined,
      own: Listing<A>
    ): Listing<A> =>
      below === undefined
        ? own
        : (...subject) =>
            join(
              stricter([!strict, strict]),
              below(...subject),
              own(...subject),
              base?.locked.has(key) ? strict : undefined
            )
    const added = (key: Lockable, below: ReadonlyArray<string> = [], own: ReadonlyArray<string>): Array<string> => [
      ...below,
      ...(base?.locked.has(key) ? [] : own)
    ]
    const absolute = (path: string): string => Path.resolve(expandHome(path, userHome))
    const [secret, untrusted] = [list(file.paths?.secret), list(file.paths?.untrusted)]
    const hosts = textListing(list(file.trust?.hosts).map(hostPattern))
    const lend = Object.entries(base?.locked.has("secrets") ? {} : (file.secrets?.lend ?? {}))
    // What is lent has to have a stand-in.
    const names = textListing(
      [...lend.map(([name]) => name), ...list(file.secrets?.names)].map((each) => each.toUpperCase())
    )
    const repositories = list(file.trust?.repositories).map((each) => each.toLowerCase().replace(/\.git$/, ""))
    const ownRules = Object.values(file.servers ?? {}).flatMap((server) => list(server?.rules))
    return {
      ...(yield* compileServers(decoded, options)),
      source,
      hash,
      use,
      base,
      userHome,
      platform,
      settings,
      locked: new Set([...(base?.locked ?? []), ...list(file.locked)]),
      anchors: [
        ...(base?.anchors ?? []),
        ...anchorsOf([...secret, ...untrusted], options),
        ...ownRules.flatMap((rule) => anchorsIn(rule, options))
      ],
      secretPaths: over("paths", true, base?.secretPaths, pathListing(secret, options)),
      untrustedPaths: over("paths", true, base?.untrustedPaths, pathListing(untrusted, options)),
      secretNames: over("secrets", true, base?.secretNames, (name: string) => names(name.toUpperCase())),
      lent: new Map([
        ...(base?.lent ?? []),
        ...(base?.locked.has("trust") ? [] : lend).map(
          ([name, own]) =>
            [name, [...(base?.lent.get(name) ?? []), ...list(own).flatMap((each) => lentHost(each) ?? [])]] as const
        )
      ]),
      trustedHosts: over(
        "trust",
        false,
        base?.trustedHosts,
        (host: string, port?: string) => hosts(host) ?? hosts(`${host}:${port}`)
      ),
      trustedSockets: added("trust", base?.trustedSockets, list(file.trust?.sockets).map(absolute)),
      trustedPrograms: added("trust", base?.trustedPrograms, list(file.trust?.programs)),
      readable: added("paths", base?.readable, list(file.paths?.readable).map(absolute)),
      writable: added("paths", base?.writable, list(file.paths?.writable).map(absolute)),
      trustedRepositories: over("trust", false, base?.trustedRepositories, textListing(repositories)),
      trustList: (["hosts", "sockets", "programs", "repositories"] as const).flatMap((key) =>
        list(file.trust?.[key]).map((value) => [key, value] as const)
      ),
      verdicts,
      verdictsWithHooks: {
        ...verdicts,
        private: { ...verdicts.private, public: settings.cellWithHooks ?? DEFAULT_CELL_WITH_HOOKS }
      },
      maxFollows: settings.maxFollows ?? DEFAULT_MAX_FOLLOWS
    }
  }).pipe(Either.mapLeft((problem) => new PolicyError({ source: options.source, ...problem })))
