/** Programs whose arguments say where they connect. */

import { hostOf, isLoopback, readHost, readUrl } from "../classify/host.js"
import { fromFileUrl, tidy } from "../classify/path.js"
import type { Destination } from "../model/Action.js"
import { type Parsed, parseOptions } from "./options.js"
import { escapes } from "./otherPrograms.js"
import { type Describe, isComputed, type Run, UNKNOWN, UNKNOWN_WORDS } from "./Run.js"
import { CURL_BODIES, CURL_HEADERS, OPTIONS, optionsOf } from "./tables/programs.js"

const ANYONE = { service: "anyone" } as const

/** Where a URL leads, if nothing computed can change its host. */
const destinationOfUrl = (word: string): Extract<Destination, { host: string }> | undefined => {
  const text = /^[a-z][\w+.-]*:\/\//i.test(word) ? word : `http://${word}`
  const authority = /^\w+:\/\/[^/?#]*/.exec(text)?.[0] ?? text
  // curl expands braces and ranges itself, and a name before an @ is read in more than one way.
  const url =
    isComputed(authority) || /^[./]/.test(word) || /[{}@%]|\[[^:]*\]/.test(authority) || word.includes(UNKNOWN_WORDS)
      ? undefined
      : readUrl(text)
  const rest = isComputed(text) ? { carries: true } : { url: text }
  return url && { host: hostOf(url), port: url.port || (url.protocol === "https:" ? "443" : "80"), ...rest }
}

const lastName = (word: string): string => word.replace(/[?#].*/s, "").replace(/^.*\//s, "")

interface Manner {
  readonly sends: boolean
  /** It holds nothing of the agent's but its URL, which a public page may vouch for. */
  readonly isPlain: boolean
  /** It holds more than the command's own text shows. */
  readonly carries: boolean
}

const requests = (
  run: Run,
  urls: ReadonlyArray<string>,
  { sends, isPlain, carries }: Manner,
  redirects: boolean
): boolean => {
  let isRemote = false
  for (const word of urls) {
    const to = destinationOfUrl(word)
    if (/^file:/i.test(word)) run.use(sends ? "write" : "read", fromFileUrl(word) ?? UNKNOWN)
    if (to === undefined) run.opaque("steered", `${run.name} has an address that cannot be read`)
    else {
      run.act({
        kind: sends ? "send" : "fetch",
        to: { ...to, ...(!isPlain && { url: undefined }), ...(carries && { carries }) }
      })
      // A server that the agent wrote could answer with an address anywhere.
      if (redirects && isLoopback(to.host)) run.opaque("unbounded", `${run.name} follows redirects from this machine`)
    }
    isRemote ||= to === undefined || !isLoopback(to.host)
  }
  if (isPlain && !sends && urls.length === 1) run.givesPage()
  return isRemote
}

/** The files that a value of curl's takes its content from. A form's field may name several, and more for its headers. */
const filesIn = (value: string, isForm: boolean): Array<string> =>
  isForm
    ? [...value.matchAll(/=[@<]((?:"[^"]*"|[^;])*)/g)].flatMap(([, names = ""]) =>
        [names, ...names.split(",")].map((name) => name.replace(/^"|"$/g, ""))
      )
    : (/^[^=@]*@(.*)/s.exec(value)?.slice(1) ?? [])

const curl: Describe = (run) => {
  const { operands, has, values } = parseOptions(run, OPTIONS.curl)
  const [forms, encoded] = [values("-F --form"), values("--data-urlencode --url-query")]
  const whole = values("-dHw --data --data-binary --data-ascii --json --header --write-out")
  const files = [
    ...forms.flatMap((value) => filesIn(value, true)),
    ...[...encoded, ...whole.filter((value) => value.startsWith("@"))].flatMap((value) => filesIn(value, false)),
    ...values("-b --cookie").filter((value) => !value.includes("="))
  ]
  for (const file of files) run.use("read", file)
  for (const pattern of values("-T --upload-file")) {
    // curl expands braces and ranges in this name itself.
    const [, before = "", choices = pattern, after = ""] = /^([^{[]*)\{([^}]*)\}([^{[]*)$/.exec(pattern) ?? []
    for (const choice of [pattern, ...choices.split(",").map((each) => before + each + after)]) run.use("read", choice)
    if (/[{[]/.test(before + choices + after)) run.opaque("steered", "curl expands the name of the file that it sends")
  }
  if ([...forms, ...encoded, ...whole].some((value) => /^[\w.[\]-]*=?\uE001/.test(value)))
    run.opaque("computed", "a computed value of curl's may name a file")
  if (
    values("-H --header").some((value) => /^(host\s*:|\uE001|@)/i.test(value)) ||
    values("-w --write-out").join().includes("%output")
  )
    run.opaque("steered", "curl is told to name another host, or to write a file")
  const urls = [...operands, ...values("--url")]
  const sends =
    (has(CURL_BODIES) && !has("-G --get")) ||
    has("-T --upload-file") ||
    values("-X --request").some((method) => !/^(GET|HEAD)$/.test(method))
  const isPlain = !has(`${CURL_BODIES} ${CURL_HEADERS} -w --write-out`)
  const carries = files.length > 0 || values(`${CURL_BODIES} ${CURL_HEADERS}`).some(isComputed)
  const [socket] = values("--unix-socket").slice(-1)
  if (socket !== undefined) {
    for (const path of run.paths(socket)) run.act({ kind: "connect", to: { socket: tidy(path) } })
    if (urls.some((url) => !/^https?:\/\//.test(url))) run.opaque("steered", "curl has an address that cannot be read")
  }
  const isRemote = socket === undefined && requests(run, urls, { sends, isPlain, carries }, has("-L --location"))
  for (const file of [...values("-o --output"), ...(has("-O --remote-name") ? urls.map(lastName) : [])])
    run.use(isRemote ? "download" : "write", file)
}

const wget: Describe = (run) => {
  const args = run.args.filter((word) => !/^-n[vc]$/.test(word))
  const { operands, has, values } = parseOptions(run, OPTIONS.wget, args)
  const headers = values("--header -U --user-agent")
  if (values("--header").some((value) => /^(host\s*:|\uE001)/i.test(value)))
    run.opaque("steered", "wget is told to name another host")
  const sends = has("--post-data --body-data --post-file --body-file --method")
  const manner = { sends, isPlain: headers.length === 0, carries: headers.some(isComputed) }
  requests(run, operands, manner, !values("--max-redirect").includes("0"))
  const [folder = "."] = values("-P --directory-prefix")
  const named = values("-O --output-document")
  for (const file of named.length > 0 || has("--spider")
    ? named
    : operands.map((url) => `${folder}/${lastName(url) || "index.html"}`))
    run.use("download", file)
}

const connectsTo = (run: Run, word: string | undefined, port: string | undefined): void => {
  const host = word === undefined || isComputed(word) ? undefined : readHost(word.replace(/^.*@/, ""))
  run.act({ kind: "connect", to: host === undefined ? ANYONE : { host, port: /^\d+$/.exec(port ?? "")?.[0] } })
}

/** ssh, and the programs that go through it. */
const overSsh = (run: Run, args = run.args): Parsed => {
  const parsed = parseOptions(run, optionsOf(run.name), args)
  const isUsual = (option: string): boolean =>
    /^(BatchMode|ConnectTimeout|StrictHostKeyChecking|ServerAlive\w+|IdentitiesOnly)=[\w-]+$/i.test(option)
  if (!parsed.values("-o").every(isUsual)) run.opaque("steered", `${run.name} -o can run a program`)
  run.needs("ssh")
  return parsed
}

const ssh: Describe = (run) => {
  // More options may follow the host, and then comes the command for the other side.
  const own = overSsh(run)
  const more = overSsh(run, own.operands.slice(1))
  connectsTo(run, own.operands[0], [...own.values("-p"), ...more.values("-p")][0])
}

const remoteCopy: Describe = (run) => {
  const { operands, values } = overSsh(run)
  const isRemote = (word: string): boolean => /^[^/]*:/.test(word)
  const [sources, target = ""] = [operands.slice(0, -1), operands.at(-1)]
  if (!operands.some(isRemote)) {
    const into = (source: string): string => (source.endsWith("/") ? "" : `/${lastName(source)}`)
    for (const source of sources)
      run.copy(source, target + (run.isDirectory(source) || run.isDirectory(target) ? into(source) : ""))
    return
  }
  for (const word of operands.filter(isRemote))
    connectsTo(run, word.includes("://") ? undefined : word.replace(/:.*/s, ""), values("-P").at(-1))
  for (const source of sources)
    if (!isRemote(source)) run.use("read", source, { hidden: true })
    else if (!isRemote(target))
      run.use("download", run.isDirectory(target) ? `${target}/${lastName(source.replace(/^[^:]*:/, ""))}` : target)
}

/** It cannot use a proxy, so in a sandbox it reaches loopback alone. */
const netcat: Describe = (run) => {
  const isLocal = run.args.some((word) => isLoopback(readHost(word) ?? "") && !/^\d+$/.test(word))
  if (!isLocal) return escapes(run)
  const { operands, has } = parseOptions(run, OPTIONS.nc)
  if (!has("-z") || !isLoopback(readHost(operands[0] ?? "") ?? "")) connectsTo(run, operands[0], operands[1])
}

export const NETWORK_PROGRAMS: ReadonlyArray<readonly [string, Describe]> = [
  ["curl", curl],
  ["wget", wget],
  ["ssh", ssh],
  ["scp rsync", remoteCopy],
  ["nc netcat", netcat]
]
