/** The words of a policy file. They stand apart from its codec, which only a changed file needs. */

export const READY = [
  "filesystem",
  "memory",
  "git",
  "fetch",
  "github",
  "playwright",
  "playwright-community",
  "chrome-devtools",
  "context7",
  "sequential-thinking",
  "time",
  "postgres",
  "sqlite",
  "supabase",
  "linear",
  "slack",
  "notion",
  "sentry",
  "brave-search",
  "tavily",
  "shadcn",
  "annotations"
] as const
export type Ready = (typeof READY)[number]

export const MATCHERS = ["path", "host", "email", "glob", "is"] as const

export const KINDS = [
  "secret-file",
  "untrusted-file",
  "executed-file",
  "local-host",
  "trusted-host",
  "trusted-repository",
  "outside-repository",
  "secret-revision",
  "reading-sql"
] as const
export type Kind = (typeof KINDS)[number]

export const LOCKABLE = ["servers", "paths", "trust", "verdicts", "mode", "confine", "approvals"] as const
export type Lockable = (typeof LOCKABLE)[number]
