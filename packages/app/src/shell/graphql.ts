/** Which repositories a query to GitHub's GraphQL can show. Only a small part of the language is read, and the rest may show any. */

/** From a repository, these lead to its own issues and pull requests, and to no other's. An author is only a name and a picture. */
const STAYING = new Set(
  `pullRequest pullRequests issue issues reviewThreads reviews latestReviews comments replyTo pullRequestReview labels files
  commits commit originalCommit statusCheckRollup author nodes edges node pageInfo`.split(/\s+/)
)

const NAME = /^[a-z_]\w*$/i

/** A string with an escape, a comment, a fragment or a directive leaves a token that nothing below accepts. */
const TOKEN = /"[\w ./=+:-]*"(?!")|\$?\w+|[^\s,]/g

/** Each as `owner/name`, or undefined if the answer may hold more. `variable` gives the value that goes with the query. */
export const repositoriesQueried = (
  query: string,
  variable: (name: string) => string | undefined
): Array<string> | undefined => {
  const tokens: Array<string> = query.match(TOKEN) ?? []
  let at = 0
  const take = (token: string): boolean => tokens[at] === token && ++at > 0
  const takeName = (): string | undefined => (NAME.test(tokens[at] ?? "") ? tokens[at++] : undefined)
  const takeArguments = (): Array<string> | undefined => {
    if (!take("(")) return []
    const end = tokens.indexOf(")", at)
    const found = tokens.slice(at, end)
    at = end + 1
    return end >= 0 && found.every((token) => /^(".*"|\$?\w+|[:![\]{}])$/.test(token)) ? found : undefined
  }
  const repositoryOf = (given: ReadonlyArray<string>): string | undefined => {
    const valueOf = (key: string): string | undefined => {
      const value = (given[0] === key ? given[2] : given[3] === key ? given[5] : undefined) ?? ""
      return value.startsWith("$") ? variable(value.slice(1)) : /^"(.*)"$/.exec(value)?.[1]
    }
    const [owner, name] = [valueOf("owner"), valueOf("name")]
    return given.length === 6 && owner !== undefined && name !== undefined ? `${owner}/${name}` : undefined
  }

  if (take("query")) takeName()
  if (takeArguments() === undefined || !take("{")) return undefined
  const repositories: Array<string> = []
  let depth = 1
  while (depth > 0) {
    if (take("}")) {
      depth--
      continue
    }
    const first = takeName()
    const field = take(":") ? takeName() : first
    const given = takeArguments()
    if (field === undefined || given === undefined) return undefined
    const hasFields = take("{")
    if (depth === 1) {
      const repository = field === "repository" && hasFields ? repositoryOf(given) : undefined
      if (repository === undefined) return undefined
      repositories.push(repository)
    }
    // One of a repository's own plain fields is a token for cloning it.
    else if (hasFields ? !STAYING.has(field) : depth === 2) return undefined
    if (hasFields) depth++
  }
  return at === tokens.length && repositories.length > 0 ? repositories : undefined
}
