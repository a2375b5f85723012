import { homedir } from "node:os"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { SessionState } from "highwater/state"
import * as Symlinks from "../../src/host/Symlinks.js"
import { compile } from "../../src/policy/compile.js"
import { decide } from "../../src/policy/decide.js"
import { PolicyError } from "../../src/policy/Error.js"
import { decodePolicy } from "../../src/policy/readYaml.js"
import { makeFileLabels } from "../../src/workspace/fileLabels.js"
import { directoriesFor, lookUp } from "../../src/workspace/lookUp.js"

const machine = {
  source: "policy.yaml",
  hash: "",
  userHome: homedir(),
  platform: "linux",
  use: []
}

export const load = (text, overrides) =>
  Either.flatMap(
    Either.mapLeft(decodePolicy(text), (problem) => new PolicyError({ source: "policy.yaml", ...problem })),
    (decoded) => compile(decoded, { ...machine, ...overrides })
  )

export const STATES = [false, true].flatMap((secret) =>
  [false, true].map((untrusted) => ({ taint: secret ? "secret" : "private", untrusted }))
)

/** The decision on a call in /work, on a disk that holds only these symlinks. */
export const decided = (
  policy,
  given,
  { links = {}, state = SessionState.initial, probe = (path) => links[path] ?? true } = {}
) => {
  const call = { cwd: "/work", ...given }
  const sources = {
    symlinks: Symlinks.make(probe),
    labels: makeFileLabels({ read: () => Effect.succeed(undefined) }),
    machine: { ...machine, cwd: "/work" }
  }
  const question = {
    policy,
    call,
    directories: directoriesFor(call, [], sources.machine),
    protectedPaths: ["/guarded"]
  }
  return decide(policy, call, state, Effect.runSync(lookUp(sources, question)))
}
