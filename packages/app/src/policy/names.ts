/** The words of a policy file. */

export const MATCHERS = ["path", "host", "email", "glob", "number", "is"] as const

export const KINDS = [
  "secret-file",
  "untrusted-file",
  "executed-file",
  "local-host",
  "trusted-host",
  "trusted-fetch",
  "trusted-repository",
  "outside-repository",
  "secret-revision",
  "reading-sql"
] as const
export type Kind = (typeof KINDS)[number]

export const LOCKABLE = [
  "servers",
  "paths",
  "secrets",
  "trust",
  "verdicts",
  "mode",
  "confine",
  "approvals",
  "keep"
] as const
export type Lockable = (typeof LOCKABLE)[number]
