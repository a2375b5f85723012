/** Wrappers, highwater itself, and what can still be said of a program that is not known. */

import { isCredential } from "../files.js"
import { expandHome } from "../path.js"
import { type Options, parseOptions } from "./options.js"
import { type Describe, FOUND, isComputed, type Run, UNKNOWN, UNKNOWN_WORDS } from "./Run.js"
import { isHarmlessSetting, namesCredential } from "./variables.js"

const COMMANDS_THAT_LOOSEN = String.raw`(approve|trust|init|erase|gc|hook|confine|login|logout|run|seal|pins\s+accept|session\s+(new|use|recover|remove))\b`
const RUNS_HIGHWATER = new RegExp(
  String.raw`highwater(@[\w.^~-]+|\.cjs|\.cmd)?(\s+--?[\w-]+(=\S+|\s+[^\s-]\S*)?){0,6}\s+${COMMANDS_THAT_LOOSEN}`
)
const SWITCHES_OFF =
  /\b(uninstall|remove|rm|un|unlink)\s+(-\S+\s+)*highwater(\s|$)|\bclaude\s.*--(bare|setting-sources|safe-mode)|disableAllHooks|\bcodex\s.*(--disable[ =]hooks|features\.hooks)/

/** For text that is not read as a command, such as the script of an interpreter. */
export const forbiddenIn = (text: string): string | undefined => {
  if (!/highwater|claude|codex|disableAll/.test(text)) return undefined
  const lines = text
    .replace(/["',[\]]/g, " ")
    .split("\n")
    .flatMap((line) => line.match(/.{1,2000}/g) ?? [])
  if (lines.some((line) => RUNS_HIGHWATER.test(line)))
    return "it runs a command of highwater's that only the person may run"
  return lines.some((line) => SWITCHES_OFF.test(line)) ? "it would switch the hooks off" : undefined
}

/** A program that is not known may read any file that its arguments name, or that a script among them quotes. */
export const mentions = (run: Run): void => {
  for (const word of run.args.slice(0, 200)) {
    const quoted = /["']/.test(word)
      ? [...word.matchAll(/(?<=["'])[\w.~/@+-]{1,300}(?=["'])/g)].map(([text]) => text)
      : []
    for (const name of [word.replace(/^(-[\w-]+=|\w+=)?@?/, ""), ...quoted].slice(0, 200)) {
      if (isComputed(name) || !/[./]/.test(name) || /^-|:\/\/|[\n*(){}]/.test(name) || name.length > 1024) continue
      // `config.key` in a script is more often a field than a file.
      const isFile = name.includes("/") || !/.\.(key|env)$/.test(name) || name === word
      run.use(isFile && isCredential(`/${name}`) ? "read" : "list", expandHome(name, run.userHome))
    }
  }
}

const CREDENTIALS =
  /^(security find-\w+-password|op (read|item get|inject)|pass (show|\w+\/)|secret-tool lookup|vault (read|kv get)|doppler secrets|heroku (auth:token|config)|npm (token|config (get \S*_auth|ls|list))|aws (configure (get|export-credentials)|sts (get-session-token|assume-role)|secretsmanager get|ssm get-parameter|ecr get-login)|gcloud (auth .*print-|secrets versions access)|az (account get-access-token|keyvault secret show)|kubectl .*(get secrets?|config view.*--raw)|docker (container )?inspect|docker compose config|glab auth .*token)/
const PUBLISHES =
  /^((npm|pnpm|yarn|bun|cargo|uv|poetry|deno)( \S+){0,4} publish|twine upload|gem push|docker push|mvn( \S+){0,4} deploy)\b/
const LOOKS_AT_DOCKER =
  /^docker (ps|images|logs|stop|start|restart|version|info|--version|compose (ps|logs))\b(?!.* (-H|--host|--context)\b)/

export const unknownProgram: Describe = (run) => {
  const line = [run.name, ...run.args].join(" ")
  const forbidden = forbiddenIn(line)
  if (forbidden !== undefined) run.act({ kind: "forbidden", why: forbidden })
  if (CREDENTIALS.test(line.slice(0, 500))) run.act({ kind: "credential", what: `a credential from ${run.name}` })
  mentions(run)
  // A registry may be trusted to be read from, so publishing must not pass as one more connection to it.
  if (PUBLISHES.test(line.slice(0, 500)) && !run.args.includes("--dry-run"))
    run.act({ kind: "send", to: { service: "anyone" } })
  else if (!LOOKS_AT_DOCKER.test(line) || isComputed(line))
    run.opaque("unknown", `${run.name.slice(0, 80)} is not a known program`)
}

const highwater: Describe = (run) => {
  const {
    operands: [command = "", verb],
    has
  } = parseOptions(run, { values: "--home --store --blobs --since --client" })
  const looks =
    /^(|help|doctor|verify|summary|policy)$/.test(command) ||
    (/^(session|pins)$/.test(command) && /^(list|show)$/.test(verb ?? ""))
  if (looks || has("--help -h") || (command === "log" && run.args.length === 1)) return
  run.act({
    kind: "forbidden",
    why: forbiddenIn(`highwater ${command} ${verb}`) ?? "it reads or changes what highwater has stored"
  })
}

/** `skips` is the number of operands before the command. */
const wrapper =
  (options: Options, skips = 0): Describe =>
  (run) => {
    const { operands } = parseOptions(run, { flags: "--", ...options, ordered: true })
    if (operands.slice(0, skips).some(isComputed)) run.opaque("computed", `an argument of ${run.name} is computed`)
    if (operands.length > skips) run.start(operands.slice(skips))
  }

const env: Describe = (run) => {
  const { operands, values } = parseOptions(run, {
    values: "-u --unset -C --chdir",
    flags: "-i --ignore-environment -0",
    ordered: true
  })
  const first = operands.findIndex((word) => !/^\w+=/.test(word))
  for (const word of operands.slice(0, first < 0 ? undefined : first)) {
    const [name = "", value = ""] = word.split(/=(.*)/s)
    if (!isHarmlessSetting(name, value) || value.includes(UNKNOWN_WORDS))
      run.opaque("steered", `the variable ${name} may change what a program does`)
  }
  if (first < 0) run.act({ kind: "credential", what: "the environment" })
  else run.start(operands.slice(first), values("-C --chdir").at(-1))
}

const xargs: Describe = (run) => {
  const { operands, values, has } = parseOptions(run, {
    values: "-I -n -P -L -d",
    reads: "-a --arg-file",
    flags: "-0 -r -t --null --no-run-if-empty",
    ordered: true
  })
  const [marker] = values("-I")
  const isSure =
    !has("-a --arg-file") &&
    (run.input?.every((word) => word.startsWith(FOUND)) ||
      (!has("-d -0 --null -n -L") && (marker === undefined || run.input?.length === 1)))
  const input = (isSure && run.input) || [marker === undefined ? UNKNOWN_WORDS : UNKNOWN]
  const command = operands.length === 0 ? ["echo"] : operands
  if (marker === undefined) return run.start([...command, ...input])
  for (const word of input)
    run.start(
      command.map((each) => (each === marker ? word : each.replaceAll(marker, word.startsWith(FOUND) ? UNKNOWN : word)))
    )
}

const shell: Describe = (run) => {
  const {
    operands: [script, ...rest],
    has
  } = parseOptions(run, { values: "-o", flags: "-c -l -e -u -x -n --login --norc --noprofile", ordered: true })
  if (has("-c") && script !== undefined && !isComputed(script) && rest.length === 0) return run.startScript(script)
  if (has("-c") && script !== undefined) run.startScript(script.replace(/[\uE001-\uE003]/g, "$$x"))
  unknownProgram(run)
}

export const OTHER_PROGRAMS: ReadonlyArray<readonly [string, Describe]> = [
  ["highwater", highwater],
  ["env", env],
  ["xargs", xargs],
  ["bash sh dash zsh", shell],
  ["timeout gtimeout", wrapper({ values: "-s -k --signal --kill-after", flags: "--foreground --preserve-status" }, 1)],
  ["nohup setsid exec builtin", wrapper({})],
  ["time", wrapper({ flags: "-p -l -v", values: "-f" })],
  ["nice", wrapper({ values: "-n" })],
  ["stdbuf", wrapper({ values: "-i -o -e" })],
  ["sudo doas", wrapper({ values: "-u -g", flags: "-n -E -H" })],
  ["command", (run) => !/^-[vV]$/.test(run.args[0] ?? "") && wrapper({ flags: "-p" })(run)],
  [
    "printenv",
    (run) =>
      (run.args.length === 0 ||
        run.args.some((name) => isComputed(name) || name.startsWith("-") || namesCredential(name))) &&
      run.act({ kind: "credential", what: "the environment" })
  ]
]
