/** What GitHub's command line reads and sends. */

import type { Destination } from "../../model/Action.js"
import { tidy } from "../path.js"
import { climbs, readRepository } from "../repository.js"
import { parseOptions, type Parsed } from "./options.js"
import { mentions } from "./otherPrograms.js"
import { type Describe, isComputed, type Run, UNKNOWN, UNKNOWN_WORDS } from "./Run.js"
import { showsEnvironment } from "./textPrograms.js"

const GITHUB = { service: "GitHub" } as const
const ANYONE = { service: "anyone" } as const

const READING = /^(view|list|ls|diff|checks|status|watch|download|checkout|clone)$/
/** These stay in the repository that they name. */
const WRITING =
  /^((pr|issue) (create|edit|comment|close|reopen|merge|ready|review|lock|unlock|update-branch)|label (create|edit|delete)|run (rerun|cancel)|release (create|edit|upload))$/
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

const api = (run: Run, { operands: [, endpoint = ""], has, values }: Parsed): void => {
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
  if (/^GET$/i.test(method) || onlyAsks) return run.act({ kind: "fetch", to: GITHUB })
  const [, name = "", rest = ""] = /^repos\/([^/]+\/[^/]+)\/(.*)$/s.exec(path) ?? []
  const repository = API_WRITING.test(rest) && !climbs(rest) && !isComputed(path) ? name : ""
  const named = repositoryNamed(repository)
  for (const to of /^(\{owner\}\/\{repo\}|:owner\/:repo)$/.test(repository)
    ? ownRepository(run)
    : [named === undefined ? ANYONE : { repository: named }])
    run.act({ kind: "send", to })
}

export const gh: Describe = (run) => {
  const [group = "", verb = ""] = run.args
  const isReading = /^(search|status)$/.test(group) || (group !== "api" && READING.test(verb))
  const takesFile = group !== "api" && !isReading
  const parsed = parseOptions(run, {
    values:
      `-R --repo -q --jq --json --template -L --limit -H --header -X --method -f --raw-field --field --title -b --body -B --base --head -l --label
      --add-label --remove-label -a --assignee -A --author -S --search --state --branch --workflow --job -D --dir --name -p --pattern --notes --cache
      ${group === "api" ? "-F" : group === "auth" ? "" : "-t"}`.replace(group === "api" ? /^$/ : / -f | -a /g, " "),
    reads: `--input --body-file --notes-file${takesFile ? " -F" : ""}`,
    runs: "--hostname --web --editor"
  })
  const { operands, has, values } = parsed
  if (values("-q --jq").some(showsEnvironment)) run.act({ kind: "credential", what: "the environment" })
  if (group === "auth" && (verb === "token" || has("-t --show-token")))
    return run.act({ kind: "credential", what: "the token for GitHub" })
  if (/^(--version|version|help)$/.test(group) || has("--help") || (group === "auth" && verb === "status")) return
  if (group === "api") return api(run, parsed)

  const addresses = operands
    .slice(2)
    .filter((word) => /^https?:/.test(word) || (group === "repo" && /[./].*\/|:/.test(word) && word === operands[2]))
  const named = [...values("-R --repo"), ...addresses].map(repositoryNamed)
  if (isReading) {
    const elsewhere = named.filter((repository) => !repository?.startsWith("github.com/"))
    for (const to of elsewhere.length === 0
      ? [GITHUB]
      : elsewhere.map((repository) => (repository === undefined ? ANYONE : { repository })))
      run.act({ kind: "fetch", to })
    if (verb === "checkout") run.usesGit(/checkout|merge|transaction/)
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
  if (!/^(pr|issue|label|run|release|repo|gist|workflow|secret|variable|project|ssh-key|gpg-key|cache)$/.test(group)) {
    mentions(run)
    return run.opaque("unknown", `gh ${group} is not a known command`)
  }
  if (/^(gist|release|ssh-key|gpg-key|secret)$/.test(group)) mentions(run)
  const staysThere =
    WRITING.test(`${group} ${verb}`) &&
    !operands.some((word) => word.startsWith(UNKNOWN)) &&
    !run.args.join().includes(UNKNOWN_WORDS)
  const given = named.map((repository): Destination => (repository === undefined ? ANYONE : { repository }))
  for (const to of staysThere ? (given.length > 0 ? given : ownRepository(run)) : [ANYONE])
    run.act({ kind: "send", to })
}
