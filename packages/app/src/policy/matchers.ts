import { readEmails } from "../classify/email.js"
import { hostOf, hostPattern, isLocal, readUrl } from "../classify/host.js"
import { formsOf } from "../classify/path.js"
import { climbs, repositoriesOf } from "../classify/repository.js"
import { onlyReads } from "../classify/sql.js"
import type { System } from "../model/Machine.js"
import type * as Codec from "./codec.js"
import { pathListing, textTest, whenSilent } from "./globs.js"
import { isExecutedFile, isSecretFile, isTrustedHost, isUntrustedFile } from "./lists.js"
import type { Kind } from "./names.js"
import type { Matcher, Scope } from "./Policy.js"
import { hostFlow } from "./reach.js"

const onPaths =
  (test: (path: string, scope: Scope) => boolean): Matcher =>
  (value, scope) =>
    formsOf(value, scope.facts, scope.policy)?.map((form) => test(form, scope))

const onUrl =
  (test: (url: URL, scope: Scope) => boolean): Matcher =>
  (value, scope) => {
    const url = readUrl(value)
    return url && [test(url, scope)]
  }

export const BY_KIND: Readonly<Record<Kind, Matcher>> = {
  "secret-file": onPaths(isSecretFile),
  "untrusted-file": onPaths(isUntrustedFile),
  "executed-file": onPaths(isExecutedFile),
  "local-host": onUrl((url) => isLocal(hostOf(url))),
  "trusted-host": onUrl((url, scope) => isTrustedHost(scope, hostOf(url), url.port)),
  "trusted-fetch": onUrl((url, scope) => hostFlow(scope, "fetch", hostOf(url), url.port).sends === "trusted"),
  "trusted-repository": (_, { call, policy }) => {
    const names = repositoriesOf(call)
    return [names.length > 0 && names.every((name) => name && policy.trustedRepositories(`github.com/${name}`))]
  },
  "secret-revision": (value, scope) => [
    value.includes(":") && isSecretFile(`/${value.slice(value.lastIndexOf(":") + 1)}`, scope)
  ],
  "reading-sql": (value) => [onlyReads(value)],
  "outside-repository": (value) => [climbs(value)]
}

export const byGlobs = (
  kind: "path" | "host" | "email" | "glob",
  patterns: ReadonlyArray<string>,
  system: System
): Matcher => {
  switch (kind) {
    case "path": {
      const [test, otherwise] = [pathListing(patterns, system), whenSilent(patterns)]
      return onPaths((path, { facts }) => test(path, facts) ?? otherwise)
    }
    case "host": {
      const test = textTest(patterns.map(hostPattern))
      return onUrl((url) => test(hostOf(url)))
    }
    case "email": {
      const test = textTest(patterns.map((pattern) => pattern.toLowerCase()))
      return (value) => readEmails(value)?.map(test)
    }
    case "glob": {
      const test = textTest(patterns)
      return (value) => [test(value)]
    }
  }
}

type Bounds = NonNullable<Codec.Condition["number"]>

/** A text counts only in the plain form that every parser reads alike, with no separator, unit or space. */
export const byBounds =
  ({ min = -Infinity, max = Infinity, above = -Infinity, below = Infinity }: Bounds): Matcher =>
  (value, { call }) => {
    const number = Number(value)
    const isExact = !call.lossyNumbers?.some((written) => Number(written) === number)
    return /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]\d+)?$/.test(value) && isExact
      ? [number >= min && number <= max && number > above && number < below]
      : undefined
  }
