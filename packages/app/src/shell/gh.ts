/** What GitHub's command line reads and sends. */

import { tidy } from "../classify/path.js"
import { climbs, readRepository } from "../classify/repository.js"
import type { Destination } from "../model/Action.js"
import { repositoriesQueried } from "./graphql.js"
import { parseOptions, type Parsed } from "./options.js"
import { mentions } from "./otherPrograms.js"
import { type Describe, isComputed, type Run, UNKNOWN, UNKNOWN_WORDS } from "./Run.js"
import { GH_OPTIONS } from "./tables/gh.js"
import { showsEnvironment } from "./textPrograms.js"

const GITHUB = { service: "GitHub" } as const
const ANYONE = { service: "anyone" } as const

const READING = /^(view|list|diff|checks|status|watch|download|checkout|clone)$/
/** These stay in the repository that they name. */
const WRITING =
  /^((pr|issue) (create|edit|comment|close|reopen|merge|ready|review|update-branch)|label (create|edit|delete)|run (rerun|cancel)|release (create|edit|upload))$/
const API_WRITING = /^(issues|pulls|labels|milestones|comments|releases|statuses)(\/|\?|$)/

const repositoryNamed = (text: string): string | undefined => {
  const [, repository] = /^https:\/\/([^/]+\/[^/]+\/[^/#?]+)/.exec(text) ?? []
  return readRepository(repository ?? (/^[^/]+\/[^/]+$/.test(text) ? `github.com/${text}` : text))
}

/** It takes an id that must exist already, and so has no room for any text. */
const RESOLVES_A_THREAD =
  /^query=mutation\w*(\(\$\w+:ID!\))?\{((\w+:)?(un)?resolveReviewThread\(input:\{threadId:("[\w=-]+"|\$\w+)\}\)\{thread\{\w+\}\})+\}$/

const ownRepository = (run: Run): Array<Destination> =>
  run.remotes.changed
    ? [ANYONE]
    : [...run.paths(".").map((path) => ({ directory: tidy(path) })), ...run.remotes.besides]

const HERE = /^(\{owner\}\/\{repo\}|:owner\/:repo)$/

/** The repositories that a read stays within: those that it names, or else the folder's. Undefined if one is not known. */
const scopeOf = (run: Run, named: ReadonlyArray<string | undefined>): Array<string> | undefined => {
  if (named.length === 0) return run.remotes.changed ? undefined : run.paths(".").map((path) => tidy(path))
  const known = named.filter((repository) => repository !== undefined)
  return known.length === named.length ? known : undefined
}

/** The repositories that a GraphQL request stays within. Undefined if it may show any. */
const scopeOfQuery = (run: Run, { values }: Parsed): Array<string> | undefined => {
  const fields = values("-f --raw-field -F --field")
  // A computed name could be the query's or a variable's.
  if (fields.some((field) => !/^\w+=/.test(field))) return undefined
  // gh fills placeholders in a typed field, and a branch's name could hold more of the query.
  if (values("-F --field").some((field) => /^query=.*[{:](owner|repo|branch)\b/s.test(field))) return undefined
  const only = (name: string): string | undefined => {
    const [field, ...more] = fields.filter((each) => each.startsWith(`${name}=`))
    return more.length === 0 ? field?.slice(name.length + 1) : undefined
  }
  const query = only("query") ?? ""
  if (RESOLVES_A_THREAD.test(`query=${query}`.replace(/\s+/g, "")))
    return /thread\s*\{(?!(\s*(id|isResolved)\b)+\s*\})/.test(query) ? undefined : []
  const names = repositoriesQueried(query, only)
  const scopes = names?.map((name) =>
    name === "{owner}/{repo}" && !values("-f --raw-field").some((field) => /=\{(owner|repo)\}$/.test(field))
      ? scopeOf(run, [])
      : scopeOf(run, [/^[\w-]+\/[\w.-]+$/.test(name) ? repositoryNamed(name) : undefined])
  )
  return scopes?.every((scope) => scope !== undefined) ? scopes.flat() : undefined
}

const api = (run: Run, parsed: Parsed): void => {
  const { operands, has, values } = parsed
  const endpoint = operands[1] ?? ""
  const fields = values("-f --raw-field -F --field")
  for (const value of values("-F --field")) if (/^[^=]*=@/.test(value)) run.use("read", value.replace(/^[^=]*=@/, ""))
  const path = endpoint.replace(/^(https:\/\/api\.github\.com)?\//, "")
  if (path.includes("://") || path.startsWith(UNKNOWN) || run.args.join().includes(UNKNOWN_WORDS))
    return run.opaque("steered", "gh api has an address that cannot be read")
  const [method = has("--input") || fields.length > 0 ? "POST" : "GET"] = values("-X --method").slice(-1)
  const queries = fields.filter((value) => value.startsWith("query="))
  const onlyAsks =
    path === "graphql" &&
    queries.length > 0 &&
    !has("--input") &&
    !queries.some(
      (query) =>
        isComputed(query) || (/mutation|^query=@/.test(query) && !RESOLVES_A_THREAD.test(query.replace(/\s+/g, "")))
    )
  const [, name = "", rest = ""] = /^repos\/([^/]+\/[^/?]+)\/?(.*)$/s.exec(path) ?? []
  if (/^GET$/i.test(method) || onlyAsks) {
    const isScoped = name !== "" && !climbs(rest) && !isComputed(path)
    // gh's status shows the person's login too.
    const showsNothing = path === "rate_limit" || (path === "user" && values("-q --jq").join() === ".login")
    const unnamed = onlyAsks ? scopeOfQuery(run, parsed) : showsNothing ? [] : undefined
    const within = isScoped ? scopeOf(run, HERE.test(name) ? [] : [repositoryNamed(name)]) : unnamed
    return run.act({ kind: "fetch", to: GITHUB, ...(within && { within }) })
  }
  const repository = API_WRITING.test(rest) && !climbs(rest) && !isComputed(path) ? name : ""
  const named = repositoryNamed(repository)
  for (const to of HERE.test(repository) ? ownRepository(run) : [named === undefined ? ANYONE : { repository: named }])
    run.act({ kind: "send", to })
}

export const gh: Describe = (run) => {
  const [group = "", written = ""] = run.args
  const verb = written === "ls" ? "list" : written
  if (/^(--version|version|help)$/.test(group) || (run.args.at(-1) === "--help" && run.args.length <= 3)) return
  const options = [group, `${group} ${verb}`].flatMap((name) =>
    Object.hasOwn(GH_OPTIONS, name) ? GH_OPTIONS[name] : []
  )[0]
  if (options === undefined) {
    mentions(run)
    return run.opaque("unknown", `gh ${`${group} ${verb}`.slice(0, 80)} is not a known command`)
  }
  const isReading = /^(search|status)$/.test(group) || (group !== "api" && READING.test(verb))
  const parsed = parseOptions(run, options)
  const { operands, has, values } = parsed
  run.needs("gh")
  // It starts git, to find the repository if for nothing else.
  const sources = verb === "checkout" || (/^(merge|close)$/.test(verb) && has("-d --delete-branch")) ? [] : undefined
  run.usesGit({
    command: "gh",
    hooks: sources === undefined && verb !== "create" ? /^$/ : /checkout|merge|push|transaction/,
    writesConfig: /^(checkout|create|merge|close)$/.test(verb) && group === "pr",
    sources,
    isBlind: sources && true
  })
  if (values("-q --jq").some(showsEnvironment)) run.act({ kind: "credential", what: "the environment of gh" })
  if (group === "auth" && (verb === "token" || has("-t --show-token")))
    return run.act({ kind: "credential", what: "the token for GitHub" })
  if (group === "auth") return run.act({ kind: "fetch", to: GITHUB, within: [] })
  if (group === "api") return api(run, parsed)

  const addresses = operands
    .slice(2)
    .filter((word) => /^https?:/.test(word) || (group === "repo" && /[./].*\/|:/.test(word) && word === operands[2]))
  const named = [...values("-R --repo"), ...addresses].map(repositoryNamed)
  if (isReading) {
    // A search names repositories only to narrow it.
    const elsewhere = (group === "search" ? [] : named).filter((repository) => !repository?.startsWith("github.com/"))
    const isScoped =
      /^(pr|issue|label|run|release|workflow|repo)$/.test(group) &&
      `${group} ${verb}` !== "repo list" &&
      !operands.some((word) => isComputed(word) || (/.#/.test(word) && !addresses.includes(word))) &&
      !values("-S --search").some((query) => isComputed(query) || /\b(repo|org|user|owner):/i.test(query))
    const shown = group === "repo" ? operands.slice(2, 3).map(repositoryNamed) : named
    const within = isScoped ? scopeOf(run, shown) : undefined
    for (const to of elsewhere.length === 0
      ? [GITHUB]
      : elsewhere.map((repository) => (repository === undefined ? ANYONE : { repository })))
      run.act({ kind: "fetch", to, ...(within && { within }) })
    if (verb === "clone" || verb === "checkout") run.remotes.changed = true
    if (
      verb === "clone" &&
      parsed.dashes !== undefined &&
      !operands.slice(parsed.dashes).every((word) => /^(--depth(=\d+)?|\d+|-q|--quiet)$/.test(word))
    )
      run.opaque("steered", "gh passes options on to git")
    const target =
      verb === "clone"
        ? (operands.slice(3, parsed.dashes)[0] ?? operands[2]?.replace(/^.*\/|\.git$/g, ""))
        : values("-D --dir")[0]
    for (const path of target === undefined ? [] : run.paths(target))
      run.act({ kind: "download", path, repository: verb === "clone" ? repositoryNamed(operands[2] ?? "") : undefined })
    if (verb === "download" && target === undefined)
      run.opaque("unbounded", "gh writes files that only running would name")
    return
  }
  const files = group === "gist" ? operands.slice(2) : group === "release" ? operands.slice(3) : []
  for (const word of files) run.use("read", word.replace(/#.*/s, ""), { hidden: true })
  if (files.some((word) => /[*?[]/.test(word))) run.opaque("steered", "gh expands the names of the files that it sends")
  const staysThere =
    WRITING.test(`${group} ${verb}`) &&
    !operands.some((word) => word.startsWith(UNKNOWN)) &&
    !run.args.join().includes(UNKNOWN_WORDS)
  const given = named.map((repository): Destination => (repository === undefined ? ANYONE : { repository }))
  for (const to of staysThere ? (given.length > 0 ? given : ownRepository(run)) : [ANYONE])
    run.act({ kind: "send", to })
}
