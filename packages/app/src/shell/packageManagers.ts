/** A package manager runs the project's code, so it is opaque. Its command still tells what it sends and needs. */

import { REGISTRY } from "../classify/host.js"
import type { Need, Run } from "./Run.js"

const MANAGERS: ReadonlyArray<readonly [RegExp, Need]> = [
  [/^(npm|pnpm|yarn|bun|deno)$/, "npm"],
  [/^(pip3?|uv|poetry|twine)$/, "python"],
  [/^cargo$/, "cargo"],
  [/^(mvnw?|gradlew?)$/, "jvm"],
  [/^(gem|bundle)$/, "gem"]
]

const INSTALLS = /^(i|in|install|ci|add|update|up|upgrade|sync|lock|fetch|download|outdated|audit|dedupe)$/
/** npm takes any start of a command's name that is no other's. */
const PUBLISHES =
  /^(pu(b(l(i(sh?)?)?)?)?|publish\w*(?<!Local)|unp(u(b\w*)?)?|upload|push|deploy|dep(r\w*)?|dist-tags?|owner|yank)$/
const SHOWS_PACKAGE = /^(view|v|info|show|search)$/
/** What follows these is a script's name, or its arguments. */
const RUNS = /^(run|run-script|exec|x|dlx|test|start|build)$/

const registryIn = (args: ReadonlyArray<string>): string | undefined =>
  /(?:^|\n)(?:--registry|--index-url|--default-index|-i)[=\n](https?:.*)/.exec(args.join("\n"))?.[1]

export const packageManager = (run: Run): void => {
  const need = MANAGERS.find(([names]) => names.test(run.name.replace(/^.*\//, "")))?.[1]
  if (need === undefined) return
  const words = run.args.filter((word) => !word.startsWith("-"))
  // Maven and Gradle take a list of goals, and may fetch for any of them.
  const verbs =
    need === "jvm"
      ? words
      : words.filter((word) => [INSTALLS, PUBLISHES, SHOWS_PACKAGE, RUNS].some((verb) => verb.test(word))).slice(0, 1)
  const isScript = (verb: string): boolean => need === "npm" && /^(deploy|push|upload)$/.test(verb)
  const onlyLooks =
    run.args.includes("--dry-run") ||
    words.some((word, at) => /^(ls|list)$/.test(word) && /^(owner|dist-tags?)$/.test(words[at - 1] ?? ""))
  const publishes = verbs.some((verb) => PUBLISHES.test(verb) && !isScript(verb)) && !onlyLooks
  const shows = need !== "python" && need !== "jvm" && verbs.some((verb) => SHOWS_PACKAGE.test(verb))
  // A registry is trusted for downloads, so publishing must not pass as one more connection to it.
  if (publishes) run.act({ kind: "send", to: { service: "anyone" } })
  if (shows) run.act({ kind: "fetch", to: { service: REGISTRY } })
  const installs = verbs.some((verb) => INSTALLS.test(verb)) || (run.name === "yarn" && words.length === 0)
  if (installs && !publishes && !run.args.includes("--offline")) run.installs(need, registryIn(run.args))
  if (publishes || shows || installs || need === "jvm") run.needs(need)
}
