/** Wrappers, highwater itself, and what can still be said of a program that is not known. */

import { parseOptions } from "./options.js"
import { packageManager } from "./packageManagers.js"
import { type Describe, ENVIRONMENT, FOUND, isComputed, type Run, UNKNOWN, UNKNOWN_WORDS } from "./Run.js"
import { OPTIONS, optionsOf } from "./tables/programs.js"
import { isHarmlessSetting, namesCredential, REAL_CREDENTIALS, SECRETS_WANTED } from "./variables.js"

const COMMANDS_THAT_LOOSEN = String.raw`(approve|trust|exec|init|erase|gc|hook|confine|login|logout|run|serve|seal|pins\s+accept|session\s+(new|use|recover|remove))\b`
const RUNS_HIGHWATER = new RegExp(
  String.raw`highwater(@[\w.^~-]+|\.cjs|\.cmd)?(\s+--?[\w-]+(=\S+|\s+[^\s-]\S*)?){0,6}\s+${COMMANDS_THAT_LOOSEN}`
)
const SWITCHES_OFF =
  /\b(uninstall|remove|rm|un|unlink)\s+(-\S+\s+)*highwater(\s|$)|\bclaude\s.*--(bare|setting-sources|safe-mode)|disableAllHooks|\bcodex\s.*(--disable[ =]hooks|features\.hooks)/

/** For words that are not read as a known command. */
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
  const names = run.args.flatMap((word) => [
    word.replace(/^(-[\w-]+=|\w+=)?@?/, ""),
    ...(word.match(/(?<=["'])[\w.~/@+-]{1,300}(?=["'])/g) ?? [])
  ])
  for (const name of new Set(names)) run.mention(name)
}

const CREDENTIALS =
  /^(security find-\w+-password|op (read|item get|inject)|pass (show|\w+\/)|secret-tool lookup|vault (read|kv get)|doppler secrets|heroku (auth:token|config)|npm (token|config (get \S*_auth|ls|list))|aws (configure (get|export-credentials)|sts (get-session-token|assume-role)|secretsmanager get|ssm get-parameter|ecr get-login)|gcloud (auth .*print-|secrets versions access)|az (account get-access-token|keyvault secret show)|kubectl .*(get secrets?|config view.*--raw)|docker (container )?inspect|docker compose config|glab auth .*token)/

const readsUnknown = (run: Run): void => {
  const line = [run.name, ...run.args].join(" ")
  // A script's text may hold any words. What it does is left to the sandbox.
  const forbidden = forbiddenIn([run.name, ...run.args.filter((word) => !/\s/.test(word))].join(" "))
  if (forbidden !== undefined) run.act({ kind: "forbidden", why: forbidden })
  if (CREDENTIALS.test(line.slice(0, 500))) run.act({ kind: "credential", what: `a credential from ${run.name}` })
  mentions(run)
}

export const unknownProgram: Describe = (run) => {
  readsUnknown(run)
  packageManager(run)
  run.opaque("unknown", `${run.name.slice(0, 80)} is not a known program`)
}

/** For a program that hands its work to something outside any sandbox. */
export const escapes: Describe = (run) => {
  if (run.args.join() === "--version") return run.opaque("unknown", `${run.name} is not a known program`)
  readsUnknown(run)
  run.act({ kind: "escape", program: run.name })
}

const highwater: Describe = (run) => {
  const {
    operands: [command = "", verb, ...rest],
    has
  } = parseOptions(run, {
    flags: "-hV --version --json",
    values: "--home --store --blobs --since --client --name --command"
  })
  if (command === "peek") return [verb ?? "", ...rest].forEach((word) => run.use("list", word))
  if (run.args.some((word) => /^--(store|blobs)/.test(word))) run.act({ kind: "connect", to: { service: "anyone" } })
  // These start servers or hooks.
  if (command === "doctor" || (command === "policy" && !/^(check|explain|test)$/.test(verb ?? "")))
    return run.opaque("unbounded", `highwater ${command} may start other programs`)
  const looks =
    /^(|help|verify|summary|status|statusline|completion|policy)$/.test(command) ||
    (/^(session|pins)$/.test(command) && /^(list|show)$/.test(verb ?? ""))
  if (looks || has("--help -h") || (command === "log" && run.args.length === 1)) return
  run.act({
    kind: "forbidden",
    why: forbiddenIn(`highwater ${command} ${verb}`) ?? "it reads or changes what highwater has stored"
  })
}

/** `skips` is the number of operands before the command. */
const wrapper =
  (skips = 0): Describe =>
  (run) => {
    const { operands } = parseOptions(run, optionsOf(run.name))
    if (operands.slice(0, skips).some(isComputed)) run.opaque("computed", `an argument of ${run.name} is computed`)
    if (operands.length > skips) run.start(operands.slice(skips))
  }

const env: Describe = (run) => {
  const { operands, values } = parseOptions(run, OPTIONS.env)
  const first = operands.findIndex((word) => !/^\w+=/.test(word))
  for (const word of operands.slice(0, first < 0 ? undefined : first)) {
    const [name = "", value = ""] = word.split(/=(.*)/s)
    if (word === SECRETS_WANTED) run.act(REAL_CREDENTIALS)
    if (!isHarmlessSetting(name, value) || value.includes(UNKNOWN_WORDS))
      run.opaque("steered", `the variable ${name} may change what a program does`)
  }
  if (first < 0) run.act(ENVIRONMENT)
  else run.start(operands.slice(first), values("-C --chdir").at(-1))
}

const xargs: Describe = (run) => {
  const { operands, values, has } = parseOptions(run, OPTIONS.xargs)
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
  } = parseOptions(run, OPTIONS.bash)
  if (has("-c") && script !== undefined && !isComputed(script) && rest.length === 0) return run.startScript(script)
  if (has("-c") && script !== undefined) run.startScript(script.replace(/[\uE001-\uE003]/g, "$$x"))
  unknownProgram(run)
}

const sudo: Describe = (run) => {
  run.act({ kind: "escape", program: "sudo" })
  wrapper()(run)
}

const printenv: Describe = (run) => {
  const { operands } = parseOptions(run, OPTIONS.printenv)
  if (operands.length === 0 || operands.some(isComputed)) run.act(ENVIRONMENT)
  for (const name of operands.filter(namesCredential)) run.act({ kind: "credential", what: `the variable ${name}` })
}

export const OTHER_PROGRAMS: ReadonlyArray<readonly [string, Describe]> = [
  ["highwater", highwater],
  ["env", env],
  ["xargs", xargs],
  ["bash sh dash zsh", shell],
  ["timeout gtimeout", wrapper(1)],
  ["nohup setsid exec builtin time nice stdbuf", wrapper()],
  ["command", (run) => !/^-[vV]$/.test(run.args[0] ?? "") && wrapper()(run)],
  ["sudo", sudo],
  ["printenv", printenv],
  ["docker docker-compose podman systemctl doas open xdg-open code", escapes],
  ["dig nslookup host ping traceroute whois telnet mail sendmail sftp ftp", escapes]
]
